"""The settings of the two SemEval stages."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from competition.clustering.clusters import ClusterSettings
from competition.ensemble.fusion import FusionSettings
from competition.models.forms import EDIT_FORMS
from competition.models.settings import ModelSettings
from competition.settings import Settings
from competition.text.auxiliary import InputKind
from competition.text.cleaning import CleaningSettings


class MemberSettings(Settings):
    """A stage with named members."""

    @field_validator("members", mode="before", check_fields=False)
    @classmethod
    def _without_removed(cls, members: Any) -> Any:
        """`members.name=null` takes a member out."""
        if not isinstance(members, dict):
            return members
        return {name: member for name, member in members.items() if member is not None}


class _CrossValidated(MemberSettings):
    cv_folds: int = Field(0, ge=0, description="How many of the folds get a model.")
    full_runs: int = Field(1, ge=0, description="Models on all the training rows, by seed.")

    @model_validator(mode="after")
    def _trains_something(self) -> Self:
        if not self.cv_folds + self.full_runs:
            raise ValueError("cv_folds and full_runs are both 0, so nothing would train")
        return self


class EditMember(ModelSettings):
    form: str = Field("replaced", description="The input form: `replaced`, `original` or `arrow`.")
    judge_weights: bool = Field(False, description="Weigh each edit by its number of judges.")
    weight: float = Field(1.0, gt=0, description="Its share of the mean, when nothing is stacked.")

    @model_validator(mode="after")
    def _scores_edits(self) -> Self:
        if self.form not in EDIT_FORMS:
            raise ValueError(f"form must be one of {', '.join(EDIT_FORMS)}, not {self.form!r}")
        self.require_head("edits")
        return self


class EditStageSettings(_CrossValidated):
    members: dict[str, EditMember] = Field(min_length=1, description="The scorers, by name.")
    centre_funlines: bool = Field(True, description="Move FunLines' grades to the main mean.")


class PairMember(ModelSettings):
    head: str = Field("ei", description="`pair`, `ei` (as published) or `ei_fast`.")

    @model_validator(mode="after")
    def _classifies_pairs(self) -> Self:
        self.require_head("pairs")
        return self


class PairStageSettings(_CrossValidated):
    members: dict[str, PairMember] = Field(min_length=1, description="One model for each family.")
    cleaning: CleaningSettings = Field(CleaningSettings(), description="The cleaning switches.")
    input: InputKind = Field(3, description="Input1, Input2 or Input3.")
    cluster_encoder: str = Field(
        "google-bert/bert-base-uncased", description="Whose word embeddings are clustered."
    )
    clusters: ClusterSettings = Field(ClusterSettings(), description="SLPA, for Input3.")
    augmentation: float | None = Field(
        0.8, ge=0, le=3, description="Edits graded above this also meet their unedited headline."
    )
    pseudo_rounds: int = Field(0, ge=0, description="Rounds of pseudo-labels in each fold.")
    pseudo_weight: float = Field(1.0, gt=0, description="Factor on the weak loss.")
    fuse_teachers: bool = Field(True, description="A teacher joins the fusion beside its student.")
    fusion: FusionSettings = Field(FusionSettings(), description="Who joins, and how strongly.")
    consistency: bool = Field(True, description="Settle cycles and zeros by the members' votes.")
