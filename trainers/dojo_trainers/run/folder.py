"""A results folder, with the files named as stock ML-Agents names them, and its one owner."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.errors import DamagedError, DojoError
from dojo_trainers.files import EVENT_FILES, write_whole
from dojo_trainers.run.checkpoint import Checkpoint
from dojo_trainers.run.status import TrainingStatus


class BehaviorFolder:
    def __init__(self, path: Path) -> None:
        """`path` is `results/<run id>/<behavior>`."""
        self.path = path
        self.checkpoint = path / "checkpoint.pt"
        self.replay = path / "replay.bin"
        self.rollout = path / "rollout.npz"
        self.statistics = path / "statistics.csv"
        self.snapshots = path / "snapshots.pt"
        self.model = path.with_name(f"{path.name}.onnx")
        self.best_checkpoint = path / f"{path.name}-best.pt"
        self.best_model = path.with_name(f"{path.name}-best.onnx")

    def numbered(self, step: int, suffix: str) -> Path:
        return self.path / f"{self.path.name}-{step}{suffix}"

    @property
    def ended_before_saving(self) -> bool:
        """Whether the run was under way, but ended before this behavior's first save."""
        begun = self.path.is_dir() or any(self.path.parent.glob("*/checkpoint.pt"))
        return begun and not (
            self.checkpoint.exists() or self.model.exists() or self.best_checkpoint.exists()
        )

    def newest_checkpoint(self) -> tuple[Path, Checkpoint]:
        """`checkpoint.pt`, or if that is missing or damaged, the newest of the run's others that is sound."""
        try:
            return self.checkpoint, Checkpoint.read(self.checkpoint)
        except DojoError as error:
            if self.checkpoint.exists() and not isinstance(error, DamagedError):
                raise
            status, sound = TrainingStatus(self.path.parent), {}
            status.read()
            # Numbered files that are not listed are those of a run that --force replaced.
            numbered = [self.numbered(step, ".pt") for step in status.checkpoint_steps(self.path.name)]
            for path in (*numbered, self.best_checkpoint):
                with suppress(DojoError):
                    sound[path] = Checkpoint.read(path)
            if not sound:
                raise
            return max(sound.items(), key=lambda item: item[1].step)

    def read_checkpoint(self) -> Checkpoint | None:
        """The newest sound one. None where there is none, or a stock trainer's."""
        with suppress(DojoError):
            return self.newest_checkpoint()[1]
        return None

    def clear(self) -> None:
        """Removes what would be mistaken for a new run's. Numbered checkpoints stay."""
        own = (
            self.checkpoint,
            self.model,
            self.replay,
            self.rollout,
            self.snapshots,
            self.statistics,
            self.best_checkpoint,
            self.best_model,
        )
        for path in (*own, *self.path.glob(EVENT_FILES)):
            path.unlink(missing_ok=True)

    def untrained_files(self) -> set[Path]:
        """What a run left here that ended before its first update."""
        checkpoint = self.read_checkpoint()
        if checkpoint is None or checkpoint.trained:
            return set()
        numbered = (self.numbered(checkpoint.step, suffix) for suffix in (".pt", ".onnx"))
        return {
            self.checkpoint,
            self.model,
            self.replay,
            self.rollout,
            self.snapshots,
            self.statistics,
            *numbered,
            *self.path.glob(EVENT_FILES),
        }


class RunFolder:
    """`results/<run id>`. Nothing in it changes until `claim`, so a start that fails loses nothing."""

    def __init__(self, path: Path, resume: bool) -> None:
        self.path = path
        self.resume = resume
        self.claimed = False
        self.status = TrainingStatus(path)
        self.configuration = path / "configuration.yaml"
        # Makes the text of configuration.yaml from the behaviors that are training.
        self.describe: Callable[[Mapping[str, BehaviorSettings]], str] | None = None
        self._behaviors: dict[str, BehaviorSettings] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system lets go of the lock when the process ends, however it ends."""
        path = self.path.resolve()
        if path.exists() and not (path.is_dir() and os.access(path, os.W_OK)):
            raise DojoError(f"{self.path} is no folder that can be written into. Choose another --run-id.")
        lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise DojoError(
                f"Another command is training into {self.path}. Wait for it, or choose another --run-id."
            ) from None
        except OSError as error:
            raise DojoError(f"Cannot write into {self.path.parent}: {error.strerror}.") from None
        try:
            yield
        finally:
            lock.release()

    @cached_property
    def holds_training(self) -> bool:
        """Whether an earlier run has left weights or curves that would be a loss."""
        patterns = ("*.onnx", "*.nn", "*/*.onnx", "*/*.pt", f"*/{EVENT_FILES}")
        found = {path for pattern in patterns for path in self.path.glob(pattern)}
        return self.resume or bool(found - self._untrained_files())

    def remove_untrained(self) -> None:
        """Frees the id of a run that ended before its first update."""
        if not self.holds_training:
            for path in self._untrained_files():
                path.unlink(missing_ok=True)

    def check_start(self, force: bool) -> None:
        if self.resume and not self.path.is_dir():
            raise DojoError(f"There is no run to resume at {self.path}. Leave out --resume to start one.")
        if not (self.resume or force) and self.holds_training:
            raise DojoError(
                f"{self.path} holds an earlier run. Add --resume to go on with it or --force to replace it, "
                "or choose another --run-id."
            )

    def read_status(self) -> None:
        """For a resume. What the checkpoints hold wins over the status file."""
        self.status.read()
        saved = self._saved_behaviors()
        # A behavior that is not listed was left behind by a run that --force replaced.
        listed = [folder for folder in saved if folder.path.name in self.status.entries]
        lessons = []
        for folder in listed or saved:
            checkpoint = folder.read_checkpoint()
            # Stock trainers and checkpoints of version 1 have their lessons only in the status file.
            lessons.append((checkpoint and checkpoint.lessons) or self.status.lessons)
            if checkpoint is not None and checkpoint.elo is not None:
                self.status.set_elo(folder.path.name, checkpoint.elo)
        parameters = {name for each in lessons for name in each}
        self.status.set_lessons({name: max(each.get(name, 0) for each in lessons) for name in parameters})

    def behavior(self, name: str) -> BehaviorFolder:
        return BehaviorFolder(self.path / name)

    def add_behavior(self, name: str, settings: BehaviorSettings) -> None:
        """A behavior has started to train."""
        self._behaviors[name] = settings
        with suppress(OSError):  # a sign for --resume, should the run be killed before its first save
            self.behavior(name).path.mkdir(parents=True, exist_ok=True)
        if self.claimed:
            self._take_over([name])

    def claim(self) -> None:
        """Makes the folder this run's, in place of any earlier one that is not being resumed."""
        if not self.claimed:
            self.status.write()
            self._take_over(list(self._behaviors))
            self.claimed = True

    def write_configuration(self) -> None:
        if self.describe is not None:
            write_whole(self.configuration, self.describe(self._behaviors).encode())

    def _take_over(self, behaviors: list[str]) -> None:
        self.write_configuration()
        if not self.resume:
            for name in behaviors:
                self.behavior(name).clear()

    def _untrained_files(self) -> set[Path]:
        return {path for folder in self._saved_behaviors() for path in folder.untrained_files()}

    def _saved_behaviors(self) -> list[BehaviorFolder]:
        return [BehaviorFolder(path) for path in sorted({path.parent for path in self.path.glob("*/*.pt")})]
