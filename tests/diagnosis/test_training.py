"""Findings during training. `python -m benchmarks.findings` trains with every fault, and on every config."""

import re
from contextlib import closing

import numpy as np
import pytest

from dojo_bridge.report.runs import read_runs
from dojo_trainers.core.errors import DivergedError
from dojo_trainers.diagnosis.history import Mark, RewardHistory
from dojo_trainers.diagnosis.survey import Moments
from tests.diagnosis.faults import (
    IN_TRAINING,
    FarFromOrigin,
    Fault,
    Glide,
    NeverReset,
    Unpaid,
    Walk,
    train_with,
)
from tests.runs.commands import DIRECT, LEARN, Project
from tests.runs.games import Outlier, Shared, Side
from tests.runs.setups import config_of
from tests.training import play, quick_entry, start


def said(caplog):
    return [record.message for record in caplog.records if record.name == "dojo_trainers.diagnosis.monitor"]


def kinds(run):
    return [finding.kind for finding in run.monitor.findings.values()]


@pytest.mark.parametrize("name", IN_TRAINING)
def test_a_fault_that_only_training_shows_is_named_once(tmp_path, caplog, name):
    fault = IN_TRAINING[name]
    assert fault.kind in kinds(train_with(fault, tmp_path))
    assert sum(message.endswith(f"[{fault.kind}]") for message in said(caplog)) == 1


# Side is solved with a collapsed entropy in episodes of one step, and Shared pays only the group.
@pytest.mark.parametrize("game", [Glide, Side, Shared])
def test_a_game_that_is_learned_has_no_finding(tmp_path, caplog, game):
    train_with(Fault("", game, {"max_steps": 4000}), tmp_path)
    assert said(caplog) == []


def without_updates(game, folder, until=2600, **keys):
    """A run that is in its second half, and so has played enough."""
    entry = quick_entry("fast_ppo", max_steps=4000, buffer_size=8000) | keys
    play(run := start(game, entry, folder), game, until)
    return run


@pytest.mark.parametrize(("signals", "expected"), [({}, ["no-reward"]), ({"curiosity": {}}, [])])
def test_no_reward_is_no_fault_beside_another_signal(tmp_path, signals, expected):
    run = without_updates(Unpaid(32, 0), tmp_path, reward_signals={"extrinsic": {}, **signals})
    assert kinds(run) == expected


def test_a_finding_is_withdrawn_when_it_no_longer_holds(tmp_path, monkeypatch):
    run = without_updates(game := Unpaid(32, 0), tmp_path)
    assert kinds(run) == ["no-reward"]
    monkeypatch.setattr(Unpaid, "pay", Walk.pay)
    play(run, game, 3500)
    assert kinds(run) == []


def test_only_the_cause_is_named(tmp_path):
    assert kinds(without_updates(NeverReset(32, 0), tmp_path)) == ["instant-episodes"]


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        ("observation", {}, ["huge-input"]),
        ("observation", {"network": {"normalize": True}}, []),
        ("reward", {}, ["huge-reward"]),
        ("reward", {"reward_clip": 1}, []),
        ("reward", {"scale_rewards": True}, []),
    ],
)
def test_one_huge_value_is_named_if_it_reaches_the_network(tmp_path, name, keys, expected):
    game = Outlier(32, seed=0)
    game.parameter = lambda asked, default, count: np.full(count, 1e6 if asked == name else default)
    play(run := start(game, quick_entry("dqn", buffer_init_steps=4000, **keys), tmp_path), game, 900)
    assert kinds(run) == expected


def test_a_run_that_diverges_between_two_checks_still_names_the_cause(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(Walk, "pay", lambda game, distances: 1e7)
    run = start(game := Walk(32, 0), quick_entry("fast_ppo", learning_rate=1e4), tmp_path)
    with pytest.raises(DivergedError):
        play(run, game)
    assert said(caplog) == []
    run.close()
    assert kinds(run) == ["huge-reward"]


def history_of(*means):
    """A hundred episodes of ten steps for each mean, with a deviation of 1."""
    history, sums = RewardHistory(), Moments()
    for index, mean in enumerate(means, 1):
        sums += Moments.of(mean + np.resize([1.0, -1.0], 100))
        history.add(Mark(1000 * index, Moments(), sums))
    return history


@pytest.mark.parametrize(
    ("means", "risen"), [((0, 0, 0.4), False), ((0, 0, 0.45), True), ((0, 5, 0), False), ((3, 3, 0), False)]
)
def test_a_rise_is_three_standard_errors_of_the_difference(means, risen):
    assert history_of(*means).has_risen() == risen  # three times the root of 2 / 100 is 0.424


def test_the_trend_is_between_the_last_two_thirds_of_a_lesson():
    assert history_of(9, 0, 1, 3).trend(since=1000) == pytest.approx((3, 2 / 1000))


@pytest.mark.parametrize("driver", [pytest.param(LEARN, marks=pytest.mark.plugin), DIRECT])
def test_both_commands_say_a_finding_once_and_keep_it_for_the_report(tmp_path, driver):
    entry = quick_entry("dqn", buffer_init_steps=1000, max_steps=1100, summary_freq=400)
    with closing(Project(tmp_path)) as project:
        output = project.train(driver, config_of({FarFromOrigin: entry}), games=[FarFromOrigin])
    assert output.count("[huge-input]") == 1
    [stored] = read_runs([project.results(Walk).run_folder])
    [(_, text)] = stored.findings.values()
    assert f"Walk: {text} [huge-input]" in output
    assert "sends 24,00" in text
    assert len(re.findall(r"Training\. Only filling the replay for \d+ more steps", output)) == 2
