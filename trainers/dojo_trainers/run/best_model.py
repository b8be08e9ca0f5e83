"""Which model is the best so far, and whether to stop."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dojo_trainers.algorithms.settings import Hyperparameters
from dojo_trainers.run.checkpoint import Checkpoint
from dojo_trainers.run.logger import Logger


def score(rewards: Sequence[float]) -> float:
    """The mean less its standard error, so that a wild streak of luck counts for less."""
    return float(np.mean(rewards) - np.std(rewards) / len(rewards) ** 0.5)


class BestModelTracker:
    def __init__(self, settings: Hyperparameters, ledger: Logger, step: int, best: Checkpoint | None) -> None:
        self.unsaved_best: Checkpoint | None = None
        self.reason_to_stop: str | None = None
        self.training_rewards: list[float] = []  # of the round that is being played
        self._settings = settings
        self._ledger = ledger
        self._best_score = best.score if best else None
        self._best_lessons = best.lessons if best else None
        self._improved_at = step
        self._candidate: Checkpoint | None = None
        self._round_began, self._last_round_steps = step, math.inf
        self._lessons_of_last_rounds = deque([ledger.lessons()], maxlen=2)

    def watch_training(self, step: int, agents: int, current_model: Callable[[], Checkpoint]) -> None:
        """Judges each full round of training episodes."""
        # With many agents the first episodes to end are the short ones, so wait for one for each agent.
        played, wanted = len(self.training_rewards), max(self._settings.judge_episodes, agents)
        # Episodes of one length all end together, so the middle is also sought by the last round's steps.
        if 2 * played < wanted and 2 * (step - self._round_began) < self._last_round_steps:
            return
        # The model of the round's middle: one from its end may come of an update that no episode has tried.
        candidate = self._candidate = self._candidate or current_model()
        if played < wanted:
            return
        # An episode that began in an earlier lesson can end in the round after the one that saw the change.
        lessons = self._ledger.lessons()
        if all(earlier == lessons for earlier in self._lessons_of_last_rounds):
            self.judge(self.training_rewards, step, replace(candidate, lessons=lessons))
        self._lessons_of_last_rounds.append(lessons)
        self.training_rewards, self._candidate = [], None
        self._round_began, self._last_round_steps = step, step - self._round_began

    def judge(self, rewards: Sequence[float], step: int, candidate: Checkpoint) -> None:
        """Weighs the model that earned these episode rewards, unless its lessons have ended since."""
        settings, lessons, earned = self._settings, self._ledger.lessons(), score(rewards)
        if candidate.lessons != lessons:
            return
        # Rewards in different lessons do not compare, and the later lesson is the one that matters.
        if self._best_score is None or earned > self._best_score or lessons != self._best_lessons:
            self.unsaved_best = replace(candidate, score=earned)
            self._best_score, self._best_lessons, self._improved_at = earned, lessons, step

        if not self._ledger.in_last_lessons():
            return
        if settings.stop_reward is not None and np.mean(rewards) >= settings.stop_reward:
            self.reason_to_stop = f"the mean reward of {len(rewards)} episodes reached {np.mean(rewards):.3f}"
        elif settings.stop_patience is not None and step - self._improved_at >= settings.stop_patience:
            self.reason_to_stop = f"no better model came in {step - self._improved_at:,} steps"
