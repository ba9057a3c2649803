"""A study's journal, which outlives a kill and belongs to one recipe, space and data set."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import optuna
from filelock import FileLock, Timeout
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from competition.errors import FunnierError
from competition.files import read_json

FORMAT = 2
JOURNAL, STUDY = "study.journal", "funnier"
# Trials that finish before any is pruned.
_TRIALS_TO_COMPARE = 3


class _Unlocked:
    """Our lock covers the whole study. Optuna's would stay behind after a kill."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


@contextmanager
def open_study(
    folder: Path,
    identity: Mapping[str, str],
    in_format_1: Callable[[optuna.Study], Mapping[str, str]],
    minimise: bool,
) -> Iterator[tuple[optuna.Study, list[optuna.Trial]]]:
    """The study, and the trials that an earlier process left unfinished."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    (folder / ".funnier").mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".funnier/study.lock").acquire(blocking=False)
    except Timeout:
        raise FunnierError(f"Another `funnier tune` is at work in {folder}.") from None
    with held:
        journal = folder / JOURNAL
        if journal.exists() and not b'{"op_code"'.startswith(journal.read_bytes()[:10]):
            raise FunnierError(f"{journal} is in the way: funnier did not write it. Move it.")
        with journal.open("a+b") as file:  # a kill can leave half a line
            file.truncate(journal.read_bytes().rfind(b"\n") + 1)
        try:
            storage = JournalStorage(JournalFileBackend(str(journal), _Unlocked()))  # type: ignore[arg-type]
        except (ValueError, KeyError, TypeError) as error:
            raise FunnierError(
                f"{journal} is damaged. Remove it; trained jobs are kept."
            ) from error
        study = optuna.create_study(
            storage=storage,
            study_name=STUDY,
            direction="minimize" if minimise else "maximize",
            pruner=optuna.pruners.MedianPruner(_TRIALS_TO_COMPARE),
            load_if_exists=True,
        )
        earlier, now = study.user_attrs, identity
        if not earlier and (record := folder / ".funnier/study.json").exists() and study.trials:
            earlier, now = read_json(record), in_format_1(study)
        _refuse_changes(folder, earlier.get("identity", earlier), now)
        if not study.user_attrs:
            study.set_user_attr("identity", {"format": FORMAT, **identity})
        own = storage.get_study_id_from_name(STUDY)
        numbers = [trial.number for trial in study.get_trials(states=[TrialState.RUNNING])]
        ids = [storage.get_trial_id_from_study_id_trial_number(own, n) for n in numbers]
        yield study, [optuna.Trial(study, trial_id) for trial_id in ids]


def _refuse_changes(folder: Path, earlier: Mapping, identity: Mapping[str, str]) -> None:
    if earlier.get("format", FORMAT) > FORMAT:
        raise FunnierError(
            f"The study in {folder} is of a newer funnier; upgrade to go on with it."
        )
    if changed := [part for part, value in identity.items() if earlier.get(part, value) != value]:
        raise FunnierError(
            f"The study in {folder} began with other {' and '.join(changed)}. "
            "Choose another --out; `--store` can share its trained jobs."
        )
