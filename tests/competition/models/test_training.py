import gc
import weakref
from dataclasses import replace
from functools import partial, partialmethod

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from competition.errors import DivergedError, FunnierError
from competition.members.finetuned import PairClassifier
from competition.models import training
from competition.models.forms import edit_examples
from competition.models.network import Network
from competition.models.optimiser import Optimiser
from competition.models.prediction import predict
from competition.models.settings import ModelSettings
from competition.tasks import PAIRS

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture
def examples(sample):
    return edit_examples(sample.edits["train"][:70], "replaced")


def creator(encoder, seed=0, **settings):
    settings = {"lr": 1e-3, "batch_size": 16, "precision": "fp32"} | settings
    return partial(Network.create, ModelSettings(encoder=encoder, **settings), seed)


def fitted(create, examples, seed=0, **options):
    return predict(training.train(create, examples, seed, **options).network, examples.texts)


def rmse(predictions, examples):
    return np.sqrt(np.mean((predictions[:, 0] - examples.targets[:, 0]) ** 2))


def test_every_family_learns(tiny, family, examples):
    predictions = fitted(creator(tiny(family), epochs=20, lr=3e-3), examples)
    assert rmse(predictions, examples) < 0.6 * examples.targets[:, 0].std()


@pytest.mark.parametrize(
    "settings",
    [
        {"head": "grades"},
        {"precision": "bf16"},
        {"pooling": "mean"},
        {"level_head": True, "head": "grades"},
    ],
)
def test_each_option_learns_with_fp32_weights(tiny, examples, settings):
    create = creator(tiny("roberta"), epochs=20, lr=4e-3, **settings)
    network = training.train(create, examples).network
    assert rmse(predict(network, examples.texts), examples) < 0.75 * examples.targets[:, 0].std()
    assert {weight.dtype for weight in network.parameters()} == {torch.float32}


def test_a_seed_reproduces_a_run_whatever_the_ids_and_row_order(tiny, sample, examples):
    create = creator(tiny("bert"), dropout=0.1, epochs=2)
    shuffled = sample.edits["train"][:70].sample(frac=1, random_state=0).assign(id="x")
    again = training.train(create, edit_examples(shuffled, "replaced")).network
    first = fitted(create, examples)
    np.testing.assert_array_equal(first, predict(again, examples.texts))
    assert np.abs(first - fitted(create, examples, seed=1)).max() > 1e-3


def test_frozen_weights_stay_and_the_rest_move(tiny, family, examples):
    create = creator(tiny(family), frozen_layers=1)
    before, after = create().encoder, training.train(create, examples).network.encoder
    moved = {
        depth
        for name, depth in before.depths().items()
        if not torch.equal(before.get_parameter(name), after.get_parameter(name))
    }
    assert moved == {2}


def test_skipping_unread_tokens_changes_no_gradient(tiny, family, examples, monkeypatch):
    skipping = fitted(creator(tiny(family)), examples)
    monkeypatch.setattr(Network, "_skipping_unread", lambda *_: torch.enable_grad())
    np.testing.assert_allclose(skipping, fitted(creator(tiny(family)), examples), atol=2e-3)


def test_a_level_head_starts_near_the_mean_despite_an_outsized_feature(tiny, examples):
    def first_loss(level_head):
        network = creator(tiny("gpt2"), lr=1e-9, level_head=level_head)()
        network.encoder.model.ln_f.weight.data[:4] = 300
        return training.train(lambda: network, examples).curve[0][1]

    spread = examples.targets[:, 0].var()
    assert first_loss(True) < 3 * spread < 30 * spread < first_loss(False)


def test_head_scale_shrinks_the_first_scores_and_a_zero_head_still_learns(tiny, examples):
    def spread(head_scale):
        return predict(creator(tiny("modernbert"), head_scale=head_scale)(), examples.texts).std()

    assert spread(0.1) == pytest.approx(0.1 * spread(1.0), rel=1e-3)
    create = creator(tiny("modernbert"), head_scale=0, epochs=20, lr=3e-3)
    assert rmse(fitted(create, examples), examples) < 0.6 * examples.targets[:, 0].std()


@pytest.mark.parametrize(("precision", "saved"), [("fp32", 7), ("fp32", 10), ("fp16", 12)])
def test_training_goes_on_inside_an_epoch_or_after_one(
    tiny, examples, tmp_path, monkeypatch, precision, saved
):
    monkeypatch.setattr(training, "_STEPS_PER_READING", 2)  # of the five in an epoch
    monkeypatch.setattr("competition.models.optimiser._FIRST_LOSS_SCALE", 2.0**20)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    create = creator(tiny("bert"), epochs=3, dropout=0.1, precision=precision)

    def stop(step, total):
        if step == saved + 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training.train(create, examples, checkpoint_folder=tmp_path, progress=stop)
    resumed = training.train(create, examples, checkpoint_folder=tmp_path)
    unbroken = training.train(create, examples)
    assert (resumed.resumed_after_step, resumed.curve) == (saved, unbroken.curve)
    assert resumed.earlier_seconds > unbroken.earlier_seconds == 0
    expected = predict(unbroken.network, examples.texts)
    np.testing.assert_array_equal(predict(resumed.network, examples.texts), expected)

    [checkpoint] = tmp_path.iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-4] + b"oops")
    assert training.train(create, examples, checkpoint_folder=tmp_path).resumed_after_step == 0


@pytest.fixture(
    params=[
        partial(torch.OutOfMemoryError, "CUDA out of memory. Tried to allocate 20.00 MiB"),
        partial(RuntimeError, "MPS backend out of memory (MPS allocated: 9.01 GB)"),
    ],
    ids=["cuda", "mps"],
)
def small_card(request, monkeypatch):
    """`small_card(4)` makes a pass over more than four texts run out of memory."""
    forward = Network.forward

    def limited(network, batch, most):
        if len(batch.cells) > most:
            raise request.param()
        return forward(network, batch)

    return lambda most: monkeypatch.setattr(Network, "forward", partialmethod(limited, most=most))


def test_out_of_memory_goes_on_in_smaller_passes_with_the_same_result(tiny, examples, small_card):
    create = creator(tiny("bert"))
    whole = fitted(create, examples)
    small_card(4)
    trained = training.train(create, examples)
    assert trained.passes_per_step == 4
    np.testing.assert_allclose(predict(trained.network, examples.texts), whole, atol=2e-3)
    small_card(0)
    with pytest.raises(FunnierError, match="frozen_layers"):
        training.train(create, examples)
    with pytest.raises(FunnierError, match="--device cpu"):
        predict(trained.network, examples.texts)


def test_another_runtime_error_is_not_taken_for_lack_of_memory(examples):
    def create():
        raise RuntimeError("shapes differ")

    with pytest.raises(RuntimeError, match="shapes differ"):
        training.train(create, examples)


def test_every_family_trains_in_fp16_as_in_fp32(tiny, family, examples):
    exact, half = (fitted(creator(tiny(family), precision=p), examples) for p in ("fp32", "fp16"))
    assert 0 < np.abs(half - exact).max() < 0.1 * exact.std()


def test_loss_scaling_saves_gradients_that_fp16_would_round_to_zero(tiny, examples):
    faint = replace(examples, weights=examples.weights * 1e-7)

    def movement(precision):
        create = creator(tiny("bert"), precision=precision, weight_decay=0)
        networks = create(), training.train(create, faint).network
        before, after = (n.encoder.model.encoder.layer[1].output.dense.weight for n in networks)
        return (after - before).norm().item()

    assert movement("fp16") == pytest.approx(movement("fp32"), rel=0.2)


def test_fp16_skips_the_steps_that_overflow_and_then_learns(tiny, examples, monkeypatch):
    monkeypatch.setattr("competition.models.optimiser._FIRST_LOSS_SCALE", 2.0**24)
    predictions = fitted(creator(tiny("bert"), precision="fp16", epochs=12, lr=3e-3), examples)
    assert rmse(predictions, examples) < 0.75 * examples.targets[:, 0].std()


def test_a_loss_that_is_not_finite_stops_training(tiny, examples):
    with pytest.raises(DivergedError, match="lower `lr`"):
        training.train(creator(tiny("bert"), lr=1e30), examples)


def test_a_finished_run_holds_no_memory(tiny, examples):
    weight = weakref.ref(training.train(creator(tiny("bert")), examples).network.head.linear.weight)
    gc.collect()
    assert weight() is None


@pytest.mark.parametrize("family", ["roberta", "gpt2"])
@pytest.mark.parametrize("form", ["replaced", "shared"])
def test_fixed_shapes_train_like_tight_ones(tiny, family, form, sample, monkeypatch):
    """All of the CUDA graph's path that runs without a GPU."""
    create, shapes = creator(tiny(family), epochs=2), set()
    examples = edit_examples(sample.edits["train"][:70], form)
    tight = fitted(create, examples)

    def recording(step):
        return lambda *inputs: shapes.add(tuple(t.shape for t in inputs)) or step(*inputs)

    monkeypatch.setattr(training, "replays_graphs", lambda network: True)
    monkeypatch.setattr(training, "GraphedStep", recording)
    np.testing.assert_allclose(fitted(create, examples), tight, atol=2e-3)
    assert len(shapes) == 1


class _Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.names.add(function.__name__.split(".")[0])
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    ("family", "head"),
    [(family, "score") for family in ("bert", "distilbert", "roberta", "modernbert", "gpt2")]
    + [("llama", "score")]
    + [("roberta", head) for head in ("grades", "pair", "ei", "ei_fast")],
)
def test_a_step_never_waits_for_the_device(tiny, family, head, sample, examples, monkeypatch):
    """A CUDA graph cannot hold a result that the host must see, or a fresh constant."""
    monkeypatch.setattr(Network, "_skipping_unread", lambda *_: torch.enable_grad())
    # transformers leaves out its own value checks while a graph is being captured.
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    if head in ("pair", "ei", "ei_fast"):
        examples = PairClassifier(encoder="").examples(
            PAIRS, sample.pairs["train"].assign(weight=1.0)
        )
    network = creator(tiny(family), head=head)().train()
    batch = network.batch(network.tokenise(examples.texts), np.arange(8))
    targets = network.to_device(examples.targets[:8])
    with _Operations() as seen:
        network.head.loss(network(batch), targets).sum().backward()
    assert "addmm" in seen.names or "mm" in seen.names
    assert not seen.names & {"_local_scalar_dense", "nonzero", "masked_select", "lift_fresh"}


@needs_gpu
def test_a_cuda_graph_trains_like_eager_steps(tiny, family, examples, monkeypatch):
    create = creator(tiny(family), epochs=3)
    graphed = fitted(create, examples)
    monkeypatch.setattr(training, "replays_graphs", lambda network: False)
    np.testing.assert_allclose(graphed, fitted(create, examples), atol=5e-3)


def test_learning_rates_warm_up_decay_and_fall_by_layer(tiny):
    network = creator(tiny("bert"), lr=1.0, layer_decay=0.5, warmup=0.2)()
    optimiser = Optimiser(network, total_steps=10)

    def rate_of(weight, step):
        optimiser.schedule(step)
        groups = optimiser.adamw.param_groups
        return next(float(g["lr"]) for g in groups if any(p is weight for p in g["params"]))

    head = [rate_of(network.head.linear.weight, step) for step in (0, 1, 2, 6, 9)]
    assert head == pytest.approx([1 / 3, 2 / 3, 1, 0.5, 0.125])
    assert rate_of(network.encoder.model.encoder.layer[0].output.dense.weight, 2) == 0.5
