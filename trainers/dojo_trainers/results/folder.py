"""The results folder as training uses it: what a run resumes from, and when it may write."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from dojo_trainers.core.errors import DamagedError, DojoError
from dojo_trainers.core.files import partial_of, write_whole
from dojo_trainers.core.windows import check_path_length
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.contents import listed_steps, run_files
from dojo_trainers.results.layout import BehaviorLayout, RunLayout, SweepLayout
from dojo_trainers.results.staging import Takeover, open_run, require_movable
from dojo_trainers.results.status import TrainingStatus


class BehaviorFolder(BehaviorLayout):
    @property
    def ended_before_saving(self) -> bool:
        """Whether the run was under way, but ended before this behavior's first save."""
        begun = self.path.is_dir() or bool(self.run.saved_behaviors())
        return begun and not any(map(Path.exists, (self.checkpoint, self.model, *self._other_checkpoints())))

    def newest_checkpoint(self) -> tuple[Path, Checkpoint]:
        """`checkpoint.pt`, or if that is missing or damaged, the newest of the run's others that is sound."""
        try:
            return self.checkpoint, Checkpoint.read(self.checkpoint)
        except DojoError as error:
            if self.checkpoint.exists() and not isinstance(error, DamagedError):
                raise
            sound = {}
            for path in self._other_checkpoints():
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

    def untrained_files(self) -> list[Path]:
        """What a run left here that ended before its first update."""
        checkpoint = self.read_checkpoint()
        if checkpoint is None or checkpoint.trained:
            return []
        numbered = (self.numbered(checkpoint.step, suffix) for suffix in (".pt", ".onnx"))
        return [*self.named_files(), *numbered, *self.event_files()]

    def _other_checkpoints(self) -> list[Path]:
        return [*(self.numbered(step, ".pt") for step in listed_steps(self)), self.best_checkpoint]


class RunFolder(RunLayout):
    """Nothing in it changes until `claim`, so a start that fails loses nothing.

    A command that trains does so within `takeover.held()`.
    """

    def __init__(self, path: Path, resume: bool) -> None:
        super().__init__(path)
        self.resume = resume
        self.claimed = False
        self.takeover = Takeover(self)
        self.status = TrainingStatus(self.status_file)
        # Makes the text of configuration.yaml from the behaviors that are training.
        self.describe: Callable[[Mapping[str, Any]], str] | None = None
        self._behaviors: dict[str, Any] = {}
        self._check_path_lengths("A")  # before the game is started, which gives the real names

    @cached_property
    def holds_training(self) -> bool:
        """Whether an earlier run has left weights or curves that would be a loss."""
        untrained = (self.behavior(each.name).untrained_files() for each in self.subfolders())
        return self.resume or bool((self.weights() | self.curves()).difference(*untrained))

    def check_start(self, force: bool) -> None:
        open_run(self.path)
        if self.resume:
            if not self.path.is_dir():
                raise DojoError(f"There is no run to resume at {self.path}. Leave out --resume to start one.")
        elif self.seeds() or SweepLayout(self.path).record.exists():
            raise DojoError(f"{self.path} holds the runs of --seeds or of a sweep. Choose another --run-id.")
        elif force:
            require_movable(run_files(self))  # now, and not when there is something to save
        elif self.holds_training:
            raise DojoError(
                f"{self.path} holds an earlier run. Add --resume to go on with it or --force to replace it, "
                "or choose another --run-id."
            )

    def read_status(self) -> None:
        """For a resume. What the checkpoints hold wins over the status file."""
        self.status.read()
        saved = [each.name for each in self.subfolders() if any(each.path.glob("*.pt"))]
        # One that is not listed is a user's copy, or was left behind by the --force of 0.2.0.
        listed = [name for name in saved if name in self.status.entries]
        lessons = []
        for name in listed or saved:
            checkpoint = self.behavior(name).read_checkpoint()
            # Stock trainers and checkpoints of version 1 have their lessons only in the status file.
            lessons.append((checkpoint and checkpoint.lessons) or self.status.lessons)
            if checkpoint is not None and checkpoint.elo is not None:
                self.status.set_elo(name, checkpoint.elo)
        parameters = {name for each in lessons for name in each}
        self.status.set_lessons({name: max(each.get(name, 0) for each in lessons) for name in parameters})

    def behavior(self, name: str) -> BehaviorFolder:
        return BehaviorFolder(self.path / name)

    def add_behavior(self, name: str, settings: object) -> None:
        """A behavior has started to train."""
        self._check_path_lengths(name)
        self._behaviors[name] = settings
        with suppress(OSError):  # a sign for --resume, should the run be killed before its first save
            self.behavior(name).path.mkdir(parents=True, exist_ok=True)
        if self.claimed:
            self.write_configuration()

    def claim(self) -> None:
        """Makes the folder this run's. An earlier one that is not being resumed is set aside."""
        if not self.claimed:
            if not self.resume:
                self.takeover.set_aside(self._behaviors)
            self.status.write()
            self.write_configuration()
            self.claimed = True

    def finish_save(self) -> None:
        """Lists what was saved. The first weights that fit on the disk are the end of an earlier run."""
        behaviors = map(self.behavior, self._behaviors)
        if any(each.checkpoint.exists() or each.model.exists() for each in behaviors):
            self.takeover.commit()
        self.status.write()

    def write_configuration(self) -> None:
        if self.describe is not None:
            write_whole(self.configuration, self.describe(self._behaviors).encode())

    def _check_path_lengths(self, name: str) -> None:
        """A new run leaves room for the folder in which a later --force sets it aside."""
        behavior = BehaviorLayout((self.path if self.resume else self.stash) / name)
        check_path_length(behavior.new_event_file())
        check_path_length(partial_of(behavior.numbered(10**9, ".onnx")))
