"""The files of one behavior in a results folder, named as stock ML-Agents names them."""

import logging
from pathlib import Path

from dojo_trainers.export.model import export_model
from dojo_trainers.files import write_whole
from dojo_trainers.run.checkpoint import Checkpoint
from dojo_trainers.run.logger import Logger

logger = logging.getLogger(__name__)


class Folder:
    def __init__(self, path: Path) -> None:
        """`path` is `results/<run id>/<behavior>`."""
        self.path = path
        self.checkpoint = path / "checkpoint.pt"
        self.replay = path / "replay.bin"
        self.model = path.with_name(f"{path.name}.onnx")
        self.best_checkpoint = path / f"{path.name}-best.pt"
        self.best_model = path.with_name(f"{path.name}-best.onnx")

    @property
    def behind_the_others(self) -> bool:
        """Whether the run ended after another behavior's first checkpoint, but before this one's."""
        return (
            not self.checkpoint.exists()
            and not self.model.exists()
            and any(self.path.parent.glob("*/checkpoint.pt"))
        )

    def clear_earlier_run(self) -> None:
        """Removes what a resume would otherwise mistake for this run's. Numbered copies stay."""
        for path in (self.checkpoint, self.model, self.replay, self.best_checkpoint, self.best_model):
            path.unlink(missing_ok=True)

    def save(self, checkpoint: Checkpoint, ledger: Logger, final: bool) -> None:
        """If the model fails its check, the weights are kept in the numbered checkpoint and nowhere else."""
        stem = f"{self.path.name}-{checkpoint.step}"
        numbered_model, numbered_checkpoint = self.path / f"{stem}.onnx", self.path / f"{stem}.pt"
        write_whole(numbered_checkpoint, content := checkpoint.encode())
        write_whole(numbered_model, model := export_model(checkpoint.actor()))
        write_whole(self.model, model)
        # The lessons go to disk before the checkpoint that is resumed, so that it is never ahead of them.
        ledger.add_checkpoint(
            checkpoint.step, numbered_model, numbered_checkpoint, self.model if final else None
        )
        write_whole(self.checkpoint, content)
        logger.info("Exported %s", self.model if final else numbered_model)

    def save_best(self, checkpoint: Checkpoint) -> None:
        write_whole(self.best_model, export_model(checkpoint.actor()))
        write_whole(self.best_checkpoint, checkpoint.encode())
        logger.info("Exported %s, from step %d", self.best_model, checkpoint.step)
