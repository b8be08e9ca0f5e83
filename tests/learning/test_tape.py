"""A tape must give what the function gives, to the last bit."""

import gc
import weakref
from functools import cache

import numpy as np
import pytest
import torch
from torch import nn

from dojo_trainers import tape
from dojo_trainers.spec import BehaviorSpec, SensorSpec
from dojo_trainers.tape import taped
from tests.networks.actors import (
    CAMERA,
    ENTITIES,
    GOAL,
    MEMORY,
    VECTOR,
    decide,
    new_learner,
    random_experience,
    random_masks,
    random_observations,
)

CAN_TAPE = hasattr(torch.jit, "trace")
SCREEN = SensorSpec("screen", (4, 20, 20))
NETWORKS = {
    "vector": ((VECTOR,), {"network": {"normalize": True}, "max_grad_norm": 0.1}),
    "every sensor": ((CAMERA, ENTITIES, GOAL, VECTOR), {"layer_norm": True}),
    "bfloat16": ((SCREEN,), {"bfloat16": True}),
    "memory": ((VECTOR,), {"network": MEMORY}),
    "own encoder": ((VECTOR,), {"custom_encoders": {"vector": "tests.networks.encoders:WithSpareParts"}}),
}
TRAINERS = {
    "dqn": {"buffer_init_steps": 0, "steps_per_update": 4, "prioritized_replay": True, "dueling": True},
    "fast_ppo": {"num_epoch": 2},
    "fast_sac": {"buffer_init_steps": 0, "steps_per_update": 4},
}


@pytest.fixture
def plays(monkeypatch):
    """Tapes are made at the second call. Gives a list with an entry for each time that one is played."""
    monkeypatch.setattr(tape, "CALLS_BEFORE_TAPING", 2)
    play, played = tape._Tape.play, []
    monkeypatch.setattr(tape._Tape, "play", lambda *given: played.append(1) or play(*given))
    return played


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_learning_and_acting_are_the_same_with_tapes(trainer_type, network, plays, monkeypatch):
    sensors, keys = NETWORKS[network]
    spec = BehaviorSpec(sensors, 0 if trainer_type == "dqn" else 2, (3, 2))

    def history():
        learner = new_learner(trainer_type, spec, batch_size=8, **keys, **TRAINERS[trainer_type])
        random, told, learned_from_tapes = np.random.default_rng(0), [], 0
        for step in (100, 900):  # the schedules move in between
            experience, before = random_experience(learner.actor, [16, 8]), len(plays)
            told += learner.learn(experience, step).values()
            learned_from_tapes += len(plays) - before
            for epsilon in (0.9, 0.1, None):
                seen, masks = random_observations(spec, 7, random), random_masks(spec, 7, random)
                told += [part.tolist() for part in decide(learner.actor, seen, masks, epsilon=epsilon)]
        return told, learner.optimiser.weights.tolist(), learned_from_tapes

    *with_tapes, learned_from_tapes = history()
    assert bool(learned_from_tapes) == CAN_TAPE or network != "vector"
    assert (len(plays) > learned_from_tapes) == (CAN_TAPE and network != "own encoder")
    monkeypatch.setattr(tape, "CALLS_BEFORE_TAPING", np.inf)
    assert history() == (*with_tapes, 0)


def test_a_tape_follows_weights_and_is_kept_to_its_own_shapes_and_plain_values(plays):
    layer = nn.Linear(1, 1, bias=False).requires_grad_(False)
    scaled = taped(lambda layer, values, factor: {"sum": factor * layer(values).sum() / len(values)})
    for weight in range(1, 5):
        layer.weight.fill_(weight)
        for rows, factor in (2, 1.0), (3, 1.0), (2, 10.0):
            assert scaled(layer, torch.ones(rows, 1), factor) == {"sum": weight * factor}
    assert len(plays) == 6 * CAN_TAPE


@pytest.mark.parametrize(
    "function",
    [
        lambda layer, values: [values + layer.stranger],
        lambda layer, values: [values + values.sum().item()],
        lambda layer, values: [values * 2 if values.sum() > 0 else values * 3],
        lambda layer, values: [values + len(values[values > 0])],
        lambda layer, values: [values + len((values > 0).nonzero())],
        lambda layer, values: [values + len(torch.where(values > 0)[0])],
    ],
)
@pytest.mark.parametrize("mode", [torch.inference_mode, torch.enable_grad])
def test_a_function_that_a_tape_would_get_wrong_is_never_taped(function, mode, plays):
    layer, wrapped = nn.Identity(), taped(function)
    for value in (1.0, 2.0, 3.0, -4.0):
        layer.stranger, values = torch.tensor(value), torch.tensor([value])
        with mode():
            assert wrapped(layer, values) == function(layer, values)
    assert not plays


def test_tapes_do_not_keep_their_module_alive(plays):
    layer, function = nn.Linear(1, 1), taped(lambda layer, values: [layer(values).detach()])
    for _ in range(3):
        function(layer, torch.ones(1))
    assert bool(plays) == CAN_TAPE
    reference = weakref.ref(layer)
    del layer
    gc.collect()
    assert reference() is None


def test_without_a_tracer_functions_run_eagerly_and_that_is_logged_once(plays, monkeypatch, caplog):
    monkeypatch.delattr(torch.jit, "trace", raising=False)
    monkeypatch.setattr(tape, "_can_tape", cache(tape._can_tape.__wrapped__))
    layer, doubled = nn.Identity(), taped(lambda layer, values: [2 * values])
    with caplog.at_level("INFO", tape.__name__):
        assert [doubled(layer, torch.tensor(value))[0] for value in range(4)] == [0, 2, 4, 6]
    assert not plays
    assert caplog.text.count("no torch.jit.trace") == 1
