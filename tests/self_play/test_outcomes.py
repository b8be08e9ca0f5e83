"""Who has won, in scripted scenes that know it."""

from collections import Counter, defaultdict
from itertools import count

import numpy as np
import pytest

from dojo_trainers.run.self_play.games import Exchange, GameTracker, Report, Side
from dojo_trainers.run.self_play.outcomes import DRAW, LOSS, WIN, Earned, Ending, outcomes_of, results_of

PAYS = [(1, 0, -1), (-0.05, -0.5, -1), (1, 0.5, 0.05), (1, 0, 0)]  # for a win, a draw and a loss
GAMES = 120


def scene(seed, areas, pay, *, lag=0, sizes=(1, 1), groups=False, new_ids=False, lengths=(3, 9)):
    """The exchanges, and team 0's results in the order in which its games began.

    Whoever loses gains more on the way than the end pays. One side hears of the end `lag` messages later.
    """
    random, truth = np.random.default_rng(seed), []
    ended, deciding = defaultdict(list), defaultdict(list)
    ids = defaultdict(count(1).__next__)
    for area in random.permutation(areas):
        began = 0
        for game in range(3 * GAMES // areas + 9):
            result, length = random.choice([WIN, DRAW, LOSS], p=[0.5, 0.2, 0.3]), random.integers(*lengths)
            late = int(result == WIN) if result != DRAW else random.integers(2)
            truth += [(began, result)] * (1 if groups else sizes[0])
            for team, own in enumerate((result, 1 - result)):
                for member in range(sizes[team]):
                    agent, group = ids[area, team, member, game * new_ids], groups * ids[area, team]
                    for time in range(began, began + length):
                        deciding[time, team].append((agent, 2.0 * (own == LOSS) * (time > began), group))
                    ending = agent, pay[round(2 - 2 * own)], False
                    ended[began + length + lag * (team == late), team].append(ending)
            began += length + lag
    times = range(max(time for time, _ in ended) + 1)
    reports = [[Report(Side("A", team), ended[t, team], deciding[t, team]) for team in (0, 1)] for t in times]
    return [Exchange(0, False, each) for each in reports], sorted(truth, key=lambda game: game[0])


@pytest.mark.parametrize("pay", PAYS)
@pytest.mark.parametrize("areas", [1, 2, 16])
@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"lag": 1},
        {"lag": 2, "lengths": (4, 5)},
        {"sizes": (2, 1)},
        {"sizes": (3, 2), "groups": True, "lag": 1},
        {"new_ids": True},
    ],
    ids=str,
)
def test_the_side_that_ends_on_more_has_won(pay, areas, kind):
    exchanges, truth = scene(areas, areas, pay, **kind)
    tracker = GameTracker(0, ["A"], ["A"])
    results = results_of([outcome for each in exchanges for outcome in tracker.observe(each)])
    for _ in range(30):
        results += results_of(tracker.observe(Exchange(0, False, [])), ends_decide=True)
    assert Counter(results) == Counter(result for _, result in truth)


def test_the_first_games_to_begin_are_scored_though_their_rivals_end_later():
    exchanges, truth = scene(0, 1, PAYS[2], lag=1)
    tracker = GameTracker(0, ["A"], ["A"], games=20)
    outcomes = [outcome for each in exchanges for outcome in tracker.observe(each)]
    assert results_of(outcomes) == [result for _, result in truth[:20]]


def test_games_from_before_a_new_lineup_are_not_scored():
    exchanges, truth = scene(0, 1, PAYS[2], lag=2, lengths=(4, 5))
    tracker = GameTracker(0, ["A"], ["A"])
    assert not any(map(tracker.observe, exchanges[:5]))  # one side of the first game has ended
    tracker.count_anew(1, games=10)
    outcomes = [outcome for each in exchanges[5:] for outcome in tracker.observe(each)]
    assert results_of(outcomes) == [1 - result for _, result in truth[1:11]]


def game(*sides):
    endings = [Ending(team, Earned(*earned), counted=["A"]) for team, earned in enumerate(sides)]
    (outcome,) = outcomes_of(endings, 0)
    return outcome


def test_totals_decide_only_where_last_rewards_never_do():
    on_points = [game((0, 3), (0, 2)), game((0, 1), (0, 2)), game((0, 2), (0, 2))]
    assert results_of(on_points) == [WIN, LOSS, DRAW]
    assert results_of([*on_points, game((1, 1), (0, 5))]) == [DRAW, DRAW, DRAW, WIN]


def test_a_side_must_beat_every_other_team_and_is_compared_with_0_if_there_is_none():
    games = [game((2, 2), (1, 1), (3, 3)), game((4, 4), (1, 1), (3, 3)), game((1, 1)), game((-1, -1))]
    assert results_of(games) == [LOSS, WIN, WIN, LOSS]


def test_a_game_is_scored_though_the_other_side_never_ends():
    tracker, outcomes = GameTracker(0, ["A"], ["B"], games=5), []
    for _ in range(20):
        reports = [Report(Side("A", 0), [(1, 1, False)], [(1, 0, 0)]), Report(Side("B", 1), [], [(2, 0, 0)])]
        outcomes += tracker.observe(Exchange(0, False, reports))
    assert results_of(outcomes) == [WIN] * 5
