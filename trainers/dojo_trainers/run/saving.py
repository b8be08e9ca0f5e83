"""Writing one behavior's checkpoints and models, each whatever became of the others."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.errors import DamagedError, DojoError, WriteError
from dojo_trainers.export.model import export_model
from dojo_trainers.files import write_whole
from dojo_trainers.run.checkpoint import Checkpoint
from dojo_trainers.run.folder import RunFolder
from dojo_trainers.storage.replay_file import save_replay

logger = logging.getLogger(__name__)

REPLAY_TIME_SHARE = 0.02  # at most, as a replay of images takes seconds to write


class Saver:
    """A file that cannot be written adds its error to `failures`, and holds up no other file."""

    def __init__(
        self, name: str, learner: Learner, settings: BehaviorSettings, run_folder: RunFolder
    ) -> None:
        self.folder = run_folder.behavior(name)
        self.failures: list[WriteError] = []
        self.saved_best = self._read_best() if run_folder.resume else None
        self._name = name
        self._learner = learner
        self._keep = settings.keep_checkpoints
        self._own_encoders = list((settings.network.custom_encoders or {}).values())
        self._run_folder = run_folder
        self._exported: tuple[object, bytes] | None = None
        self._replay_due = -math.inf

    def claim(self) -> bool:
        """Returns whether files may be written. An earlier run's must have been removed first."""
        with self._attempt():
            self._run_folder.claim()
        return self._run_folder.claimed or self._run_folder.resume

    def check(self, checkpoint: Checkpoint) -> None:
        """If its model fails the export's check, the weights go into a numbered checkpoint and no further."""
        try:
            self._export(checkpoint)
        except DojoError:
            write_whole(self.folder.numbered(checkpoint.step, ".pt"), self._encode(checkpoint))
            raise

    def save_newest(self, checkpoint: Checkpoint, after: Callable[[Checkpoint], None]) -> None:
        with self._attempt():
            write_whole(self.folder.checkpoint, self._encode(checkpoint))
        with self._attempt():
            after(checkpoint)
        with self._attempt():
            write_whole(self.folder.model, self._export(checkpoint))
        self._run_folder.status.set_lessons(checkpoint.lessons or {})

    def save_best(self, best: Checkpoint | None) -> None:
        if best is None or best is self.saved_best:
            return
        failures = len(self.failures)
        with self._attempt():
            write_whole(self.folder.best_model, self._export(best))
        with self._attempt():
            write_whole(self.folder.best_checkpoint, best.encode())
        if len(self.failures) == failures:
            if self.saved_best is None or self.saved_best.step != best.step:
                logger.info("Exported %s, from step %d", self.folder.best_model, best.step)
            self.saved_best = best

    def save_numbered(self, checkpoint: Checkpoint, reward: float | None, final: bool) -> bool:
        """Returns whether both files were written. Only then do they push out an older pair."""
        status, step = self._run_folder.status, checkpoint.step
        model, weights = self.folder.numbered(step, ".onnx"), self.folder.numbered(step, ".pt")
        try:
            write_whole(weights, self._encode(checkpoint))
            write_whole(model, self._export(checkpoint))
        except WriteError as error:
            self.failures.append(error)
            weights.unlink(missing_ok=True)
            return False
        status.add_checkpoint(step, model, weights, reward, self._keep)
        if final:
            status.set_final_model(self._name, self.folder.model)
        return True

    def save_status(self) -> None:
        with self._attempt():
            self._run_folder.status.write()

    def save_replay(self, final: bool) -> None:
        """A run resumes without a replay too, so one that does not fit is worth only a warning."""
        learner, started = self._learner, time.monotonic()
        wanted = isinstance(learner, OffPolicyLearner) and learner.settings.save_replay_buffer
        if not wanted or not (final or started >= self._replay_due):
            return
        assert isinstance(learner, OffPolicyLearner)
        try:
            save_replay(learner.replay, self.folder.replay)
        except WriteError as error:
            logger.warning("%s A resume will have to play some of its steps again.", error)
        self._replay_due = started + (time.monotonic() - started) / REPLAY_TIME_SHARE

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        try:
            yield
        except WriteError as error:
            self.failures.append(error)

    def _read_best(self) -> Checkpoint | None:
        try:
            return Checkpoint.read(path) if (path := self.folder.best_checkpoint).exists() else None
        except DamagedError as error:
            logger.warning("%s The best model is chosen anew.", error)
            return None

    def _encode(self, checkpoint: Checkpoint) -> bytes:
        return replace(checkpoint, elo=self._run_folder.status.elo(self._name)).encode()

    def _export(self, checkpoint: Checkpoint) -> bytes:
        """The best model is often the one that has just been saved."""
        if self._exported is None or self._exported[0] is not checkpoint.tensors:
            self._exported = checkpoint.tensors, export_model(checkpoint.actor(self._own_encoders))
        return self._exported[1]
