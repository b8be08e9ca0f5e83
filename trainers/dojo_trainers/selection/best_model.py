"""Which model is the best so far, and whether to stop."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dojo_trainers.algorithms.settings import SelectionSettings
from dojo_trainers.curriculum import Lessons
from dojo_trainers.maths.estimates import Estimate
from dojo_trainers.results.checkpoint import Checkpoint


class BestModelTracker:
    def __init__(
        self, settings: SelectionSettings, curricula: Lessons, step: int, best: Checkpoint | None
    ) -> None:
        self.best = best if best is not None and best.trained else None
        self.reason_to_stop: str | None = None
        self._settings = settings
        self._curricula = curricula
        self._top_score, self._improved_at = -math.inf, step

    def add_result(self, model: Checkpoint, score: Estimate, rewards: np.ndarray, step: int) -> None:
        """`model` has played a full round or evaluation, with these `rewards`."""
        if not self._competes(model):
            return
        if self.is_beaten_by(score.cautious):
            self.best = replace(model, score=score.cautious)

        settings = self._settings
        if self._curricula.lessons != self._curricula.last_lessons:
            return
        if _exceeds(score.cautious, self._top_score):
            self._top_score, self._improved_at = score.cautious, step
        if settings.stop_reward is not None and rewards.mean() >= settings.stop_reward:
            self.reason_to_stop = f"the mean reward of {len(rewards)} episodes reached {rewards.mean():.3f}"
        elif settings.stop_patience is not None and step - self._improved_at >= settings.stop_patience:
            self.reason_to_stop = f"no better model came in {step - self._improved_at:,} steps"

    def add_short_evaluation(self, model: Checkpoint, score: Estimate) -> None:
        """In a few episodes luck is large, so a later model loses only if it is clearly worse."""
        if not self._competes(model):
            return
        bar = self.best.score if self.best is not None and self.best.lessons == model.lessons else None
        if self.is_beaten_by(score.cautious):
            self.best = replace(model, score=score.cautious)
        elif bar is not None and not _exceeds(bar, score.mean + score.standard_error):
            self.best = replace(model, score=bar)  # or the bar could sink step by step

    def is_beaten_by(self, score: float | None) -> bool:
        """Whether a model that scores this in the present lessons is better. None is a score not known."""
        if self.best is None:
            return True
        # Rewards in different lessons do not compare, and the later lesson is the one that matters.
        if lead := self._lessons_passed(self._curricula.lessons) - self._lessons_passed(self.best.lessons):
            return lead > 0
        if self.best.score is None:
            return True
        return score is not None and _exceeds(score, self.best.score)

    def _competes(self, model: Checkpoint) -> bool:
        return model.trained and model.lessons == self._curricula.lessons

    def _lessons_passed(self, lessons: Mapping[str, int] | None) -> int:
        last_lessons = self._curricula.last_lessons
        return sum(min((lessons or {}).get(name, 0), last) for name, last in last_lessons.items())


def _exceeds(score: float, other: float) -> bool:
    return score > other and not math.isclose(score, other)
