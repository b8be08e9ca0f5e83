"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dojo_trainers.core.errors import WriteError

# On Windows a virus scanner, Unity's importer or another of our commands holds a file for a moment.
_PAUSES_SECONDS = (0.02, 0.1, 0.4) if sys.platform == "win32" else ()


def partial_of(path: Path) -> Path:
    """Where the file is while it is being written."""
    return path.with_name(path.name + ".partial")


@contextmanager
def replacing(path: Path, hidden: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk.

    Until then a `hidden` one has a name that Unity does not import.
    """
    partial = partial_of(path.with_name("." * hidden + path.name))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        move(partial, path)
    except OSError as error:
        held = sys.platform == "win32" and isinstance(error, PermissionError)
        advice = "Close any program that has it open." if held else "Earlier files are unchanged."
        raise WriteError(f"Cannot write {path}: {error.strerror}. {advice}") from error
    finally:
        remove_if_possible(partial)


def write_whole(path: Path, content: bytes, hidden: bool = False) -> None:
    with replacing(path, hidden) as file:
        file.write(content)


def move(source: Path, target: Path) -> None:
    """Replaces the target. Windows refuses while another program has either file open."""
    for pause in _PAUSES_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def is_held(path: Path) -> bool:
    """Whether another program has the file open. Windows then refuses even to give it its own name."""
    try:
        move(path, path)
    except OSError as error:
        return isinstance(error, PermissionError) and path.is_file()
    return False


def remove_if_possible(path: Path) -> bool:
    """Returns whether the file is gone. Windows removes none that is open."""
    with suppress(OSError):
        path.unlink(missing_ok=True)
        return True
    return False
