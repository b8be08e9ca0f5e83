"""The C# games, played through their real scenes over gRPC, against the NumPy games."""

import math

import numpy as np
import pytest

from dojo_sims.game import Actions
from tests.unity.parity import PythonSide, assert_close, assert_same_tick, twins
from tests.unity.scenes import each_scene

RANDOM_ACTIONS = 10_000
STEERED_AGENTS = 2


def mixed_actions(python, random, decision):
    """Random, past the limits and through the masks too. Two agents seek out the time limit instead."""
    spec, agents = python.spec, len(python.games)
    continuous = random.uniform(-1.2, 1.2, (agents, spec.continuous_size)).astype(np.float32)
    discrete = random.integers(spec.branches or 1, size=(agents, len(spec.branches)))
    continuous[0], discrete[0] = 0, 0
    if decision > 40:  # after a first episode, so that the limit may fall between two decisions
        continuous[1:2], discrete[1:2] = python.games[1].scripted_actions()
    return Actions(continuous, discrete)


def play_in_step(scene, unity, python, decisions):
    """Returns, for each ending, whether it was an interruption."""
    random, interruptions = np.random.default_rng(0), []
    for decision in range(decisions):
        actions = mixed_actions(python, random, decision)
        tick = python.step(actions)
        assert_same_tick(unity.step(actions), tick, scene.tolerance)
        interruptions += tick.ended.interrupted.tolist() if tick.ended else []

    reported, expected = unity.stats(), python.stats()
    assert reported.keys() == expected.keys()
    for name, values in expected.items():
        assert_close(np.sort(reported[name]), np.sort(np.float32(values)), scene.tolerance)
    return interruptions


@each_scene
def test_the_twins_agree_on_random_actions(scene, tmp_path):
    with twins(scene, {}, tmp_path) as (unity, python):
        assert (unity.spec, unity.team) == (python.spec, 0)
        decisions = max(1100, math.ceil(RANDOM_ACTIONS / (len(python.games) - STEERED_AGENTS)))
        assert set(play_in_step(scene, unity, python, scene.decisions or decisions)) == scene.interruptions


@each_scene
def test_the_twins_agree_under_other_environment_parameters(scene, tmp_path):
    with twins(scene, scene.parameters, tmp_path) as (unity, python):
        play_in_step(scene, unity, python, 100)


@each_scene
def test_the_comparison_notices_parameters_that_only_one_side_has(scene, tmp_path):
    with twins(scene, scene.parameters, tmp_path) as (unity, python):
        unchanged = PythonSide(scene.sim, len(python.games), {})
        unchanged.reset()
        with pytest.raises(AssertionError):
            play_in_step(scene, unity, unchanged, 100)
