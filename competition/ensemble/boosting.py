"""LightGBM, in a child process.

LightGBM and torch each bring an OpenMP runtime, and on macOS the two crash one process. The child
is this file run as a script: `multiprocessing` would not start from a daemonic cluster worker.
"""

import subprocess
import sys
import threading
from functools import cache
from typing import IO

import numpy as np
from safetensors.numpy import load, save

Arrays = dict[str, np.ndarray]

# Small and slow to learn: the trees only correct a linear blend, and grades are noisy.
_ROUNDS = 150
_PARAMETERS = {
    "objective": "regression",
    "learning_rate": 0.02,
    "num_leaves": 6,
    "min_data_in_leaf": 60,
    "lambda_l2": 20,
    "cat_smooth": 50,
    "max_bin": 63,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
_one_at_a_time = threading.Lock()


def fit_trees(table: np.ndarray, targets: np.ndarray, categorical: list[int]) -> str:
    """The model, as LightGBM's text."""
    request = {"table": table, "targets": targets, "categorical": np.array(categorical, dtype=int)}
    return _ask(request).tobytes().decode()


def predict_trees(trees: str, table: np.ndarray) -> np.ndarray:
    if not len(table):
        return np.zeros(0)
    return _ask({"table": table, "trees": np.frombuffer(trees.encode(), np.uint8)})


def _ask(request: Arrays) -> np.ndarray:
    from competition.errors import FunnierError

    with _one_at_a_time:
        child, reply = _child(), None
        assert child.stdin and child.stdout
        try:
            _send(child.stdin, request)
            reply = _receive(child.stdout)
        finally:
            if reply is None:  # after an interrupt too: its answer would go to the next request
                child.kill()
                _child.cache_clear()
    if reply is None:
        raise FunnierError("LightGBM stopped. Take `lightgbm` out of `edits.stack.combiners`.")
    if "error" in reply:
        raise FunnierError(f"LightGBM failed: {reply['error'].tobytes().decode()}")
    return reply["answer"]


@cache
def _child() -> subprocess.Popen:
    """It ends when this process does, which closes its input."""
    command = [sys.executable, "-P", __file__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _send(pipe: IO[bytes], arrays: Arrays) -> None:
    body = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    pipe.write(len(body).to_bytes(8) + body)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Arrays | None:
    size = int.from_bytes(pipe.read(8))
    return load(pipe.read(size)) if size else None


def _answer(request: Arrays) -> np.ndarray:
    import lightgbm

    if "trees" in request:
        booster = lightgbm.Booster(model_str=request["trees"].tobytes().decode())
        return np.asarray(booster.predict(request["table"], num_threads=1))
    categorical = request["categorical"].tolist()
    rows = lightgbm.Dataset(request["table"], request["targets"], categorical_feature=categorical)
    text = lightgbm.train(_PARAMETERS, rows, _ROUNDS).model_to_string()
    return np.frombuffer(text.encode(), np.uint8)


def _serve() -> None:
    replies, sys.stdout = sys.stdout.buffer, sys.stderr  # LightGBM prints
    while request := _receive(sys.stdin.buffer):
        try:
            reply = {"answer": _answer(request)}
        except Exception as error:  # a missing OpenMP library or damaged trees, for the user
            reply = {"error": np.frombuffer(str(error).encode(), np.uint8)}
        _send(replies, reply)


if __name__ == "__main__":
    _serve()
