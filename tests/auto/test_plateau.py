"""When a run with no `max_steps` ends, on made-up rewards."""

import numpy as np
import pytest

from dojo_trainers.selection.plateau import FEWEST_DECISIONS, FEWEST_STEPS, STEPS_WITHOUT_GAIN, Plateau

TICK = 500  # steps
IMPROVED, NO_HEADWAY = "it has not improved", "it has made no headway"


def stop(skill, *, length=100, unit=1.0, noise=0.1, trained=False, last_lesson=True, agents=10, seed=0):
    """The step and the reason. `skill` gives the mean reward at a step. A `length` of 0 is endless."""
    plateau, random = Plateau(trained), np.random.default_rng(seed)
    for step in range(TICK, 2 * STEPS_WITHOUT_GAIN, TICK):
        rewards = unit * (skill(step) + noise * random.standard_normal(TICK))
        plateau.add_decisions(np.zeros(TICK) if length else rewards)
        if length:
            ended = rewards[: step // length - (step - TICK) // length]
            plateau.add_episodes(ended, ended)
        if reason := plateau.reason_to_stop(agents, last_lesson):
            return step, reason
    return None, ""


def learns_by(last):
    return lambda step: min(step / last, 1)


@pytest.mark.parametrize("length", [100, 0])
@pytest.mark.parametrize("unit", [1e-4, 1, 1e5])
def test_a_run_ends_some_time_after_its_reward_has_stopped_rising(unit, length):
    step, reason = stop(learns_by(200_000), unit=unit, length=length)
    assert 300_000 < step < 600_000
    assert reason.startswith(IMPROVED)


@pytest.mark.parametrize("length", [100, 0])
def test_a_rising_reward_goes_on(length):
    assert stop(lambda step: step / 1e6 - 5, length=length) == (None, "")


@pytest.mark.parametrize("seed", range(5))
def test_a_rise_that_noise_hides_for_a_while_goes_on(seed):
    """Long episodes that are won or lost, by an agent that gets better until step 1,000,000."""
    step, _ = stop(lambda step: min(step / 1e6, 1) ** 0.5, length=1000, noise=0.5, seed=seed)
    assert step is None or step > 1_000_000


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_run_that_never_learned_gets_far_longer(noise):
    step, reason = stop(lambda step: -1, noise=noise)
    assert step >= STEPS_WITHOUT_GAIN
    assert reason.startswith(NO_HEADWAY)


def test_a_reward_that_comes_by_luck_is_not_taken_for_learning():
    step, reason = stop(lambda step: step % 10_000 == 0, noise=0)
    assert step >= STEPS_WITHOUT_GAIN
    assert reason.startswith(NO_HEADWAY)


def test_a_trained_model_need_not_gain_first():
    assert stop(lambda step: 1, noise=0, trained=True)[0] == FEWEST_STEPS


def test_a_lesson_before_the_last_gets_far_longer():
    step, reason = stop(learns_by(10_000), last_lesson=False)
    assert step >= STEPS_WITHOUT_GAIN
    assert reason.startswith(NO_HEADWAY)


def test_each_of_many_agents_gets_its_share_of_decisions():
    assert stop(learns_by(50_000), agents=200)[0] == 200 * FEWEST_DECISIONS


def test_play_so_good_that_no_episode_ends_has_learned():
    plateau = Plateau(trained=False)
    for step in range(0, FEWEST_STEPS, TICK):
        plateau.add_decisions(np.ones(TICK))
        if step < 5000:
            plateau.add_episodes(np.full(25, 20.0), np.zeros(25))
    assert plateau.reason_to_stop(10, True).startswith(IMPROVED)
