"""The lesson that each environment parameter is in, which moves on as it does in mlagents."""

import logging
import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Protocol

from dojo_trainers.config.lessons import CompletionCriteria, Lesson, ParameterSettings
from dojo_trainers.config.samplers import SamplerSettings
from dojo_trainers.core.errors import DojoError

logger = logging.getLogger(__name__)

_SMOOTHING = 0.25  # the weight of the earlier measure, at each call of `advance`


class Lessons(Protocol):
    """What a run needs of the curricula, which under mlagents-learn are that program's own."""

    parameters: Mapping[str, ParameterSettings]
    last_lessons: dict[str, int]

    @property
    def lessons(self) -> dict[str, int]: ...

    def add_rewards(
        self, behavior: str, rewards: Sequence[float], of_groups: Sequence[float] = ()
    ) -> None: ...


class Curricula:
    def __init__(
        self, parameters: Mapping[str, ParameterSettings], seed: int, lessons: Mapping[str, int] | None = None
    ) -> None:
        """`lessons` are those that a resumed run had reached."""
        self.parameters = parameters
        self._curricula = _with_seeds(parameters, seed)
        self.last_lessons = {name: len(curriculum) - 1 for name, curriculum in self._curricula.items()}
        self.lessons = {name: (lessons or {}).get(name, 0) for name in parameters}
        for name, lesson in self.lessons.items():
            if not 0 <= lesson <= self.last_lessons[name]:
                raise DojoError(
                    f"The run is in lesson {lesson + 1} of {name}, and the config has only "
                    f"{self.last_lessons[name] + 1}. Put the lessons back, or start a new run from this one "
                    "with --initialize-from."
                )
        self._smoothed = dict.fromkeys(parameters, 0.0)
        self._rewards: dict[tuple[str, str], deque[float]] = {
            (behavior, measure): deque(maxlen=length)
            for behavior, length in _window_lengths(parameters).items()
            for measure in ("reward", "group_reward")
        }
        self._mean_rewards: dict[tuple[str, str], float] = {}

    def samplers(self) -> dict[str, SamplerSettings]:
        return {name: self._lesson(name).value for name in self.lessons}

    def add_rewards(self, behavior: str, rewards: Sequence[float], of_groups: Sequence[float] = ()) -> None:
        """Takes the totals of episodes that have just ended, and those of the groups that ended with them."""
        for key, totals in ((behavior, "reward"), rewards), ((behavior, "group_reward"), of_groups):
            if len(totals) and (window := self._rewards.get(key)) is not None:
                window.extend(map(float, totals))
                self._mean_rewards[key] = sum(window) / len(window)

    def advance(
        self, progress: Mapping[str, float], elo: Mapping[str, float] | None = None
    ) -> tuple[bool, bool]:
        """Takes step / max_steps and ratings by behavior. Says if a lesson changed, and if to reset."""
        standing = {"progress": progress, "elo": elo or {}}
        changed = must_reset = False
        for name, last in self.last_lessons.items():
            criteria = self._lesson(name).completion_criteria
            if self.lessons[name] < last and criteria is not None and self._is_met(name, criteria, standing):
                self.lessons[name] += 1
                self._log_lesson(name)
                changed = True
                must_reset |= criteria.require_reset
        if changed:  # for all parameters, as the rewards so far were earned in another game
            self._mean_rewards.clear()
            for window in self._rewards.values():
                window.clear()
        return changed, must_reset

    def log_lessons(self) -> None:
        for name in self.lessons:
            self._log_lesson(name)

    def _lesson(self, name: str) -> Lesson:
        return self._curricula[name][self.lessons[name]]

    def _log_lesson(self, name: str) -> None:
        lesson = self._lesson(name)
        logger.info("Parameter '%s' is in lesson '%s' and has value '%s'.", name, lesson.name, lesson.value)

    def _is_met(
        self, name: str, criteria: CompletionCriteria, standing: Mapping[str, Mapping[str, float]]
    ) -> bool:
        behavior, measure = criteria.behavior, criteria.measure
        episodes = self._rewards[behavior, "reward" if measure in standing else measure]
        if behavior not in standing["progress"] or len(episodes) < criteria.min_lesson_length:
            return False
        if measure in standing:
            return standing[measure].get(behavior, math.nan) > criteria.threshold
        reward = self._mean_rewards.get((behavior, measure), math.nan)
        if criteria.signal_smoothing and not math.isnan(reward):
            reward = self._smoothed[name] = _SMOOTHING * self._smoothed[name] + (1 - _SMOOTHING) * reward
        return reward > criteria.threshold


def _with_seeds(parameters: Mapping[str, ParameterSettings], seed: int) -> dict[str, list[Lesson]]:
    """The samplers that have no seed count up from the run's."""
    curricula: dict[str, list[Lesson]] = {name: [] for name in parameters}
    for name, parameter in parameters.items():
        for lesson in parameter.curriculum:
            if lesson.value.seed == -1:
                lesson = lesson.replace(value=lesson.value.replace(seed=seed))
                seed = seed + 1 if seed < 2**31 - 1 else 0  # Unity takes 32 bits
            curricula[name].append(lesson)
    return curricula


def _window_lengths(parameters: Mapping[str, ParameterSettings]) -> dict[str, int]:
    """A behavior's mean reward is over as many episodes as the longest of its lessons asks for."""
    lengths: dict[str, int] = {}
    for parameter in parameters.values():
        for lesson in parameter.curriculum:
            if (criteria := lesson.completion_criteria) is not None:
                lengths[criteria.behavior] = max(
                    lengths.get(criteria.behavior, 1), criteria.min_lesson_length
                )
    return lengths
