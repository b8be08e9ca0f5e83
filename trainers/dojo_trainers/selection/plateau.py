"""Telling that a run with no `max_steps` has stopped improving."""

import numpy as np

FEWEST_STEPS = 100_000
FEWEST_DECISIONS = 3000  # of each agent, so that every third of the run spans an episode of usual length
STEPS_WITHOUT_GAIN = 1_000_000  # for which a run goes on that has not learned anything
SMALLEST_GAIN = 0.02  # of all that was gained since the start
_STRETCH = 1000  # steps
_LOOKS_APART = 1.1  # each is this many times further into the run than the last
_FEWEST_SAMPLES = 10
_CLEARLY = 3  # standard errors


class Plateau:
    """Compares the last third of the play with the third before it.

    Play is judged by its episodes' rewards. Where too few of them end, the reward of a step stands in.
    """

    def __init__(self, trained: bool) -> None:
        self._trained = trained
        self._steps, self._next_look = 0, FEWEST_STEPS
        self._earned = [0.0]  # in each stretch
        self._ended_at: list[int] = []
        self._rewards: list[float] = []

    def add_decisions(self, rewards: np.ndarray) -> None:
        self._steps += len(rewards)
        self._earned[-1] += float(rewards.sum())
        if self._steps >= len(self._earned) * _STRETCH:
            self._earned.append(0.0)

    def add_episodes(self, rewards: np.ndarray, last_rewards: np.ndarray) -> None:
        self._earned[-1] += float(last_rewards.sum())
        self._ended_at += [self._steps] * len(rewards)
        self._rewards += rewards.tolist()

    def reason_to_stop(self, agents: int, last_lesson: bool) -> str | None:
        steps = self._steps
        if steps < max(self._next_look, FEWEST_DECISIONS * agents):
            return None
        self._next_look = round(_LOOKS_APART * steps)
        rewards = np.array(self._rewards)
        _, middle, last = np.split(rewards, np.searchsorted(self._ended_at, [steps / 3, 2 * steps / 3]))
        if min(len(middle), len(last)) >= _FEWEST_SAMPLES:
            first, outgrew_endings = rewards[: max(len(rewards) // 100, _FEWEST_SAMPLES)], False
        else:
            outgrew_endings = len(rewards) > _CLEARLY * (len(middle) + len(last) + _FEWEST_SAMPLES)
            first = np.array(self._earned[:_FEWEST_SAMPLES])
            _, middle, last = np.array_split(self._earned[:-1], 3)

        learned = self._trained or outgrew_endings or _clearly_rises(first, last)
        margin = SMALLEST_GAIN * abs(last.mean() - first.mean()) + 1e-6 * abs(last.mean())
        if last.mean() - middle.mean() > margin and (learned or _clearly_rises(middle, last)):
            return None
        if learned and last_lesson:
            return f"it has not improved in the last {steps // 3:,} steps"
        return f"it has made no headway in {steps:,} steps" if steps >= STEPS_WITHOUT_GAIN else None


def _clearly_rises(before: np.ndarray, after: np.ndarray) -> bool:
    """By the larger spread, as a few samples may all have missed a reward that comes by luck."""
    error = max(before.std(ddof=1), after.std(ddof=1)) * (1 / len(before) + 1 / len(after)) ** 0.5
    return bool(after.mean() - before.mean() > _CLEARLY * error)
