import pytest

from competition.data.word_diff import changed_words, jaccard_distance


@pytest.mark.parametrize(
    ("funny", "serious", "changed", "distance"),
    [
        ("goose wins vote", "lawyer wins vote", ((0,), (0,)), 2 / 4),
        ("Report: 'goose' wins", "report goose loses,", ((2,), (2,)), 2 / 4),
        ("man & wet dog nap", "man dog nap", ((2,), ()), 1 / 4),
        ("dog naps", "old dog naps again", ((), (0, 3)), 2 / 4),
        ("a b", "c", ((0, 1), (0,)), 1),
        ("", "", ((), ()), 0),
    ],
)
def test_changed_words_and_distance(funny, serious, changed, distance):
    assert changed_words(funny, serious) == changed
    assert jaccard_distance(funny, serious) == distance
