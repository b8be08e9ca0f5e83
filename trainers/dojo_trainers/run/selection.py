"""Choosing the best model: by its training episodes, or by evaluations where those would mislead."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dojo_trainers.aggregation import Aggregation
from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.networks.actor import Actor
from dojo_trainers.run.best_model import BestModelTracker
from dojo_trainers.run.checkpoint import Checkpoint
from dojo_trainers.run.curriculum import Lessons
from dojo_trainers.run.evaluation import LONGEST_EPISODE, Evaluation, EvaluationPlan
from dojo_trainers.run.logger import Logger
from dojo_trainers.run.rounds import TrainingRounds
from dojo_trainers.run.scores import FEWEST_EPISODES, plain_score
from dojo_trainers.run.slots import AgentSlots

logger = logging.getLogger(__name__)

# For the evaluations that nobody asked for with `eval_interval`:
FEWEST_STEPS_BETWEEN = 10_000
STEPS_FOR_EACH_DECISION = 19  # of training, so that they take a twentieth of the play
RESUME_DECISIONS = 5000
CUT_OFF_FACTOR = 3  # times the longest training episode
CLEAR_LEAD = 0.3  # of an evaluated model's score, by which training must beat it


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

    def has_evaluated(self, model: Checkpoint) -> bool:
        return False


class RewardSelection(ModelSelection):
    """Rounds of training episodes score models for nothing. An evaluation takes play of its own, and is held

    - every `eval_interval` steps, if that is set;
    - otherwise now and then, for a learner that updates every few steps, as its training episodes
      show what no single model would do;
    - for the best model of a resumed run, since the game may have changed.
    """

    def __init__(
        self,
        learner: Learner,
        slots: AgentSlots,
        curricula: Lessons,
        statistics: Logger,
        step: int,
        best: Checkpoint | None,
    ) -> None:
        settings = learner.settings
        self.tracker = BestModelTracker(settings, curricula, step, best)
        self._learner, self._slots, self._curricula, self._statistics = learner, slots, curricula, statistics
        self._interval = settings.eval_interval
        self._must_freeze = self._interval is None and isinstance(learner, OffPolicyLearner)
        self._rounds = None
        if self._interval is None:
            self._rounds = TrainingRounds(self.tracker, slots, curricula, settings.judge_episodes, step)
        self._actor: Actor | None = None  # one for all evaluations, as each would be compiled anew
        self.longest_episode = 0 if best is None else best.progress.get("longest_episode", 0)
        self._last_step, self._last_decisions = step, 0  # of the latest evaluation
        self._evaluated_updates: int | None = None
        self._rejudging = False
        self._rejudge_best(RESUME_DECISIONS)

    def add_episodes(self, rewards: np.ndarray, lengths: np.ndarray) -> None:
        self.longest_episode = max(self.longest_episode, int(lengths.max(initial=0)))
        if self._rounds is not None:
            self._rounds.add_episodes(rewards, lengths)

    def advance(self, step: int, newest: Callable[[], Checkpoint], played: Callable[[], Checkpoint]) -> None:
        self._collect(step)
        if self._rounds is not None and not self._rejudging:
            self._rounds.advance(step, played)
        if self.evaluation is None and self._is_due(step):
            self._evaluate(newest())
        self.reason_to_stop = self.tracker.reason_to_stop

    def advance_last(self, newest: Checkpoint) -> bool:
        if self._interval and self.reason_to_stop:  # an evaluation has just decided
            return True
        self._collect(newest.step)
        contested = self._must_freeze and self.tracker.best is not None and newest.trained
        if (self._interval or contested) and self.evaluation is None and not self.has_evaluated(newest):
            self._evaluate(newest)
        if self.evaluation is not None and not self.evaluation.slots.by_agent:
            return bool(
                self._slots.decisions.max(initial=0) > self.evaluation.plan.longest
            )  # none comes free
        return self.evaluation is None

    def best(self, newest: Checkpoint | None) -> Checkpoint | None:
        tracker = self.tracker
        if newest is None:
            return tracker.best
        if self._rounds is None or self._rejudging or self.has_evaluated(newest):
            return newest if newest.trained and tracker.is_beaten_by(None) else tracker.best
        chosen, judged = self._rounds.best(newest), tracker.best
        if tracker.trusts_training or chosen is None or judged is None or tracker.is_beaten_by(None):
            return chosen
        # Updates shake loose a policy that would be stuck if frozen, so training can read somewhat too high.
        bar = judged.score or 0.0
        return chosen if (chosen.score or 0.0) > bar + CLEAR_LEAD * abs(bar) else judged

    def has_evaluated(self, model: Checkpoint) -> bool:
        return self.evaluation is None and self._evaluated_updates == model.progress["updates"]

    def _is_due(self, step: int) -> bool:
        steps = step - self._last_step
        if self._interval is not None:
            return steps >= self._interval
        if not (self._must_freeze and self.longest_episode and self._learner.updates):
            return False
        cost = self._last_decisions or max(len(self._slots.by_agent), FEWEST_EPISODES) * self.longest_episode
        return steps >= max(FEWEST_STEPS_BETWEEN, STEPS_FOR_EACH_DECISION * cost)

    def _evaluate(self, newest: Checkpoint) -> None:
        budget = max(newest.step - self._last_step, FEWEST_STEPS_BETWEEN) / STEPS_FOR_EACH_DECISION
        if self._must_freeze and self.tracker.trusts_training:
            self.tracker.trusts_training = False
            self._rejudge_best(budget)
        if self.evaluation is None:
            self._start(newest, budget)
            self._evaluated_updates = newest.progress["updates"]

    def _rejudge_best(self, budget: float) -> None:
        """Its score came from training episodes, or from the game as it was before a resume."""
        best = self.tracker.best
        if best is not None and best.score is not None and best.lessons == self._curricula.lessons:
            self._start(best, budget)
            self._rejudging = True

    def _start(self, model: Checkpoint, budget: float) -> None:
        learner, episodes = self._learner, self._learner.settings.judge_episodes
        if self._interval is not None:
            plan = EvaluationPlan(model, episodes, None, LONGEST_EPISODE, together=learner.uses_groups)
        else:
            longest = min(CUT_OFF_FACTOR * self.longest_episode or math.inf, LONGEST_EPISODE)
            epsilon = None if learner.task.network.deterministic else learner.actor.config.export_epsilon
            plan = EvaluationPlan(model, episodes, epsilon, int(longest), budget, together=True)
        self.evaluation = Evaluation(plan, learner.device, self._actor)
        self._actor = self.evaluation.actor

    def _collect(self, step: int) -> None:
        if (evaluation := self.evaluation) is None or evaluation.missing > 0:
            return
        model, rejudged = evaluation.plan.model, self._rejudging
        self.evaluation, self._rejudging = None, False
        asked_for = self._interval is not None or (rejudged and self.tracker.trusts_training)
        logger.log(logging.INFO if asked_for else logging.DEBUG, "%s: %s", model.behavior, evaluation)
        # Leaving out the long episodes would hide both a model that gets stuck and one that never fails.
        rewards = np.array(evaluation.rewards + evaluation.cut_rewards)
        score = plain_score(rewards)
        if rejudged:
            self.tracker.best = replace(model, score=score.cautious)
            self.tracker.trusts_training &= not self._must_freeze
            return
        if evaluation.rewards:
            mean = float(np.mean(evaluation.rewards))
            self._statistics.add("Evaluation/Cumulative Reward", mean, Aggregation.MOST_RECENT)
        if self._interval is None:
            self.tracker.add_short_evaluation(model, score)
        else:
            self.tracker.add_result(model, score, rewards, step)
        self._last_step, self._last_decisions = step, evaluation.decisions
