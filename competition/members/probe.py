"""`kind: probe`: a frozen model reads each row inside a prompt, and a ridge reads its states."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt, model_validator

from competition.data.folds import assign_folds
from competition.errors import FunnierError
from competition.linear import logistic
from competition.members.base import BaseMember, MemberSettings
from competition.models import prompts
from competition.models.examples import Text
from competition.models.settings import ModelSettings, Precision
from competition.models.sources import load_base, save_base
from competition.models.state_files import read_states, write_states
from competition.ridge_head import Design, fit_ridge_head
from competition.tasks import Task

if TYPE_CHECKING:
    from competition.models.network import Network

_HEAD = "head.npz"
_INNER_FOLDS = 5  # the first chooses the layers and the penalty
_ROWS_AT_ONCE = 2048


class ProbeSettings(MemberSettings):
    fields: ClassVar[tuple[str, ...]]
    encoder: str = Field(description="Hugging Face name (`name@revision` pins it) or a folder.")
    pretrained: bool = Field(True, description="False gives it random weights.")
    prompt: str
    layers: tuple[PositiveInt, ...] = Field(
        (),
        description="The layers to choose among, from 1; none is the top. Higher ones never load.",
    )
    parts: tuple[Literal["span", "next", "summary"], ...] = Field(
        ("span", "next", "summary"),
        min_length=1,
        description="What is read: the mean of the row's words, the next token, the summary token.",
    )
    max_length: int = Field(160, ge=8, le=512, description="Most tokens in a filled prompt.")
    precision: Precision = Field("auto", description="Of the training rows' states.")

    @model_validator(mode="after")
    def _prompt_can_be_filled(self) -> Self:
        prompts.check_prompt(self.prompt, self.fields)
        return self

    def models(self) -> tuple[str, ...]:
        return (self.encoder,)

    def preparation(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"pair_share"})

    def texts(self, task: Task, rows: pd.DataFrame) -> list[list[Text]]:
        """A text for each row; or two, of which the second's states are subtracted."""
        raise NotImplementedError


class EditProbe(ProbeSettings):
    fields = prompts.EDIT_FIELDS
    prompt: str = Field(
        "{original} {word} -> {edit}",
        description="With `{edit}` or `{edited}`, and any of `{word}` and `{original}`.",
    )

    def texts(self, task: Task, rows: pd.DataFrame) -> list[list[Text]]:
        sides = ("1", "2") if task.is_symmetric else ("",)
        return [prompts.edit_prompts(self.prompt, rows, side) for side in sides]


class TextProbe(ProbeSettings):
    fields = prompts.TEXT_FIELDS
    prompt: str = Field("{text}", description="With `{text}` where the text goes.")

    def texts(self, task: Task, rows: pd.DataFrame) -> list[list[Text]]:
        return [prompts.text_prompts(self.prompt, rows["text"].tolist())]


class HeadlineProbe(TextProbe):
    title_case: bool = Field(False, description="Every headline in title case, not lower case.")
    pair_share: float = Field(
        0.0, ge=0, le=1, description="Weight of a pair's order, against its two labels."
    )

    def texts(self, task: Task, rows: pd.DataFrame) -> list[list[Text]]:
        return [prompts.headline_prompts(self.prompt, rows["text"].tolist(), self.title_case)]


class Member(BaseMember):
    settings: ProbeSettings

    @classmethod
    def settings_class(cls, task: Task) -> type[MemberSettings]:
        return {"unfun": HeadlineProbe, "texts": TextProbe}.get(task.name, EditProbe)

    def prepare(self, rows: pd.DataFrame, folder: Path) -> dict[str, Any]:
        texts = [text for own in self.settings.texts(self.task, rows) for text in own]
        write_states(self._read, texts, folder, self.progress)
        return {"cut": self._reader.count_cut(texts)}

    def fit(self, rows: pd.DataFrame, seed: int) -> dict[str, Any] | None:
        task = self.task
        if rows["headline"].nunique() < 2:
            raise FunnierError("A probe needs the rows of two headlines or more.")
        rows = rows.assign(key=task.sort_keys(rows)).sort_values(["key", task.label])
        states, (first, *second) = self._states(rows)
        targets, weights = task.targets(rows), rows["weight"].to_numpy(dtype=float)
        held = (
            rows["headline"].map(assign_folds(rows["headline"], _INNER_FOLDS, seed)) == 0
        ).to_numpy()
        mean = 0.5 if task.is_symmetric else np.average(targets, weights=weights)
        minus = second[0] if second else np.full(len(rows), -1)
        design = Design(first, minus, targets - mean, weights, held)
        head = fit_ridge_head(states, self._with_pairs(design, rows))
        scale, shift = 1.0, mean
        if not task.is_regression:  # a score is a logit
            tried = _difference(head.held_out, [first, *second])[held, None]
            found, shift = logistic(tried, targets[held], weights[held], intercept=not second)
            scale = abs(found[0]) or 1.0
        self.weights, self.bias = scale * head.weights, (scale * head.bias + shift) * (not second)
        chosen = zip(self.settings.layers or ["top"], head.shares, head.penalties, strict=True)
        return {"layers": {str(n): {"share": share, "penalty": p} for n, share, p in chosen}}

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        scores = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            states, sides = self._states(rows.iloc[start : start + _ROWS_AT_ONCE])
            by_text = states.reshape(len(states), -1).astype(float) @ self.weights.ravel()
            scores.append(_difference(by_text, sides) + self.bias)
        return np.concatenate(scores)

    def count_cut(self, rows: pd.DataFrame) -> int:
        if self.prepared:  # counted there, and the model may never have to load
            return 0
        return max(map(self._reader.count_cut, self.settings.texts(self.task, rows)))

    def set_precision(self, precision: Any) -> None:
        chosen = {"precision": "fp32" if precision == "int8" else precision}
        self.settings = self.settings.model_copy(update=chosen)

    def save(self, folder: Path) -> None:
        save_base(self.settings.encoder, folder)
        np.savez(folder / _HEAD, weights=self.weights, bias=self.bias)

    def load(self, folder: Path) -> None:
        self.settings = self.settings.model_copy(update={"encoder": load_base(folder)})
        with np.load(folder / _HEAD) as stored:
            self.weights, self.bias = stored["weights"], float(stored["bias"])

    def _with_pairs(self, design: Design, rows: pd.DataFrame) -> Design:
        """Unfun's pairs are examples too: in their difference the topic cancels."""
        if not (share := getattr(self.settings, "pair_share", 0)):
            return design
        places = rows.assign(place=np.arange(len(rows)))[rows["pair"] != ""]
        funny, serious = (places[places["label"] == n].set_index("pair")["place"] for n in (1, 0))
        a, b = funny.to_numpy(), serious[funny.index].to_numpy()
        weights = 2 * share * design.weights[a]
        pairs = design.first[a], design.first[b], np.ones(len(a)), weights, design.held_out[a]
        singles = design._replace(weights=(1 - share) * design.weights)
        both = Design(*map(np.concatenate, zip(singles, pairs, strict=True)))
        return Design(*(column[both.weights > 0] for column in both))

    def _states(self, rows: pd.DataFrame) -> tuple[np.ndarray, list[np.ndarray]]:
        """Those of the distinct texts, and by side each row's place among them."""
        sides = self.settings.texts(self.task, rows)
        place = {text: at for at, text in enumerate(sorted({t for own in sides for t in own}))}
        states = read_states(self._read, list(place), self.prepared)
        return states, [np.array([place[text] for text in own]) for own in sides]

    def _read(self, texts: Sequence[Text]) -> np.ndarray:
        from competition.models.prediction import predict

        self._reader.set_precision(self.settings.precision)
        return predict(self._reader, texts)

    @cached_property
    def _reader(self) -> "Network":
        from competition.models.states import state_reader

        own = self.settings
        settings = ModelSettings(**own.model_dump(include=set(ModelSettings.model_fields)))
        return state_reader(settings, own.layers, own.parts)


def _difference(by_text: np.ndarray, sides: list[np.ndarray]) -> np.ndarray:
    return by_text[sides[0]] - sum(by_text[second] for second in sides[1:])
