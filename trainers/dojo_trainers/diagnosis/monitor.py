"""Watching one behavior's training for reasons why it does not learn. It only advises."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch

from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.config.auto import AUTO
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.core.statistics import EXPLAINED_VARIANCE
from dojo_trainers.curriculum import Lessons
from dojo_trainers.diagnosis import training
from dojo_trainers.diagnosis.finding import Finding
from dojo_trainers.diagnosis.history import Mark, RewardHistory
from dojo_trainers.diagnosis.scene import ENOUGH_STEPS, FEWEST_STEPS, Circumstances, scene_findings
from dojo_trainers.diagnosis.survey import Survey
from dojo_trainers.experience import Rows
from dojo_trainers.logs.logger import Logger
from dojo_trainers.networks.actor import Actor

logger = logging.getLogger(__name__)

# Checks come ever more seldom: after a fifth as many steps again, within these bounds.
_FEWEST_BETWEEN_CHECKS, _MOST_BETWEEN_CHECKS = 256, 50_000
_MOST_PATIENCE = 500_000  # steps, for the reward to rise
_RECENT_STEPS = 256  # whose actions are looked at
_CHECKS_IN_A_ROW = 3  # for a sign in the policy or the critic, which come and go


class Updates(Protocol):
    """What the monitor reads of a run's learning."""

    learner: Learner
    actor: Actor  # that the agents act with
    statistics: dict[str, float]  # of the latest update


class Monitor:
    def __init__(
        self,
        name: str,
        settings: BehaviorSettings,
        learning: Updates,
        slots: AgentSlots,
        curricula: Lessons,
        statistics: Logger,
        first_step: int,
        trained: bool,
    ) -> None:
        """`trained` says that the run starts from weights that have learned before."""
        actor, signals = learning.actor, settings.reward_signals
        extrinsic = signals.extrinsic
        self.findings: dict[str, Finding] = {}  # those that hold now, by key
        self._name, self._settings, self._learning = name, settings, learning
        self._slots, self._curricula, self._statistics = slots, curricula, statistics
        self._survey = Survey(replace(actor.spec, sensors=actor.preprocessor.stored_sensors))
        self._history = RewardHistory()
        self._case = Circumstances(
            gamma=extrinsic.gamma,
            strength=extrinsic.strength,
            reward_clip=learning.learner.reward_clip,
            scale_rewards=learning.learner.scales_rewards,
            normalize=settings.network_settings.normalize,
            embedded=actor.preprocessor.embedding_places,
            other_signals=bool(signals.learned or settings.behavioral_cloning),
            trained=trained,
            tunable=settings.trainer_type != AUTO,
        )
        self._enough = max(min(settings.max_steps // 2, ENOUGH_STEPS), FEWEST_STEPS)
        self._patience = max(min(settings.max_steps // 4, _MOST_PATIENCE), self._enough)
        self._first_step = first_step
        self._recent_from, self._next_check = 0, _FEWEST_BETWEEN_CHECKS
        self._recent: list[tuple[np.ndarray, ...]] = []
        self._signs: list[Finding] = []
        self._lessons, self._lessons_since = dict(curricula.lessons), 0
        self._streaks: Counter[str] = Counter()
        self._said: set[str] = set()

    def add_decisions(self, rows: Rows) -> None:
        self._survey.add_decisions(rows.observations, rows.masks, rows.rewards)
        if self._survey.steps > self._recent_from:
            self._recent.append((rows.continuous, rows.log_probs, rows.masks))
            if self._survey.steps >= self._next_check:
                self._check()

    def add_episodes(self, totals: np.ndarray, lengths: np.ndarray, last_rewards: np.ndarray) -> None:
        self._survey.add_episodes(totals, lengths, last_rewards)

    def close(self) -> None:
        """The steps since the last check may hold what ended the run."""
        if self._survey.steps:
            self._check()
            self._statistics.flush()

    def say(self, finding: Finding) -> None:
        self._statistics.note(finding.key, str(finding), self._step)
        if finding.key not in self._said:
            self._said.add(finding.key)
            logger.warning("%s: %s [%s]", self._name, finding, finding.kind)

    @property
    def _step(self) -> int:
        return self._first_step + self._survey.steps

    def _check(self) -> None:
        survey, steps = self._survey, self._survey.steps
        survey.update()
        self._history.add(Mark(steps, survey.rewards.moments, survey.totals.moments))
        if self._lessons != self._curricula.lessons:
            self._lessons, self._lessons_since = dict(self._curricula.lessons), steps

        flat = steps >= self._enough and self._reward_is_flat()
        case = replace(
            self._case,
            more_lessons=self._lessons != self._curricula.last_lessons,
            played_enough=steps >= self._enough,
            stalled=flat and steps >= self._patience,
        )
        found = scene_findings(survey, int(self._slots.decisions.max(initial=0)), case)
        if steps >= self._next_check:  # unlike at the close, which comes out of turn
            # A fault of the scene explains any sign in the policy or the critic.
            self._look_for_signs(case, wanted=flat and not found)
        self._replace_findings([*found, *self._signs, *self._stuck_lessons()])

        self._recent.clear()
        self._next_check = steps + min(max(steps // 5, _FEWEST_BETWEEN_CHECKS), _MOST_BETWEEN_CHECKS)
        self._recent_from = self._next_check - (_RECENT_STEPS if self._next_check >= self._enough else 1)

    def _look_for_signs(self, case: Circumstances, wanted: bool) -> None:
        signs = (list(self._signs_in_policy()) or list(self._signs_in_critic(case))) if wanted else []
        self._streaks = Counter({sign.key: self._streaks[sign.key] + 1 for sign in signs})
        self._signs = [sign for sign in signs if self._streaks[sign.key] >= _CHECKS_IN_A_ROW]

    def _replace_findings(self, found: list[Finding]) -> None:
        earlier, self.findings = self.findings, {finding.key: finding for finding in found}
        for key, finding in self.findings.items():
            if key not in earlier:
                self.say(finding)
        for key in earlier.keys() - self.findings.keys():
            self._statistics.note(key, "", self._step)

    def _reward_is_flat(self) -> bool:
        """Only where the reward would show learning: from new weights, in one game, and with no opponent."""
        comparable = not (self._case.trained or self._lessons_since or self._learning.learner.opposed)
        return comparable and not self._history.has_risen()

    def _signs_in_policy(self) -> Iterator[Finding]:
        actor = self._learning.actor
        if actor.config.gives_values or self._settings.network_settings.deterministic:
            return
        continuous, log_probs, masks = map(np.concatenate, zip(*self._recent, strict=True))
        actions, tunable = actor.network.head.to_game(torch.from_numpy(continuous)), self._case.tunable
        yield from training.saturated_actions(actions.numpy(), tunable)
        had_choice = (masks.sum(axis=1) > len(actor.spec.branches)) | (actor.spec.continuous_size > 0)
        if had_choice.mean() > 0.25:
            bonus = "init_entcoef" if actor.config.head == "squashed_policy" else "beta"
            yield from training.collapsed_entropy(
                log_probs[had_choice], actor.spec.continuous_size, bonus if tunable else None
            )

    def _signs_in_critic(self, case: Circumstances) -> Iterator[Finding]:
        explained = self._learning.statistics.get(EXPLAINED_VARIANCE)
        if explained is not None and case.stalled and not case.other_signals:
            yield from training.useless_critic(explained)

    def _stuck_lessons(self) -> Iterator[Finding]:
        if self._survey.steps - self._lessons_since < self._patience:
            return
        if (trend := self._history.trend(self._lessons_since)) is None:
            return
        for name, number in self._lessons.items():
            if number < self._curricula.last_lessons[name]:
                lesson = self._curricula.parameters[name].curriculum[number]
                ends = lesson.completion_criteria
                if ends is not None and (ends.behavior, ends.measure) == (self._name, "reward"):
                    steps_left = max(self._settings.max_steps - self._step, 0)
                    yield from training.stuck_lesson(name, lesson.name, ends.threshold, *trend, steps_left)
