"""A saved model: strings in, scores out."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, overload

import numpy as np
import pandas as pd

from competition.data.humicroedit import LAYOUTS, edits_from, parse_edits, parse_pairs, side
from competition.data.plain import TEXTS, parse_texts
from competition.data.tables import Table, table_of
from competition.errors import FunnierError
from competition.files import read_json, write_json

if TYPE_CHECKING:
    from competition.ensemble.edit_model import EditModel
    from competition.ensemble.headline_model import HeadlineModel
    from competition.ensemble.pair_model import PairModel

MODEL_FORMAT = 1
INPUTS = LAYOUTS | TEXTS

Precision = Literal["auto", "fp32", "bf16", "int8"]
Strings = str | Iterable[str]
_Part = TypeVar("_Part", "EditModel", "PairModel", "HeadlineModel")
_LACKS = {
    "edits": "cannot score edits. The recipes quick and best train one that can",
    "pairs": "cannot compare edits. The recipes quick, best and paper-short train one that can",
    "headlines": 'cannot score plain headlines. Mark the edit, as in "Man bites <dog/>", and give '
    "the new word; or train one that can with the recipe unfun",
}


def load(path: str | os.PathLike[str], precision: Precision = "auto") -> "Predictor":
    """Open a run's folder, or its `model/` folder. No code from the folder runs."""
    return Predictor(Path(path), precision)


def write_model_index(folder: Path, recipe: str, is_sample: bool, parts: dict[str, str]) -> None:
    """Make `folder` a saved model. `parts` says what each of its subfolders holds."""
    index = {"format": MODEL_FORMAT, "recipe": recipe, "sample": is_sample, "parts": parts}
    write_json(folder / "model.json", index)


class Predictor:
    """Answers keep the order of their inputs. A single string goes with every item of a list."""

    def __init__(self, path: Path, precision: Precision = "auto") -> None:
        if precision not in get_args(Precision):
            raise FunnierError(f"precision must be one of {', '.join(get_args(Precision))}")
        self.folder = path / "model" if (path / "model/model.json").exists() else path
        self.precision = precision
        try:
            stored = read_json(self.folder / "model.json")
            if stored["format"] > MODEL_FORMAT:
                raise FunnierError(
                    f"{self.folder} was saved by a newer funnier; upgrade to use it."
                )
            self.parts: dict[str, str] = stored["parts"]
            self.is_sample: bool = stored["sample"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FunnierError(
                f"{path} is not a saved model. Give a run's folder, such as runs/quick."
            ) from error

    @overload
    def score(self, headline: pd.DataFrame) -> pd.Series: ...
    @overload
    def score(self, headline: str, edit: str | None = None) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, headline: Strings, edit: Strings | None = None) -> np.ndarray: ...
    def score(self, headline: Any, edit: Strings | None = None) -> Any:
        """The funniness (0 to 3) of `edit` in place of the headline's `<word/>`.

        Without `edit`, the probability that a plain headline is funny. A DataFrame has the
        columns `original` and `edit`, or `text`.
        """
        if isinstance(headline, pd.DataFrame):
            return self._answer_frame(headline, ("edits", "texts"))
        if edit is None:
            return self._answer_strings(text=headline)
        return self._answer_strings(original=headline, edit=edit)

    @overload
    def compare(self, first: pd.DataFrame, /) -> pd.Series: ...
    @overload
    def compare(self, first: str, /, *rest: str) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def compare(self, first: Strings, /, *rest: Strings) -> np.ndarray: ...
    def compare(self, first: Any, /, *rest: Strings) -> Any:
        """1 where the first is funnier, and 2 where the second is.

        Takes (original1, edit1, original2, edit2), (original, edit1, edit2), two plain headlines,
        or a DataFrame with the four columns.
        """
        if isinstance(first, pd.DataFrame):
            return self._answer_frame(first, ("pairs",))
        if len(rest) == 1:
            columns = _broadcast(first=first, second=rest[0])
            one, two = (self.score(columns[name].tolist()) for name in columns)
            return _shaped_like(np.where(one >= two, 1, 2), first, *rest)
        if len(rest) not in (2, 3):
            raise FunnierError("compare takes two headlines, or headlines with two edits.")
        second = rest[1] if len(rest) == 3 else first
        return self._answer_strings(
            original1=first, edit1=rest[0], original2=second, edit2=rest[-1]
        )

    def explain(self, headline: str, edit: str | None = None) -> pd.DataFrame:
        """Each word, and its `effect`: how far the score falls without it.

        The edit is not deleted but undone.
        """
        if edit is None:
            self.score(headline)  # refuses what cannot be read
            words = headline.split()
            texts = [" ".join(words[:at] + words[at + 1 :]) or "." for at in range(len(words))]
            scores = self._headlines.probability([headline, *texts])
            return pd.DataFrame({"word": words, "effect": scores[0] - scores[1:]})
        given = edits_from([headline], [edit])
        before, after = given["before"][0].split(), given["after"][0].split()
        words = [*before, f"<{given['word'][0]}/>", *after]
        originals = [" ".join(words[:at] + words[at + 1 :]) for at in range(len(words))]
        edits = [edit] * len(words)
        originals[len(before)], edits[len(before)] = " ".join(words), given["word"][0]
        scores = self.score([" ".join(words), *originals], [edit, *edits])
        return pd.DataFrame({"word": [*before, edit, *after], "effect": scores[0] - scores[1:]})

    def predict(self, table: Table) -> pd.DataFrame:
        """`id` and `pred` for a table of edits, pairs or plain headlines. Labels are not read."""
        needed = [table.get(column) for column in ("id", *INPUTS[table.kind])]
        frame = pd.concat([column for column in needed if column is not None], axis=1)
        table = Table(table.kind, frame, table.name, table.rows_before)
        if table.kind == "edits":
            rows = parse_edits(table)
            pred = self._edits.score(rows)
        elif table.kind == "pairs":
            rows = parse_pairs(table)
            pred = self._compare(rows)
        else:
            rows = parse_texts(table)
            marked = rows["text"].str.contains("<[^<>]*/>")
            table.refuse(marked, "text", "has a <word/> marker but no edit to go in its place")
            pred = self._headlines.probability(rows["text"].tolist())
        return pd.DataFrame({"id": rows["id"], "pred": pred})

    def _compare(self, pairs: pd.DataFrame) -> np.ndarray:
        if "edits" not in self.parts:
            return self._pairs.compare(pairs)[1]
        sides = pd.concat([side(pairs, 1), side(pairs, 2)], ignore_index=True)
        lead = np.subtract(*np.split(self._edits.score(sides), 2))
        if self._edits.uses_pairs:
            lead = self._edits.blend(lead, self._pairs.compare(pairs)[0])
        return np.where(lead >= 0, 1, 2)

    def _answer(self, frame: pd.DataFrame, kinds: Iterable[str]) -> np.ndarray:
        table = table_of(frame, {kind: INPUTS[kind] for kind in kinds})
        return self.predict(table)["pred"].to_numpy() if len(frame) else np.zeros(0)

    def _answer_frame(self, frame: pd.DataFrame, kinds: Iterable[str]) -> pd.Series:
        return pd.Series(self._answer(frame, kinds), frame.index, name="pred")

    def _answer_strings(self, **columns: Strings) -> Any:
        return _shaped_like(self._answer(_broadcast(**columns), INPUTS), *columns.values())

    @cached_property
    def _edits(self) -> "EditModel":
        from competition.ensemble.edit_model import EditModel

        return self._open("edits", EditModel)

    @cached_property
    def _pairs(self) -> "PairModel":
        from competition.ensemble.pair_model import PairModel

        return self._open("pairs", PairModel)

    @cached_property
    def _headlines(self) -> "HeadlineModel":
        from competition.ensemble.headline_model import HeadlineModel

        return self._open("headlines", HeadlineModel)

    def _open(self, name: str, kind: Callable[[Path], _Part]) -> _Part:
        if name not in self.parts:
            raise FunnierError(f"The model in {self.folder} {_LACKS[name]}.")
        try:
            part = kind(self.folder / name)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FunnierError(f"The model in {self.folder} is damaged: {error!r}") from error
        for network in part.networks.values():
            if self.precision == "int8":
                from competition.models.int8 import quantise

                quantise(network)
            else:
                network.set_precision(self.precision)
        return part


def _broadcast(**columns: Strings) -> pd.DataFrame:
    lists = {name: list(value) for name, value in columns.items() if not isinstance(value, str)}
    lengths = sorted({len(items) for items in lists.values()}) or [1]
    if len(lengths) > 1:
        raise FunnierError(f"The lists differ in length: {', '.join(map(str, lengths))}.")
    return pd.DataFrame(columns | lists, range(lengths[0]))


def _shaped_like(answers: np.ndarray, *inputs: Strings) -> Any:
    return answers.item() if all(isinstance(given, str) for given in inputs) else answers
