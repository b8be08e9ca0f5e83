"""Writing one behavior's checkpoints and models."""

import logging
from dataclasses import replace

from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.errors import DamagedError, DojoError
from dojo_trainers.export.model import export_model
from dojo_trainers.files import write_whole
from dojo_trainers.run.checkpoint import Checkpoint
from dojo_trainers.run.folder import RunFolder
from dojo_trainers.storage.replay_file import save_replay

logger = logging.getLogger(__name__)


class Saver:
    def __init__(
        self, name: str, learner: Learner, settings: BehaviorSettings, run_folder: RunFolder
    ) -> None:
        self.folder = run_folder.behavior(name)
        has_best = run_folder.resume and self.folder.best_checkpoint.exists()
        try:
            self.saved_best = Checkpoint.read(self.folder.best_checkpoint) if has_best else None
        except DamagedError as error:
            raise DojoError(f"{error} Remove it to resume, and the best model is chosen anew.") from None
        self._name = name
        self._learner = learner
        self._keep = settings.keep_checkpoints
        self._own_encoders = list((settings.network.custom_encoders or {}).values())
        self._run_folder = run_folder
        self._exported: tuple[object, bytes] | None = None

    def save(self, checkpoint: Checkpoint, reward: float | None, final: bool) -> None:
        """If the model fails its check, the weights are kept in the numbered checkpoint and nowhere else."""
        folder, status, learner, step = self.folder, self._run_folder.status, self._learner, checkpoint.step
        numbered_model, numbered_checkpoint = folder.numbered(step, ".onnx"), folder.numbered(step, ".pt")
        content = replace(checkpoint, elo=status.elo(self._name)).encode()
        write_whole(numbered_checkpoint, content)
        write_whole(numbered_model, self._export(checkpoint))
        self._run_folder.claim()
        write_whole(folder.model, self._export(checkpoint))
        write_whole(folder.checkpoint, content)

        status.add_checkpoint(step, numbered_model, numbered_checkpoint, reward, self._keep)
        status.set_lessons(checkpoint.lessons or {})
        if final:
            status.set_final_model(self._name, folder.model)
        status.write()
        logger.info("Exported %s", folder.model if final else numbered_model)
        if isinstance(learner, OffPolicyLearner) and learner.settings.save_replay_buffer:
            save_replay(learner.replay, folder.replay)

    def save_best(self, best: Checkpoint) -> None:
        if best is self.saved_best:
            return
        model = self._export(best)
        self._run_folder.claim()
        write_whole(self.folder.best_model, model)
        write_whole(self.folder.best_checkpoint, best.encode())
        self.saved_best = best
        logger.info("Exported %s, from step %d", self.folder.best_model, best.step)

    def _export(self, checkpoint: Checkpoint) -> bytes:
        """The best model is often the one that has just been saved."""
        if self._exported is None or self._exported[0] is not checkpoint.tensors:
            self._exported = checkpoint.tensors, export_model(checkpoint.actor(self._own_encoders))
        return self._exported[1]
