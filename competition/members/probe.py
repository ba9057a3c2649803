"""`kind: probe`: logistic regression on the states of a frozen encoder."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from competition.members import surface
from competition.members.base import MemberSettings
from competition.models.examples import Text
from competition.models.settings import ModelSettings, Precision


class Member(surface.Member):
    class Settings(MemberSettings):
        encoder: str = Field(description="Hugging Face name or a folder.")
        pretrained: bool = Field(True, description="False gives it random weights.")
        pooling: Literal["span", "first", "mean"] = Field("first", description="What is read.")
        max_length: int = Field(96, ge=8, le=512, description="Most tokens in one text.")
        precision: Precision = Field("auto", description="Of the training rows' states.")

        def models(self) -> tuple[str, ...]:
            return (self.encoder,)

    def features(self, texts: list[str]) -> np.ndarray:
        from competition.models.prediction import predict

        return predict(self.network, list(map(Text, texts)), progress=self.progress)

    def fit(self, rows: pd.DataFrame, seed: int) -> dict[str, Any] | None:
        import torch

        torch.manual_seed(seed)
        self._open(self.settings.encoder, self.settings.pretrained)
        return super().fit(rows, seed)

    def count_cut(self, rows: pd.DataFrame) -> int:
        return self.network.count_cut(self.task.texts(rows))

    def set_precision(self, precision: Any) -> None:
        self.network.set_precision("fp32" if precision == "int8" else precision)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.encoder.save(folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._open(str(folder), pretrained=True)

    def _open(self, name: str, pretrained: bool) -> None:
        from torch import nn

        from competition.models.encoders import TransformerEncoder
        from competition.models.network import Network

        self.encoder = TransformerEncoder.load(name, pretrained=pretrained)
        settings = ModelSettings(**self.settings.model_dump(exclude={"kind"}))
        self.network = Network(self.encoder, settings)
        self.network.head.linear = nn.Identity()
