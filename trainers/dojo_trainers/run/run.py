"""The training of one behavior: it takes what agents did, and learns, reports and saves in time."""

import logging
import time
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.errors import DivergedError, DojoError
from dojo_trainers.experience import Rows
from dojo_trainers.export.model import export_model
from dojo_trainers.run.acting import preprocess
from dojo_trainers.run.best_model import BestModelTracker
from dojo_trainers.run.checkpoint import Checkpoint
from dojo_trainers.run.evaluation import LONGEST_EPISODE, Evaluation
from dojo_trainers.run.folder import Folder
from dojo_trainers.run.learning import Learning
from dojo_trainers.run.logger import Logger
from dojo_trainers.run.recorder import Recorder
from dojo_trainers.run.slots import AgentSlots
from dojo_trainers.run.start import Launch, build_learner, restore
from dojo_trainers.spec import BehaviorSpec
from dojo_trainers.storage.replay_file import save_replay

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_BEST_MODELS = 30  # early on nearly every model is the best, and an export takes time


def _next_multiple(step: int, interval: int) -> int:
    return step + interval - step % interval


class Run:
    """A driver calls `record`, `end` and `abandon` as things happen, then `advance`, and at last `close`."""

    def __init__(
        self, spec: BehaviorSpec, settings: BehaviorSettings, path: Path, ledger: Logger, launch: Launch
    ) -> None:
        self.name = path.name
        self.settings = settings
        self.ledger = ledger
        self.training = launch.training
        self.folder = Folder(path)
        self.learner = build_learner(spec, settings, launch)
        self.step = self.first_step = restore(self.learner, settings, launch, self.folder)
        self.learning = Learning(self.learner, ledger, settings.threaded and launch.training)
        self.roster = AgentSlots(self.learner.actor.memory_size)
        self.recorder = Recorder(self.roster, self.learner.whole_episodes)
        self.finished = launch.training and self.step >= settings.max_steps
        self.recorder.enabled = launch.training and not self.finished
        self.evaluation: Evaluation | None = None
        self.next_summary = _next_multiple(self.step, settings.summary_freq)
        self._next_checkpoint = _next_multiple(self.step, settings.checkpoint_interval)
        self._last_evaluation = self._saved_step = self.step
        self._candidate: Checkpoint | None = None
        self._evaluated_updates: int | None = None
        self._best_due = 0.0
        sensors = self.learner.actor.preprocessor.sensors
        self._presumed_pictures = {index: sensor for index, sensor in enumerate(sensors) if sensor.visual}
        self._diverged = self._warned_of_groups = False

        has_best = launch.resume and launch.training and self.folder.best_checkpoint.exists()
        best = Checkpoint.read(self.folder.best_checkpoint) if has_best else None
        self._judge = BestModelTracker(settings.hyperparameters, ledger, self.step, best)
        if launch.training:
            export_model(self.learner.actor)  # a network that cannot be exported is refused now
            if not launch.resume:
                self.folder.clear_earlier_run()
        logger.info("%s: %s on %s.", self.name, settings.trainer_type, self.learner.device)
        if self.finished:
            logger.warning("%s has reached max_steps already. Raise it to train on.", self.name)

    @property
    def epsilon(self) -> float | None:
        """The share of agents that act at random now, or None if all take their best action."""
        if self.settings.network_settings.deterministic:
            return None
        return self.learner.epsilon(self.step) if self.training else self.learner.actor.config.export_epsilon

    @property
    def agents(self) -> list[Any]:
        """Those that are in an episode, by the keys that the driver gave them."""
        return [*self.roster.slots, *(self.evaluation.roster.slots if self.evaluation else ())]

    def record(self, slots: np.ndarray, rows: Rows) -> None:
        """Decisions of the agents in these slots of the roster, each agent's in order."""
        for index in list(self._presumed_pictures):
            if rows.observations[index].dtype != np.uint8:
                self.learner.expect_floats(self._presumed_pictures.pop(index))
        roster = self.roster
        roster.rewards += np.bincount(slots, rows.rewards, len(roster.rewards))
        roster.decisions += np.bincount(slots, minlength=len(roster.decisions))
        self.recorder.add(slots, rows)
        self.step += len(slots)

    def end(
        self,
        agents: Sequence[Hashable],
        observations: Sequence[np.ndarray],
        rewards: np.ndarray,
        interrupted: np.ndarray,
    ) -> None:
        """Ends episodes with their last raw observation. An agent that never decided is passed over."""
        roster, actor = self.roster, self.learning.actor
        if self.evaluation is not None:
            self.evaluation.end(agents, rewards)
        first_places = {
            agent: place for place, agent in reversed(list(enumerate(agents))) if agent in roster.slots
        }
        if not first_places:
            return
        places = np.fromiter(first_places.values(), dtype=np.int64)
        slots = roster.enter(list(first_places))
        preprocessed = preprocess(
            actor, [observation[places] for observation in observations], self.learner.device
        )
        last_rows = Rows.without_actions(actor.spec, preprocessed, roster.memories[slots], rewards[places])
        self.recorder.add_last(slots, last_rows, interrupted[places])

        totals = roster.rewards[slots] + last_rows.rewards
        self.ledger.add_episodes(totals, roster.decisions[slots])
        if (
            self.recorder.enabled
            and self.settings.self_play is None
            and not self.settings.hyperparameters.eval_interval
        ):
            self._judge.training_rewards += totals.tolist()
        roster.leave(first_places)

    def abandon(self, agents: Iterable[Hashable]) -> None:
        """Forgets episodes that a reset or a crash broke off. The steps that they made still count."""
        agents = list(agents)
        self.roster.leave(agents)
        if self.evaluation is not None:
            self.evaluation.roster.leave(agents)

    def require_spec(self, spec: BehaviorSpec) -> None:
        """For each further team or player."""
        if spec != self.learner.actor.spec:
            raise DojoError(
                f"The agents of {self.name} differ in sensors or actions. Give each kind its own name."
            )

    def warn_of_group_rewards(self) -> None:
        if not self._warned_of_groups:
            self._warned_of_groups = True
            logger.warning(
                "%s receives group rewards, which are added to each agent's own. To credit them within "
                "the group, use trainer_type: poca under mlagents-learn.",
                self.name,
            )

    def advance(self) -> None:
        if self.recorder.enabled:
            due = self.recorder.step_count >= self.learner.steps_wanted
            if due or not self.learning.busy or self.step >= self.settings.max_steps:
                try:
                    self._train(due)
                except DivergedError:
                    self._diverged = True
                    raise
        elif self.training and not self.finished:
            self._evaluate_last_model()
        if self.step >= self.next_summary:
            self.ledger.summarise(self.step - self.step % self.settings.summary_freq, self.recorder.enabled)
            self.next_summary = _next_multiple(self.step, self.settings.summary_freq)
            if time.monotonic() >= self._best_due:
                self._save_best()

    def close(self) -> None:
        """Saves what is worth saving. A run that made no step leaves its folder as it was."""
        if not self.training:
            return
        try:
            if self.recorder.enabled and not self._diverged and self.step > self._saved_step:
                self.learning.settle()
                self._save(final=True)
        finally:
            self._save_best()

    def _train(self, experience_due: bool) -> None:
        """The learner is idle from `settle` to `start`, which is when its state may be read."""
        self.learning.settle()
        self._judge_if_due()
        converged = self.learner.converged and self.ledger.in_last_lessons()
        reason = "the policy no longer changes" if converged else self._judge.reason_to_stop
        if reason is not None:
            logger.info("%s: stopping at step %d, as %s.", self.name, self.step, reason)
        elif self.step >= self._next_checkpoint and self.step < self.settings.max_steps:
            self._save(final=False)
            self._next_checkpoint = _next_multiple(self.step, self.settings.checkpoint_interval)
        if experience_due and reason is None:
            self.learning.start(self.recorder.take(), self.step)
        if reason is not None or self.step >= self.settings.max_steps:
            self.learning.settle()
            self._save(final=True)  # now, as other behaviors may train on for hours
            self.recorder.enabled = False
            if reason is not None or not self.settings.hyperparameters.eval_interval:
                self._finish()

    def _evaluate_last_model(self) -> None:
        """It is often the best, so play goes on until it is judged, unless episodes never end."""
        self._judge_evaluation()
        if self.evaluation is None and self._evaluated_updates != self.learner.updates:
            self._start_evaluation(self._saved_step)
        if self.evaluation is None or self.roster.decisions.max(initial=0) > LONGEST_EPISODE:
            self._finish()

    def _finish(self) -> None:
        self.finished, self.evaluation = True, None
        self._save_best()

    def _judge_if_due(self) -> None:
        interval = self.settings.hyperparameters.eval_interval
        if not interval:
            self._judge.watch_training(self.step, len(self.roster.slots), self._current_model)
        elif self.evaluation is not None:
            self._judge_evaluation()
        elif self._last_evaluation + interval <= self.step < self.settings.max_steps:
            self._start_evaluation(self.step)

    def _start_evaluation(self, step: int) -> None:
        candidate = replace(self._checkpoint(), step=step, lessons=self.ledger.lessons())
        episodes = self.settings.hyperparameters.judge_episodes
        self.evaluation = Evaluation(candidate, episodes, self.learner.device)
        self._evaluated_updates = self.learner.updates

    def _judge_evaluation(self) -> None:
        if (evaluation := self.evaluation) is not None and evaluation.complete:
            self.ledger.add("Evaluation/Cumulative Reward", float(np.mean(evaluation.rewards)))
            self._judge.judge(evaluation.rewards, self.step, evaluation.candidate)
            self.evaluation, self._last_evaluation = None, self.step

    def _current_model(self) -> Checkpoint:
        """Copied once for each update, however many rounds of episodes it plays."""
        if self._candidate is None or self._candidate.progress["updates"] != self.learner.updates:
            self._candidate = self._checkpoint()
        return self._candidate

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint.of(self.learner, self.name, self.settings.trainer_type, self.step)

    def _save(self, final: bool) -> None:
        learner = self.learner
        learner.check_weights()
        self.folder.save(self._checkpoint(), self.ledger, final)
        self._saved_step = self.step
        self._save_best()
        if isinstance(learner, OffPolicyLearner) and learner.settings.save_replay_buffer:
            save_replay(learner.replay, self.folder.replay)
        if final and not learner.updates:
            logger.warning(
                "%s ended before its first update, so its model is untrained. Train for longer, "
                "or lower buffer_size or buffer_init_steps.",
                self.name,
            )

    def _save_best(self) -> None:
        if self._judge.unsaved_best is not None:
            self.folder.save_best(self._judge.unsaved_best)
            self._judge.unsaved_best = None
            self._best_due = time.monotonic() + _SECONDS_BETWEEN_BEST_MODELS
