"""The faults that show only in training. A solved game has the same signs, so ask only if reward stalls."""

from collections.abc import Iterator

import numpy as np

from dojo_trainers.diagnosis.finding import Finding

SATURATED_SHARE = 0.9
LOW_DISCRETE_ENTROPY = 0.02  # nats: about one choice in 400 is not the favourite
LOW_CONTINUOUS_ENTROPY = -2.5  # of a Gaussian with a deviation of 0.02
LOW_EXPLAINED_VARIANCE = 0.05


def saturated_actions(actions: np.ndarray, tunable: bool) -> Iterator[Finding]:
    """`actions` are recent continuous ones, as the game took them. `auto` is not `tunable`."""
    shares = (np.abs(actions) > 0.99).mean(axis=0)
    if len(saturated := np.flatnonzero(shares >= SATURATED_SHARE)):
        yield Finding(
            "saturated-action",
            f"Continuous action {saturated[0]} is at -1 or 1 in {shares[saturated[0]]:.0%} of the steps, "
            "where no gradient brings it back, and the reward is not rising.",
            "Lower learning_rate, set normalize: true, or give the action more effect in the scene."
            if tunable
            else "Give the action more effect in the scene, and check that no reward pays for its extremes.",
        )


def collapsed_entropy(
    log_probs: np.ndarray, continuous_size: int, bonus_key: str | None
) -> Iterator[Finding]:
    """`log_probs` are of recent actions where there was a choice: the continuous ones, then each branch."""
    entropies = -log_probs.mean(axis=0)
    continuous, discrete = entropies[:continuous_size], entropies[continuous_size:]
    if (continuous < LOW_CONTINUOUS_ENTROPY).all() and (discrete < LOW_DISCRETE_ENTROPY).all():
        yield Finding(
            "collapsed-entropy",
            "The policy has stopped trying other actions, though it earns no more than at the start.",
            f"Start again with a higher {bonus_key} or a lower learning_rate."
            if bonus_key
            else "Check that no penalty makes doing nothing the best play, or reward progress to the goal.",
        )


def useless_critic(explained_variance: float) -> Iterator[Finding]:
    if explained_variance < LOW_EXPLAINED_VARIANCE:
        yield Finding(
            "useless-critic",
            f"The critic explains {max(explained_variance, 0):.0%} of how returns vary, and the reward is "
            "not rising.",
            "Check that the agent observes what its reward depends on. If that lies in the past, add "
            "memory or stack the observations.",
        )


def stuck_lesson(
    parameter: str, lesson: str, threshold: float, reward: float, gain: float, steps_left: int
) -> Iterator[Finding]:
    """`gain` is that of the episodes' `reward` with each step."""
    if reward + max(gain, 0) * steps_left < threshold:
        yield Finding(
            "stuck-lesson",
            f"Lesson '{lesson}' of {parameter} ends at a reward of {threshold:g}. Episodes earn "
            f"{reward:.3g}, and at this pace they do not get there before max_steps.",
            "Lower its threshold, or put an easier lesson before it.",
            f"{parameter} {lesson}",
        )
