import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from competition.models.packing import collate, common_shape, plan_epoch
from competition.models.tokens import FIRST, PADDING, Tokens


def tokens_of(lengths):
    lengths = np.array(lengths)
    total = lengths.sum()
    blank, roles = np.zeros(total, int), np.full(total, FIRST)
    starts = lengths.cumsum() - lengths
    return Tokens(np.arange(1, total + 1), blank, roles, blank > 0, blank, lengths, starts)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.integers(1, 130), min_size=1, max_size=90),
    st.integers(1, 40),
    st.sampled_from(["packed", "right-padded", "left-padded"]),
    st.booleans(),
)
def test_an_epoch_holds_every_token_once(lengths, batch_size, layout, fixed):
    tokens = tokens_of(lengths)
    steps = plan_epoch(tokens.lengths, batch_size, layout, np.random.default_rng(0))
    assert sorted(np.concatenate(steps)) == list(range(len(lengths)))
    assert all(0 < len(step) <= batch_size for step in steps)
    shape = common_shape([tokens.lengths[step] for step in steps], layout) if fixed else None
    for step in steps:
        batch = collate(tokens, step, layout, 0, shape)
        assert not fixed or (*batch.ids.shape, *batch.cells.shape) == shape
        for place, text in enumerate(step):
            cells = batch.cells[place][batch.roles[place] != PADDING]
            assert batch.ids.flat[cells].tolist() == tokens.ids[tokens.of_text(text)].tolist()
            assert batch.positions.flat[cells].tolist() == list(range(lengths[text]))
            assert np.flatnonzero(batch.segments == place + 1).tolist() == cells.tolist()


def test_packed_rows_are_nearly_full():
    rng = np.random.default_rng(0)
    tokens = tokens_of(rng.poisson(20, 3200))
    steps = plan_epoch(tokens.lengths, 32, "packed", rng)
    cells = sum(collate(tokens, step, "packed", 0).ids.size for step in steps)
    assert tokens.lengths.sum() / cells > 0.98
    shape = common_shape([tokens.lengths[step] for step in steps], "packed")
    assert tokens.lengths.sum() / (shape.rows * shape.columns * len(steps)) > 0.9
