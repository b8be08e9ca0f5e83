"""Log messages on the terminal, and output into a pipe."""

import errno
import io
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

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


class _Pipe(io.FileIO):
    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
                raise
            return len(content)


def outlive_readers() -> None:
    """Once a reader such as `head` has left, output is dropped. The work and its exit code stay the same."""
    for name in "stdout", "stderr":
        if (old := getattr(sys, name)) and old is getattr(sys, f"__{name}__") and not old.isatty():
            pipe = io.BufferedWriter(_Pipe(old.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(pipe, old.encoding, old.errors, line_buffering=True))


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
