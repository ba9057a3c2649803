"""Everything that a recipe can set."""

from typing import Self

from pydantic import Field, model_validator

from competition.settings import Settings
from pipelines.semeval.settings import EditStageSettings, PairStageSettings
from pipelines.unfun.settings import UnfunStageSettings


class Recipe(Settings):
    name: str = Field(pattern=r"^\w[\w.-]*$", description="Names the run's folder.")
    description: str = Field("", description="One line for the report and the manifest.")
    sample: bool = Field(False, description="Use the embedded sample when no data is given.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the folds and every model.")
    folds: int = Field(5, ge=2, description="Folds that the training rows are cut into.")
    grouped: bool = Field(True, description="Keep a headline in one fold. False leaks.")
    funlines: bool = Field(True, description="Train on FunLines too.")
    train_share: float = Field(1.0, gt=0, le=1, description="Share of training headlines to use.")
    final_on_dev: bool = Field(
        False, description="The all-data models train on dev too, and stay out of its score."
    )
    keep_members: bool = Field(
        False, description="Save every member, so that `predict` reproduces the submission."
    )
    edits: EditStageSettings | None = Field(None, description="Edit scorers.")
    pairs: PairStageSettings | None = Field(None, description="XSYSIGMA's pair classifiers.")
    unfun: UnfunStageSettings | None = Field(None, description="Laughing Heads, on Unfun.me.")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for name, stage in (("edits", self.edits), ("pairs", self.pairs)):
            if stage and stage.cv_folds > self.folds:
                raise ValueError(f"{name}.cv_folds is {stage.cv_folds}, but folds is {self.folds}")
        return self
