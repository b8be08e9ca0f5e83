"""The training of one behavior: it takes what agents did, and says when to learn, report and save."""

import logging
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from dojo_trainers.acting.inputs import InputCheck, StorageCheck
from dojo_trainers.acting.recorder import Recorder
from dojo_trainers.acting.rollout_file import load_rollout
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.algorithms.auto import Auto
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.core.errors import DivergedError
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.core.statistics import LESSON, UNFINISHED_LENGTH, UNFINISHED_REWARD
from dojo_trainers.curriculum import Lessons
from dojo_trainers.diagnosis.monitor import Monitor
from dojo_trainers.experience import Rows
from dojo_trainers.export.model import require_exportable
from dojo_trainers.logs.logger import Logger
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.acting_run import ActingRun
from dojo_trainers.run.lag import PolicyLag
from dojo_trainers.run.learning import Learning
from dojo_trainers.run.pace import Pace
from dojo_trainers.run.saving import Saver, next_multiple
from dojo_trainers.run.start import Launch, announce, build_learner, restore, with_device
from dojo_trainers.selection.evaluation import Evaluation
from dojo_trainers.selection.model_selection import ModelSelection, RewardSelection
from dojo_trainers.selection.plateau import Plateau
from dojo_trainers.transfer.initialising import with_inherited_layers

logger = logging.getLogger(__name__)


class Phase(Enum):
    INFERENCE = auto()
    TRAINING = auto()
    LAST_EVALUATION = auto()  # the last step has been made and saved
    FINISHED = auto()  # its agents play on for the behaviors that still train
    DIVERGED = auto()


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
        settings = with_inherited_layers(settings, spec, run_folder.behavior(name), launch.resume)
        self.name, self.settings, self.logger, self._curricula = name, settings, statistics, curricula
        self.folder, self._run_folder = run_folder.behavior(name), run_folder
        launch = with_device(launch, spec, settings)
        announce(name, spec, settings, launch)
        self.learner = learner = build_learner(spec, settings, launch)
        self.step = self.first_step = step = restore(learner, settings, launch, self.folder)
        self.phase = Phase.TRAINING if launch.training else Phase.INFERENCE
        if launch.training and step >= settings.max_steps:
            self.phase = Phase.FINISHED
            logger.warning("%s has reached max_steps already. Raise it to train on.", name)

        self.inputs, self._storage = InputCheck(name, learner), StorageCheck(learner)
        self.slots = AgentSlots(learner.actor.memory_size)
        self.recorder = Recorder(self.slots, learner.whole_episodes, settings.hyperparameters.buffer_size)
        self.learning = Learning(learner, statistics, learner.task.threaded)
        self.actor, self.device = self.learning.actor, learner.acting_device
        self.uses_groups = learner.uses_groups
        self.lag = PolicyLag(learner, self.learning, statistics)
        self.pace: Pace | None = None
        self._plateau: Plateau | None = None
        if isinstance(learner, Auto):
            self.pace = Pace(learner, self.learning, learner.settings.updates_per_step)
        self._lessons = dict(curricula.lessons)
        trained = learner.updates > 0 or settings.init_path is not None
        self.monitor = Monitor(
            name, settings, self.learning, self.slots, curricula, statistics, step, trained
        )
        self.saver = Saver(name, learner, self.recorder, settings, run_folder, statistics, step)
        self.selection = ModelSelection()
        self.next_summary = next_multiple(step, settings.summary_freq)
        self._snapshot: Checkpoint | None = None
        self._has_group_rewards = False
        if settings.self_play is not None:
            self.meet_opponents()
        if self.phase is Phase.TRAINING:
            require_exportable(learner.actor, spec)
            if launch.resume:
                load_rollout(self.recorder, learner.updates, self.folder.rollout)
            self._begin_selection()
            run_folder.add_behavior(name, settings)

    @property
    def training(self) -> bool:
        """Whether the command trains, though this behavior may have finished."""
        return self.phase is not Phase.INFERENCE

    @property
    def finished(self) -> bool:
        return self.phase is Phase.FINISHED

    @property
    def epsilon(self) -> float | None:
        if self.settings.network_settings.deterministic:
            return None
        return self.learner.epsilon(self.step) if self.training else self.learner.actor.config.export_epsilon

    @property
    def evaluation(self) -> Evaluation | None:
        return self.selection.evaluation

    @property
    def steps_made(self) -> int:
        """Since the start, without those that a finished behavior plays for the others."""
        return (self.saver.step if self.finished else self.step) - self.first_step

    @property
    def in_last_lessons(self) -> bool:
        return self._curricula.lessons == self._curricula.last_lessons

    def meet_opponents(self) -> None:
        """Rewards now say more of the opponent than of the model, so self-play judges it from here on."""
        self.learner.meet_opponents()
        self.selection, self._plateau = ModelSelection(), None

    def save_progress(self) -> None:
        """Saves the steps made since the last save. For a driver whose scene has fallen silent."""
        if self.phase is Phase.TRAINING and self.step > self.saver.step:
            self._settle()
            if self.saver.may_write:
                self._save()

    def meet_new_play(self) -> None:
        """The Editor plays anew, perhaps with other code. So as at a resume, no earlier reward is trusted."""
        self.save_progress()
        if self.phase is Phase.TRAINING:
            self._begin_selection()
            if isinstance(self.learner, OffPolicyLearner):
                self.learner.resume(self.step)

    def checkpoint(self) -> Checkpoint:
        """The model as it is now, after any update that is under way."""
        self._settle()
        return replace(self._take_snapshot(), step=self.first_step + self.steps_made)

    def record(self, slots: np.ndarray, rows: Rows) -> None:
        self._storage.check(rows.observations)
        self.slots.add_decisions(slots, rows.rewards)
        if rows.membership is not None:
            self.slots.add_membership(slots, rows.membership)
        if self.phase is Phase.TRAINING:
            self.recorder.add(slots, rows)
            self.monitor.add_decisions(rows)
            if self._plateau is not None:
                self._plateau.add_decisions(rows.rewards)
        if self.phase is not Phase.LAST_EVALUATION:
            self.step += len(slots)

    def record_endings(self, slots: np.ndarray, rows: Rows, interrupted: np.ndarray) -> None:
        totals, lengths = self.slots.rewards[slots] + rows.rewards, self.slots.decisions[slots]
        reported, of_groups = totals, totals[:0]
        if rows.membership is not None:  # as in stock poca, the statistics keep group rewards apart
            group_totals = self.slots.group_rewards[slots] + rows.membership["group_reward"]
            of_groups = group_totals[~self.slots.outlived(slots)]
            if self._has_group_rewards or self.slots.groups.any():
                self.logger.add_group_rewards(of_groups)
            reported = totals - group_totals
        self.logger.add_episodes(reported, lengths)
        if self.phase is Phase.TRAINING:
            self.recorder.add_last(slots, rows, interrupted)
            self.monitor.add_episodes(totals, lengths, rows.rewards)
            if self._plateau is not None:
                self._plateau.add_episodes(totals, rows.rewards)
        if not self.lag.earlier_lessons:
            self._curricula.add_rewards(self.name, totals.tolist(), of_groups.tolist())
            self.selection.add_episodes(totals, lengths)

    def require_spec(self, spec: BehaviorSpec) -> None:
        """For each further team or player."""
        self.learner.actor.spec.require_same(spec, self.name)

    def warn_of_group_rewards(self) -> None:
        if not (self._has_group_rewards or self.learner.uses_groups):
            logger.warning(
                "%s receives group rewards, which are added to each agent's own. To credit them within "
                "the group, use trainer_type: fast_poca.",
                self.name,
            )
        self._has_group_rewards = True

    def advance(self) -> None:
        if learning := self.phase is Phase.TRAINING:
            steps = self.recorder.step_count
            due = steps >= self.learner.steps_wanted if self.pace is None else self.pace.is_due(steps)
            if due or not self.learning.busy or self.step >= self.settings.max_steps:
                try:
                    self._train(due)
                except DivergedError:
                    self.phase = Phase.DIVERGED
                    raise
        if self.phase is Phase.LAST_EVALUATION and self.selection.advance_last(self._take_snapshot()):
            self._finish()
        if self.step >= self.next_summary:
            self._summarise(self.step - self.step % self.settings.summary_freq, learning)
            self.next_summary = next_multiple(self.step, self.settings.summary_freq)

    def close(self) -> None:
        """Saves what is worth saving."""
        if self.phase is Phase.LAST_EVALUATION:
            self._finish()
        elif self.phase is Phase.DIVERGED and self.saver.step > self.first_step:
            self.saver.save_best(self.selection.best(None))
        elif self.phase is Phase.TRAINING and self.step > self.first_step:
            self.learning.settle()
            if self.saver.may_write:
                self._save(final=True)
            else:
                logger.warning(
                    "%s made no update, so %s is left as it was.", self.name, self.folder.path.parent
                )
        self.monitor.close()

    def _begin_selection(self) -> None:
        self._watch_for_plateau()
        if not self.learner.opposed:
            self.selection = RewardSelection(
                self.settings.selection,
                self.learner,
                self.slots,
                self._curricula,
                self.logger,
                self.step,
                self.saver.best,
            )

    def _watch_for_plateau(self) -> None:
        if isinstance(self.learner, Auto) and not self.settings.has_limit and not self.learner.opposed:
            self._plateau = Plateau(trained=self.learner.updates > 0)

    def _train(self, experience_due: bool) -> None:
        """The learner is idle from `settle` to `start`, which is when its state may be read."""
        self.learning.settle()
        if isinstance(self.learner, Auto) and self._lessons != self._curricula.lessons:
            self._lessons = dict(self._curricula.lessons)
            self._watch_for_plateau()
            self.learner.resume(self.step)  # the new lesson may pay otherwise
        at_end = self.step >= self.settings.max_steps
        if not at_end:
            self.selection.advance(self.step, self._take_snapshot, self._played_model)
        reason = self._reason_to_stop()
        if reason is not None:
            logger.info("%s: stopping at step %d, as %s.", self.name, self.step, reason)
        else:
            if not at_end and self.saver.is_due(self.step):
                self._save()
            if experience_due:
                self.lag.before_round(self._take_snapshot)
                self._start_round()
        if reason is not None or at_end:
            self.learning.settle()
            self.phase = Phase.LAST_EVALUATION
            self._save(final=True)  # now, as other behaviors may train on for hours

    def _start_round(self) -> None:
        steps, experience = self.recorder.step_count, self.recorder.take()
        if self.pace is None:
            self.learning.start(experience, self.step)
        elif self.pace.start_round(experience, steps, self.step):
            logger.info("%s: %s.", self.name, self.pace)
            chosen = self.settings.hyperparameters.replace(updates_per_step=self.pace.chosen)
            self._run_folder.add_behavior(self.name, self.settings.replace(hyperparameters=chosen))

    def _settle(self) -> None:
        try:
            self.learning.settle()
        except DivergedError:
            self.phase = Phase.DIVERGED
            raise

    def _reason_to_stop(self) -> str | None:
        last_lessons = self.in_last_lessons
        if self.learner.converged and last_lessons:
            return "the policy no longer changes"
        if self._plateau and (reason := self._plateau.reason_to_stop(len(self.slots.by_agent), last_lessons)):
            return reason
        return self.selection.reason_to_stop

    def _finish(self) -> None:
        selection, newest = self.selection, self._take_snapshot()
        self.phase, self.selection = Phase.FINISHED, ModelSelection()
        if self.settings.selection.eval_interval and not self.learner.opposed:
            self._summarise(self.step, False)  # for the last evaluation's result
        self.saver.save_best(selection.best(newest), final=True)

    def _save(self, final: bool = False) -> None:
        self.learner.check_weights()
        self._snapshot = None  # the normaliser and the counters move without an update too
        newest = self._take_snapshot()
        self.saver.save(newest, self.selection.best(newest), final)
        if final and not newest.trained:
            logger.warning(
                "%s ended before its first update, so its model is untrained. Train for longer%s.",
                self.name,
                ", or lower buffer_size or buffer_init_steps" if self.learner.takes_tuning else "",
            )

    def _take_snapshot(self) -> Checkpoint:
        """The tensors are copied once for each update."""
        if self._snapshot is None or self._snapshot.progress["updates"] != self.learner.updates:
            self._snapshot = Checkpoint.of(self.learner, self.name, self.settings.trainer_type, self.step)
            self._snapshot.progress["longest_episode"] = self.selection.longest_episode
        return replace(self._snapshot, step=self.step, lessons=dict(self._curricula.lessons))

    def _played_model(self) -> Checkpoint:
        if (earlier := self.lag.earlier_model) is None:
            return self._take_snapshot()
        return replace(earlier, lessons=dict(self._curricula.lessons))

    def _summarise(self, step: int, learning: bool) -> None:
        for name, lesson in self._curricula.lessons.items():
            self.logger.add(LESSON + name, lesson, Aggregation.MOST_RECENT)
        if (under_way := self.slots.under_way()).lengths.any():
            self.logger.add(UNFINISHED_REWARD, float(under_way.rewards.mean()))
            self.logger.add(UNFINISHED_LENGTH, float(under_way.lengths.mean()))
        self.logger.summarise(step, learning, self.learner.warm_up_left if learning else 0)
