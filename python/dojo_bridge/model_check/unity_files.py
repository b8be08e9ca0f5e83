"""Reading a prefab or scene that Unity saved as text, with the prefabs inside it expanded."""

import copy
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from dojo_bridge.model_check.scripts import Script, read_scripts
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.lfs import refuse_lfs_pointer

_HEADER = re.compile(r"^--- !u!\d+ &(-?\d+)( stripped)?\s*$", re.MULTILINE)
_LINKS = ("m_GameObject", "m_Father")  # the references that make up the hierarchy
# Every scalar stays text: YAML would take the packed array `03000000` for an octal number.
_Loader = yaml.CBaseLoader


@dataclass
class UnityObject:
    kind: str  # GameObject, Transform, MonoBehaviour and so on
    fields: dict[str, Any]
    stripped: bool = False  # only stands for an object inside a prefab instance

    def link(self, field: str) -> int:
        return int(self.fields.get(field, {}).get("fileID", 0))


def read_objects(path: Path) -> dict[int, UnityObject]:
    """The objects that one file holds, by their file ID."""
    refuse_lfs_pointer(path)
    try:
        _, *parts = _HEADER.split(path.read_text(encoding="utf-8-sig", errors="replace"))
        objects = {}
        for file_id, stripped, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            [(kind, fields)] = yaml.load(body, _Loader).items()
            objects[int(file_id)] = UnityObject(kind, fields or {}, bool(stripped))
    except OSError as error:
        raise DojoError(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, AttributeError, ValueError) as error:
        raise DojoError(f"{path} is damaged at object {file_id}. Is a merge unfinished?") from error
    if not objects:
        raise DojoError(f"{path} is no Unity prefab or scene in text form (Asset Serialization: Force Text).")
    return objects


def integers(packed: str | list) -> list[int]:
    """Unity writes an array of integers as little-endian hex."""
    if isinstance(packed, list):
        return [int(item) for item in packed]
    return np.frombuffer(bytes.fromhex(packed), "<i4").tolist()


class Project:
    """The assets around one file, found by their GUID."""

    def __init__(self, file: Path) -> None:
        folder = file.resolve().parent
        self._root = next((above for above in (folder, *folder.parents) if above.name == "Assets"), None)
        self._folder = folder
        self._expanded: dict[Path, dict[int, UnityObject]] = {}
        self._expanding: set[Path] = set()
        self.missing_prefabs: set[str] = set()

    @cached_property
    def _paths(self) -> dict[str, Path]:
        paths = {}
        for meta in self._root.rglob("*.meta") if self._root else self._folder.glob("*.meta"):
            if found := re.search(rb"^guid: (\w+)", meta.read_bytes(), re.MULTILINE):
                paths[found[1].decode()] = meta.with_suffix("")
        return paths

    @cached_property
    def scripts(self) -> dict[str, Script]:
        """Those that run at Play, and so not those in a folder named Editor."""
        top = self._root or self._folder
        sources = (path for path in self._paths.values() if path.suffix == ".cs" and path.is_file())
        return read_scripts(path for path in sources if "Editor" not in path.relative_to(top).parts)

    def asset(self, reference: dict[str, str]) -> Path | None:
        path = self._paths.get(reference.get("guid", ""))
        return path if path and path.is_file() else None

    def expand(self, path: Path) -> dict[int, UnityObject]:
        """A file's objects as the Editor shows them: prefab instances filled in, overrides applied."""
        if path not in self._expanded:
            if path in self._expanding:
                raise DojoError(f"{path} contains itself.")
            self._expanding.add(path)
            written = read_objects(path)
            objects = {file_id: item for file_id, item in written.items() if not item.stripped}
            stand_ins: dict[int, dict[int, int]] = defaultdict(dict)  # by instance, then by ID in its prefab
            for file_id, item in written.items():
                if item.stripped:
                    source_id = item.link("m_CorrespondingSourceObject")
                    stand_ins[item.link("m_PrefabInstance")][source_id] = file_id
            for file_id, item in written.items():
                if item.kind == "PrefabInstance":
                    objects |= self._instantiate(file_id, item.fields, stand_ins[file_id])
            self._expanded[path] = objects
        return self._expanded[path]

    def _instantiate(
        self, instance_id: int, instance: dict[str, Any], stand_ins: dict[int, int]
    ) -> dict[int, UnityObject]:
        source = self.asset(instance["m_SourcePrefab"])
        if source is None:
            self.missing_prefabs.add(instance["m_SourcePrefab"].get("guid", "?"))
        if source is None or source.suffix != ".prefab":  # an imported mesh holds no agents
            return {}
        objects = copy.deepcopy(self.expand(source))
        changes = instance["m_Modification"]
        for change in changes.get("m_Modifications", ()):
            if target := objects.get(int(change["target"]["fileID"])):
                reference = change.get("objectReference", {})
                value = reference if "guid" in reference else change["value"]
                _override(target.fields, change["propertyPath"].replace(".Array.", ".[]").split("."), value)
        for removed in (*changes.get("m_RemovedComponents", ()), *changes.get("m_RemovedGameObjects", ())):
            objects.pop(int(removed["fileID"]), None)

        # An object of an instance has the ID of its stand-in, or else one that Unity derives like this.
        def placed(source_id: int) -> int:
            return stand_ins.get(source_id, (source_id ^ instance_id) & (2**63 - 1))

        for item in objects.values():
            for field in filter(item.fields.__contains__, _LINKS):
                source_id = item.link(field)
                item.fields[field] = (
                    {"fileID": placed(source_id)} if source_id else changes["m_TransformParent"]
                )
        return {placed(source_id): item for source_id, item in objects.items()}


def _override(fields: Any, path: list[str], value: Any) -> None:
    """Follows a property path, in which `[]size` and `[]data[N]` reach into an array."""
    step, *rest = path
    if step == "[]size":
        fields[:] = (fields + ["0"] * int(value))[: int(value)]
        return
    key: int | str = step
    if step.startswith("[]"):
        key = int(step.removeprefix("[]data[").removesuffix("]"))
        if key >= len(fields):  # left over from when the array was longer
            return
    elif step not in fields:
        fields[step] = ""
    if not rest:
        # A link within the file is not followed.
        if isinstance(value, dict) or not isinstance(fields[key], dict):
            fields[key] = value
        return
    if isinstance(fields[key], str) and rest[0].startswith("[]"):
        fields[key] = integers(fields[key]) if len(fields[key]) > 1 else []
    elif isinstance(fields[key], str):
        fields[key] = {}
    _override(fields[key], rest, value)
