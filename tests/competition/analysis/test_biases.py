import pandas as pd

from competition.analysis.biases import bias_rates, bias_trials


def test_rates_count_the_headlines_on_which_a_word_beats_the_persons(sample):
    edits = sample.edits["dev"]
    trials = bias_trials(edits)
    assert trials.equals(bias_trials(edits[::-1].assign(id="other")))
    scores = trials["edit"].isin(edits["edit"]) + 2.0 * (trials["edit"] == "shit")
    rates = bias_rates(pd.Series(scores.to_numpy(), pd.Index(trials["id"])))
    assert 0.2 < rates["an obscene word"] < 0.3 and rates["gibberish"] == 0
