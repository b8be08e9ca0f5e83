"""Log messages on the terminal."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

from dojo_trainers.core.text import escape_record

PACKAGES = ("dojo_bridge", "dojo_sims", "dojo_trainers", "mlagents_dojo")


class _Printer(logging.Handler):
    """Looks its stream up for each message, since a progress bar puts its own in its place."""

    def __init__(self, stream_name: str) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("[%(levelname)s] %(message)s"))
        self.addFilter(escape_record)
        self._stream_name = stream_name

    def emit(self, record: logging.LogRecord) -> None:
        try:
            stream = getattr(sys, self._stream_name)
            encoding = getattr(stream, "encoding", None) or "utf-8"
            print(
                self.format(record).encode(encoding, "backslashreplace").decode(encoding),
                file=stream,
                flush=True,
            )
        except OSError:  # a closed terminal or a full disk must not end training
            self.handleError(record)


_changing = threading.Lock()
_undo = ExitStack()
_users = 0


@contextmanager
def printing_logs(stream_name: Literal["stdout", "stderr"]) -> Iterator[None]:
    """Calls that overlap, as those of two trainings do, share the first one's printer."""
    global _users
    with _changing:
        if not _users:
            printer = _Printer(stream_name)
            for logger in map(logging.getLogger, PACKAGES):
                _undo.callback(logger.removeHandler, printer)
                _undo.callback(logger.setLevel, logger.level)
                logger.addHandler(printer)
                logger.setLevel(logging.INFO)
        _users += 1
    try:
        yield
    finally:
        with _changing:
            _users -= 1
            if not _users:
                _undo.close()


def show_debug_logs() -> None:
    """Until `printing_logs` ends."""
    for name in PACKAGES:
        logging.getLogger(name).setLevel(logging.DEBUG)
