"""When one behavior's files are written, and writing each whatever became of the others."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from dojo_trainers.acting.recorder import Recorder
from dojo_trainers.acting.rollout_file import save_rollout
from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.core.errors import DamagedError, DojoError, WriteError
from dojo_trainers.core.files import remove_if_possible, write_whole
from dojo_trainers.logs.logger import Logger
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.storage.replay_file import save_replay

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 30  # whatever `checkpoint_interval` says, so that a kill loses little
BUFFER_TIME_SHARE = 0.02  # at most, as a buffer of images takes seconds to write


def next_multiple(step: int, interval: int) -> int:
    return step + interval - step % interval


class Saver:
    def __init__(
        self,
        name: str,
        learner: Learner,
        recorder: Recorder,
        settings: BehaviorSettings,
        run_folder: RunFolder,
        statistics: Logger,
        step: int,
    ) -> None:
        self.step = step  # of the last save
        self.after_save: Callable[[Checkpoint], None] = lambda _: None
        self._name, self._learner, self._recorder, self._settings = name, learner, recorder, settings
        self._run_folder, self._folder, self._statistics = run_folder, run_folder.behavior(name), statistics
        self.best = self._read_best() if run_folder.resume else None  # as it is on disk
        self._first_step, self._first_updates = step, learner.updates
        self._next_numbered = next_multiple(step, settings.checkpoint_interval)
        self._due, self._buffers_due = time.monotonic() + SECONDS_BETWEEN_SAVES, -math.inf
        self._exported: tuple[object, bytes] | None = None
        self._failures: list[WriteError] = []
        self._warned = self._warned_of_buffers = self._waiting = False

    @property
    def has_learned(self) -> bool:
        """Since the start."""
        return self._learner.updates > self._first_updates

    @property
    def may_write(self) -> bool:
        """An earlier run's files give way only to something that was learned, or to long play of its own."""
        folder = self._run_folder
        played_on = folder.resume and self._buffer_is_slow
        return folder.claimed or self.has_learned or played_on or not folder.holds_training

    def is_due(self, step: int) -> bool:
        # The curves wait in memory for the first save.
        summarised = step >= next_multiple(self._first_step, self._settings.summary_freq)
        first = summarised and self.step == self._first_step
        return (first or step >= self._next_numbered or time.monotonic() >= self._due) and self.may_write

    def save(self, newest: Checkpoint, best: Checkpoint | None, final: bool = False) -> None:
        """A file that does not fit is a warning, and at the final save an error once the rest is written."""
        self._check(newest)
        if numbered := newest.step >= self._next_numbered:
            self._next_numbered = next_multiple(newest.step - 1, self._settings.summary_freq)  # if it fails
        if self._claim():
            with self._attempt():
                write_whole(self._folder.checkpoint, self._encode(newest))
            with self._attempt():
                self.after_save(newest)
            with self._attempt():
                write_whole(self._folder.model, self._export(newest))
            self._write_best(best)
            if numbered or final:
                self._write_numbered(newest, final)
            self._run_folder.status.set_lessons(newest.lessons or {})
            with self._attempt():
                self._run_folder.finish_save()
            self._statistics.flush()
            if (numbered or final) and not self._failures:
                exported = self._folder.model if final else self._folder.numbered(newest.step, ".onnx")
                logger.info("Exported %s", exported)
            self._write_buffers(final)
            if self._waiting and not self._failures:
                self._waiting = not remove_if_possible(self._folder.waiting_checkpoint)
        else:
            self._write_waiting(newest)
        self.step, self._due = newest.step, time.monotonic() + SECONDS_BETWEEN_SAVES
        self._report_failures(final)

    def save_best(self, best: Checkpoint | None, final: bool = False) -> None:
        if self._claim():
            self._write_best(best)
        self._report_failures(final)

    @property
    def _buffer_is_slow(self) -> bool:
        recorder = self._recorder
        return time.monotonic() - recorder.emptied_at > SECONDS_BETWEEN_SAVES and recorder.step_count > 0

    def _check(self, checkpoint: Checkpoint) -> None:
        """If its model fails the export's check, the weights go into a numbered checkpoint and no further."""
        try:
            self._export(checkpoint)
        except DojoError:
            folder = self._run_folder
            if folder.claimed or folder.resume or not folder.holds_training:  # never among another run's
                write_whole(self._folder.numbered(checkpoint.step, ".pt"), self._encode(checkpoint))
            raise

    def _claim(self) -> bool:
        """Returns whether files may be written. An earlier run's must have been removed first."""
        with self._attempt():
            self._run_folder.claim()
        return self._run_folder.claimed or self._run_folder.resume

    def _write_waiting(self, checkpoint: Checkpoint) -> None:
        """Keeps the work of a run whose earlier run will not give way."""
        with self._attempt():
            write_whole(self._folder.waiting_checkpoint, self._encode(checkpoint))
            self._waiting = True

    def _add_to_failure(self, sentence: str) -> None:
        self._failures[:1] = [WriteError(f"{first} {sentence}") for first in self._failures[:1]]

    def _write_best(self, best: Checkpoint | None) -> None:
        if best is None or best is self.best:
            return
        failures = len(self._failures)
        with self._attempt():
            write_whole(self._folder.best_model, self._export(best))
        with self._attempt():
            write_whole(self._folder.best_checkpoint, best.encode())
        if len(self._failures) == failures:
            if self.best is None or self.best.step != best.step:
                logger.info("Exported %s, from step %d", self._folder.best_model, best.step)
            self.best = best

    def _write_numbered(self, checkpoint: Checkpoint, final: bool) -> None:
        """Only a whole pair of files is kept, and pushes out an older one."""
        status, settings, step = self._run_folder.status, self._settings, checkpoint.step
        model, weights = self._folder.numbered(step, ".onnx"), self._folder.numbered(step, ".pt")
        try:
            write_whole(weights, self._encode(checkpoint))
            write_whole(model, self._export(checkpoint))
        except WriteError as error:
            self._failures.append(error)
            remove_if_possible(weights)
            return
        status.add_checkpoint(step, model, weights, self._statistics.recent_reward, settings.keep_checkpoints)
        if final:
            status.set_final_model(self._name, self._folder.model)
            self._add_to_failure(f"The newest model is {model}.")
        self._next_numbered = next_multiple(step, settings.checkpoint_interval)

    def _write_buffers(self, final: bool) -> None:
        """A run resumes without them too, so one that does not fit is worth only a warning."""
        learner, started = self._learner, time.monotonic()
        if not final and started < self._buffers_due:
            return
        try:
            if isinstance(learner, OffPolicyLearner):
                if learner.settings.save_replay_buffer:
                    save_replay(learner.replay, self._folder.replay)
            elif self._buffer_is_slow:
                save_rollout(self._recorder, learner.updates, self._folder.rollout)
        except WriteError as error:
            if not (self._failures or self._warned_of_buffers):
                logger.warning("%s A resume will have to play some of its steps again.", error)
                self._warned_of_buffers = True
        self._buffers_due = started + (time.monotonic() - started) / BUFFER_TIME_SHARE

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        try:
            yield
        except WriteError as error:
            self._failures.append(error)

    def _report_failures(self, final: bool) -> None:
        if self._waiting:
            self._add_to_failure(f"The new weights are in {self._folder.waiting_checkpoint}.")
        failures, self._failures = self._failures, []
        if failures and final:
            raise failures[0]
        if failures and not self._warned:
            logger.warning("%s Training goes on, and saving is tried again.", failures[0])
        self._warned = bool(failures)

    def _read_best(self) -> Checkpoint | None:
        try:
            return Checkpoint.read(path) if (path := self._folder.best_checkpoint).exists() else None
        except DamagedError as error:
            logger.warning("%s The best model is chosen anew.", error)
            return None

    def _encode(self, checkpoint: Checkpoint) -> bytes:
        return replace(checkpoint, elo=self._run_folder.status.elo(self._name)).encode()

    def _export(self, checkpoint: Checkpoint) -> bytes:
        """The best model is often the one that has just been saved."""
        if self._exported is None or self._exported[0] is not checkpoint.tensors:
            own_encoders = list((self._settings.network_settings.custom_encoders or {}).values())
            self._exported = checkpoint.tensors, checkpoint.export(self._run_folder.run_id, own_encoders)
        return self._exported[1]
