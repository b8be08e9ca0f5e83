"""Names of files, and writing them so that a crash or a full disk never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from dojo_trainers.errors import WriteError

# Names in a results folder, for those who write it and those who read it.
EVENT_FILES = "events.out.tfevents.*"
SEED_FOLDER = "seed"  # and a number: each run of `--seeds`, within the folder of its run id


def partial_of(path: Path) -> Path:
    """Where the file is while it is being written."""
    return path.with_name(path.name + ".partial")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    partial = partial_of(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror}. Earlier files are unchanged.") from error
    finally:
        if partial.is_file():
            partial.unlink()


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
