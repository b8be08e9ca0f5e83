"""Log messages on the terminal."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

_PACKAGES = ("dojo_bridge", "dojo_sims", "dojo_trainers")


class _Printer(logging.Handler):
    """Looks its stream up for each message, since a progress bar puts its own in its place."""

    def __init__(self, stream_name: str) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("[%(levelname)s] %(message)s"))
        self._stream_name = stream_name

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=getattr(sys, self._stream_name), flush=True)
        except (OSError, UnicodeError):  # a closed terminal or a full disk must not end training
            self.handleError(record)


@contextmanager
def printing_logs(stream_name: Literal["stdout", "stderr"]) -> Iterator[None]:
    printer, loggers = _Printer(stream_name), [logging.getLogger(name) for name in _PACKAGES]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.addHandler(printer)
        logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.removeHandler(printer)
            logger.setLevel(level)


def show_debug_logs() -> None:
    """Until `printing_logs` ends."""
    for name in _PACKAGES:
        logging.getLogger(name).setLevel(logging.DEBUG)
