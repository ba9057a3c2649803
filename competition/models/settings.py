"""What one model is, and how it trains."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from competition.models import heads
from competition.settings import Settings

Precision = Literal["auto", "fp32", "bf16", "fp16"]
Pooling = Literal["span", "first", "mean", "last"]


class ModelSettings(Settings):
    encoder: str = Field(description="Hugging Face name (`name@revision` pins it) or a folder.")
    pretrained: bool = Field(True, description="False keeps the architecture, with random weights.")
    head: str = Field("score", description="The head, by its file name.")
    pooling: Pooling = Field(
        "span",
        description="A scoring head reads the edit, the summary token, all words or the last.",
    )
    pool_size: int = Field(0, ge=0, description="Width of a pair head's hidden layer; 0 for none.")
    max_length: int = Field(96, ge=8, le=512, description="Most tokens in one text.")
    epochs: int = Field(1, ge=1, description="Passes over the training rows.")
    batch_size: int = Field(32, ge=1, description="Examples per optimiser step.")
    lr: float = Field(5e-5, gt=0, description="Peak learning rate of the head and the top layer.")
    layer_decay: float = Field(1.0, gt=0, le=1, description="Factor on `lr` for each layer down.")
    warmup: float = Field(0.1, ge=0, lt=1, description="Share of steps before the linear decay.")
    weight_decay: float = Field(0.01, ge=0, description="AdamW decay, on matrices only.")
    clip: float = Field(1.0, gt=0, description="Largest gradient norm.")
    dropout: float = Field(0.0, ge=0, lt=1, description="Every dropout rate in the encoder.")
    train_embeddings: bool = Field(False, description="Whether the word embeddings train.")
    frozen_layers: int = Field(0, ge=0, description="Lowest layers that do not train.")
    depth: int | None = Field(None, ge=1, description="Keep only this many of the lowest layers.")
    lora_rank: int = Field(
        0,
        ge=0,
        description="Train and save only LoRA adapters of this rank. They need a higher `lr`.",
    )
    level_head: bool = Field(
        False, description="A scoring head starts with little weight on outsized features."
    )
    head_scale: float = Field(
        1.0, ge=0, description="Factor on the random weights that a scoring head starts with."
    )
    precision: Precision = Field(
        "auto", description="`auto` is bf16 where the hardware has it, or fp16 on an older GPU."
    )

    @field_validator("head")
    @classmethod
    def _head_exists(cls, name: str) -> str:
        heads.require(name)
        return name

    @model_validator(mode="after")
    def _adapts_stored_weights(self) -> Self:
        if self.lora_rank and (self.train_embeddings or not self.pretrained):
            raise ValueError(
                "lora_rank needs a pretrained encoder, whose own weights stay as they are"
            )
        return self

    def require_head(self, task: str) -> None:
        if self.head not in heads.names(task):
            choices = ", ".join(heads.names(task))
            raise ValueError(f"the head {self.head!r} is not for {task}; choose from {choices}")

    def for_model(self) -> "ModelSettings":
        """Without the fields that a subclass adds."""
        return ModelSettings(**self.model_dump(include=set(ModelSettings.model_fields)))
