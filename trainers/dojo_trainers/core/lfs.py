"""The few lines of text that a clone without Git LFS holds in the place of a large file."""

from contextlib import suppress
from pathlib import Path

from dojo_trainers.core.errors import DojoError

_POINTER_START = b"version https://git-lfs.github.com/spec/"


def refuse_lfs_pointer(path: Path) -> None:
    """A file that cannot be read is left to its reader, who has the better message."""
    with suppress(OSError), path.open("rb") as file:
        if file.read(len(_POINTER_START)) == _POINTER_START:
            raise DojoError(
                f"{path} is only a Git LFS pointer to the real file. Install Git LFS, and run: git lfs pull"
            )
