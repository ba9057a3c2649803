"""The settings of the two SemEval stages."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from competition.clustering.clusters import ClusterSettings
from competition.ensemble.fusion import FusionSettings
from competition.ensemble.stacking import Kind
from competition.models.forms import EDIT_FORMS
from competition.models.settings import ModelSettings
from competition.settings import Settings, unlisted_at_default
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


class EditScorer(ModelSettings):
    form: str = Field("replaced", description="The input form: `replaced`, `original` or `arrow`.")
    judge_weights: bool = Field(False, description="Weigh each edit by its number of judges.")

    @model_validator(mode="after")
    def _scores_edits(self) -> Self:
        if self.form not in EDIT_FORMS:
            raise ValueError(f"form must be one of {', '.join(EDIT_FORMS)}, not {self.form!r}")
        self.require_head("edits")
        return self


class EditMember(EditScorer):
    weight: float = Field(1.0, gt=0, description="Its share of the plain mean.")
    adapt_epochs: int = Field(
        0, ge=0, description="Epochs as a (masked) language model on the training headlines."
    )
    unfun_weight: float = Field(0.0, ge=0, description="Weight of Unfun's edits; 0 for none.")
    pseudo_weight: float = Field(
        0.0, ge=0, description="Weight of test edits that the ensemble scored; 0 for none."
    )


class StudentSettings(EditScorer):
    new_edits: int = Field(
        100_000, ge=0, description="Recombined edits that the ensemble scores for it."
    )


class OutsideFiles(Settings):
    """Someone else's `id,pred` files for subtask 1."""

    oof: str = Field(description="For the training rows, each from a model that did not see it.")
    dev: str | None = Field(None, description="For dev, if the data has it.")
    test: str | None = Field(None, description="For test, if the data has it.")
    weight: float = Field(1.0, gt=0, description="Its share of the plain mean.")


class StackSettings(Settings):
    combiners: list[Kind] = Field(
        ["mean", "linear", "ridge", "lightgbm"], min_length=1, description="The candidates."
    )
    language_model: str = Field(
        "openai-community/gpt2", description="Gives LightGBM its surprisal and word vectors."
    )
    clusters: ClusterSettings = Field(ClusterSettings(), description="SLPA, for LightGBM.")
    outside: dict[str, OutsideFiles] = Field({}, description="Others' predictions, by name.")
    pair_classifiers: bool = Field(False, description="Blend the `pairs` stage into subtask 2.")
    on_dev: bool = unlisted_at_default(
        False, description="With no folds, fit it on dev. The dev scores stay the plain mean's."
    )


class EditStageSettings(_CrossValidated):
    members: dict[str, EditMember] = Field(min_length=1, description="The scorers, by name.")
    centre_funlines: bool = Field(True, description="Move FunLines' grades to the main mean.")
    stack: StackSettings | None = Field(None, description="Without it, the weighted mean.")
    student: StudentSettings | None = Field(
        None, description="One model that learns from the ensemble, and is saved in its place."
    )
    keep_weights: bool = Field(
        True, description="False saves no member, which spares a study's disk."
    )

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if self.stack and (both := sorted(self.members.keys() & self.stack.outside.keys())):
            raise ValueError(f"{both[0]!r} names both a member and outside predictions")
        return self

    def weights(self) -> dict[str, float]:
        """Each member's share of the plain mean, the outside ones too."""
        outside = self.stack.outside if self.stack else {}
        return {name: member.weight for name, member in self.members.items()} | {
            name: files.weight for name, files in outside.items()
        }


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
