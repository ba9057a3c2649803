"""The settings of the Unfun stage."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from competition.models.settings import ModelSettings
from pipelines.semeval.settings import MemberSettings

Setup = Literal["frozen", "single", "paired", "ours"]
MemberName = Annotated[str, Field(pattern=r"^\w[\w-]*$")]


class UnfunMember(ModelSettings):
    kind: Literal["pretrained", "bow", "lstm", "transformer"] = Field(
        "pretrained", description="The `encoder` itself, or a baseline on its word embeddings."
    )
    setups: tuple[Setup, ...] = Field(
        ("single", "paired"), description="Which of frozen, single, paired and ours to run."
    )
    head: str = Field("contrast", description="The head of the `ours` setup.")
    pooling: Literal["span", "first", "mean"] = Field(
        "first", description="The summary token, or the mean of the words. Baselines use the mean."
    )
    batch_size: int = Field(32, ge=2, description="Headlines per step; a pair counts as two.")
    edits_per_headline: int | None = Field(
        None, ge=1, description="Most training pairs for one satirical headline."
    )
    seeds: int = Field(1, ge=1, description="Runs of a pretrained `single` or `ours` model.")
    attention: Literal["none", "head", "full"] = Field(
        "none", description="`head` seeks the laughing head; `full` adds distances and masking."
    )
    humicroedit: float | None = Field(
        None, ge=0, le=3, description="`ours` also trains on edits with at least this grade."
    )
    width: int = Field(128, ge=32, multiple_of=32, description="Of an `lstm` or `transformer`.")
    layers: int = Field(1, ge=1, description="Of an `lstm` or `transformer`.")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        self.require_head("unfun")
        needs_pretraining = self.attention != "none" or {"frozen", "ours"} & set(self.setups)
        if self.kind != "pretrained" and needs_pretraining:
            raise ValueError(
                f"a {self.kind} has only the setups single and paired, and no attention"
            )
        if self.attention != "none" and not {"single", "ours"} & set(self.setups):
            raise ValueError("attention needs the setup single or ours; or set attention to none")
        return self

    def for_setup(self, setup: str) -> ModelSettings:
        changes: dict = {"head": {"single": "single", "paired": "siamese"}.get(setup, self.head)}
        if setup != "single":
            changes["batch_size"] = self.batch_size // 2
        if self.kind != "pretrained":
            changes["pooling"] = "mean"
        return self.for_model().model_copy(update=changes)


class UnfunStageSettings(MemberSettings):
    members: dict[MemberName, UnfunMember] = Field(description="The models, by name.")
    vectors: str | None = Field(
        None, description="A fastText or GloVe text file for the baselines."
    )
    language_model: str | None = Field(None, description="For the likelihood baseline, as GPT-2.")
    threshold_pairs: int | None = Field(
        None, ge=1, description="Most training pairs on which the likelihood threshold is found."
    )
    surprisal: bool = Field(True, description="Our model also weighs the language model's view.")
    perturbed_pairs: int | None = Field(
        None, ge=0, description="Most test pairs in the masking and replacement tests; 0 for none."
    )
