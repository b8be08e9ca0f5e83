"""A worker's log messages and its players' log files, on their way to the learner's machine."""

import logging
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dojo_bridge.envs.player_logs import failed_start_log
from dojo_trainers.run.crash_logs import crash_log

_LOOK_SECONDS = 1.0
_MOST_BYTES = 4 * 2**20  # of one file in one delivery
_MOST_LAST_BYTES = 64 * 2**20
_LOG_NAME = re.compile(r"Player-(\d+)(|-crash-\d+|-failed-start)\.log")
_QUOTED_PATH = re.compile(rf"\n.*{_LOG_NAME.pattern} ends:")


class LogPiece(NamedTuple):
    player: int  # as its worker numbers it
    failure: str  # the end of the name of a failed player's log, or nothing
    offset: int
    content: bytes


def without_paths(text: str) -> str:
    """A player's fault names its log, which lies in a temporary folder of the worker."""
    return _QUOTED_PATH.sub(" Its log ends:", text)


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
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sent: dict[tuple[int, str], int] = {}
        self._next_look = 0.0

    def take(self, last: bool, has_played: bool) -> list[LogPiece]:
        """What the logs have gained. A start that fails sends only that failure, and so replaces no log."""
        if not last and time.monotonic() < self._next_look:
            return []
        self._next_look = time.monotonic() + _LOOK_SECONDS
        pieces = []
        for path in sorted(self._folder.glob("*.log")):  # a player's failures come before its own log
            if not (name := _LOG_NAME.fullmatch(path.name)) or not (has_played or name[2]):
                continue
            key = player, failure = int(name[1]), name[2]
            if failure and key not in self._sent:
                self._sent[player, ""] = 0  # a restarted player begins anew
            with suppress(FileNotFoundError), path.open("rb") as file:
                sent = self._sent.get(key, 0)
                file.seek(offset := sent if sent <= path.stat().st_size else 0)
                if content := file.read(_MOST_LAST_BYTES if last else _MOST_BYTES):
                    pieces.append(LogPiece(player, failure, offset, content))
                self._sent[key] = file.tell()
        return pieces


class PlayerLogWriter:
    """For the logs of one worker, whose players the run numbers from `first_player`."""

    def __init__(self, folder: Path, first_player: int) -> None:
        self._folder, self._first_player = folder, first_player
        self._paths: dict[tuple[int, str], Path] = {}

    def add(self, pieces: Iterable[LogPiece]) -> list[Path]:
        """Gives the logs of failures that are new."""
        failures = []
        for player, failure, offset, content in pieces:
            key = self._first_player + player, failure
            with suppress(OSError):  # a full disk must not end training
                self._folder.mkdir(parents=True, exist_ok=True)
                path = self._paths.get(key) or self._paths.setdefault(key, self._new_path(*key))
                with path.open("ab" if offset else "wb") as file:
                    file.write(content)
                failures += [path] * bool(failure and not offset)
        return failures

    def keep_as_crashes(self) -> None:
        """The worker is lost, and the players of the next would overwrite these logs."""
        for (player, failure), path in self._paths.items():
            if not failure:
                with suppress(OSError):
                    path.replace(crash_log(self._folder, player))

    def _new_path(self, player: int, failure: str) -> Path:
        if not failure:
            return self._folder / f"Player-{player}.log"
        return (crash_log if "crash" in failure else failed_start_log)(self._folder, player)
