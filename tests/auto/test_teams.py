"""What `auto` does about groups and opposing teams, with no key that names them."""

import logging
from contextlib import closing

import numpy as np
import onnxruntime
import pytest
import torch

from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.training.driver import Driver
from dojo_sims.game import Decisions, Endings, Game, GameSpec, Sensor, Tick
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.statistics import EXTRINSIC_REWARD, GROUP_REWARD
from dojo_trainers.experience import Ending
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.start import Launch
from dojo_trainers.selection import plateau
from dojo_trainers.self_play.matches import MATCH_SCORE
from dojo_trainers.storage.groups import Carry, Groups
from tests.groups.scripts import Says, Scene
from tests.runs.commands import DIRECT, LEARN, Project
from tests.runs.games import Duel, Side
from tests.runs.setups import config_of
from tests.self_play.games import Attack, Defence, HomeWins, Stalemate
from tests.training import quick_entry, score, train


class Relay(Game):
    """Of each pair, the first names a side and leaves. Later the group earns 1 if it was right.

    The one who stays sees only whether it was, and what it does changes nothing.
    """

    spec = GameSpec("Relay", (Sensor("sides and verdict", (3,)),), branches=(2,))

    def reset(self):
        self.age, self.sides = 0, self.random.integers(2, size=len(self.agents) // 2)
        self.right = np.zeros(len(self.sides), np.float32)
        return Tick(self._report(Decisions, self.agents, None))

    def step(self, actions):
        self.age += 1
        leavers, stayers, for_good = self.agents[::2], self.agents[1::2], np.zeros(len(self.sides), bool)
        if self.age == 1:
            self.right = np.float32(actions.discrete[::2, 0] == self.sides)
            return Tick(self._report(Decisions, stayers, None), self._report(Endings, leavers, for_good))
        if self.age < 4:
            return Tick(self._report(Decisions, stayers, None))
        ended = self._report(Endings, stayers, for_good)._replace(group_rewards=self.right)
        return Tick(self.reset().deciding, ended)

    def _report(self, kind, agents, flags):
        pairs, leaves = agents // 2, agents % 2 == 0
        sees = np.float32(
            [leaves * (self.sides[pairs] == 0), leaves * self.sides[pairs], ~leaves * self.right[pairs]]
        )
        nothing = np.zeros(len(agents), np.float32)
        return kind(agents, [sees.T.copy()], nothing, flags, nothing, 1 + pairs)


class Nim(Game):
    """Two take 1 to 3 of up to 7 sticks in turns, and the last stick wins. A mask blocks taking too many."""

    spec = GameSpec("Nim", (Sensor("sticks", (8,)),), branches=(3,))

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.teams = self.agents % 2

    def reset(self):
        self.movers = self.agents[::2]
        self.sticks = self.random.integers(4, 8, len(self.movers))
        return Tick(self._decisions())

    def step(self, actions):
        self.sticks = self.sticks - 1 - actions.discrete[:, 0]
        assert self.sticks.min() >= 0
        over = self.sticks == 0
        agents = np.flatnonzero(over.repeat(2))
        rewards = np.float32(2 * np.isin(agents, self.movers) - 1)
        ended = Endings(
            agents, [np.zeros((len(agents), 8), np.float32)], rewards, np.zeros(len(agents), bool)
        )
        self.movers = np.where(over, self.agents[::2], self.movers ^ 1)
        self.sticks = np.where(over, self.random.integers(4, 8, len(over)), self.sticks)
        return Tick(self._decisions(), ended if over.any() else None)

    def _decisions(self):
        seen, masks = np.eye(8, dtype=np.float32)[self.sticks], np.arange(3) < self.sticks[:, None]
        return Decisions(self.movers, [seen], np.zeros(len(seen), np.float32), masks)


def best_actions(checkpoint, observations, masks):
    choices, _ = (
        Checkpoint.read(checkpoint).actor().forward([observations], masks, torch.zeros(len(masks), 0))
    )
    return choices.best()[1][:, 0].tolist()


def plays_nim_perfectly(checkpoint):
    """The winning move leaves a multiple of four."""
    sticks = torch.tensor([1, 2, 3, 5, 6, 7])
    return best_actions(checkpoint, torch.eye(8)[sticks], torch.arange(3) < sticks[:, None]) == [0, 1, 2] * 2


def driver_after(path, games, max_steps=None, resume=False, until=lambda driver: False, **keys):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    entry = quick_entry("auto", **{"updates_per_step": 0.125, "max_steps": max_steps} | keys)
    config = read_config(
        config_of({game: {k: v for k, v in entry.items() if v is not None} for game in games})
    )
    environment = LocalEnvironment([game(32, 0) for game in games])
    driver = Driver(environment, config, Launch(0, resume), RunFolder(path, resume), [])
    actions = driver.answer(environment.reset())
    while not (driver.finished or until(driver)):
        actions = driver.answer(environment.step(actions))
    driver.close()
    return driver


@pytest.fixture(autouse=True)
def _logs(caplog):
    caplog.set_level(logging.INFO)


@pytest.fixture
def short_runs(monkeypatch):
    monkeypatch.setattr(plateau, "FEWEST_STEPS", 1000)
    monkeypatch.setattr(plateau, "STEPS_WITHOUT_GAIN", 2500)


@pytest.mark.parametrize(("ends", "ending"), [("", Ending.TIME_LIMIT), ("out", Ending.TERMINAL)])
def test_the_last_step_of_one_who_leaves_earns_what_its_mate_earns_and_leads_where_that_is(
    tmp_path, ends, ending
):
    scene = Scene(tmp_path).play(
        [Says(0, 10), Says(1, 20)],
        [Says(0, 11, reward=-1, ends="out")],
        [Says(1, 21, reward=2, paid=5, ends=ends)],
    )
    credited = Groups(scene.run.recorder.take(), Carry()).credited()
    assert credited.rows.observations[0][:, 0].tolist() == [10, 21, 20, 21]
    assert credited.step_rewards.tolist() == [6, 6]
    assert credited.endings[0] == ending


def test_it_learns_from_a_reward_that_is_paid_after_the_agent_has_left(tmp_path):
    run = train(Relay, quick_entry("auto", max_steps=1600), tmp_path)
    assert score(run.folder.model, Relay, episodes=400) == pytest.approx(0.5, abs=0.04)  # only one is told
    assert set(run.logger.statistics[GROUP_REWARD]) == {0, 1}


def test_agents_without_a_group_report_no_group_reward(tmp_path):
    statistics = train(Side, quick_entry("auto", max_steps=128), tmp_path).logger.statistics
    assert GROUP_REWARD not in statistics
    assert 0 < np.mean(statistics[EXTRINSIC_REWARD]) < 1


def test_a_game_of_turns_and_masks_is_solved_ends_by_itself_and_resumes(tmp_path, short_runs, caplog):
    [run] = driver_after(tmp_path, [Nim], updates_per_step=0.25).runs
    assert caplog.text.count("auto trains by self-play") == 1
    assert "its last two matches have shown no gain" in caplog.text
    assert caplog.text.count("its settings for a game of turns") == 1
    assert plays_nim_perfectly(run.folder.best_checkpoint)
    caplog.clear()
    [resumed] = driver_after(tmp_path, [Nim], run.step + 400, resume=True).runs
    assert "auto trains by self-play" in caplog.text
    assert "scored" in caplog.text  # the champion was kept, or there would have been no match
    assert plays_nim_perfectly(resumed.folder.best_checkpoint)


def test_a_game_of_turns_is_played_widely_and_exported_without_the_blunders(tmp_path):
    [run] = driver_after(tmp_path, [Nim], 1600, updates_per_step=0.25).runs
    seven, allowed = np.eye(8, dtype=np.float32)[[7] * 1000], np.ones((1000, 3), np.float32)
    assert 0.5 < np.exp(run.learner.actor.inspect([seven])[1][0, 2]) < 0.98
    model = onnxruntime.InferenceSession(run.folder.model)
    [taken] = model.run(["discrete_actions"], {"obs_0": seven, "action_masks": allowed})
    assert set(taken.flat) == {2}


def test_teams_that_decide_together_keep_the_chances_that_they_learned(tmp_path):
    [run] = driver_after(tmp_path, [Stalemate], 600).runs
    assert run.learner.opposed
    assert Checkpoint.read(run.folder.checkpoint).actor().config.export_sharpness == 1


def test_the_best_model_stays_when_the_newest_has_got_worse(tmp_path):
    def spoil(driver):
        if (run := driver.runs[0]).step >= 1500 and driver.self_play.challenge is None:
            run.learner.optimiser.weights.zero_()
            run.learner.actor.load_state_dict(run.learner.trained_actor.state_dict())
        return False

    [run] = driver_after(tmp_path, [Duel], 1700, until=spoil).runs
    assert score(run.folder.best_model, Side) == 1
    assert score(run.folder.model, Side) < 0.7


def test_each_behavior_of_an_asymmetric_game_learns_and_plays_its_matches(tmp_path, caplog):
    driver = driver_after(tmp_path, [Attack, Defence], 960, updates_per_step=0.25)
    for run in driver.runs:
        assert f"{run.name}: in " in caplog.text
        assert score(run.folder.best_model, Side) == 1


def test_a_behavior_beside_one_that_plays_itself_is_still_judged_by_its_reward(tmp_path):
    assert list(driver_after(tmp_path, [Duel, Attack], 64).self_play.pools) == ["Side"]


@pytest.mark.parametrize(("game", "keys"), [(Side, {}), (Duel, {"stop_reward": 5})])
def test_one_team_or_a_reward_to_stop_at_means_no_self_play(tmp_path, caplog, game, keys):
    assert not driver_after(tmp_path, [game], 64, **keys).self_play.pools
    assert "self-play" not in caplog.text


@pytest.mark.parametrize("game", [HomeWins, Stalemate])
def test_a_run_in_which_no_match_is_won_goes_on_for_longer_and_then_ends(tmp_path, short_runs, caplog, game):
    [run] = driver_after(tmp_path, [game], judge_episodes=4).runs
    assert "no match has shown headway" in caplog.text
    assert 2500 <= run.step < 2700
    assert run.folder.best_model.exists()


@pytest.mark.parametrize("driver", [pytest.param(LEARN, marks=pytest.mark.plugin), DIRECT])
def test_both_commands_find_a_late_team_and_a_group_over_grpc(tmp_path, driver):
    config = config_of({game: quick_entry("auto", max_steps=2000, summary_freq=200) for game in (Nim, Relay)})
    with closing(Project(tmp_path)) as project:
        output = project.train(driver, config, games=[Nim, Relay], wire=True)
    assert "Nim: the scene has several teams" in output
    assert "Relay: the scene" not in output
    assert output.count("its settings for a game of turns") == 1
    assert MATCH_SCORE in project.results(Nim).statistics()
    assert plays_nim_perfectly(project.results(Nim).best_checkpoint_file)
    assert score(project.results(Relay).model, Relay, episodes=400) > 0.45
