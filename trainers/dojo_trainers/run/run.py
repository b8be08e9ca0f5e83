"""The training of one behavior: it takes what agents did, and says when to learn, report and save."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dojo_trainers.aggregation import Aggregation
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.errors import DivergedError
from dojo_trainers.experience import Rows
from dojo_trainers.export.model import export_model
from dojo_trainers.run.acting_run import ActingRun
from dojo_trainers.run.checkpoint import Checkpoint
from dojo_trainers.run.curriculum import Lessons
from dojo_trainers.run.evaluation import Evaluation
from dojo_trainers.run.folder import RunFolder
from dojo_trainers.run.initialising import with_inherited_layers
from dojo_trainers.run.inputs import InputCheck, StorageCheck
from dojo_trainers.run.lag import PolicyLag
from dojo_trainers.run.learning import Learning
from dojo_trainers.run.logger import UNFINISHED_LENGTH, UNFINISHED_REWARD, Logger
from dojo_trainers.run.monitor import Monitor
from dojo_trainers.run.recorder import Recorder
from dojo_trainers.run.saving import Saver
from dojo_trainers.run.selection import ModelSelection
from dojo_trainers.run.slots import AgentSlots
from dojo_trainers.run.start import Launch, announce, build_learner, restore
from dojo_trainers.spec import BehaviorSpec

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 30  # whatever `checkpoint_interval` says, so that a kill loses little


def _next_multiple(step: int, interval: int) -> int:
    return step + interval - step % interval


class Run(ActingRun):
    """A driver calls `record`, `end` and `abandon` as things happen, then `advance`, and at last `close`."""

    def __init__(
        self,
        name: str,
        spec: BehaviorSpec,
        settings: BehaviorSettings,
        launch: Launch,
        run_folder: RunFolder,
        statistics: Logger,
        curricula: Lessons,
    ) -> None:
        settings = with_inherited_layers(settings, run_folder.behavior(name), launch.resume)
        self.name, self.settings, self.training = name, settings, launch.training
        self.logger, self._curricula, self._run_folder = statistics, curricula, run_folder
        self.folder = run_folder.behavior(name)
        announce(name, spec, settings, launch)
        self.learner = learner = build_learner(spec, settings, launch)
        self.step = self.first_step = self._saved_step = restore(learner, settings, launch, self.folder)
        self.finished = launch.training and self.step >= settings.max_steps

        self.inputs, self._storage = InputCheck(name, learner), StorageCheck(learner)
        self.slots = AgentSlots(learner.actor.memory_size)
        self.recorder = Recorder(self.slots, learner.whole_episodes, settings.hyperparameters.buffer_size)
        self.recorder.enabled = launch.training and not self.finished
        self.learning = Learning(learner, statistics, settings.threaded and launch.training)
        self.actor, self.device, self.uses_groups = self.learning.actor, learner.device, learner.uses_groups
        self.lag = PolicyLag(learner, self.learning, statistics)
        trained = learner.updates > 0 or settings.init_path is not None
        self.monitor = Monitor(
            name, settings, self.learning, self.slots, curricula, statistics, self.step, trained
        )
        self.next_summary = _next_multiple(self.step, settings.summary_freq)
        self._next_checkpoint = _next_multiple(self.step, settings.checkpoint_interval)
        self.after_save: Callable[[Checkpoint], None] = lambda _: None
        self._first_updates = learner.updates
        self._snapshot: Checkpoint | None = None
        self._save_due = time.monotonic() + SECONDS_BETWEEN_SAVES
        self.best_is_proven = False  # in self-play: a match has shown it to be better than a later model
        self._diverged = self._warned_of_groups = self._saving_fails = False
        self._selection: ModelSelection | None = None
        if self.finished:
            logger.warning("%s has reached max_steps already. Raise it to train on.", name)
        if self.recorder.enabled:
            export_model(learner.actor)  # a network that cannot be exported is refused now
            self._saver = Saver(name, learner, settings, run_folder)
            if settings.self_play is None:  # there the reward depends on the opponent, so matches decide
                self._selection = ModelSelection(
                    learner, self.slots, curricula, statistics, self.step, self._saver.saved_best
                )
            run_folder.add_behavior(name, settings)

    @property
    def epsilon(self) -> float | None:
        if self.settings.network_settings.deterministic:
            return None
        return self.learner.epsilon(self.step) if self.training else self.learner.actor.config.export_epsilon

    @property
    def evaluation(self) -> Evaluation | None:
        return None if self._selection is None else self._selection.evaluation

    @property
    def steps_made(self) -> int:
        """Since the start, without those that a finished behavior plays for the others."""
        return (self._saved_step if self.finished else self.step) - self.first_step

    @property
    def has_learned(self) -> bool:
        """Since the start."""
        return self.learner.updates > self._first_updates

    @property
    def best(self) -> Checkpoint | None:
        """The best model that is saved, of a run that has not begun finished."""
        return self._saver.saved_best

    def keep_as_best(self, model: Checkpoint) -> None:
        """For a driver that chooses the best model itself, as self-play does."""
        if self._saver.claim():
            self._saver.save_best(model)
        self._report_failures(final=False)

    def save_progress(self) -> None:
        """Saves the steps made since the last save. For a driver whose scene has fallen silent."""
        if self.recorder.enabled and self.step > self._saved_step:
            self._settle()
            if self._may_write:
                self._save()

    def checkpoint(self) -> Checkpoint:
        """The model as it is now, after any update that is under way."""
        self._settle()
        return replace(self._take_snapshot(), step=self.first_step + self.steps_made)

    def record(self, slots: np.ndarray, rows: Rows) -> None:
        self._storage.check(rows.observations)
        self.slots.add_decisions(slots, rows.rewards)
        if rows.membership is not None:
            self.slots.add_membership(slots, rows.membership)
        self.recorder.add(slots, rows)
        if self.recorder.enabled:
            self.monitor.add_decisions(rows)
        if not self._in_last_evaluation:
            self.step += len(slots)

    def record_endings(self, slots: np.ndarray, rows: Rows, interrupted: np.ndarray) -> None:
        totals, lengths = self.slots.rewards[slots] + rows.rewards, self.slots.decisions[slots]
        reported, of_groups = totals, totals[:0]
        if rows.membership is not None:  # as in stock poca, the statistics keep group rewards apart
            group_totals = self.slots.group_rewards[slots] + rows.membership["group_reward"]
            of_groups = group_totals[~self.slots.outlived(slots)]
            self.logger.add_group_rewards(of_groups)
            reported = totals - group_totals
        self.recorder.add_last(slots, rows, interrupted)
        self.logger.add_episodes(reported, lengths)
        if self.recorder.enabled:
            self.monitor.add_episodes(totals, lengths, rows.rewards, totals)
        if self.lag.earlier_lessons:
            return
        self._curricula.add_rewards(self.name, totals.tolist(), of_groups.tolist())
        if self._selection is not None:
            self._selection.add_episodes(totals, lengths)

    def require_spec(self, spec: BehaviorSpec) -> None:
        """For each further team or player."""
        self.learner.actor.spec.require_same(spec, self.name)

    def warn_of_group_rewards(self) -> None:
        if not (self._warned_of_groups or self.learner.uses_groups):
            self._warned_of_groups = True
            logger.warning(
                "%s receives group rewards, which are added to each agent's own. To credit them within "
                "the group, use trainer_type: fast_poca.",
                self.name,
            )

    def advance(self) -> None:
        if learning := self.recorder.enabled:
            due = self.recorder.step_count >= self.learner.steps_wanted
            if due or not self.learning.busy or self.step >= self.settings.max_steps:
                try:
                    self._train(due)
                except DivergedError:
                    self._diverged = True
                    raise
        elif self._in_last_evaluation:
            self._advance_last_evaluation()
        if self.step >= self.next_summary:
            self._summarise(self.step - self.step % self.settings.summary_freq, learning)
            self.next_summary = _next_multiple(self.step, self.settings.summary_freq)

    def close(self) -> None:
        """Saves what is worth saving."""
        if self._in_last_evaluation:
            self._finish()
        elif self._diverged:
            if self._run_folder.claimed and self._selection is not None:
                self._saver.save_best(self._selection.tracker.best)
        elif self.recorder.enabled and self.step > self.first_step:
            self.learning.settle()
            if self._may_write:
                self._save(final=True)
            else:
                logger.warning(
                    "%s made no update, so %s is left as it was.", self.name, self._run_folder.path
                )
        self.monitor.close()

    @property
    def _in_last_evaluation(self) -> bool:
        return self.training and not (self.recorder.enabled or self.finished)

    @property
    def _may_write(self) -> bool:
        """An earlier run's files give way only to something that was learned."""
        folder = self._run_folder
        return folder.claimed or self.has_learned or not folder.holds_training

    def _train(self, experience_due: bool) -> None:
        """The learner is idle from `settle` to `start`, which is when its state may be read."""
        self.learning.settle()
        at_end = self.step >= self.settings.max_steps
        if self._selection is not None and not at_end:
            self._selection.advance(self.step, self._take_snapshot, self._played_model)
        reason = self._reason_to_stop()
        if reason is not None:
            logger.info("%s: stopping at step %d, as %s.", self.name, self.step, reason)
        else:
            if not at_end:
                self._save_if_due()
            if experience_due:
                self.lag.before_round(self._take_snapshot)
                self.learning.start(self.recorder.take(), self.step)
        if reason is not None or at_end:
            self.learning.settle()
            self.recorder.enabled = False
            self._save(final=True)  # now, as other behaviors may train on for hours
            if reason is not None and self.settings.hyperparameters.eval_interval:
                self._finish()  # an evaluation has just decided
            else:
                self._advance_last_evaluation()

    def _advance_last_evaluation(self) -> None:
        if self._selection is None or self._selection.advance_last(self._take_snapshot()):
            self._finish()

    def _settle(self) -> None:
        try:
            self.learning.settle()
        except DivergedError:
            self._diverged = True
            raise

    def _reason_to_stop(self) -> str | None:
        if self.learner.converged and self._curricula.lessons == self._curricula.last_lessons:
            return "the policy no longer changes"
        return None if self._selection is None else self._selection.tracker.reason_to_stop

    def _finish(self) -> None:
        selection, self._selection, self.finished = self._selection, None, True
        if selection is not None and selection.has_evaluated(newest := self._take_snapshot()):
            self._summarise(self.step, False)  # for the last evaluation's result
        if selection is not None and self._saver.claim():
            self._saver.save_best(selection.best(newest))
            self._report_failures(final=True)

    def _take_snapshot(self) -> Checkpoint:
        """The tensors are copied once for each update."""
        if self._snapshot is None or self._snapshot.progress["updates"] != self.learner.updates:
            self._snapshot = Checkpoint.of(self.learner, self.name, self.settings.trainer_type, self.step)
            if self._selection is not None:
                self._snapshot.progress["longest_episode"] = self._selection.longest_episode
        return replace(self._snapshot, step=self.step, lessons=dict(self._curricula.lessons))

    def _played_model(self) -> Checkpoint:
        if (earlier := self.lag.earlier_model) is None:
            return self._take_snapshot()
        return replace(earlier, lessons=dict(self._curricula.lessons))

    def _summarise(self, step: int, learning: bool) -> None:
        for name, lesson in self._curricula.lessons.items():
            self.logger.add(f"Environment/Lesson Number/{name}", lesson, Aggregation.MOST_RECENT)
        if (under_way := self.slots.under_way()).lengths.any():
            self.logger.add(UNFINISHED_REWARD, float(under_way.rewards.mean()))
            self.logger.add(UNFINISHED_LENGTH, float(under_way.lengths.mean()))
        if not self._run_folder.claimed:
            self._save_due = 0  # the curves wait for the first save
        self.logger.summarise(step, learning, self.learner.warm_up_left if learning else 0)

    def _save_if_due(self) -> None:
        numbered = self.step >= self._next_checkpoint
        if (numbered or time.monotonic() >= self._save_due) and self._may_write:
            self._save(numbered)

    def _save(self, numbered: bool = False, final: bool = False) -> None:
        self.learner.check_weights()
        self._snapshot = None  # the normaliser and the counters move without an update too
        newest, saver = self._take_snapshot(), self._saver
        saver.check(newest)
        self._next_checkpoint = max(self._next_checkpoint, self.next_summary * numbered)  # should it fail
        if saver.claim():
            saver.save_newest(newest, self.after_save)
            if self._selection is not None:
                saver.save_best(self._selection.best(newest))
            elif newest.trained and not self.best_is_proven:
                saver.save_best(newest)
            paired = (numbered or final) and saver.save_numbered(newest, self.logger.recent_reward, final)
            saver.save_status()
            self.logger.flush()
            if paired:
                self._next_checkpoint = _next_multiple(self.step, self.settings.checkpoint_interval)
            if paired and not saver.failures:
                exported = self.folder.model if final else self.folder.numbered(self.step, ".onnx")
                logger.info("Exported %s", exported)
            saver.save_replay(final)
        self._saved_step, self._save_due = self.step, time.monotonic() + SECONDS_BETWEEN_SAVES
        self._report_failures(final)
        if final and not newest.trained:
            logger.warning(
                "%s ended before its first update, so its model is untrained. Train for longer, "
                "or lower buffer_size or buffer_init_steps.",
                self.name,
            )

    def _report_failures(self, final: bool) -> None:
        failures, self._saver.failures = self._saver.failures, []
        if failures and final:
            raise failures[0]
        if failures and not self._saving_fails:
            logger.warning("%s Training goes on, and saving is tried again.", failures[0])
        self._saving_fails = bool(failures)
