"""A scene or prefab as the Editor shows it: prefab instances filled in, and their overrides applied."""

import copy
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from dojo_bridge.model_check.project import Project
from dojo_bridge.model_check.unity_files import UnityObject, integers, read_objects
from dojo_trainers.core.errors import DojoError

_KINDS = ("GameObject", "Transform", "RectTransform", "MonoBehaviour")
_OVERRIDE = re.compile(r"\n(    - \{?target: \{fileID: (-?\d+).*(?:\n+     .*)*)")
_REMOVED = re.compile(r"m_Removed(?:Components|GameObjects):.*(?:\n    [- ] .*)*")


class Part(NamedTuple):
    """A GameObject, a Transform or a script, in one place where it is used."""

    saved: UnityObject
    owner: int  # its GameObject, which for a GameObject is itself
    father: int  # of a Transform
    overrides: tuple[tuple[UnityObject, str], ...] = ()  # each with its prefab instance, as YAML

    def fields(self) -> dict[str, Any]:
        fields = copy.deepcopy(self.saved.fields) if self.overrides else self.saved.fields
        for instance, text in self.overrides:
            [change] = instance.parse(text)
            reference = change.get("objectReference", {})
            value = reference if "guid" in reference or not change["value"] else change["value"]
            _override(fields, change["propertyPath"].replace(".Array.", ".[]").split("."), value)
        return fields

    def is_on(self, switch: str) -> bool:
        """For m_IsActive or m_Enabled."""
        if any(switch in text for _, text in self.overrides):
            return self.fields().get(switch) != "0"
        return f"\n  {switch}: 0" not in self.saved.text

    def file_setting(self, field: str) -> Path:
        """The prefab or scene that has the last word on a field."""
        setters = [instance for instance, text in self.overrides if re.search(rf": {field}\b", text)]
        return [self.saved, *setters][-1].path


# An imported mesh cannot be read, so it counts as one object. These are the IDs that Unity gives its root.
_MESH_ID, _MESH_TRANSFORM_ID = 919132149155446097, -8679921383154817045
_MESH_OBJECT = UnityObject("GameObject", "", Path(), _MESH_ID)
_MESH_TRANSFORM = UnityObject("Transform", "", Path(), _MESH_TRANSFORM_ID)
_MESH = {_MESH_ID: Part(_MESH_OBJECT, _MESH_ID, 0), _MESH_TRANSFORM_ID: Part(_MESH_TRANSFORM, _MESH_ID, 0)}


class Prefabs:
    """Expands the files of a project, each once."""

    def __init__(self, project: Project) -> None:
        self.missing = False  # whether an instance's prefab was not found
        self._project = project
        self._expanded: dict[Path, dict[int, Part]] = {}

    def expand(self, path: Path, within: tuple[Path, ...] = ()) -> dict[int, Part]:
        if path in within:
            raise DojoError(f"{path} contains itself.")
        if path not in self._expanded:
            parts, instances = {}, []
            stand_ins: dict[int, dict[int, UnityObject]] = defaultdict(dict)  # by instance and ID in it
            for file_id, item in read_objects(path).items():
                if item.kind == "PrefabInstance":
                    instances.append(item)
                elif item.stripped:
                    stand_ins[item.link("m_PrefabInstance")][item.link("m_CorrespondingSourceObject")] = item
                elif item.kind in _KINDS:
                    father = item.link("m_Father") if item.kind.endswith("Transform") else 0
                    parts[file_id] = Part(item, item.link("m_GameObject") or file_id, father)
            for instance in instances:
                source = self._project.asset(instance.guid("m_SourcePrefab"))
                self.missing |= source is None
                inner = (
                    self.expand(source, (*within, path)) if source and source.suffix == ".prefab" else _MESH
                )
                parts |= _instantiate(instance, inner, stand_ins[instance.file_id])
            self._expanded[path] = parts
        return self._expanded[path]


def _instantiate(
    instance: UnityObject, inner: dict[int, Part], stand_ins: dict[int, UnityObject]
) -> dict[int, Part]:
    def placed(source_id: int) -> int:
        """An object of an instance has the ID of its stand-in, or else one that Unity derives like this."""
        stand_in = stand_ins.get(source_id)
        return stand_in.file_id if stand_in else (source_id ^ instance.file_id) & (2**63 - 1)

    overrides = defaultdict(list)
    for text, target in _OVERRIDE.findall(instance.text):
        overrides[int(target)].append((instance, text))
    removed = set(map(int, re.findall(r"fileID: (-?\d+)", "".join(_REMOVED.findall(instance.text)))))
    parent = instance.link("m_TransformParent")
    parts = {
        placed(key): Part(saved, placed(owner), placed(father) if father else parent, (*own, *overrides[key]))
        for key, (saved, owner, father, own) in inner.items()
        if key not in removed
    }
    if unknown := [item for key, item in stand_ins.items() if key not in inner]:  # they lie inside a mesh
        mesh = {
            part.saved.kind: part for part in parts.values() if part.saved in (_MESH_OBJECT, _MESH_TRANSFORM)
        }
        parts |= {item.file_id: mesh[item.kind] for item in unknown if item.kind in mesh}
    return parts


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
        # An override without a value empties a reference or a text.
        is_reference = isinstance(fields[key], dict) or (isinstance(value, dict) and "guid" in value)
        fields[key] = value if isinstance(value, dict) == is_reference else {} if is_reference else ""
        return
    if isinstance(fields[key], str) and rest[0].startswith("[]"):
        fields[key] = integers(fields[key]) if len(fields[key]) > 1 else []
    elif isinstance(fields[key], str):
        fields[key] = {}
    _override(fields[key], rest, value)


class Hierarchy:
    """The GameObjects of an expanded file, by their IDs."""

    def __init__(self, parts: dict[int, Part]) -> None:
        self.parts = parts
        self.scripts: dict[int, list[Part]] = defaultdict(list)
        self._parents: dict[int, int] = {}
        for part in parts.values():
            if part.saved.kind == "MonoBehaviour" and part.owner in parts:
                self.scripts[parts[part.owner].owner].append(part)
            elif part.saved.kind.endswith("Transform") and part.father in parts:
                self._parents[part.owner] = parts[part.father].owner
        self._children: dict[int, list[int]] = defaultdict(list)
        for child, parent in self._parents.items():
            self._children[parent].append(child)

    def lineage(self, owner: int) -> list[Part]:
        """A GameObject and those above it, or nothing if an override removed one of them."""
        lineage = [owner]
        while (parent := self._parents.get(lineage[-1])) and parent not in lineage:
            lineage.append(parent)
        return [self.parts[each] for each in lineage] if self.parts.keys() >= set(lineage) else []

    def is_active(self, owner: int) -> bool:
        lineage = self.lineage(owner)
        return bool(lineage) and all(each.is_on("m_IsActive") for each in lineage)

    def scripts_below(self, owner: int) -> Iterator[Part]:
        """Like GetComponentsInChildren: its own too, and disabled ones, but none of an inactive child."""
        owners = [owner]
        for each in owners:
            yield from self.scripts.get(each, ())
            children = (child for child in self._children.get(each, ()) if child in self.parts)
            owners += [
                child for child in children if child != owner and self.parts[child].is_on("m_IsActive")
            ]
