import numpy as np
import pandas as pd
import pytest

from competition import members
from competition.errors import FunnierError
from competition.models.baselines import read_vectors
from competition.tasks import UNFUN
from competition.tasks.unfun import rows_of, texts_of


@pytest.mark.parametrize("header", ["", "4 2\n"])
def test_reads_fasttext_and_glove(tmp_path, header):
    path = tmp_path / "vectors.txt"
    path.write_text(f"{header}Dog 9 9 \ndog 1 2\n. . . 7 7\nNone 3 4\nunused 5 6\n")
    vectors = read_vectors(path, ["dog bites none. ok"])
    assert vectors(["dog", "none", "bites"]).tolist() == [[1, 2], [3, 4], [0, 0]]
    assert len(vectors.table) == 3


def test_a_short_vector_is_named(tmp_path):
    (tmp_path / "v.txt").write_text("cat 1 2\ndog 1\n")
    with pytest.raises(FunnierError, match="row 2: expected a word and 2 numbers"):
        read_vectors(tmp_path / "v.txt", ["dog"])


@pytest.mark.parametrize(
    ("kind", "setup", "head"),
    [
        ("bow", "single", "single"),
        ("lstm", "paired", "siamese"),
        ("transformer", "ours", "contrast"),
    ],
)
def test_learns_a_planted_word_and_ignores_padding(tmp_path, kind, setup, head):
    words = ["goose", "mayor", *(f"w{n}" for n in range(20))]
    table = np.random.default_rng(0).normal(size=(len(words), 32))
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, table, strict=True))
    (tmp_path / "v.txt").write_text("\n".join(lines))
    rests = [f"w{n} " * (1 + n % 3) for n in range(20)]
    pairs = pd.DataFrame(
        {"funny": [r + "goose" for r in rests], "serious": [r + "mayor" for r in rests]}
    )
    read_vectors(tmp_path / "v.txt", texts_of(pairs)).save(tmp_path)
    settings = {"kind": kind, "encoder": "", "vectors": str(tmp_path), "head": head, "width": 32}
    member = members.create(
        UNFUN, settings | {"epochs": 12, "batch_size": 16, "lr": 0.02, "precision": "fp32"}
    )
    member.fit(rows_of(pairs.assign(id=rests, headline=rests)), 0)
    funny, serious = (member.outputs(pd.DataFrame({"text": pairs[side]})) for side in pairs)
    assert (funny[:, 0] > serious[:, 0]).all()
    if setup == "paired":
        assert (funny[:, 1] + serious[:, 2] > 0).all() and (serious[:, 1] + funny[:, 2] < 0).all()
    alone = member.outputs(pd.DataFrame({"text": pairs["funny"][:1]}))
    assert alone[0] == pytest.approx(funny[0], abs=1e-4)
