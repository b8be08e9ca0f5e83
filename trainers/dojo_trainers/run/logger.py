"""What a run reports to its driver."""

from pathlib import Path
from typing import Protocol

import numpy as np


class Logger(Protocol):
    def add(self, name: str, value: float) -> None:
        """A statistic, to be averaged into the next summary."""

    def add_episodes(self, rewards: np.ndarray, lengths: np.ndarray) -> None: ...

    def summarise(self, step: int, training: bool) -> None: ...

    def add_checkpoint(self, step: int, model: Path, checkpoint: Path, final_model: Path | None) -> None:
        """Notes a checkpoint with the state of the curriculum, and removes those past `keep_checkpoints`."""

    def lessons(self) -> dict[str, int]:
        """The lesson that each curriculum is in."""

    def in_last_lessons(self) -> bool: ...
