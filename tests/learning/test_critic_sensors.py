"""Sensors that only the critic sees."""

import numpy as np
import onnx
import pytest
import torch

from dojo_sims.game import GameSpec
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.export.model import export_model
from dojo_trainers.networks.actor import Inputs
from tests.networks.actors import (
    CAMERA,
    ENTITIES,
    GOAL,
    MEMORY,
    VECTOR,
    new_actor,
    new_learner,
    random_experience,
    random_observations,
)
from tests.tasks import Task, one_hot
from tests.training import play, quick_entry, start
from tests.transfer.starting import normalised, started
from tests.transfer.test_changes import CROWD, EYE, outputs, trained

WITH_CRITICS = ["auto", "fast_ppo", "fast_sac", "fast_poca", "reinforce"]
SECRET = Sensor("secret", (2,))


class Lottery(Task):
    """One step, which pays 0 or 1 as the secret says, whatever the action."""

    spec = GameSpec("Lottery", (Sensor("constant", (1,)), SECRET), branches=(2,))

    def observe(self):
        return [np.ones((len(self.agents), 1), np.float32), one_hot(self.kinds, 2)]

    def play(self, actions):
        return self.kinds, True, False


@torch.no_grad()
def values(learner, seen):
    inputs = Inputs(normalised(learner.actor, seen), torch.empty(0))
    if hasattr(learner, "critics"):
        states = learner.critics.states(learner.actor.network, inputs)
        actions = torch.full((len(states), learner.actor.spec.continuous_size), 0.3)
        return learner.critics(states, actions).mean((0, 1, 3))
    return learner.critic.values_from_inputs(inputs, learner.actor.network)[:, 0]


@pytest.mark.parametrize("trainer_type", WITH_CRITICS)
@pytest.mark.parametrize("network", [None, MEMORY], ids=["plain", "memory"])
def test_the_critic_foretells_a_reward_from_its_own_sensor(tmp_path, monkeypatch, trainer_type, network):
    monkeypatch.setenv("MLAGENTS_DOJO_EAGER", "1")  # compiling would take longer than learning
    game, keys = Lottery(32, 0), {"network": network, "critic_sensors": ["secret"]}
    steps = {"auto": 400, "reinforce": 2400}.get(trainer_type, 1200)
    run = start(game, quick_entry(trainer_type, max_steps=steps, **keys), tmp_path)
    play(run, game)
    losses = run.logger.statistics["Losses/Q1 Loss" if trainer_type == "fast_sac" else "Losses/Value Loss"]
    assert losses[-1] < 0.04  # without the secret, no less than 0.125


@pytest.mark.parametrize("trainer_type", ["auto", "fast_ppo"])
def test_no_operation_of_the_model_reads_a_critic_sensor(trainer_type):
    spec = BehaviorSpec((CAMERA, ENTITIES, GOAL, SECRET, VECTOR), 1, (2,))
    keys = {
        "critic_sensors": ["camera", "entities", "goal", "secret"],
        "network": {"normalize": True} | MEMORY,
    }
    graph = onnx.load_from_string(export_model(new_actor(trainer_type, spec, **keys))).graph
    assert [each.name for each in graph.input][:5] == [f"obs_{index}" for index in range(5)]
    assert {name for node in graph.node for name in node.input if name.startswith("obs_")} == {"obs_4"}


@pytest.mark.parametrize("trainer_type", ["fast_ppo", "fast_sac"])
def test_every_kind_of_sensor_trains_an_encoder_of_the_critic(trainer_type):
    spec = BehaviorSpec((CROWD, EYE, GOAL, VECTOR), 1, (2,))
    keys = {"critic_sensors": ["Crowd", "Eye", "goal"], "batch_size": 8, "buffer_size": 16}
    learner = new_learner(trainer_type, spec, buffer_init_steps=0, **keys)
    own = {name: each.clone() for name, each in learner.named_parameters() if ".privileged." in name}
    learner.learn(random_experience(learner.actor, [8, 8]), 16)
    assert len(own) > 8
    assert [name for name, each in own.items() if torch.equal(each, learner.get_parameter(name))] == []


@pytest.mark.parametrize("trainer_type", ["fast_ppo", "fast_sac"])
@pytest.mark.parametrize("before", [[], ["Crowd", "Eye"]], ids=["first", "one more"])
def test_a_run_starts_from_another_and_gains_a_critic_sensor(tmp_path, trainer_type, before):
    sensors = (CROWD, EYE, VECTOR) if before else (VECTOR,)
    old, path = trained(tmp_path, trainer_type, BehaviorSpec(sensors, 1, (2,)), critic_sensors=before)
    spec = BehaviorSpec((Sensor("Added", (3,)), *sensors), 1, (2,))
    new = started(path, trainer_type, spec, critic_sensors=["Added", *before])
    seen = random_observations(spec, 6, np.random.default_rng(0))
    torch.testing.assert_close(outputs(new, seen).mean, outputs(old, seen[1:]).mean)
    torch.testing.assert_close(values(new, seen), values(old, seen[1:]))


def test_a_sensor_moves_between_the_policy_and_the_critic(tmp_path):
    spec = BehaviorSpec((SECRET, VECTOR), 1)
    secret, vector = random_observations(spec, 6, np.random.default_rng(0))
    for before, after in ([], ["secret"]), (["secret"], []):
        old, path = trained(tmp_path, "fast_ppo", spec, critic_sensors=before)
        new = started(path, "fast_ppo", spec, critic_sensors=after)
        torch.testing.assert_close(
            outputs(new, [secret, vector]).mean, outputs(old, [0 * secret, vector]).mean
        )


@pytest.mark.parametrize(
    ("trainer_type", "keys", "words"),
    [
        ("dqn", {}, "dqn has no critic"),
        ("reinforce", {"baseline": False}, "Set baseline: true"),
        ("fast_ppo", {"shared_critic": True}, "Remove shared_critic"),
        ("auto", {"hidden_sensors": ["secret"]}, "both hidden_sensors and critic_sensors"),
        ("auto", {"critic_sensors": ["secrets"]}, "no sensor 'secrets'"),
        ("auto", {"critic_sensors": ["secret", "constant"]}, "would see nothing"),
    ],
)
def test_what_has_no_meaning_is_refused(trainer_type, keys, words):
    with pytest.raises(DojoError, match=words):
        new_learner(trainer_type, Lottery.spec, **{"critic_sensors": ["secret"]} | keys)
