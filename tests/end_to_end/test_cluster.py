import os
import signal
from pathlib import Path

import pandas as pd
import pytest

from competition.errors import FunnierError
from competition.models.machine import probe
from pipelines.engine.jobs import Job
from pipelines.engine.store import JobStore

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    from pipelines.engine.cluster import local_cluster

    with local_cluster(["0", "1"]) as cluster, distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def step(work, name, diary, after=None):
    with Path(diary).open("a") as file:
        file.write(f"{name}\n")
    if name == "bad":
        raise FunnierError("a message for the user")
    if name == "doomed" and Path(diary).read_text().count("doomed") == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"path": (after.record["path"] if after else []) + [name]}


def test_each_worker_has_its_own_card_on_loopback(cluster):
    cards = cluster.run(lambda: os.environ["CUDA_VISIBLE_DEVICES"])
    assert sorted(cards.values()) == ["0", "1"]
    assert all(a.startswith("tcp://127.0.0.1:") for a in [*cards, cluster.scheduler.address])


def test_a_cluster_predicts_what_a_serial_run_does(
    cluster, funnier, paper_words, data, monkeypatch
):
    monkeypatch.setattr("pipelines.recipes.run.HOURS", 0)
    words = "run", "paper-short", "--data", data, *paper_words
    words += "pairs.members.xlnet=null", "pairs.members.bert=null"
    assert ("take hours" in funnier(*words, "--out", "serial")) == (probe().device == "cpu")
    said = funnier(*words, "--out", "spread", "--scheduler", cluster.scheduler.address)
    assert "take hours" not in said  # this machine's speed says nothing of the workers'
    assert all(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())
    for split in ("oof", "dev", "test"):
        tables = (
            pd.read_csv(f"{run}/predictions/pairs-{split}.csv") for run in ("serial", "spread")
        )
        pd.testing.assert_frame_equal(*tables, atol=1e-3)


def test_unfun_runs_on_a_cluster_too(cluster, funnier, tiny):
    words = "run", "demo", "edits=null", "pairs=null", f"encoder={tiny('bert')}", "epochs=1"
    words += f"unfun.language_model={tiny('gpt2')}", "unfun.members.minilm=null"
    funnier(*words, "--out", "serial")
    funnier(*words, "--out", "spread", "--scheduler", cluster.scheduler.address)
    tables = (
        pd.read_csv(f"{run}/unfun/predictions/ours-single.csv") for run in ("serial", "spread")
    )
    pd.testing.assert_frame_equal(*tables, atol=1e-3)


def test_a_workers_error_reaches_the_user(cluster, tmp_path):
    from pipelines.engine.cluster import ClusterExecutor

    job = Job("bad", step, {"name": "bad", "diary": str(tmp_path / "diary")})
    with pytest.raises(FunnierError, match="a message for the user"):
        ClusterExecutor(JobStore(tmp_path), cluster).run([job])


def test_a_killed_worker_costs_only_its_job(cluster, tmp_path):
    from pipelines.engine.cluster import ClusterExecutor

    job, diary, store = None, tmp_path / "diary", JobStore(tmp_path / "jobs")
    for name in ("first", "doomed", "last"):
        job = Job(name, step, {"name": name, "diary": str(diary), "after": job})
    ClusterExecutor(store, cluster).run([job])
    assert diary.read_text().split() == ["first", "doomed", "doomed", "last"]
    assert store[job].record["path"] == ["first", "doomed", "last"]
