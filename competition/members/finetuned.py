"""`kind: pretrained`: an encoder with a head, fine-tuned by the one trainer."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from competition.errors import FunnierError
from competition.files import read_json, write_json
from competition.members.base import BaseMember, MemberSettings
from competition.models import heads, prompts
from competition.models.examples import Examples, Text
from competition.models.forms import (
    EDIT_FORMS,
    GRADE,
    SHIFT,
    contrasted,
    edit_examples,
    edit_texts,
    joined,
)
from competition.models.settings import ModelSettings, Pooling
from competition.tasks import Task, edits, pairs, unfun

if TYPE_CHECKING:
    from competition.models.network import Network

_SCALE = "scale.json"
_USUAL_SPREAD = 0.6  # Humicroedit's


class NetworkSettings(MemberSettings, ModelSettings):
    """A subclass for each task says how its rows become examples."""

    def models(self) -> tuple[str, ...]:
        return (self.encoder,)

    def code(self) -> tuple[Any, ...]:
        return (f"{heads.__name__}.{self.head}",)

    def texts(self, task: Task, rows: pd.DataFrame) -> list[Text]:
        return task.texts(rows)

    def examples(self, task: Task, rows: pd.DataFrame) -> Examples:
        raise NotImplementedError

    def outputs(self, answers: np.ndarray) -> np.ndarray:
        return answers


class EditScorer(NetworkSettings):
    form: str = Field(
        "replaced", description="The input form: `replaced`, `original`, `arrow` or `shared`."
    )
    prompt: str | None = Field(None, description="In place of the form, a prompt as a probe has.")
    judge_weights: bool = Field(False, description="Weigh each edit by its number of judges.")

    @model_validator(mode="after")
    def _scores_edits(self) -> Self:
        if self.form not in EDIT_FORMS:
            raise ValueError(f"form must be one of {', '.join(EDIT_FORMS)}, not {self.form!r}")
        if self.prompt is not None:
            prompts.check_prompt(self.prompt, prompts.EDIT_FIELDS)
        self.require_head("edits")
        return self

    def code(self) -> tuple[Any, ...]:
        return *super().code(), EDIT_FORMS[self.form]

    def texts(self, task: Task, rows: pd.DataFrame) -> list[Text]:
        if self.prompt:
            return prompts.edit_prompts(self.prompt, rows)
        return edit_texts(rows, self.form)

    def examples(self, task: Task, rows: pd.DataFrame) -> Examples:
        examples = edit_examples(rows, self.form, judge_weights=self.judge_weights)
        if self.prompt:
            examples = replace(examples, texts=self.texts(task, rows))
        examples.targets[:, GRADE] = task.targets(rows)
        examples.targets[:, SHIFT] = edits.shifts(rows)
        examples.weights[:] *= rows["weight"].to_numpy()
        return examples


class PairClassifier(NetworkSettings):
    head: str = Field("ei", description="`pair`, `ei` (as published) or `ei_fast`.")
    one_sentence: bool = Field(False, description="Both sides as one sentence, for `head: pair`.")

    @model_validator(mode="after")
    def _classifies_pairs(self) -> Self:
        self.require_head("pairs")
        if self.one_sentence and self.head in ("ei", "ei_fast"):
            raise ValueError(f"the head {self.head} compares two sentences; use the head `pair`")
        return self

    def texts(self, task: Task, rows: pd.DataFrame) -> list[Text]:
        return list(map(joined, task.texts(rows))) if self.one_sentence else task.texts(rows)

    def examples(self, task: Task, rows: pd.DataFrame) -> Examples:
        texts = self.texts(task, rows)
        return Examples.of(list(rows["id"]), texts, pairs.shares(rows), rows["weight"])

    def outputs(self, answers: np.ndarray) -> np.ndarray:
        return pairs.outputs_of(answers)


class HeadlineScorer(NetworkSettings):
    head: str = Field("contrast", description="The head of the `ours` setup.")
    pooling: Pooling = Field(
        "first", description="The summary token, or the mean of the words. Baselines use the mean."
    )
    batch_size: int = Field(32, ge=2, description="Headlines per step; a pair counts as two.")
    prompt: str | None = Field(None, description="With `{text}` where the headline goes.")
    title_case: bool = Field(False, description="In a prompt, title case in place of lower case.")

    @model_validator(mode="after")
    def _prompt_can_be_filled(self) -> Self:
        if self.prompt is not None:
            prompts.check_prompt(self.prompt, prompts.TEXT_FIELDS)
        elif self.title_case:
            raise ValueError("title_case needs a prompt, which may be just '{text}'")
        return self

    def texts(self, task: Task, rows: pd.DataFrame) -> list[Text]:
        return self._prompted(task.texts(rows))

    def _prompted(self, texts: list[Text]) -> list[Text]:
        if not self.prompt:
            return texts
        return prompts.headline_prompts(self.prompt, [t.first for t in texts], self.title_case)

    def for_model(self) -> ModelSettings:
        per_step = self.batch_size if self.head == "single" else self.batch_size // 2
        return super().for_model().model_copy(update={"batch_size": per_step})

    def examples(self, task: Task, rows: pd.DataFrame) -> Examples:
        both = unfun.pairs_of(rows)
        texts = [text for sides in sorted(both.to_numpy().tolist()) for text in contrasted(*sides)]
        if self.head != "single":
            return Examples.of(list(both.index), self._prompted(texts), np.ones(len(both)), arity=2)
        rows, marked = unfun.distinct(rows), {text.first: text for text in texts}
        texts = self._prompted([marked.get(text.first, text) for text in task.texts(rows)])
        return Examples.of(list(rows["text"]), texts, rows["label"], rows["weight"])

    def outputs(self, answers: np.ndarray) -> np.ndarray:
        if answers.shape[1] == 1:
            return answers
        return np.column_stack([(answers[:, 0] - answers[:, 1]) / 2, answers])


class TextScorer(NetworkSettings):
    head: str = Field("single", description="For ratings, `single` stands for `score`.")
    pooling: Pooling = Field("first", description="The summary token, or the mean of the words.")

    @model_validator(mode="after")
    def _scores_texts(self) -> Self:
        self.require_head("texts")
        return self

    def code(self) -> tuple[Any, ...]:
        return *super().code(), f"{heads.__name__}.score"

    def examples(self, task: Task, rows: pd.DataFrame) -> Examples:
        return Examples.of(list(rows["id"]), task.texts(rows), task.targets(rows), rows["weight"])


class Member(BaseMember):
    settings: NetworkSettings
    network: "Network"
    scale = 1.0, 0.0
    """The factor and the offset from the network's scores to the task's."""
    _SETTINGS: ClassVar[dict] = {
        "edits": EditScorer,
        "pairs": PairClassifier,
        "unfun": HeadlineScorer,
        "texts": TextScorer,
    }

    @classmethod
    def settings_class(cls, task: Task) -> type[MemberSettings]:
        return cls._SETTINGS[task.name]

    def new_network(self, seed: int) -> "Network":
        from competition.models.network import Network

        settings = self.settings.for_model()
        if self.task.is_regression and settings.head == "single":
            settings = settings.model_copy(update={"head": "score"})
        return Network.create(settings, seed)

    def fit(self, rows: pd.DataFrame, seed: int) -> dict[str, Any] | None:
        from competition.models.training import train

        def start() -> "Network":
            self.network = self.new_network(seed)
            self.untrained = self.quietly(self.sample(rows))[:, 0]
            return self.network

        def stepped(step: int, total: int) -> None:
            self.progress(step, total)
            self.on_the_way(step, total)

        examples = self.settings.examples(self.task, rows)
        if self.task.has_own_scale:
            self._standardise(examples.targets[:, 0])
        how: dict[str, Any] = {"checkpoint_folder": self.scratch, "on_loss": self.on_loss}
        done = train(start, examples, seed, progress=stepped, **how)
        return {
            "examples": len(examples),
            "curve": [(step, round(loss, 5)) for step, loss in done.curve],
            "passes_per_step": done.passes_per_step,
            "resumed_after_step": done.resumed_after_step,
            "earlier_seconds": round(done.earlier_seconds, 2),
        }

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        from competition.models.prediction import predict

        texts = self.settings.texts(self.task, rows)
        (factor, offset), was_training = self.scale, self.network.training
        found = self.settings.outputs(predict(self.network, texts, progress=self.progress))
        self.network.train(was_training)
        return found.astype(float) * factor + offset

    def _standardise(self, targets: np.ndarray) -> None:
        """In place, to the spread that our rates suit."""
        if self.settings.head == "grades":
            raise FunnierError("The head grades is for grades from 0 to 3; use the head score.")
        ordered = np.sort(targets).astype(float)
        self.scale = factor, offset = (ordered.std() / _USUAL_SPREAD or 1.0), ordered.mean()
        targets[:] = (targets - offset) / factor

    def count_cut(self, rows: pd.DataFrame) -> int:
        return self.network.count_cut(self.settings.texts(self.task, rows))

    def set_precision(self, precision: Any) -> None:
        if precision == "int8":
            from competition.models.int8 import quantise

            quantise(self.network)
        else:
            self.network.set_precision(precision)

    def save(self, folder: Path) -> None:
        # Unfun's recipe keeps a dozen networks to look into.
        self.network.save(folder, half=self.task.name == "unfun" or self.settings.lora_rank > 0)
        if self.task.has_own_scale:
            write_json(folder / _SCALE, self.scale)

    def load(self, folder: Path) -> None:
        from competition.models.network import Network

        self.network = Network.load(folder)
        if self.task.has_own_scale:
            self.scale = tuple(read_json(folder / _SCALE))
