"""The log files of built players. A start that fails leaves their folder as it found it."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

_QUOTED_LINES = 3
TEMPORARY_PREFIX = "mlagents-dojo-"


class PlayerLogs:
    """A player overwrites its log as it starts, so an earlier run's is set aside until `keep` is called."""

    def __init__(self, folder: Path | None) -> None:
        """With no folder, the logs last only as long as the players."""
        self._temporary = folder is None
        self._folder = Path(mkdtemp(prefix=TEMPORARY_PREFIX)) if folder is None else folder
        self._new_folders = [each for each in (self._folder, *self._folder.parents) if not each.exists()]
        self._on_trial: set[Path] = set()
        self._kept = False

    def prepare(self, player: int) -> Path:
        """Where the player that is about to start shall write."""
        path = self._path(player)
        self._folder.mkdir(parents=True, exist_ok=True)
        if not self._kept and path not in self._on_trial:
            if path.exists():
                path.replace(_set_aside(path))
            self._on_trial.add(path)
        return path

    def keep(self) -> None:
        """The run has begun, so its logs replace the earlier ones."""
        if not self._temporary:
            self._kept = True
            while self._on_trial:
                _set_aside(self._on_trial.pop()).unlink(missing_ok=True)

    def quote(self, player: int) -> str:
        """Sentences to append to a player's fault. They name a copy of a log that is not to be kept."""
        path = self._path(player)
        try:
            lines = path.read_text("utf-8", "replace").strip().splitlines()[-_QUOTED_LINES:]
            if lines and not self._kept:
                path = Path(shutil.copy(path, mkdtemp(prefix=TEMPORARY_PREFIX)))
        except OSError:
            return ""
        return "\n    ".join([f"\n{path} ends:", *lines]) if lines else ""

    def close(self) -> None:
        """Call it when the players have ended."""
        if self._temporary:
            shutil.rmtree(self._folder, ignore_errors=True)
        for path in self._on_trial:
            with suppress(OSError):
                path.unlink(missing_ok=True)
                _set_aside(path).replace(path)
        with suppress(OSError):  # only empty ones go
            for folder in self._new_folders:
                folder.rmdir()

    def _path(self, player: int) -> Path:
        return self._folder / f"Player-{player}.log"


def _set_aside(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-prev")
