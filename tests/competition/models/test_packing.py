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
    ids, positions, no = (
        np.arange(1, total + 1),
        np.arange(total) - starts.repeat(lengths),
        blank > 0,
    )
    return Tokens(ids, blank, roles, no, blank, positions, no, lengths, starts, 0 * lengths)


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
    shape = common_shape(tokens, steps, layout) if fixed else None
    for step in steps:
        batch = collate(tokens, step, layout, 0, shape)
        assert not fixed or (*batch.ids.shape, *batch.cells.shape) == shape
        for place, text in enumerate(step):
            cells = batch.cells[place][batch.roles[place] != PADDING]
            assert batch.ids.flat[cells].tolist() == tokens.ids[tokens.of_text(text)].tolist()
            assert batch.positions.flat[cells].tolist() == list(range(lengths[text]))
            assert np.flatnonzero(batch.segments == place + 1).tolist() == cells.tolist()
            seen = batch.sees.reshape(batch.ids.size, -1)[cells].nonzero()[1]
            assert seen.tolist() == (cells % batch.ids.shape[1]).tolist() * len(cells)


def test_long_texts_of_one_length_get_a_row_each():
    assert collate(tokens_of([90] * 16), np.arange(16), "packed", 0).ids.shape == (16, 90)


def test_one_long_text_does_not_leave_the_other_rows_half_empty():
    tokens = tokens_of([180] + [25] * 60)
    assert tokens.lengths.sum() / collate(tokens, np.arange(61), "packed", 0).ids.size > 0.9


def test_kin_train_together_in_even_steps():
    rng = np.random.default_rng(0)
    kin = np.arange(900).repeat(rng.integers(1, 4, 900))
    steps = plan_epoch(rng.poisson(20, 900)[kin], 32, "packed", rng, kin.tolist())
    assert sorted(np.concatenate(steps)) == list(range(len(kin)))
    assert sum(len(set(kin[step])) for step in steps) == 900
    assert len(steps) == -(-len(kin) // 32) and all(28 <= len(step) <= 36 for step in steps)


def test_a_step_holds_several_headlines_however_many_edits_each_has():
    kin = np.arange(40).repeat(96)
    steps = plan_epoch(np.full(len(kin), 20), 32, "packed", np.random.default_rng(0), kin.tolist())
    assert {len(step) for step in steps} == {32}
    assert np.mean([len(set(kin[step])) for step in steps]) > 3.5


def test_packed_rows_are_nearly_full():
    rng = np.random.default_rng(0)
    tokens = tokens_of(rng.poisson(20, 3200))
    steps = plan_epoch(tokens.lengths, 32, "packed", rng)
    cells = sum(collate(tokens, step, "packed", 0).ids.size for step in steps)
    assert tokens.lengths.sum() / cells > 0.98
    shape = common_shape(tokens, steps, "packed")
    assert tokens.lengths.sum() / (shape.rows * shape.columns * len(steps)) > 0.9
