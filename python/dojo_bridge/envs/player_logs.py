"""The log files of built players. That of a crash is kept, and a failed start replaces none."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from dojo_trainers.run.crash_logs import crash_log

_QUOTED_LINES = 20
TEMPORARY_PREFIX = "mlagents-dojo-"


def failed_start_log(folder: Path, player: int) -> Path:
    return folder / f"Player-{player}-failed-start.log"


class PlayerLogs:
    """A player overwrites its log as it starts, so an earlier run's is set aside until `keep` is called."""

    def __init__(self, folder: Path | None) -> None:
        """With no folder, the logs last only as long as the players."""
        self.temporary = folder is None
        self.folder = Path(mkdtemp(prefix=TEMPORARY_PREFIX)) if folder is None else folder
        self._new_folders = [each for each in (self.folder, *self.folder.parents) if not each.exists()]
        self._on_trial: set[int] = set()
        self._kept = False

    def prepare(self, player: int) -> Path:
        """Where the player that is about to start shall write."""
        path = self._path(player)
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self._kept and player not in self._on_trial:
            if path.exists():
                path.replace(_set_aside(path))
            self._on_trial.add(player)
        return path

    def keep(self) -> None:
        """The run has begun, so its logs replace the earlier ones."""
        self._kept = True
        while self._on_trial:
            player = self._on_trial.pop()
            _set_aside(self._path(player)).unlink(missing_ok=True)
            failed_start_log(self.folder, player).unlink(missing_ok=True)

    def keep_failure(self, player: int) -> str:
        """Keeps the log of a player that failed from being overwritten. Gives sentences that quote it."""
        path = self._path(player)
        try:
            lines = path.read_text("utf-8", "replace").strip().splitlines()[-_QUOTED_LINES:]
        except OSError:
            return ""
        if not lines:
            return ""
        kept = (crash_log if self._kept else failed_start_log)(self.folder, player)
        with suppress(OSError):  # copied, as on Windows Unity's crash handler may hold the file open
            path = Path(shutil.copyfile(path, kept))
        return "\n    ".join([f"\n{'Its log' if self.temporary else path} ends:", *lines])

    def close(self) -> None:
        """Call it when the players have ended."""
        if self.temporary:
            shutil.rmtree(self.folder, ignore_errors=True)
        for path in map(self._path, self._on_trial):
            with suppress(OSError):
                path.unlink(missing_ok=True)
                _set_aside(path).replace(path)
        with suppress(OSError):  # only empty ones go
            for folder in self._new_folders:
                folder.rmdir()

    def _path(self, player: int) -> Path:
        return self.folder / f"Player-{player}.log"


def _set_aside(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-prev")
