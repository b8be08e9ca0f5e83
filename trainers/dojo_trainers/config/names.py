"""Run ids and behavior names, which become the names of folders and files."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import printable
from dojo_trainers.results.layout import CONFIGURATION, BehaviorLayout

_LONGEST_FILE_NAME = 255
_LONGEST_BEHAVIOR_NAME = _LONGEST_FILE_NAME - len("-1000000000.onnx.partial") - 1
# Windows forbids these characters, drops a last space or dot, and takes these names for devices.
_NOT_ON_WINDOWS = re.compile(
    r'[<>:"|?*]|[ .]$|^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|$)', re.IGNORECASE
)


def check_run_id(run_id: str) -> str:
    """An id such as `race/first` makes a folder within a folder."""
    path = Path(os.path.normpath(run_id))
    parts = path.parts[1:] if path.root else path.parts
    if path.name in ("", "..") or not all(part == ".." or _is_file_name(part) for part in parts):
        raise ValueError("should name a folder of the run's own")
    return run_id


def check_behavior_name(name: str, others: Iterable[str]) -> None:
    """`others` are the behaviors that share the run's folder."""
    way_out = "Rename it in Behavior Parameters."
    if len(name.encode()) > _LONGEST_BEHAVIOR_NAME:
        raise DojoError(
            f"The behavior name '{printable(name[:20])}...' is too long for a file's name, "
            f"at over {_LONGEST_BEHAVIOR_NAME} bytes. {way_out}"
        )
    if _as_compared(name) in ("..", CONFIGURATION) or Path(name).name != name or not _is_file_name(name):
        raise DojoError(f"The behavior name '{printable(name)}' cannot be a folder's. {way_out}")
    for other in others:
        taken = set(map(_as_compared, _files(other)))
        if other != name and (shared := [file for file in _files(name) if _as_compared(file) in taken]):
            raise DojoError(
                f"The behaviors '{name}' and '{other}' would both write {min(shared)}. "
                "Rename one in Behavior Parameters."
            )


def _is_file_name(name: str) -> bool:
    plain = printable(name) == name and not (sys.platform == "win32" and _NOT_ON_WINDOWS.search(name))
    return plain and bool(name.strip()) and len(os.fsencode(name)) <= _LONGEST_FILE_NAME


def _files(behavior: str) -> set[str]:
    layout = BehaviorLayout(Path(behavior))
    return {path.name for path in (layout.path, layout.model, layout.best_model)}


def _as_compared(name: str) -> str:
    """To Windows and macOS, `Agent` and `agent` are one file."""
    return name.lower() if sys.platform in ("win32", "darwin") else name
