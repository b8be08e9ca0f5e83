"""A worker's log messages and its players' log files, on their way to the learner's machine."""

import logging
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dojo_bridge.cluster.files import FilePiece, FolderReader
from dojo_trainers.results.layout import PlayerLogLayout

_LOOK_SECONDS = 1.0
_MOST_BYTES = 4 * 2**20  # of one file in one reply
_MOST_LAST_BYTES = 64 * 2**20
_QUOTED_PATH = re.compile(r"\n.*\.log ends:")


class LogPiece(NamedTuple):
    player: int  # as its worker numbers it
    failure: str  # the end of the name of a failed player's log, or nothing
    piece: FilePiece


def without_paths(text: str) -> str:
    """Takes a log's path out of a player's fault, as it lies in a temporary folder of the worker."""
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
        self._logs, self._reader = PlayerLogLayout(folder), FolderReader(folder)
        self._next_look = 0.0

    def take(self, last: bool, has_played: bool) -> list[LogPiece]:
        """What the logs have gained. A start that fails sends only that failure, and so replaces no log."""
        if not last and time.monotonic() < self._next_look:
            return []
        self._next_look = time.monotonic() + _LOOK_SECONDS
        pieces = []
        for path, (player, failure) in self._logs.existing().items():
            if failure and path.name not in self._reader.offsets:
                self._reader.offsets[self._logs.current(player).name] = 0  # a restarted player begins anew
            most_bytes = _MOST_LAST_BYTES if last else _MOST_BYTES
            if (has_played or failure) and (piece := self._reader.read(path, most_bytes)):
                pieces.append(LogPiece(player, failure, piece))
        return pieces


class PlayerLogWriter:
    """For the logs of one worker, whose players the run numbers from `first_player`."""

    def __init__(self, folder: Path, first_player: int) -> None:
        self._logs, self._first_player = PlayerLogLayout(folder), first_player
        self._paths: dict[tuple[int, str], Path] = {}

    def add(self, pieces: Iterable[LogPiece]) -> list[Path]:
        """Gives the logs of failures that are new."""
        failures = []
        for player, failure, piece in pieces:
            key = self._first_player + player, failure
            with suppress(OSError):  # a full disk must not end training
                path = self._paths.get(key) or self._paths.setdefault(key, self._new_path(*key))
                piece.write(path)
                if failure and not piece.offset:
                    failures.append(path)
        return failures

    def keep_as_crashes(self) -> None:
        """The worker is lost, and the players of the next would overwrite these logs."""
        for (player, failure), path in self._paths.items():
            if not failure:
                with suppress(OSError):
                    path.replace(self._logs.next_crash(player))

    def _new_path(self, player: int, failure: str) -> Path:
        if not failure:
            return self._logs.current(player)
        return self._logs.next_crash(player) if "crash" in failure else self._logs.failed_start(player)
