"""Choosing the best model: by its training episodes, or by evaluations where those would mislead."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.algorithms.settings import SelectionSettings
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.core.statistics import EVALUATION_REWARD
from dojo_trainers.curriculum import Lessons
from dojo_trainers.logs.logger import Logger
from dojo_trainers.maths.estimates import FEWEST_EPISODES, plain_score
from dojo_trainers.networks.actor import Actor
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.selection.best_model import BestModelTracker
from dojo_trainers.selection.evaluation import LONGEST_EPISODE, Evaluation, EvaluationPlan
from dojo_trainers.selection.rounds import TrainingRounds

logger = logging.getLogger(__name__)

# For the evaluations that nobody asked for with `eval_interval`:
FEWEST_STEPS_BETWEEN = 10_000
STEPS_FOR_EACH_DECISION = 19  # of training, so that they take a twentieth of the play
RESUME_DECISIONS = 5000
CUT_OFF_FACTOR = 3  # times the longest training episode
MISLEADING_SHARE = 0.2  # of a model's score in training, by which its evaluation falls short of that
CLEAR_LEAD = 0.3  # of an evaluated model's score, by which training that has misled must beat it
MOST_IDLE_MESSAGES = 20_000  # for which the last evaluation waits for an agent


class ModelSelection:
    """What a run asks in order to save its best model. Here the newest is the best, unless a match has shown
    `champion` to be better, as in self-play, where a reward says more of the opponent than of the model.
    """

    champion: Checkpoint | None = None
    evaluation: Evaluation | None = None
    reason_to_stop: str | None = None
    longest_episode = 0

    def add_episodes(self, rewards: np.ndarray, lengths: np.ndarray) -> None:
        """Training episodes that have ended."""

    def advance(self, step: int, newest: Callable[[], Checkpoint], played: Callable[[], Checkpoint]) -> None:
        """`played` gives the model that played the latest steps, which on workers may be an earlier one."""

    def advance_last(self, newest: Checkpoint) -> bool:
        """After the last step. Returns whether the newest model has its score, or will never get one."""
        return True

    def best(self, newest: Checkpoint | None) -> Checkpoint | None:
        """The model to save as the best. That may be `newest`, which is None if training has diverged."""
        return self.champion or (newest if newest is not None and newest.trained else None)


class RewardSelection(ModelSelection):
    """Rounds of training episodes score models for nothing. An evaluation takes play of its own, and is held

    - every `eval_interval` steps, if that is set;
    - otherwise now and then, for a learner that updates every few steps, as its training episodes
      show what no single model would do. Then a round only nominates a model for the next evaluation;
    - for the best model of a resumed run, since the game may have changed.
    """

    def __init__(
        self,
        settings: SelectionSettings,
        learner: Learner,
        slots: AgentSlots,
        curricula: Lessons,
        statistics: Logger,
        step: int,
        best: Checkpoint | None,
    ) -> None:
        self.tracker = BestModelTracker(settings, curricula, step, best)
        self._learner, self._slots, self._curricula, self._statistics = learner, slots, curricula, statistics
        self._interval, self._episodes = settings.eval_interval, settings.judge_episodes
        self._must_freeze = self._interval is None and isinstance(learner, OffPolicyLearner)
        self._rounds = None
        if self._interval is None:
            self._rounds = TrainingRounds(self.tracker, slots, curricula, settings.judge_episodes, step)
        self._actor: Actor | None = None  # one for all evaluations, as each would be compiled anew
        self.longest_episode = 0 if best is None else best.progress.get("longest_episode", 0)
        self._last_step, self._last_decisions = step, 0  # of the latest evaluation
        self._evaluated_updates: int | None = None
        self._judged: Checkpoint | None = None  # the best of the models that were evaluated
        self._queue: list[Checkpoint] = []
        self._budget = float(RESUME_DECISIONS)
        self._idle_messages = self._seen_decisions = 0
        self._training_misleads = False
        self._rejudging = best is not None and best.score is not None and best.lessons == curricula.lessons
        if best is not None and self._rejudging:
            self._evaluate(best)

    def add_episodes(self, rewards: np.ndarray, lengths: np.ndarray) -> None:
        self.longest_episode = max(self.longest_episode, int(lengths.max(initial=0)))
        if self._rounds is not None:
            self._rounds.add_episodes(rewards, lengths)

    def advance(self, step: int, newest: Callable[[], Checkpoint], played: Callable[[], Checkpoint]) -> None:
        self._collect(step)
        if self._rounds is not None and not self._rejudging:
            self._rounds.advance(step, played)
        if self.evaluation is None and self._is_due(step):
            self._evaluate_candidates(newest())
        self.reason_to_stop = self.tracker.reason_to_stop

    def advance_last(self, newest: Checkpoint) -> bool:
        if self._interval and self.reason_to_stop:  # an evaluation has just decided
            return True
        self._collect(newest.step)
        contested = self._must_freeze and self.tracker.best is not None and newest.trained
        if (self._interval or contested) and self.evaluation is None and not self._has_evaluated(newest):
            self._evaluate_candidates(newest)
        if (evaluation := self.evaluation) is None:
            return True
        self._idle_messages = self._idle_messages + 1 if evaluation.decisions == self._seen_decisions else 0
        self._seen_decisions = evaluation.decisions
        all_stuck = self._slots.decisions.max(initial=0) > evaluation.plan.longest
        return self._idle_messages > MOST_IDLE_MESSAGES or (all_stuck and not evaluation.slots.by_agent)

    def best(self, newest: Checkpoint | None) -> Checkpoint | None:
        tracker, judged = self.tracker, self._judged
        if newest is None:
            return tracker.best
        if self._rounds is None or self._rejudging or self._has_evaluated(newest):
            return newest if newest.trained and tracker.is_beaten_by(None) else tracker.best
        chosen = self._rounds.best(newest)
        if not (self._training_misleads and chosen and judged and chosen.lessons == judged.lessons):
            return chosen
        bar = judged.score or 0.0
        return chosen if (chosen.score or 0.0) > bar + CLEAR_LEAD * abs(bar) else judged

    def _has_evaluated(self, model: Checkpoint) -> bool:
        return self.evaluation is None and self._evaluated_updates == model.progress["updates"]

    def _is_due(self, step: int) -> bool:
        steps = step - self._last_step
        if self._interval is not None:
            return steps >= self._interval
        if not (self._must_freeze and self.longest_episode and self._learner.updates):
            return False
        cost = self._last_decisions or max(len(self._slots.by_agent), FEWEST_EPISODES) * self.longest_episode
        return steps >= max(FEWEST_STEPS_BETWEEN, STEPS_FOR_EACH_DECISION * cost)

    def _evaluate_candidates(self, newest: Checkpoint) -> None:
        """The model that the rounds have nominated since the last evaluation, and then the newest."""
        nominee = self.tracker.best if self._must_freeze and self.tracker.best is not self._judged else None
        self._budget = max(newest.step - self._last_step, FEWEST_STEPS_BETWEEN) / STEPS_FOR_EACH_DECISION
        self._last_decisions, self._evaluated_updates = 0, newest.progress["updates"]
        if nominee is not None and nominee.lessons == newest.lessons:
            self._queue, self._budget = [newest], self._budget / 2
            self._evaluate(nominee)
        else:
            self._evaluate(newest)

    def _evaluate(self, model: Checkpoint) -> None:
        learner, episodes = self._learner, self._episodes
        if self._interval is not None:
            plan = EvaluationPlan(model, episodes, None, LONGEST_EPISODE, together=learner.uses_groups)
        else:
            longest = min(CUT_OFF_FACTOR * self.longest_episode or math.inf, LONGEST_EPISODE)
            epsilon = None if learner.task.network.deterministic else learner.actor.config.export_epsilon
            plan = EvaluationPlan(model, episodes, epsilon, int(longest), self._budget, together=True)
        self.evaluation = Evaluation(plan, learner.acting_device, self._actor)
        self._actor = self.evaluation.actor

    def _collect(self, step: int) -> None:
        if (evaluation := self.evaluation) is None or evaluation.missing > 0:
            return
        model, tracker = evaluation.plan.model, self.tracker
        asked_for = self._interval is not None or self._rejudging
        logger.log(logging.INFO if asked_for else logging.DEBUG, "%s: %s", model.behavior, evaluation)
        # Leaving out the long episodes would hide both a model that gets stuck and one that never fails.
        rewards = np.array(evaluation.rewards + evaluation.cut_rewards)
        score = plain_score(rewards)
        if self._rejudging:
            # Episodes may be longer in today's game, and one that was cut off would have cost more.
            unknown = min(evaluation.cut_rewards, default=0) < 0
            tracker.best = replace(model, score=None if unknown else score.cautious)
        elif self._interval is not None:
            tracker.add_result(model, score, rewards, step)
        else:
            if model.score is not None:
                shortfall = model.score - (score.mean + score.standard_error)
                self._training_misleads |= shortfall > MISLEADING_SHARE * abs(model.score)
            tracker.best = self._judged
            tracker.add_short_evaluation(model, score)
        if not self._rejudging:
            self._last_step, self._last_decisions = step, self._last_decisions + evaluation.decisions
            if evaluation.rewards:
                mean = float(np.mean(evaluation.rewards))
                self._statistics.add(EVALUATION_REWARD, mean, Aggregation.MOST_RECENT)
        self.evaluation, self._judged, self._rejudging = None, tracker.best, False
        if self._queue:
            self._evaluate(self._queue.pop())
