"""Finds what would break a Unity project on opening or at Play, from its files alone."""

import re
from collections import Counter
from functools import cache

from dojo_bridge.model_check.fit import misfits
from dojo_bridge.model_check.inspector import inspect_model
from dojo_bridge.model_check.unity_agents import read_agents
from dojo_bridge.model_check.unity_files import read_objects
from dojo_sims.catalog import make_game
from tests.unity.layouts import built_in_classes, built_in_layout, built_in_lineage, script_classes
from tests.unity.project import (
    ENGINE_FIELDS,
    PACKAGE_SCRIPTS,
    PROJECT,
    assets_by_guid,
    read_meta,
    script_class,
)
from tests.unity.scenes import SCENES

MAX_MODEL_BYTES = 2_000_000
ONNX_IMPORTER = "f22407ba6b4157b4a93d0a670bd3dd57"
YAML_SUFFIXES = {".unity", ".prefab", ".mat", ".asset"}
IMPORTERS = {
    ".asmdef": "AssemblyDefinitionImporter",
    ".asset": "NativeFormatImporter",
    ".cs": "MonoImporter",
    ".mat": "NativeFormatImporter",
    ".onnx": "ScriptedImporter",
    ".png": "TextureImporter",
    ".prefab": "PrefabImporter",
}
# The objects that importers make, by the asset's suffix and their file ID.
IMPORTED = {
    (".cs", 11500000): "MonoScript",
    (".onnx", 5022602860645237092): "ModelAsset",
    (".png", 2800000): "Texture2D",
    (".prefab", 100100000): "Prefab",
}
BUILT_IN = {
    "0000000000000000e000000000000000": dict.fromkeys((10202, 10206, 10207, 10208, 10209, 10210), "Mesh"),
    "0000000000000000f000000000000000": dict.fromkeys((46, 10752, 10755), "Shader"),
}


def lint(project):
    """One line for each fault."""
    return list(Linter(project).faults())


class Linter:
    def __init__(self, project):
        self.project = project
        self.assets = assets_by_guid(project)
        self.objects = cache(read_objects)

    def faults(self):
        yield from self._metas()
        yield from self._build_list()
        damaged_folders = set()
        for path in (*self.project.glob("Assets/**/*"), *self.project.glob("ProjectSettings/*")):
            if path.suffix in YAML_SUFFIXES:
                found = [*self._headers(path), *self._objects(path)]
                for fault in found or self._hierarchy(self.objects(path)):
                    damaged_folders.add(path.parent.name)
                    yield f"{path.name}: {fault}"
        for scene in SCENES:
            if scene.path.parent.name not in damaged_folders:  # only a whole scene can be read further
                yield from (f"{scene.path.name}: {fault}" for fault in self._playable(scene))

    def _metas(self):
        owners = {}
        for path in sorted((self.project / "Assets").rglob("*")):
            if path.suffix != ".meta":
                if not path.with_name(f"{path.name}.meta").exists():
                    yield f"{path.name} has no .meta"
                continue
            asset, meta = path.with_suffix(""), read_meta(path)
            importer = IMPORTERS.get(asset.suffix, "DefaultImporter")
            if not asset.exists():
                yield f"{path.name} has no asset"
            if not re.fullmatch("[0-9a-f]{32}", meta["guid"]):
                yield f"{path.name} has a malformed GUID"
            if owners.setdefault(meta["guid"], path) != path:
                yield f"{path.name} shares its GUID with {owners[meta['guid']].name}"
            if importer not in meta or (
                asset.suffix == ".onnx" and meta[importer]["script"]["guid"] != ONNX_IMPORTER
            ):
                yield f"{path.name} names the wrong importer"

    def _build_list(self):
        [settings] = self.objects(self.project / "ProjectSettings/EditorBuildSettings.asset").values()
        listed = {entry["guid"]: self.project / entry["path"] for entry in settings.fields["m_Scenes"]}
        if listed != {guid: path for guid, path in self.assets.items() if path.suffix == ".unity"}:
            yield "The build list is not the project's scenes"

    def _headers(self, path):
        headers = re.findall(r"^--- !u!(\d+) &(-?\d+).*\n(\w+):", path.read_text(), re.MULTILINE)
        for class_id, file_id, kind in headers:
            if built_in_classes().get(kind, [None])[0] != int(class_id):
                yield f"{kind} {file_id} has the wrong class ID"
        counts = Counter(file_id for _, file_id, _ in headers)
        yield from (f"the ID {file_id} is used twice" for file_id, count in counts.items() if count > 1)

    def _objects(self, path):
        for item in self.objects(path).values():
            layout, script = self._layout(item), self._script(item)
            if item.kind == "MonoBehaviour" and script is None:
                yield "a MonoBehaviour's script is missing"
                continue
            name = script["lineage"][0] if script else item.kind
            yield from self._value(item.fields, layout, name, path)
            if item.kind == "PrefabInstance":
                yield from self._overrides(item, path)
            if script and item.fields["m_Script"]["guid"] not in PACKAGE_SCRIPTS and not item.stripped:
                for field in layout.keys() - ENGINE_FIELDS:
                    if str(layout[field]).startswith("&") and not item.link(field):
                        yield f"{name}.{field} is not assigned"

    def _script(self, item):
        guid = item.fields.get("m_Script", {}).get("guid")
        return script_classes().get(script_class(guid, self.assets))

    def _layout(self, item):
        script = self._script(item)
        return built_in_layout(item.kind) | (script["fields"] if script else {})

    def _value(self, value, layout, name, path):
        if layout is None:
            return
        if isinstance(layout, dict) and isinstance(value, dict):
            for field, item in value.items():
                if field in layout:
                    yield from self._value(item, layout[field], f"{name}.{field}", path)
                else:
                    yield f"{name} has no field {field}"
        elif isinstance(layout, list) and isinstance(value, list):
            for item in value:
                yield from self._value(item, layout[0], name, path)
        elif str(layout).startswith("&") and isinstance(value, dict):
            lineage = self._lineage(value, path)
            if value["fileID"] != "0" and not lineage:
                yield f"{name} refers to nothing"
            elif lineage and layout[1:] not in lineage:
                yield f"{name} needs a {layout[1:]}, not a {lineage[0]}"
        elif not (isinstance(value, str) and _fits(value, layout)):
            yield f"{name} cannot be {value!r}"

    def _target(self, reference, path):
        """The object that a reference names in a YAML file, or None."""
        file = self.assets.get(reference["guid"]) if "guid" in reference else path
        if file and file.suffix in YAML_SUFFIXES and file.exists():
            return self.objects(file).get(int(reference["fileID"]))
        return None

    def _lineage(self, reference, path):
        """The class of what a reference names, and its bases. Empty if it names nothing."""
        if target := self._target(reference, path):
            script = self._script(target)
            return script["lineage"] if script else built_in_lineage(target.kind)
        guid, file_id = reference.get("guid"), int(reference["fileID"])
        if guid in self.assets:
            kind = self.assets[guid].exists() and IMPORTED.get((self.assets[guid].suffix, file_id))
        else:
            kind = (
                IMPORTED.get((".cs", file_id))
                if guid in PACKAGE_SCRIPTS
                else BUILT_IN.get(guid, {}).get(file_id)
            )
        return built_in_lineage(kind) or [kind] if kind else []

    def _overrides(self, instance, path):
        for change in instance.fields["m_Modification"]["m_Modifications"]:
            if target := self._target(change["target"], path):
                layout, property_path = self._layout(target), change["propertyPath"]
                for field in property_path.split("."):
                    layout = layout.get(field, {}) if isinstance(layout, dict) else {}
                if layout == {}:
                    yield f"an override names no field: {property_path}"
                else:
                    value = change["objectReference" if str(layout).startswith("&") else "value"]
                    yield from self._value(value, layout, property_path, path)

    def _hierarchy(self, objects):
        """Owners and parents must be named from both ends."""
        owns, is_owned, has_child, is_child = set(), set(), set(), set()
        for file_id, item in objects.items():
            fields = item.fields
            owns |= {(file_id, int(entry["component"]["fileID"])) for entry in fields.get("m_Component", ())}
            has_child |= {(file_id, int(child["fileID"])) for child in fields.get("m_Children", ())}
            if "m_GameObject" in fields:
                is_owned.add((item.link("m_GameObject"), file_id))
            if item.kind == "Transform" and item.stripped:
                instance = objects[item.link("m_PrefabInstance")].fields
                is_child.add((int(instance["m_Modification"]["m_TransformParent"]["fileID"]), file_id))
            elif item.kind == "Transform":
                is_child.add((item.link("m_Father"), file_id))
        yield from (f"object {a} and component {b} disagree" for a, b in owns ^ is_owned)
        yield from (f"parent {a} and child {b} disagree" for a, b in has_child ^ is_child if a)

        roots = {child for parent, child in is_child if not parent}
        listings = [item.fields["m_Roots"] for item in objects.values() if item.kind == "SceneRoots"]
        if listings and {int(root["fileID"]) for root in listings[0]} != roots:
            yield "SceneRoots does not list the roots"
        if not listings and len(roots) > 1:
            yield "a prefab has one root"

    def _playable(self, scene):
        path, model = (self.project / file.relative_to(PROJECT) for file in (scene.path, scene.model))
        objects = self.objects(path).values()
        classes = {
            name for item in objects for name in (self._script(item) or {}).get("lineage", [item.kind])
        }
        yield from (f"it has no {name}" for name in {"Camera", "Light", "GameAcademy`1"} - classes)

        game = make_game(scene.sim, 1).spec
        for setup in read_agents(path):
            if _summary(setup.spec, setup) != _summary(game, setup):
                yield f"its Behavior Parameters give {setup.spec}, but the Python game has {game}"

        prefabs = {
            self.assets[item.fields["m_SourcePrefab"]["guid"]]
            for item in objects
            if item.kind == "PrefabInstance"
        }
        parts = [item for prefab in prefabs for item in self.objects(prefab).values()]
        slots = {
            self.assets.get(item.fields["m_Model"].get("guid")) for item in parts if "m_Model" in item.fields
        }
        if slots != {model}:
            yield f"the Model slot does not hold {model.name}"
            return
        if model.stat().st_size > MAX_MODEL_BYTES:
            yield f"{model.name} is too big"
        inspection = inspect_model(model)
        yield from (finding.text for finding in inspection.findings if finding.fault)
        yield from misfits(inspection.model, game) if inspection.model else ()


def _summary(spec, setup):
    """Sensors that scripts make are in no file. The parity test compares those."""
    sensors = None if setup.sensor_scripts else [(sensor.name, sensor.shape) for sensor in spec.sensors]
    return spec.behavior, spec.continuous_size, spec.branches, sensors


def _fits(text, layout):
    if layout == "number":
        return re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", text) is not None
    return layout in ("text", f"={text}")
