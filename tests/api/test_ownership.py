"""The caller owns what a view gives it, and may write to it."""

from copy import deepcopy

import numpy as np
import pytest

import mlagents_dojo as dojo
from dojo_sims.catalog import GAMES


def spoil(given):
    if isinstance(given, np.ndarray) and given.dtype != object:
        given.fill(1)
    elif isinstance(given, dict | tuple | list | np.ndarray):
        for each in given.values() if isinstance(given, dict) else given:
            spoil(each)


def assert_equal(found, expected):
    if isinstance(expected, dict):
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, tuple | list) or getattr(expected, "dtype", None) == np.dtype(object):
        for pair in zip(found, expected, strict=True):
            assert_equal(*pair)
    else:
        np.testing.assert_array_equal(found, expected)


def seeded_actions(view, step):
    def sample(space):
        space.seed(step)
        return space.sample()

    if callable(view.action_space):
        return {agent: sample(view.action_space(agent)) for agent in view.agents}
    return sample(view.action_space)


CASES = [
    (make, game)
    for game in GAMES
    for make in (dojo.gym_env, dojo.vector_env, dojo.parallel_env)
    if make is dojo.parallel_env or game not in ("escape", "soccer")  # whose agents play together
]


@pytest.mark.parametrize(("make", "game"), CASES)
def test_writing_to_what_was_given_changes_nothing_that_follows(make, game):
    def play(use):
        seen = []
        with make(sim=game, agents={"escape": 3, "soccer": 4}.get(game, 1), seed=0) as view:
            for step in range(4):
                given = view.step(seeded_actions(view, step)) if step % 3 else view.reset()
                seen.append(deepcopy(given))
                use(given)
        return seen

    assert_equal(play(spoil), play(lambda given: None))


def test_the_picture_is_of_the_scene_and_not_of_the_callers_array():
    with dojo.gym_env(sim="race-vision", render_mode="rgb_array", seed=0) as view:
        observation, _ = view.reset()
        before = deepcopy(picture := view.render())
        spoil([observation, picture])
        np.testing.assert_array_equal(view.render(), before)
