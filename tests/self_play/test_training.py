"""Self-play on the direct bridge, in this process."""

import logging
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
import torch

from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.training.driver import Driver
from dojo_trainers.config.run_config import read_config
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.start import Launch
from dojo_trainers.self_play.snapshots import SNAPSHOTS_FORMAT, elo_change
from tests.runs.games import Duel, Side
from tests.runs.setups import config_of, curriculum
from tests.self_play.games import PAYING, Attack, Defence, HalfTimeUp, HomeWins, Stalemate, TimeUp
from tests.training import TRAINERS, quick_entry, score

AGENTS = 64
NEVER = 10**9
STORED = Path(__file__).with_name("stored")


def entry(trainer="fast_ppo", *, max_steps=1100, learning_rate=0.06, more=None, **self_play):
    usual = {
        "save_steps": NEVER,
        "team_change": NEVER,
        "swap_steps": 30,
        "play_against_latest_model_ratio": 0,
    }
    keys = {"max_steps": max_steps, "learning_rate": learning_rate, **(more or {})}
    return quick_entry(trainer, self_play=usual | self_play, **keys)


class Training:
    def __init__(self, path, entries, resume=False, agents=AGENTS, **sections):
        torch.set_num_threads(1)
        torch.manual_seed(0)
        self.folder = RunFolder(path, resume)
        if resume:
            self.folder.read_status()
        self.environment = LocalEnvironment([game(agents, 0) for game in entries])
        config = read_config(config_of(entries, **sections))
        self.driver = Driver(self.environment, config, Launch(0, resume), self.folder, [])
        self.self_play = self.driver.self_play
        self.resets = 0
        self._actions = self.driver.answer(self.environment.reset())
        self.run = self.driver.runs[0]
        self.pool = self.self_play.pools[self.run.name]

    def tick(self):
        messages = self.environment.step(self._actions)
        self.resets += messages[0].fresh
        self._actions = self.driver.answer(messages)

    def play(self, until=lambda: False):
        while not (self.driver.finished or until()):
            self.tick()
        return self


def test_a_rating_moves_by_the_result_less_its_expectation():
    assert elo_change(1200, 1200, 1) == 0.5
    assert elo_change(1600, 1200, 1) == pytest.approx(1 / 11)
    assert elo_change(1600, 1200, 0) == pytest.approx(-10 / 11)


@pytest.mark.parametrize(("trainer", "threaded"), [*((each, False) for each in TRAINERS), ("fast_ppo", True)])
def test_a_trainer_learns_to_beat_its_untrained_snapshot(tmp_path, trainer, threaded):
    training = Training(tmp_path, {Duel: entry(trainer, team_change=400, more={"threaded": threaded})}).play()
    files = training.run.folder
    assert score(files.model, Side) == score(files.best_model, Side) == 1
    # An opponent that followed the learner would hold it to a draw.
    assert Checkpoint.read(files.checkpoint).elo > 1230


@pytest.mark.plugin
def test_ratings_are_those_of_the_ghost_trainer(tmp_path):
    from types import SimpleNamespace

    from mlagents.trainers.trainer.trainer_factory import (
        GhostController,
    )  # its own module imports in a circle

    training = Training(tmp_path, {HomeWins: entry(initial_elo=1000)})
    for _ in range(3):
        training.tick()

    stock, learner, opponent = GhostController(), 1000.0, [1000.0]
    ghost = SimpleNamespace(
        get_opponent_elo=lambda: opponent[-1],
        change_opponent_elo=lambda by: opponent.append(opponent[-1] - by),
    )
    stock.subscribe_team_id(0, ghost)
    stock.subscribe_team_id(1, ghost)
    for _ in range(3 * AGENTS // 2):
        learner += stock.compute_elo_rating_changes(learner, 1.0)
    assert learner > 1040
    assert (training.pool.latest.elo, training.pool.snapshots[0].elo) == pytest.approx(
        (learner, opponent[-1])
    )


def test_games_against_the_latest_model_move_no_rating(tmp_path):
    training = Training(tmp_path, {HomeWins: entry(play_against_latest_model_ratio=1)})
    training.play(lambda: training.run.step > 200)
    assert training.pool.latest.elo == pytest.approx(1200)


@pytest.mark.parametrize(("game", "rated"), [(HalfTimeUp, AGENTS // 4), (TimeUp, AGENTS // 2)])
def test_a_time_limit_moves_no_rating_unless_it_ends_nearly_all_games(tmp_path, game, rated):
    training = Training(tmp_path, {game: entry()})
    for _ in range(3):
        training.tick()
    lead = 0
    for _ in range(3 * rated):
        lead += elo_change(1200 + lead, 1200 - lead, 1)
    assert training.pool.latest.elo == pytest.approx(1200 + lead)


def test_teams_take_turns_and_only_the_learning_one_makes_steps(tmp_path):
    waiting = {"buffer_size": 10_000}  # with no update there is no match
    training = Training(tmp_path, {HomeWins: entry(save_steps=20, team_change=None, window=3, more=waiting)})
    teams = []
    for _ in range(10):
        teams.append(training.self_play.learning_team)
        training.tick()
    assert teams == [0, 0, 0, 1, 1, 1, 1, 0, 0, 0]  # a turn ends past 5 x save_steps, and a tick has 32
    assert (training.run.step, training.resets) == (11 * 32, 2)
    assert [snapshot.step for snapshot in training.pool.snapshots] == [9 * 32, 10 * 32, 11 * 32]


def test_opponents_are_drawn_every_swap_steps_from_the_window_and_the_latest(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "dojo_trainers.self_play.schedule")
    keys = {"save_steps": 300, "swap_steps": 70, "window": 2, "play_against_latest_model_ratio": 0.25}
    training = Training(tmp_path, {HomeWins: entry(max_steps=NEVER, more={"buffer_size": 10**5}, **keys)})
    latest = []
    for _ in range(300):
        caplog.clear()
        training.tick()
        for record in caplog.records:
            (snapshot,) = training.self_play._opponents.values()
            assert record.args[-1] == snapshot.step
            latest.append(snapshot is training.pool.latest)
            assert latest[-1] or any(snapshot is each for each in training.pool.snapshots)
    assert len(latest) == 100  # every third tick of 32
    assert 12 < sum(latest) < 38


def test_a_resume_keeps_snapshots_ratings_and_the_turn(tmp_path):
    entries = {Duel: entry(save_steps=200, team_change=500)}
    before = Training(tmp_path, entries)
    before.play(lambda: before.run.step > 700).driver.close()
    after = Training(tmp_path, entries, resume=True)

    assert after.self_play.learning_team == before.self_play.learning_team == 1
    assert (after.pool.latest.elo, after.pool.turn_began) == (before.pool.latest.elo, 512)
    assert len({snapshot.elo for snapshot in before.pool.snapshots}) == 4
    for kept, saved in zip(after.pool.snapshots, before.pool.snapshots, strict=True):
        assert (kept.step, kept.elo) == (saved.step, saved.elo)
        assert all(tensor.equal(saved.weights[name]) for name, tensor in kept.weights.items())


@pytest.fixture
def stopped(tmp_path):
    """The files of a run that was stopped."""
    training = Training(tmp_path, {Duel: entry()})
    training.play(lambda: training.run.step > 700).driver.close()
    return training.run.folder


def test_stored_snapshots_of_version_1_open(tmp_path, stopped):
    shutil.copy(STORED / "snapshots_version_1.pt", stopped.snapshots)
    training = Training(tmp_path, {Duel: entry()}, resume=True)
    assert [(snapshot.step, round(snapshot.elo)) for snapshot in training.pool.snapshots] == [
        (0, 1165),
        (416, 1220),
    ]
    assert training.self_play.learning_team == 1
    assert score(training.play().run.folder.model, Side) == 1


def test_stored_snapshots_of_version_2_open(tmp_path, stopped):
    shutil.copy(STORED / "snapshots_version_2.pt", stopped.snapshots)
    pool = Training(tmp_path, {Duel: entry()}, resume=True).pool
    assert ([snapshot.step for snapshot in pool.snapshots], pool.champion.step) == ([0, 416], 512)


def test_a_run_resumes_without_snapshots_that_cannot_be_used(tmp_path, stopped, caplog):
    content = SNAPSHOTS_FORMAT.read(stopped.snapshots)
    content["snapshots"][0]["weights"].popitem()
    for damaged in SNAPSHOTS_FORMAT.encode(content), stopped.snapshots.read_bytes()[:-100], b"", None:
        stopped.snapshots.unlink() if damaged is None else stopped.snapshots.write_bytes(damaged)
        training = Training(tmp_path, {Duel: entry()}, resume=True)
        assert [snapshot.step for snapshot in training.pool.snapshots] == [704]
    assert caplog.text.count("The snapshots start anew") == 3


@pytest.mark.parametrize(("earlier", "steps"), [("snapshots", [0, 224, 704]), ("checkpoint", [0, 224])])
def test_snapshots_may_be_older_or_newer_than_the_checkpoint(tmp_path, earlier, steps):
    entries = {Duel: entry(save_steps=200)}
    first = Training(tmp_path, entries)
    first.play(lambda: first.run.step > 300).driver.close()
    path = getattr(first.run.folder, earlier)
    kept = path.read_bytes()
    second = Training(tmp_path, entries, resume=True)
    second.play(lambda: second.run.step > 700).driver.close()
    path.write_bytes(kept)
    third = Training(tmp_path, entries, resume=True)
    assert [snapshot.step for snapshot in third.pool.snapshots] == steps
    assert score(third.play().run.folder.best_model, Side) == 1


def test_ratings_and_matches_are_the_same_whatever_a_win_and_a_loss_pay(tmp_path, caplog):
    """With no learning rate to speak of, every run plays the same games."""
    caplog.set_level(logging.INFO)
    found = []
    for game in PAYING.values():
        caplog.clear()
        training = Training(tmp_path / game.__name__, {game: entry(team_change=400, learning_rate=1e-12)})
        found.append((training.play().pool.latest.elo, matches_in(caplog)))
    assert found[0][0] != 1200
    assert any(percent != 50 for _, _, percent, _ in found[0][1])
    assert found == [found[0]] * 4


def matches_in(caplog):
    return [record.args[1:] for record in caplog.records if "games, the model" in record.msg]


def spoil(run):
    with torch.no_grad():
        for weights in run.learner.actor.network.head.parameters():
            weights.neg_()


def test_a_stop_between_two_matches_leaves_the_newest_model_as_the_best(tmp_path):
    training = Training(tmp_path, {Duel: entry(team_change=500, max_steps=NEVER)})
    training.play(lambda: training.run.step > 980).driver.close()
    assert Checkpoint.read(training.run.folder.best_checkpoint).step == training.run.step == 992


def test_a_narrow_loss_shows_nothing_but_the_next_match_is_against_the_same_model(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    keys = entry(max_steps=3000, learning_rate=1e-12, more={"eval_interval": 300})
    training, lost = Training(tmp_path, {Duel: keys}), []
    while not training.driver.finished:
        training.tick()
        if matches_in(caplog):
            lost += matches_in(caplog)
            assert training.run.saver.best.step == training.run.step
        caplog.clear()
    rivals = [(one[3], other[3]) for one, other in pairwise(lost) if one[2] < 50]
    assert rivals
    assert all(one == other for one, other in rivals)


class Reversed(Duel):
    def earn(self, right):
        return -super().earn(right)


@pytest.mark.parametrize(("game", "newest_wins"), [(Duel, False), (Reversed, True)])
def test_after_a_resume_the_game_as_it_is_then_decides(tmp_path, game, newest_wins):
    first = Training(tmp_path, {Duel: entry(team_change=600)})
    first.play(lambda: first.run.step >= 1100 - AGENTS)
    spoil(first.run)
    good = first.play().run.saver.best.step
    assert good < first.run.step

    second = Training(tmp_path, {game: entry(max_steps=NEVER)}, resume=True)
    second.play(lambda: second.run.step > 1300).driver.close()
    best = Checkpoint.read(second.run.folder.best_checkpoint)
    assert best.step == (second.run.step if newest_wins else good)


def test_the_champion_outlasts_a_collapse_a_stop_and_a_resume(tmp_path):
    first = Training(tmp_path, {Duel: entry(team_change=600)})
    first.play(lambda: first.run.step >= 1100 - AGENTS)
    champion = first.pool.champion.step
    spoil(first.run)
    first.driver.close()
    files = first.run.folder
    assert score(files.best_model, Side) < 0.5

    Training(tmp_path, {Duel: entry(max_steps=1300, learning_rate=1e-12)}, resume=True).play()
    assert Checkpoint.read(files.best_checkpoint).step == champion
    assert score(files.best_model, Side) > 0.9


def test_a_lesson_ends_by_the_rating(tmp_path):
    training = Training(tmp_path, {HomeWins: entry()}, **curriculum(1, 2, measure="elo", threshold=1250))
    while training.pool.latest.elo <= 1250:
        assert training.driver._curricula.lessons == {"pay": 0}
        training.tick()
    assert training.driver._curricula.lessons == {"pay": 1}


@pytest.mark.parametrize("games", [[Duel], [Attack, Defence]], ids=["symmetric", "asymmetric"])
def test_a_model_that_loses_its_match_does_not_become_the_best(tmp_path, games, caplog):
    caplog.set_level(logging.INFO)
    training = Training(tmp_path, {game: entry(team_change=600) for game in games})
    run = training.run
    training.play(lambda: run.step >= 1100 - AGENTS)
    good = run.saver.best
    spoil(run)
    training.play()

    assert score(run.folder.model, Side) < 0.5 < score(run.folder.best_model, Side)
    assert Checkpoint.read(run.folder.best_checkpoint).step == good.step
    assert f"against the best, of step {good.step}." in caplog.text


def test_eval_interval_sets_the_time_between_matches_and_they_make_no_steps(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    more = {"eval_interval": 300, "judge_episodes": 200}
    training = Training(tmp_path, {HomeWins: entry(more=more)}).play()
    assert matches_in(caplog) == [
        (200, 640, 50, 320),
        (200, 960, 50, 640),
        (200, 1120, 50, 960),
    ]  # a tie goes to the newer
    assert training.run.step == 1120


def test_a_match_whose_games_never_end_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr("dojo_trainers.self_play.challenge.PATIENCE", 5)
    training = Training(tmp_path, {Stalemate: entry(team_change=600)}).play()
    assert training.run.saver.best.step == training.run.step


def test_both_behaviors_of_an_asymmetric_game_learn_to_their_own_max_steps(tmp_path):
    entries = {
        Attack: entry(team_change=300, max_steps=700),
        Defence: entry("dqn", team_change=200, max_steps=1400),
    }
    runs = Training(tmp_path, entries).play().driver.runs
    assert [run.step for run in runs] == [704, 1408]
    assert [score(run.folder.best_model, Side) for run in runs] == [1, 1]


def test_a_behavior_without_self_play_learns_on_whichever_team_it_is(tmp_path):
    plain = quick_entry("fast_ppo", max_steps=1100, learning_rate=0.06)
    training = Training(tmp_path, {Duel: entry(team_change=400), Defence: plain})
    assert [run.step for run in training.driver.runs] == [AGENTS // 2, AGENTS]
    assert score(training.play().driver.runs[1].folder.model, Side) == 1


def test_a_scene_with_one_team_is_named_and_still_trains(tmp_path, caplog):
    training = Training(tmp_path, {Side: entry(team_change=400)}).play()
    assert caplog.text.count("Give the other side another Team Id") == 1
    assert (training.resets, training.run.saver.best.step) == (0, training.run.step)
