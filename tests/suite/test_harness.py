"""The figures that the suite takes from a curve, and a short run that makes one."""

import math

import pytest

from benchmarks.suite import records, training
from benchmarks.suite.records import Record
from benchmarks.suite.table import print_table


def curve(*scores, gap=100):
    places = range(len(scores))
    return Record([gap * place for place in places], list(scores), list(places), list(places), scores[-1])


@pytest.mark.parametrize(
    ("scores", "steps"),
    [
        ((0, 4, 12, 12), 150),
        ((0, 16, 16), 50),
        ((0, 9, 6, 10, 9), 250),  # one lucky score
        ((0, 9, 7, 7), math.inf),
        ((0, 0, 16), 150),  # the last model has no next one
    ],
)
def test_the_mark_is_crossed_where_two_models_in_a_row_reach_it(scores, steps):
    assert curve(*scores).steps_to(8) == steps
    assert curve(*scores).seconds_to(8) == steps / 100


def test_a_run_is_not_stopped_on_one_score():
    assert not curve(0, 1, 9).has_held(8)
    assert curve(0, 1, 9, 8).has_held(8)


def test_a_fall_is_a_share_of_the_best_held_lead_over_random_play():
    assert curve(-10, 50, 0, 10, 10, 5).fall == 0.25


def test_models_are_scored_eight_times_a_decade():
    steps = [500]
    while steps[-1] < 10_000:
        steps.append(training.next_scored(steps[-1]))
    assert steps == [500, 562, 750, 1000, 1334, 1778, 2371, 3162, 4217, 5623, 7499, 10_000]


def test_the_table_keeps_the_seeds_and_games_that_miss_the_mark(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(records, "RESULTS", tmp_path)
    monkeypatch.setattr(records, "BASELINES", ())
    for game, lasts in {"roller": (10, 10, 1), "pong": (10, 1, 1)}.items():
        for seed, last in enumerate(lasts):
            curve(0, 9 + seed, 9 + seed, gap=10_000).save(records.record_path(game, "defaults", seed))
            curve(0, last, last).save(records.record_path(game, "auto", seed))
    assert records.baseline("roller") == (0, 10, 9, 9000)
    print_table(["roller", "pong"], "auto")
    printed = capsys.readouterr().out
    assert "| roller | 90 (90; 90; never) | 9,000 | 100.0 |  |  | 100% | 100% | 1 of 3 |" in printed
    assert "| pong | never (90; never; never) | 9,000 | 0.0 |" in printed
    assert "on 2 games: 0.0 times fewer steps" in printed


def test_scoring_on_the_way_leaves_the_training_as_it_was(monkeypatch):
    short = {
        "max_steps": 1200,
        "hyperparameters": {"buffer_size": 240, "batch_size": 60, "learning_rate": 0.01},
    }
    unwatched = training.train("ball_hard", "defaults", 1, short)
    monkeypatch.setitem(training.FIRST_SCORED, "defaults", 600)
    watched = training.train("ball_hard", "defaults", 1, short)
    assert (unwatched.steps, watched.steps) == ([0, 1200], [0, 600, 756, 1008, 1200])
    assert watched.scores[-1] == unwatched.scores[-1]
    assert watched.deterministic == unwatched.deterministic
    assert len(set(watched.scores[:4])) == 4  # an update lies between each two of these
