"""Who has won, in scripted scenes that know it."""

from collections import Counter, defaultdict
from itertools import count

import numpy as np
import pytest

from dojo_trainers.self_play.games import Exchange, GameTracker, Side, SideReport
from dojo_trainers.self_play.outcomes import DRAW, LOSS, WIN, GameEnd, Referee

PAYS = [(1, 0, -1), (-0.05, -0.5, -1), (1, 0.5, 0.05), (1, 0, 0)]  # for a win, a draw and a loss
GAMES = 120


def results_of(tracker, exchanges):
    outcomes = [outcome for each in exchanges for outcome in tracker.observe(each)]
    return list(map(tracker.referee.result, outcomes))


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
    reports = [
        [SideReport(Side("A", team), ended[t, team], deciding[t, team]) for team in (0, 1)] for t in times
    ]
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
    results = results_of(GameTracker(0, ["A"], ["A"]), exchanges + [Exchange(0, False, [])] * 30)
    assert Counter(results) == Counter(result for _, result in truth)


def test_the_first_games_to_begin_are_scored_though_their_rivals_end_later():
    exchanges, truth = scene(0, 1, PAYS[2], lag=1)
    tracker = GameTracker(0, ["A"], ["A"], games=20)
    assert results_of(tracker, exchanges) == [result for _, result in truth[:20]]


def test_games_from_before_a_new_lineup_are_not_scored():
    exchanges, truth = scene(0, 1, PAYS[2], lag=2, lengths=(4, 5))
    tracker = GameTracker(0, ["A"], ["A"])
    assert not any(map(tracker.observe, exchanges[:5]))  # one side of the first game has ended
    tracker.count_anew(1, games=10)
    assert results_of(tracker, exchanges[5:]) == [1 - result for _, result in truth[1:11]]


def played(games, interrupted=False):
    """The exchanges of one area. `games` holds each step's reward, as [game][team, step]."""
    exchanges, ended = [], [[], []]
    for rewards, limit in zip(games, np.broadcast_to(interrupted, len(games)).tolist(), strict=True):
        for paid in [(0, 0), *rewards.T[:-1].tolist()]:
            reports = [SideReport(Side("A", team), ended[team], [(team, paid[team], 0)]) for team in (0, 1)]
            exchanges.append(Exchange(0, False, reports))
            ended = [[], []]
        ended = [[(team, rewards[team, -1], limit)] for team in (0, 1)]
    return [*exchanges, Exchange(0, False, [SideReport(Side("A", team), ended[team]) for team in (0, 1)])]


def winners(earned):
    return ((np.sign(np.round(earned[:, 0] - earned[:, 1], 6)) + 1) / 2).tolist()


SHAPE = 100, 2, 30  # games, teams, steps
POINTS = {
    "rare coins": lambda random: 1.0 * (random.random(SHAPE) < [[0.06], [0.02]]),
    "a point at most steps": lambda random: 1.0 * (random.random(SHAPE) < [[0.6], [0.5]]),
    "any amount": lambda random: random.normal([[0.2], [0]], 1, SHAPE),
    "ever more": lambda random: random.uniform(0.8, 1.2, SHAPE) * np.arange(30),
    "a short last step": lambda random: (random.random(SHAPE) < 0.5) * np.append(np.ones(29), 0.4),
}


@pytest.mark.parametrize("interrupted", [False, True], ids=["EndEpisode", "Max Step"])
@pytest.mark.parametrize("points", POINTS)
def test_in_a_game_on_points_the_side_that_earned_more_has_won(points, interrupted):
    games = POINTS[points](np.random.default_rng(0))
    assert winners(games.sum(axis=2)) != winners(games[:, :, -1])
    assert results_of(GameTracker(0, ["A"], ["A"]), played(games, interrupted)) == winners(games.sum(axis=2))


@pytest.mark.parametrize("timed_out", [0, 0.7])
def test_where_the_end_pays_for_the_win_shaping_decides_nothing(timed_out):
    random = np.random.default_rng(0)
    games, interrupted = random.uniform(0, 0.5, SHAPE), random.random(100) < timed_out
    games[:, :, -1] = random.integers(-1, 2, (100, 1)) * [1, -1] * ~interrupted[:, None]
    assert winners(games.sum(axis=2)) != winners(games[:, :, -1])
    assert results_of(GameTracker(0, ["A"], ["A"]), played(games, interrupted)) == winners(games[:, :, -1])


def test_a_side_must_beat_every_other_team_and_is_compared_with_0_if_there_is_none():
    def result(*rewards):
        ends = [GameEnd(team, reward, reward) for team, reward in enumerate(rewards)]
        (outcome,) = Referee().judge(ends, 0)
        assert outcome.by_last == outcome.by_total
        return outcome.by_last

    assert [result(2, 1, 3), result(4, 1, 3), result(1), result(-1)] == [LOSS, WIN, WIN, LOSS]


def test_a_game_is_scored_though_the_other_side_never_ends():
    reports = [
        SideReport(Side("A", 0), [(1, 1, False)], [(1, 0, 0)]),
        SideReport(Side("B", 1), [], [(2, 0, 0)]),
    ]
    assert results_of(GameTracker(0, ["A"], ["B"], games=5), [Exchange(0, False, reports)] * 20) == [WIN] * 5


@pytest.mark.parametrize("lengths", [(3, 9), (4, 5)], ids=["any length", "a timer"])
@pytest.mark.parametrize("areas", [1, 4])
def test_teammates_without_a_group_are_one_game(areas, lengths):
    exchanges, truth = scene(1, areas, PAYS[0], sizes=(5, 5), lengths=lengths)
    tracker = GameTracker(0, ["A"], ["A"], games=40)
    tally = tracker.tally([outcome for each in exchanges for outcome in tracker.observe(each)], 40)
    results = [result for _, result in truth[:200:5]]
    assert tracker.finished
    assert tally[:3] == pytest.approx([results.count(each) for each in (WIN, DRAW, LOSS)], abs=areas // 2)
