"""Taking a results folder over, so that a failed start or a kill leaves one whole run in it.

Only single files are renamed, as Windows renames no folder in which a file is open.
"""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from dojo_trainers.core.errors import DojoError, WriteError
from dojo_trainers.core.files import is_held, move, write_whole
from dojo_trainers.results.contents import run_files
from dojo_trainers.results.layout import RunLayout, lock_file


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other commands out of a run's or a sweep's folder. A kill frees it too."""
    if folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise DojoError(f"{folder} is no folder that can be written into. Choose another --run-id.")
    try:
        held = FileLock(lock_file(folder), timeout=0, thread_local=False).acquire()
    except Timeout:
        raise DojoError(
            f"Another command is training into {folder}. Wait for it, or choose another --run-id."
        ) from None
    except OSError as error:
        raise DojoError(f"Cannot write into {folder.parent}: {error.strerror}.") from None
    with held:
        yield


def open_run(path: Path) -> RunLayout:
    """A run for reading. It is made whole first, if a command was killed while it replaced the run."""
    run = RunLayout(path)
    if run.journal.exists() or run.stash.exists():
        with suppress(DojoError), locked(path):  # a command that holds the lock is seeing to it
            Takeover(run).settle()
    return run


def remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


class Stash:
    """A hidden folder for files of the folder around it, while those that replace them are on trial."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def move_in(self, file: Path) -> None:
        if file.exists():
            self._place(file).parent.mkdir(parents=True, exist_ok=True)
            move(file, self._place(file))

    def copy_in(self, file: Path) -> None:
        write_whole(self._place(file), file.read_bytes())

    def put_back(self) -> None:
        for kept in filter(Path.is_file, sorted(self._path.rglob("*"))):
            file = self._path.parent / kept.relative_to(self._path)
            file.parent.mkdir(exist_ok=True)
            move(kept, file)
        self.discard()

    def discard(self) -> None:
        shutil.rmtree(self._path, ignore_errors=True)

    def _place(self, file: Path) -> Path:
        return self._path / file.relative_to(self._path.parent)


class _Journal(BaseModel):
    """The folder before a takeover."""

    checkpoints: set[int]  # their checksums, which a copy of the folder keeps
    files: set[str] | None  # None if the run is only resumed


class Takeover:
    """An earlier run's files are stashed, and come back unless the new run saves a checkpoint.

    The stash counts only while there is a journal, which is written first and removed first. So `settle`
    can finish or undo a takeover from wherever a kill left it.
    """

    def __init__(self, run: RunLayout) -> None:
        self._run, self._stash = run, Stash(run.stash)
        self._earlier = self._times_of_files()
        self._to_move: list[Path] | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Locks the folder, and settles what a killed command left and what this one leaves."""
        with locked(self._run.path):
            self.settle()
            self._earlier = self._times_of_files()
            try:
                yield
            finally:
                self.settle()

    def protect_records(self) -> None:
        """Keeps copies of the files that `mlagents-learn` overwrites however it ends."""
        if records := list(filter(Path.is_file, self._run.records)):
            self._write_journal(None)
            for file in records:
                self._stash.copy_in(file)

    def set_aside(self, behaviors: Collection[str] = ()) -> None:
        """Clears the folder of the earlier run. After a failure it can be called again."""
        if self._to_move is None:
            logs = [path for path, (_, failure) in self._run.player_logs.existing().items() if not failure]
            now, found = self._times_of_files(), [*run_files(self._run, behaviors), *logs]
            # This run's players and stock trainers do not wait for the takeover.
            files = [file for file in found if self._earlier.get(file) == now.get(file)]
            files = [file for file in files if not (file in logs and is_held(file))]
            require_movable(files)
            if files:
                self._write_journal(set(map(self._name, now)))
            self._to_move = files
        with _naming_the_file():
            while self._to_move:
                self._stash.move_in(self._to_move[-1])
                self._to_move.pop()

    def commit(self) -> None:
        """The earlier run is gone from here on."""
        with _naming_the_file():
            self._run.journal.unlink(missing_ok=True)
        emptied = [self._run.path / folder.name for folder in self._run.stash.glob("*")]
        self._stash.discard()
        remove_empty(emptied)

    def settle(self) -> None:
        """Commits if a new checkpoint was saved, and otherwise brings the earlier run back."""
        if self._run.journal.exists():
            try:
                before = _Journal.model_validate_json(self._run.journal.read_bytes())
            except ValidationError:
                raise DojoError(
                    f"{self._run.journal} is damaged. Move the earlier run's files out of {self._run.stash} "
                    "if you want them, and then remove both."
                ) from None
            if self._checkpoints(filter(self._has_played, self._run.saved_behaviors())) <= before.checkpoints:
                self._undo(before)
        self.commit()

    def _undo(self, before: _Journal) -> None:
        with _naming_the_file():
            for file in run_files(self._run):
                if before.files is not None and self._name(file) not in before.files:
                    file.unlink()
            self._stash.put_back()

    def _write_journal(self, files: set[str] | None) -> None:
        journal = _Journal(checkpoints=self._checkpoints(self._run.saved_behaviors()), files=files)
        write_whole(self._run.journal, journal.model_dump_json().encode())

    def _checkpoints(self, behaviors: Iterable[str]) -> set[int]:
        with _naming_the_file():
            return {crc32(self._run.behavior(name).checkpoint.read_bytes()) for name in behaviors}

    def _has_played(self, behavior: str) -> bool:
        """A stock trainer saves even when the start fails."""
        return self._run.behavior(behavior).numbered_steps(".pt") != [0]

    def _times_of_files(self) -> dict[Path, int]:
        times = {}
        for path in (*self._run.path.glob("*"), *self._run.path.glob("*/*")):
            with suppress(OSError):  # a run that is training renames files
                times[path] = path.stat().st_mtime_ns
        return times

    def _name(self, file: Path) -> str:
        return ascii(file.relative_to(self._run.path).as_posix())


def require_movable(files: Iterable[Path]) -> None:
    """Windows refuses even to give a file its own name while another program has it open."""
    with _naming_the_file():
        for file in files:
            move(file, file)


@contextmanager
def _naming_the_file() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot replace {error.filename}: {error.strerror}. Close any program that has it open."
        ) from error
