"""The memory without weights."""

import numpy as np
import pytest
import torch

from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.networks.traces import Traces
from dojo_trainers.run.imitation import as_the_policy_sees
from tests.networks.actors import CAMERA, CPU, ENTITIES, MEMORY, VECTOR, new_learner, random_experience
from tests.tasks import Recall
from tests.training import quick_entry, score, train

STACK = Sensor("StackingSensor_size2_speed", (2,))


def shown_after(values):
    """The clock and the traces of a stack, whose older frame is of no account."""
    traces = Traces([VECTOR, STACK], places=[1])
    memories = torch.zeros(1, traces.size)
    for value in values:
        shown, memories = traces.step([torch.ones(1, 5), torch.tensor([[99.0, value]])], memories)
    return torch.cat(shown, dim=-1)[0].tolist()


def test_the_clock_the_change_the_extremes_and_the_average():
    assert shown_after([-5]) == pytest.approx([1 / 33, 0, -5, -5, -5])
    assert shown_after([-5, -1, -9, -7]) == pytest.approx([4 / 36, 2, -1, -9, -5.5])
    assert shown_after([0] * 31 + [32]) == pytest.approx([0.5, 32, 32, 0, 2])


@pytest.mark.parametrize(
    ("other", "keys", "memory_size"),
    [
        (STACK, {}, 1 + 4 * (5 + 1)),
        (STACK, {"memory_traces": False}, 8),
        (CAMERA, {}, 8),
        (ENTITIES, {}, 8),
        (CAMERA, {"hidden_sensors": ["camera"]}, 1 + 4 * 5),
        (ENTITIES, {"critic_sensors": ["entities"]}, 1 + 4 * 5),
    ],
)
def test_auto_has_an_lstm_only_if_its_policy_reads_more_than_vectors(other, keys, memory_size):
    network = {"memory": {"memory_size": 8, "sequence_length": 200}}
    learner = new_learner("auto", BehaviorSpec((other, VECTOR), 1), network=network, **keys)
    assert learner.actor.memory_size == memory_size
    sizes = learner.replay.memories.shape[1], learner.replay.sequence_length, learner.settings.batch_size
    assert sizes == ((8, 200, 200) if memory_size == 8 else (0, 1, 128))


def test_a_demonstration_gets_the_traces_that_an_agent_has_in_play():
    actor = new_learner("auto", BehaviorSpec((STACK, VECTOR), 1), network=MEMORY).actor
    played = random_experience(actor, [3, 1, 20])
    expected = actor.traces.as_sensors(played).rows.observations
    played.rows.memories[:] = 0
    for found, wanted in zip(as_the_policy_sees(played, actor, CPU).rows.observations, expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize("trainer_type", ["dqn", "fast_poca"])
def test_other_trainers_may_have_them(tmp_path, trainer_type):
    run = train(Recall, quick_entry(trainer_type, network=MEMORY, memory_traces=True), tmp_path)
    assert run.actor.network.memory is None
    assert score(run.folder.model, Recall) == 1
