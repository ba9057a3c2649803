from competition.nonsense import with_nonsense


def test_nonsense_is_gibberish_or_no_change_and_gets_the_lowest_grade(sample):
    rows = sample.edits["train"]
    found = with_nonsense(rows, 400, 0)
    assert found["edit"][: len(rows)].tolist() == rows["edit"].tolist() and found["id"].is_unique
    new = found[len(rows) :]
    unchanged = new["edit"].str.lower() == new["word"].str.lower()
    assert len(new) == 400 and 0.4 < unchanged.mean() < 0.6
    assert set(new["edit"][~unchanged]).isdisjoint(rows["edit"])
    assert set(new["grade"]) == {rows["grade"].min()}
    assert with_nonsense(rows[::-1], 400, 0)[len(rows) :].equals(new)
