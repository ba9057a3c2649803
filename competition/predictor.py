"""A saved model: strings in, scores out."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from competition import ready
from competition.data.humicroedit import (
    LAYOUTS,
    edits_from,
    fix_text,
    marked,
    parse_edits,
    parse_pairs,
    side,
)
from competition.data.plain import TEXTS, parse_texts
from competition.data.tables import Table, table_of
from competition.data.unfun_text import normalise
from competition.ensemble.ensemble import Ensemble
from competition.ensemble.pair_blend import PairBlend
from competition.errors import FunnierError
from competition.files import read_json
from competition.percentiles import percentiles
from competition.saved_model import BLEND, PART_OF, SavedModel
from competition.tasks import EDITS, PAIRS, TASKS, UNFUN, Task

if TYPE_CHECKING:
    from competition.suggesting.proposer import Proposer

INPUTS = LAYOUTS | TEXTS

Precision = Literal["auto", "fp32", "bf16", "fp16", "int8"]
Strings = str | Iterable[str]
_LONGEST_TO_SEARCH = 300
_LACKS = {
    "edits": "cannot score edits. The recipes quick and best train one that can",
    "pairs": "cannot compare edits. The recipes quick, best and paper-short train one that can",
    "unfun": 'cannot score plain headlines. Mark the edit, as in "Man bites <dog/>", and give '
    "the new word; or train one that can with the recipe unfun",
}


def load(path: str | os.PathLike[str] = ready.NAME, precision: Precision = "auto") -> "Predictor":
    """Open the shipped model, "ready"; or a run's folder, or its `model/`. No code from it runs.

    `auto` is fp32, in which other rows do not move a row's score.
    """
    return Predictor(ready.model_path(path), precision)


class Predictor:
    """Answers keep the order of their inputs. A single string goes with every item of a list."""

    def __init__(self, path: Path, precision: Precision = "auto") -> None:
        if precision not in get_args(Precision):
            raise FunnierError(f"precision must be one of {', '.join(get_args(Precision))}")
        self.precision = "fp32" if precision == "auto" else precision
        self._saved = saved = SavedModel(path)
        self.folder, self.parts, self.is_sample = saved.folder, saved.parts, saved.is_sample
        self._ensembles: dict[Task, Ensemble] = {}
        self._proposers: dict[str, Proposer] = {}

    @property
    def cut(self) -> int:
        """How many texts so far were longer than `max_length`, and were read in part."""
        return max((ensemble.cut for ensemble in self._ensembles.values()), default=0)

    @property
    def text_scores_are(self) -> str:
        if "texts" not in self.parts:
            return "probability of satire"
        is_rating = self.ensemble(TASKS["texts"]).task.is_regression
        return "rating" if is_rating else "probability of yes"

    @overload
    def score(self, headline: pd.DataFrame) -> pd.Series: ...
    @overload
    def score(self, headline: str, edit: str | None = None) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, headline: Strings, edit: Strings | None = None) -> np.ndarray: ...
    def score(self, headline: Any, edit: Strings | None = None) -> Any:
        """The funniness (0 to 3) of `edit` in place of the headline's `<word/>`.

        Without `edit`, the probability that a plain text is funny, or its rating. A DataFrame has
        the columns `original` and `edit`, or `text`.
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

    def percentile(self, scores: ArrayLike) -> Any:
        """The percentage of people's edits that the model scores lower, among held-out ones.

        None for a model that was saved without them.
        """
        found = percentiles(scores, self.folder / "edits")
        return found if found is None or found.ndim else float(found)

    def explain(self, headline: str, edit: str | None = None) -> pd.DataFrame:
        """Each word, and its `effect`: how far the score falls without it.

        The edit is not deleted but undone.
        """
        if edit is None:
            self.score(headline)  # refuses what cannot be read
            words = headline.split()
            texts = [" ".join(words[:at] + words[at + 1 :]) or "." for at in range(len(words))]
            scores = self._of_texts([headline, *texts])
            return pd.DataFrame({"word": words, "effect": scores[0] - scores[1:]})
        given = edits_from([headline], [edit])
        before, after = given["before"][0].split(), given["after"][0].split()
        words = [*before, f"<{given['word'][0]}/>", *after]
        originals = [" ".join(words[:at] + words[at + 1 :]) for at in range(len(words))]
        edits = [edit] * len(words)
        originals[len(before)], edits[len(before)] = " ".join(words), given["word"][0]
        scores = self.score([" ".join(words), *originals], [edit, *edits])
        return pd.DataFrame({"word": [*before, edit, *after], "effect": scores[0] - scores[1:]})

    def suggest(
        self, headline: str, top: int = 10, *, offensive: bool = False, proposer: str | None = None
    ) -> pd.DataFrame:
        """Edits of the marked word, or of any word: `original`, `edit`, `score` and `headline`.

        `offensive` allows obscenities and slurs. `proposer` names a masked language model.
        """
        from competition.suggesting import search, words

        if not 1 <= top <= search.MOST:
            raise FunnierError(f"top must be from 1 to {search.MOST}, not {top}.")
        ensemble = self.ensemble(EDITS)
        if "/>" in headline:
            [given] = edits_from([headline], ["any"]).itertuples()
            places = [(given.before, given.word, given.after)]
        elif len(headline) > _LONGEST_TO_SEARCH:
            raise FunnierError(
                f"A headline of over {_LONGEST_TO_SEARCH} characters needs its word marked, as in "
                '"Man bites <dog/>".'
            )
        elif not (places := words.places(fix_text(headline).strip())):
            raise FunnierError('The headline has no word to replace. Mark one: "Man bites <dog/>".')
        vectors = (proposing := self.proposer(proposer)).vectors

        def score(edits: pd.DataFrame) -> np.ndarray:
            return ensemble.predict(
                edits[["before", "word", "after", "edit"]].reset_index(drop=True)
            )[1]

        if (candidates := search.pool(proposing, places, offensive)).empty:
            raise FunnierError("No word fits there. Mark another one.")
        found = search.best(search.scored(candidates, vectors, score), vectors, score, top)
        whole = found["before"] + found["edit"] + found["after"]
        shown = found.assign(original=marked(found), headline=whole).reset_index(drop=True)
        return shown[["original", "edit", "score", "headline"]]

    def proposer(self, name: str | None = None) -> "Proposer":
        """Where `suggest` gets its candidates. It is loaded once."""
        from competition.suggesting.proposer import PROPOSER, Proposer

        if (name := name or PROPOSER) not in self._proposers:
            self._proposers[name] = Proposer(name)
        return self._proposers[name]

    def predict(self, table: Table) -> pd.DataFrame:
        """`id` and `pred` for a table of edits, pairs or plain headlines. Labels are not read."""
        rows = _parsed(table, "id")
        return pd.DataFrame({"id": rows["id"], "pred": self._answers(table.kind, rows)})

    def predict_blocks(self, tables: Iterable[Table]) -> Iterator[np.ndarray]:
        """The answers for the blocks of one file. They do not depend on where it was cut."""
        waiting = []
        for table in tables:
            if table.kind == "pairs" and "edits" not in self.parts:
                waiting.append(_parsed(table))  # a cycle of pairs can span blocks
            else:
                yield self._answers(table.kind, _parsed(table))
        if waiting:
            yield self._answers("pairs", pd.concat(waiting, ignore_index=True))

    def _answers(self, kind: str, rows: pd.DataFrame) -> np.ndarray:
        if kind == "texts":
            return self._of_texts(rows["text"].tolist())
        if kind == "edits" or "edits" not in self.parts:
            return self._ask(EDITS if kind == "edits" else PAIRS, rows)[1]
        sides = pd.concat([side(rows, 1), side(rows, 2)], ignore_index=True)
        lead = np.subtract(*np.split(self._ask(EDITS, sides)[0], 2))
        if (self.folder / BLEND).exists():
            lead = PairBlend(**read_json(self.folder / BLEND))(lead, self._ask(PAIRS, rows)[0])
        return PAIRS.answers(lead)

    def _of_texts(self, texts: list[str]) -> np.ndarray:
        if "texts" in self.parts:
            return self._ask(TASKS["texts"], pd.DataFrame({"text": texts}))[1]
        return self._ask(UNFUN, pd.DataFrame({"text": list(map(normalise, texts))}))[1]

    def ensemble(self, task: Task) -> Ensemble:
        if PART_OF[task.name] not in self.parts:
            raise FunnierError(f"The model in {self.folder} {_LACKS[task.name]}.")
        if task not in self._ensembles:
            self._ensembles[task] = replace(self._saved.open(task), precision=self.precision)
        return self._ensembles[task]

    def _ask(self, task: Task, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        try:
            return self.ensemble(task).predict(rows)
        except (OSError, ValueError, KeyError, TypeError) as error:
            if self._saved.format > 1:  # its checksums hold, so the fault is not in its files
                raise
            raise FunnierError(f"The model in {self.folder} is damaged: {error!r}") from error

    def _answer(self, frame: pd.DataFrame, kinds: Iterable[str]) -> np.ndarray:
        table = table_of(frame, {kind: INPUTS[kind] for kind in kinds})
        return self.predict(table)["pred"].to_numpy() if len(frame) else np.zeros(0)

    def _answer_frame(self, frame: pd.DataFrame, kinds: Iterable[str]) -> pd.Series:
        return pd.Series(self._answer(frame, kinds), frame.index, name="pred")

    def _answer_strings(self, **columns: Strings) -> Any:
        return _shaped_like(self._answer(_broadcast(**columns), INPUTS), *columns.values())


def _parsed(table: Table, *optional: str) -> pd.DataFrame:
    columns = (table.get(column) for column in (*optional, "edited", *INPUTS[table.kind]))
    table = replace(table, frame=pd.concat([c for c in columns if c is not None], axis=1))
    if table.kind != "texts":
        return parse_edits(table) if table.kind == "edits" else parse_pairs(table)
    rows = parse_texts(table)
    has_marker = rows["text"].str.contains("<[^<>]*/>")
    table.refuse(has_marker, "text", "has a <word/> marker but no edit to go in its place")
    return rows


def _broadcast(**columns: Strings) -> pd.DataFrame:
    lists = {name: list(value) for name, value in columns.items() if not isinstance(value, str)}
    lengths = sorted({len(items) for items in lists.values()}) or [1]
    if len(lengths) > 1:
        raise FunnierError(f"The lists differ in length: {', '.join(map(str, lengths))}.")
    return pd.DataFrame(columns | lists, range(lengths[0]))


def _shaped_like(answers: np.ndarray, *inputs: Strings) -> Any:
    return answers.item() if all(isinstance(given, str) for given in inputs) else answers
