import numpy as np
import pandas as pd
import pytest

from competition.data.humicroedit import edit_keys
from competition.errors import FunnierError
from competition.models.adaptation import adapt, adapted_weights
from competition.models.extra_edits import transfer_edits, unfun_edits
from competition.models.network import Network
from competition.models.settings import ModelSettings

HEADLINES = [f"the mayor opens bridge number {n} to the public" for n in range(64)]


@pytest.mark.parametrize("name", ["bert", "distilbert", "roberta", "modernbert", "gpt2"])
def test_adaptation_learns_the_headlines_and_fits_the_plain_encoder(tiny, name):
    settings = ModelSettings(encoder=tiny(name), lr=1e-2, batch_size=16, precision="fp32")
    trained = adapt(settings, HEADLINES, epochs=6, seed=0)
    assert trained.curve[-1][1] < trained.curve[0][1] - 0.5
    model = Network.create(settings).encoder.model
    before = [weight.clone() for weight in model.parameters()]
    model.load_state_dict(adapted_weights(trained))
    assert np.mean([not a.equal(b) for a, b in zip(before, model.parameters(), strict=True)]) > 0.8


def test_a_family_without_a_masked_form_is_refused(tiny):
    with pytest.raises(FunnierError, match="adapt_epochs=0"):
        adapt(ModelSettings(encoder=tiny("xlnet")), HEADLINES, 1, 0)


def test_transfer_edits_are_new_ungraded_and_free_of_row_order(sample):
    train = sample.edits["train"]
    edits = transfer_edits(train, 500, seed=0)
    keys = edit_keys(edits)
    assert keys.is_unique and (~keys.isin(edit_keys(train))).sum() == 500
    assert set(edits["edit"]) == set(train["edit"]) and "grade" not in edits
    assert edits.equals(transfer_edits(train[::-1], 500, seed=0))


def test_unfun_pairs_become_edits_both_ways():
    pairs = pd.DataFrame(
        {
            "funny": ["city bans all gravity today", "moon wins a long debate"],
            "serious": ["city bans all fireworks today", "mayor wins a long race"],
        }
    )
    assert unfun_edits(pairs).drop(columns="id").to_numpy().tolist() == [
        ["city bans all ", "fireworks", " today", "gravity", 1],
        ["city bans all ", "gravity", " today", "fireworks", -1],
    ]
