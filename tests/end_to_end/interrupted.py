"""Runs the command in a child process that meets a fault."""

import multiprocessing
import os
import resource
import signal
import sys

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        "competition.models.training",
        "pipelines.recipes.run",
        "transformers.models.roberta.modeling_roberta",
    ]
)


def start(words, log, kill_at=None, file_size=None):
    child = _context.Process(target=_main, args=(list(map(str, words)), log, kill_at, file_size))
    child.start()
    return child


def finish(words, log, **fault):
    child = start(words, log, **fault)
    child.join(120)
    return child.exitcode


def _main(words, log, kill_at, file_size):
    from competition.models import training
    from pipelines.cli import main

    sys.argv = ["funnier", *words]
    sys.stdout = sys.stderr = log.open("w", buffering=1)
    training.CHECKPOINT_SECONDS = 0
    writes = 0

    def count_writes(event, arguments):
        nonlocal writes
        opened = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (opened or event == "os.rename") and str(log.parent) in str(arguments[0]):
            writes += 1
            if writes == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count_writes)
    if file_size:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))
    main()
