"""Where a run keeps the logs of players that crashed."""

from itertools import count
from pathlib import Path


def crash_log(folder: Path, player: int) -> Path:
    """The first name that no earlier crash has taken, in this sitting or before a resume."""
    paths = (folder / f"Player-{player}-crash-{number}.log" for number in count(1))
    return next(path for path in paths if not path.exists())
