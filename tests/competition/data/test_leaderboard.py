from competition.data.leaderboard import leaderboard, rank


def test_the_published_entries():
    assert leaderboard(1).iloc[0].tolist() == [1, "Hitachi", 0.49725]
    assert leaderboard(2).iloc[4].tolist() == [5, "XSYSIGMA", 0.6446, 0.25411]


def test_a_score_shares_the_place_of_its_equal():
    assert [rank(1, score) for score in (0.4, 0.497251, 0.5, 2)] == [1, 1, 2, 50]
    assert [rank(2, score) for score in (0.7, 1694 / 2628, 0.64459, 0)] == [1, 5, 6, 33]
