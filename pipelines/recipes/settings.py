"""Everything that a recipe can set."""

from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    create_model,
    field_validator,
    model_validator,
)

from competition.clustering.clusters import ClusterSettings
from competition.data.unfun import Safeguard
from competition.ensemble.fusion import FusionSettings
from competition.ensemble.stacking import ONLY_FOR, Kind
from competition.errors import FunnierError
from competition.members import MemberSettings, member_class
from competition.settings import Settings
from competition.tasks import TASKS
from competition.text.auxiliary import InputKind
from competition.text.cleaning import CleaningSettings

STAGES = ("edits", "pairs", "unfun", "texts")
Setup = Literal["frozen", "single", "paired", "ours"]
BASELINE_KINDS = ("bow", "lstm", "transformer")


class Role(MemberSettings):
    """What a recipe does with a member. It is joined with the settings of the member's kind."""

    def own(self, task: str) -> dict[str, Any]:
        """The settings of its kind alone."""
        return self.model_dump(
            mode="json", include=set(kind_settings(task, self.kind).model_fields)
        )


class MemberRole(Role):
    weight: float = Field(1.0, gt=0, description="Its share of the plain mean.")


class StudentRole(Role):
    new_edits: int = Field(
        100_000, ge=0, description="Recombined rows that the ensemble scores for it."
    )


class EditStudent(StudentRole):
    nonsense: int = Field(
        0, ge=0, description="More edits, graded 0: half gibberish, half the unchanged word."
    )


class UnfunStudent(StudentRole):
    news: bool = Field(
        False, description="The ensemble also scores Humicroedit's training headlines for it."
    )


class UnfunRole(MemberRole):
    setups: tuple[Setup, ...] = Field(
        ("single", "paired"), description="Which of frozen, single, paired and ours to run."
    )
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

    @model_validator(mode="before")
    @classmethod
    def _joins_our_model(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The other setups are rows of the paper's Table 1, which only its kinds have."""
        is_the_papers = given.get("kind", "pretrained") in ("pretrained", *BASELINE_KINDS)
        return given if is_the_papers else {"setups": ["ours"]} | given

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.kind != "pretrained":
            able = ["single", "paired", "ours"] if self.kind in BASELINE_KINDS else ["ours"]
            if self.attention != "none" or set(self.setups) - set(able):
                raise ValueError(f"a {self.kind} has only {', '.join(able)}, and no attention")
        if self.attention != "none" and not {"single", "ours"} & set(self.setups):
            raise ValueError("attention needs the setup single or ours; or set attention to none")
        return self


def kind_settings(task: str, kind: str) -> type[MemberSettings]:
    try:
        found = member_class(kind)
    except FunnierError as error:
        raise ValueError(error) from None
    if task not in found.tasks:
        raise ValueError(f"a member of the kind {kind} is for {' and '.join(found.tasks)} only")
    return found.settings_class(TASKS[task])


@cache
def _joined(role: type[Role], own: type[MemberSettings]) -> type[Role]:
    bases: Any = role if own is MemberSettings else (own, role)
    return create_model(own.__name__, __base__=bases)


def _of_its_kind(task: str, role: type[Role], **pretrained: str) -> BeforeValidator:
    """`pretrained` holds other defaults for that kind."""

    def validate(given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        kind = str(given.get("kind", "pretrained"))
        defaults = pretrained if kind == "pretrained" else {}
        return _joined(role, kind_settings(task, kind)).model_validate(defaults | given)

    return BeforeValidator(validate)


class OutsideFiles(Settings):
    """Someone else's `id,pred` files for subtask 1."""

    oof: str = Field(description="For the training rows, each from a model that did not see it.")
    dev: str | None = Field(None, description="For dev, if the data has it.")
    test: str | None = Field(None, description="For test, if the data has it.")
    weight: float = Field(1.0, gt=0, description="Its share of the plain mean.")


class StackSettings(Settings):
    combiners: list[Kind] = Field(
        ["mean", "linear", "ridge"], min_length=1, description="The candidates."
    )
    on_dev: bool = Field(False, description="With no folds, fit it on dev.")


class EditStack(StackSettings):
    combiners: list[Kind] = Field(
        ["mean", "linear", "ridge", "lightgbm"], min_length=1, description="The candidates."
    )
    language_model: str = Field(
        "openai-community/gpt2", description="Gives LightGBM its surprisal and word vectors."
    )
    clusters: ClusterSettings = Field(ClusterSettings(), description="SLPA, for LightGBM.")
    outside: dict[str, OutsideFiles] = Field({}, description="Others' predictions, by name.")
    pair_classifiers: bool = Field(False, description="Blend the `pairs` stage into subtask 2.")


class UnfunStack(StackSettings):
    combiners: list[Kind] = Field(["setups"], min_length=1, description="The candidates.")
    on_dev: bool = Field(True, description="With no folds, fit it on validation.")


class StageSettings(Settings):
    task: ClassVar[str]
    members: dict[str, Any]
    cv_folds: int = Field(0, ge=0, description="How many of the folds get a model.")
    full_runs: int = Field(1, ge=0, description="Models on all the training rows, by seed.")
    stack: StackSettings | None = Field(None, description="Fits the members' weights.")
    student: Any = None
    keep_weights: bool = Field(
        True, description="False saves no member, which spares a study's disk."
    )

    @field_validator("members", mode="before")
    @classmethod
    def _without_removed(cls, members: Any) -> Any:
        """`members.name=null` takes a member out."""
        if not isinstance(members, dict):
            return members
        return {name: member for name, member in members.items() if member is not None}

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not self.cv_folds + self.full_runs:
            raise ValueError("cv_folds and full_runs are both 0, so nothing would train")
        for kind in self.stack.combiners if self.stack else ():
            if ONLY_FOR.get(kind, self.task) != self.task:
                raise ValueError(f"the combiner {kind} is for {ONLY_FOR[kind]} only")
        return self


_STUDENT = "One model that learns from the ensemble, and is saved in its place."


class EditStageSettings(StageSettings):
    task = "edits"
    members: dict[str, Annotated[SerializeAsAny[MemberRole], _of_its_kind(task, MemberRole)]] = (
        Field(min_length=1, description="The scorers, by name.")
    )
    stack: EditStack | None = Field(None, description="Without it, the weighted mean.")
    student: Annotated[SerializeAsAny[EditStudent] | None, _of_its_kind(task, EditStudent)] = Field(
        None, description=_STUDENT
    )
    centre_funlines: bool = Field(True, description="Move FunLines' grades to the main mean.")

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if self.stack and (both := sorted(self.members.keys() & self.stack.outside.keys())):
            raise ValueError(f"{both[0]!r} names both a member and outside predictions")
        return self


class PairStageSettings(StageSettings):
    task = "pairs"
    members: dict[str, Annotated[SerializeAsAny[MemberRole], _of_its_kind(task, MemberRole)]] = (
        Field(min_length=1, description="One model for each family.")
    )
    stack: StackSettings | None = Field(None, description="In place of the fusion.")
    student: Annotated[SerializeAsAny[StudentRole] | None, _of_its_kind(task, StudentRole)] = Field(
        None, description=_STUDENT
    )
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

    @model_validator(mode="after")
    def _weights_are_read(self) -> Self:
        if not self.stack and any(member.weight != 1 for member in self.members.values()):
            raise ValueError("without a stack, a member's weight is set in pairs.fusion.weights")
        return self


class UnfunStageSettings(StageSettings):
    task = "unfun"
    members: dict[
        Annotated[str, Field(pattern=r"^\w[\w-]*$")],
        Annotated[SerializeAsAny[UnfunRole], _of_its_kind(task, UnfunRole)],
    ] = Field(description="The models, by name. Those with the setup `ours` are the ensemble.")
    stack: UnfunStack | None = Field(UnfunStack(), description="Without it, the weighted mean.")
    student: Annotated[
        SerializeAsAny[UnfunStudent] | None, _of_its_kind(task, UnfunStudent, head="single")
    ] = Field(None, description=_STUDENT)
    without: tuple[Safeguard, ...] = Field(
        (), description="Safeguards of the data to leave out, to measure them. Scores then leak."
    )
    vectors: str | None = Field(
        None, description="A fastText or GloVe text file for the baselines."
    )
    language_model: str | None = Field(None, description="For the likelihood baseline, as GPT-2.")
    recall_model: str | None = Field(
        None, description="Splits our test score by the headlines that this model can complete."
    )
    threshold_pairs: int | None = Field(
        None, ge=1, description="Most training pairs on which the likelihood threshold is found."
    )
    surprisal: bool = Field(True, description="The stack also weighs the language model's view.")
    perturbed_pairs: int | None = Field(
        None, ge=0, description="Most test pairs in the masking and replacement tests; 0 for none."
    )

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        for member in self.members.values():
            if require_head := getattr(member, "require_head", None):
                require_head("unfun")
        if getattr(self.student, "head", "single") != "single":
            raise ValueError("a student learns from single headlines, so its head must be `single`")
        return self


class TextStageSettings(StageSettings):
    task = "texts"
    members: dict[str, Annotated[SerializeAsAny[MemberRole], _of_its_kind(task, MemberRole)]] = (
        Field(min_length=1, description="The models, by name.")
    )
    student: Annotated[SerializeAsAny[StudentRole] | None, _of_its_kind(task, StudentRole)] = Field(
        None, description=_STUDENT
    )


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
    texts: TextStageSettings | None = Field(None, description="Any texts with labels or ratings.")

    @property
    def stages(self) -> dict[str, StageSettings]:
        return {name: stage for name in STAGES if (stage := getattr(self, name))}

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for name, stage in self.stages.items():
            if stage.cv_folds > self.folds:
                raise ValueError(f"{name}.cv_folds is {stage.cv_folds}, but folds is {self.folds}")
        return self
