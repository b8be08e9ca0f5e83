"""Reading a prefab, scene or other asset that Unity saved as text."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.lfs import refuse_lfs_pointer

_HEADER = re.compile(r"\n--- !u!\d+ &(-?\d+)( stripped)?\s*\n(\w+):")


@dataclass(eq=False)
class UnityObject:
    """Its YAML is parsed only for `fields`: a scene has megabytes of it, and little is about agents."""

    kind: str  # GameObject, Transform, MonoBehaviour and so on
    text: str
    path: Path
    file_id: int
    stripped: bool = False  # only stands for an object inside a prefab instance

    @cached_property
    def fields(self) -> dict[str, Any]:
        return self.parse(self.text) or {}

    def parse(self, text: str) -> Any:
        """Every scalar stays text: YAML would take the packed array `03000000` for an octal number."""
        try:
            return yaml.load(text, yaml.CBaseLoader)
        except yaml.YAMLError as error:
            raise self.damaged() from error

    def damaged(self) -> DojoError:
        return DojoError(f"{self.path} is damaged at object {self.file_id}. Is a merge unfinished?")

    def link(self, field: str) -> int:
        """The file ID that a field refers to, or 0."""
        found = re.search(rf" {field}: \{{fileID: (-?\d+)", self.text)
        return int(found[1]) if found else 0

    def guid(self, field: str) -> str:
        """Of the asset that a field refers to, or ""."""
        found = re.search(rf" {field}: \{{[^}}]*guid: (\w+)", self.text)
        return found[1] if found else ""


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise DojoError(f"Cannot read {path}: {error.strerror}.") from error


def read_objects(path: Path) -> dict[int, UnityObject]:
    """The objects that one file holds, by their file ID."""
    refuse_lfs_pointer(path)
    _, *parts = _HEADER.split(read_text(path))
    objects = {}
    for file_id, stripped, kind, text in zip(*(parts[place::4] for place in range(4)), strict=True):
        objects[int(file_id)] = item = UnityObject(kind, text, path, int(file_id), bool(stripped))
        if "\n<<<<<<< " in text:
            raise item.damaged()
    if not objects:
        raise DojoError(f"{path} is no Unity prefab or scene in text form (Asset Serialization: Force Text).")
    return objects


def integers(packed: str | list) -> list[int]:
    """Unity writes an array of integers as little-endian hex."""
    if isinstance(packed, list):
        return [int(item) for item in packed]
    return np.frombuffer(bytes.fromhex(packed), "<i4").tolist()
