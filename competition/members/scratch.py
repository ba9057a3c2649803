"""`kind: bow`, `lstm` or `transformer`: a small network on word vectors, with no pretraining."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from competition.members import finetuned
from competition.members.base import MemberSettings
from competition.models.word_vectors import WordVectors
from competition.tasks import Task

if TYPE_CHECKING:
    from competition.models.network import Network


class Settings(finetuned.HeadlineScorer):
    width: int = Field(128, ge=32, multiple_of=32, description="Of an `lstm` or `transformer`.")
    layers: int = Field(1, ge=1, description="Of an `lstm` or `transformer`.")
    vectors: str | None = Field(
        None, description="Saved word vectors in place of the encoder's; `unfun.vectors` sets it."
    )

    def models(self) -> tuple[str, ...]:
        return () if self.vectors else super().models()


class Member(finetuned.Member):
    settings: Settings
    tasks = ("unfun",)

    @classmethod
    def settings_class(cls, task: Task) -> type[MemberSettings]:
        return Settings

    def new_network(self, seed: int, folder: Path | None = None) -> "Network":
        from competition.models.baselines import baseline_network

        own = self.settings
        if source := folder or own.vectors:
            self.vectors = WordVectors.load(Path(source))
        else:
            self.vectors = WordVectors.from_encoder(own.encoder)
        training = own.for_model().model_copy(update={"pooling": "mean"})
        return baseline_network(own.kind, self.vectors, own.width, own.layers, training, seed)

    def save(self, folder: Path) -> None:
        from safetensors.torch import save_model

        self.vectors.save(folder)
        save_model(self.network, str(folder / "model.safetensors"))

    def load(self, folder: Path) -> None:
        from safetensors.torch import load_model

        self.network = self.new_network(0, folder)
        load_model(self.network, folder / "model.safetensors")
