"""The log files of built players. That of a crash is kept, and a failed start replaces none."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from dojo_bridge.envs.watchdog import TEMPORARY_PREFIX
from dojo_trainers.core.files import is_held, remove_if_possible
from dojo_trainers.results.layout import PlayerLogLayout
from dojo_trainers.results.staging import Stash, remove_empty

_QUOTED_LINES = 20


class PlayerLogs:
    """A player overwrites its log as it starts, so an earlier run's is stashed until `keep` is called."""

    def __init__(self, folder: Path | None) -> None:
        """With no folder, the logs last only as long as the players."""
        self.temporary = folder is None
        self.folder = Path(mkdtemp(prefix=TEMPORARY_PREFIX)) if folder is None else folder
        self._new_folders = [each for each in (self.folder, *self.folder.parents) if not each.exists()]
        self._names = PlayerLogLayout(self.folder)
        self._stash = Stash(self._names.stash)
        self._on_trial: set[int] = set()
        self._paths: dict[int, Path] = {}
        self._kept = False

    def prepare(self, player: int) -> Path:
        """Where the player that is about to start shall write."""
        self.folder.mkdir(parents=True, exist_ok=True)
        free = (path for path in self._names.choices(player) if not is_held(path))
        path = self._paths[player] = next(free)
        if not self._kept and player not in self._on_trial:
            self._stash.move_in(path)
            self._on_trial.add(player)
        return path

    def keep(self) -> None:
        """The run has begun, so its logs replace the earlier ones."""
        self._kept = True
        while self._on_trial:
            remove_if_possible(self._names.failed_start(self._on_trial.pop()))
            self._stash.discard()

    def keep_failure(self, player: int) -> str:
        """Keeps the log of a player that failed from being overwritten. Gives sentences that quote it."""
        path = self._paths[player]
        try:
            lines = path.read_text("utf-8", "replace").strip().splitlines()[-_QUOTED_LINES:]
        except OSError:
            return ""
        if not lines:
            return ""
        kept = self._names.next_crash(player) if self._kept else self._names.failed_start(player)
        with suppress(OSError):  # copied, as on Windows Unity's crash handler may hold the file open
            path = Path(shutil.copyfile(path, kept))
        return "\n    ".join([f"\n{'Its log' if self.temporary else path} ends:", *lines])

    def close(self) -> None:
        """Call it when the players have ended."""
        if self.temporary:
            shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            for player in self._on_trial:
                remove_if_possible(self._paths[player])
            self._stash.put_back()
        remove_empty(self._new_folders)
