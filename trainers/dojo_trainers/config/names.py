"""Run ids and behavior names, which become the names of folders and files."""

import os
from collections.abc import Iterable
from pathlib import Path

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import printable
from dojo_trainers.results.layout import CONFIGURATION, BehaviorLayout

_LONGEST_FILE_NAME = 255
_LONGEST_BEHAVIOR_NAME = _LONGEST_FILE_NAME - len("-1000000000.onnx.partial") - 1
_FORBIDDEN = set('<>:"|?*' if os.name == "nt" else "")


def check_run_id(run_id: str) -> str:
    """An id such as `race/first` makes a folder within a folder."""
    path = Path(os.path.normpath(run_id))
    parts = path.parts[1:] if path.anchor else path.parts
    if path.name in ("", "..") or not all(map(_is_file_name, parts)):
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
    if name in ("..", CONFIGURATION) or Path(name).name != name or not _is_file_name(name):
        raise DojoError(f"The behavior name '{printable(name)}' cannot be a folder's. {way_out}")
    for other in others:
        if other != name and (shared := _files(name) & _files(other)):
            raise DojoError(
                f"The behaviors '{name}' and '{other}' would both write {min(shared)}. "
                "Rename one in Behavior Parameters."
            )


def _is_file_name(name: str) -> bool:
    plain = printable(name) == name and not _FORBIDDEN & set(name)
    return plain and bool(name.strip()) and len(os.fsencode(name)) <= _LONGEST_FILE_NAME


def _files(behavior: str) -> set[str]:
    layout = BehaviorLayout(Path(behavior))
    return {path.name for path in (layout.path, layout.model, layout.best_model)}
