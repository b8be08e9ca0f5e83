"""`auto` with its own network, on tasks whose best scores are known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from dojo_bridge.judging import Model
from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.config.auto import without_tuning
from tests import tasks
from tests.defaults import BEST, TOLERANCE
from tests.tasks import AimAndPick, Cue, Doors, Recall
from tests.training import QUICK, score, start, train


def trained(game, folder, agents=32, **keys):
    entry = {"trainer_type": "auto", "hyperparameters": QUICK["auto"], "threaded": False, "max_steps": 1200}
    return train(game, without_tuning(entry | keys)[0], folder, agents)


@pytest.mark.parametrize("task", [task for task in BEST if task not in ("Doors", "Mixed")])
def test_the_model_plays_well_both_sampled_and_deterministic(tmp_path, task):
    game = getattr(tasks, task)
    model = trained(game, tmp_path).folder.model
    assert score(model, game) > BEST[task] - TOLERANCE
    assert score(model, game, deterministic=False) > BEST[task] - 2 * TOLERANCE


def test_a_time_limit_bootstraps_and_a_real_end_does_not(tmp_path):
    run = trained(Doors, tmp_path, reward_signals={"extrinsic": {"gamma": 0.9}}, max_steps=2000)
    learner, states = run.learner, np.eye(2, dtype=np.float32)
    assert Model(run.folder.model).act([states], deterministic=True).discrete[Doors.HALL, 0] == 0
    with torch.no_grad():
        [seen] = learner.actor.normaliser([torch.from_numpy(states)])
        values = learner.critics(seen, torch.empty(2, 0))[:, 0].mean(0) * learner.reward_scale.size
    assert values.numpy() == pytest.approx(np.array([[10, 10], [9, 2]]), abs=1)


def test_a_picture_and_a_vector_are_learned_for_two_branches(tmp_path):
    """One sensor alone scores at most 0.75."""
    run = trained(tasks.Mixed, tmp_path, max_steps=640, network_settings={"hidden_units": 16})
    assert score(run.folder.model, tasks.Mixed) == 1


@pytest.mark.parametrize("traces", [True, False], ids=["traces", "lstm"])
def test_a_memory_keeps_the_cue(tmp_path, traces):
    network = {"hidden_units": 32, "memory": {"memory_size": 16, "sequence_length": 4}}
    keys = {"network_settings": network, "hyperparameters": QUICK["auto"] | {"memory_traces": traces}}
    assert score(trained(Recall, tmp_path, **keys).folder.model, Recall) == 1


class SixJoints(tasks.Aim):
    spec = replace(tasks.Aim.spec, continuous_size=6)

    def play(self, actions):
        return 1 - np.abs(actions.continuous - (self.kinds - 0.5)[:, None]).mean(1), True, False


def test_an_agent_with_many_joints_looks_far_ahead_from_the_start_and_moves_each(tmp_path):
    run = trained(SixJoints, tmp_path, max_steps=7000)
    assert (run.learner.recipe.name, run.learner.sampler.gamma) == ("ragdolls", pytest.approx(0.99))
    assert score(run.folder.model, SixJoints) > 1 - TOLERANCE
    assert score(run.folder.model, SixJoints, deterministic=False) > 1 - TOLERANCE


class ManyMoves(tasks.Task):
    """The move that a cue names pays 1, and only the state can tell which that is."""

    kind_count = 4
    spec = GameSpec("ManyMoves", (Sensor("cue", (4,)),), branches=(32,))

    def observe(self):
        return [tasks.one_hot(self.kinds, 4)]

    def play(self, actions):
        return actions.discrete[:, 0] == 8 * self.kinds, True, False


def test_critics_that_share_no_step_still_find_the_move_for_each_state(tmp_path):
    run = trained(ManyMoves, tmp_path, max_steps=2000)
    assert run.learner.recipe.cross_fits
    assert score(run.folder.model, ManyMoves) == 1


class MoreMoves(ManyMoves):
    spec = replace(ManyMoves.spec, branches=(40,))


class SevenJoints(SixJoints):
    spec = replace(SixJoints.spec, continuous_size=7)


@pytest.mark.parametrize(
    ("game", "grown", "steps"), [(ManyMoves, MoreMoves, 600), (SixJoints, SevenJoints, 5200)]
)
def test_the_further_heads_of_a_recipe_are_resumed_and_meet_a_grown_agent(tmp_path, game, grown, steps):
    first = trained(game, tmp_path / "first", max_steps=steps)
    entry = {"trainer_type": "auto", "hyperparameters": QUICK["auto"], "max_steps": 2 * steps}
    resumed = start(game(32, 1), without_tuning(entry)[0], tmp_path / "first", resume=True)
    assert resumed.learner.actor.config == first.learner.actor.config
    torch.testing.assert_close(resumed.learner.state_dict(), first.learner.state_dict())

    second = trained(grown, tmp_path / "second", max_steps=steps, init_path=str(first.folder.checkpoint))
    assert second.learner.updates > first.learner.updates > 0


class FarCue(Cue):
    offset = 1800


class OnlyChoice(AimAndPick):
    spec = replace(AimAndPick.spec, branches=(3, 1))


@pytest.mark.parametrize(
    ("game", "agents", "max_steps"),
    [(FarCue, 32, 640), (OnlyChoice, 32, 1200), (tasks.OneLegal, 32, 400), (Cue, 1, 640), (Cue, 1000, 2000)],
)
def test_scenes_as_people_leave_them(tmp_path, game, agents, max_steps):
    run = trained(game, tmp_path, agents, max_steps=max_steps)
    assert score(run.folder.model, game) > (-2 if game is tasks.OneLegal else 1) - TOLERANCE
    assert all(np.isfinite(values).all() for values in run.logger.statistics.values())


@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_rewards_may_have_any_size(tmp_path, unit):
    class Scaled(tasks.StopOrGo):
        def play(self, actions):
            rewards, *ends = super().play(actions)
            return unit * rewards, *ends

    assert score(trained(Scaled, tmp_path).folder.model, tasks.StopOrGo) == 1


def test_a_seed_repeats_a_run_with_a_given_pace_and_no_thread(tmp_path):
    first, second = (trained(AimAndPick, tmp_path / name, max_steps=400).learner for name in "ab")
    assert first.updates > 0
    assert first.optimiser.weights.equal(second.optimiser.weights)
