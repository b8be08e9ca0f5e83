"""Files that travel from a node to the command's machine, so that nodes need no shared disk."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class FilePiece(NamedTuple):
    name: str  # the file's path within its folder
    offset: int
    content: bytes

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab" if self.offset else "wb") as file:
            file.write(self.content)


class FolderReader:
    """Reads each file on from where it stopped, so it serves files that still grow."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.offsets: dict[str, int] = {}  # by name

    def read(self, path: Path, most_bytes: int) -> FilePiece | None:
        """None if the file has gained nothing. One that has shrunk is read from its start."""
        name = path.relative_to(self.folder).as_posix()
        with suppress(FileNotFoundError), path.open("rb") as file:
            sent = self.offsets.get(name, 0)
            file.seek(offset := sent if sent <= path.stat().st_size else 0)
            content, self.offsets[name] = file.read(most_bytes), file.tell()
            return FilePiece(name, offset, content) if content else None
        return None
