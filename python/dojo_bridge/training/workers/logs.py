"""A worker's log messages and its players' log files, on their way to the learner's machine."""

import logging
import re
import time
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from dojo_bridge.envs.player_logs import TEMPORARY_PREFIX

_LOOK_SECONDS = 1.0
_MOST_BYTES = 4 * 2**20  # of one file in one delivery
_QUOTED_PATH = re.compile(r"\n(.*Player-\d+\.log) ends:")


def without_paths(text: str) -> str:
    """A player's fault names its log, which lies in a temporary folder of the worker."""
    return _QUOTED_PATH.sub(" Its log ends:", text)


def quoted_log(fault: str) -> bytes:
    with suppress(OSError):
        if named := _QUOTED_PATH.search(fault):
            return Path(named[1]).read_bytes()
    return b""


def keep_copy(log: bytes) -> Path:
    """Outside the results folder, which a failed start leaves as it was."""
    path = Path(mkdtemp(prefix=TEMPORARY_PREFIX), "Player.log")
    path.write_bytes(log)
    return path


class LogBuffer(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._records: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._records.append((record.levelno, without_paths(self.format(record))))

    def take(self) -> list[tuple[int, str]]:
        records, self._records = self._records, []
        return records


class PlayerLogReader:
    def __init__(self, folder: Path, players: int) -> None:
        self._folder = folder
        self._sent = [0] * players
        self._next_look = 0.0

    def take(self, last: bool) -> dict[int, bytes]:
        """What each player has written since the last time."""
        if not last and time.monotonic() < self._next_look:
            return {}
        self._next_look = time.monotonic() + _LOOK_SECONDS
        gained = {}
        for player, sent in enumerate(self._sent):
            path = self._folder / f"Player-{player}.log"
            with suppress(FileNotFoundError), path.open("rb") as file:
                file.seek(sent if sent <= path.stat().st_size else 0)  # a restarted player begins anew
                gained[player], self._sent[player] = file.read(_MOST_BYTES), file.tell()
        return gained


class PlayerLogWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._begun: set[int] = set()

    def add(self, player: int, gained: bytes) -> None:
        with suppress(OSError):  # a full disk must not end training
            self._folder.mkdir(parents=True, exist_ok=True)
            with (self._folder / f"Player-{player}.log").open(
                "ab" if player in self._begun else "wb"
            ) as file:
                file.write(gained)
            self._begun.add(player)
