"""The Unity project's scripts and assets, and a player for each of its scenes."""

from collections import defaultdict
from functools import reduce

import yaml

from dojo_bridge.model_check.unity_files import read_objects
from tests.unity.dotnet import REPOSITORY
from tests.unity.players import build_player, compile_scripts

PROJECT = REPOSITORY / "unity_project"
DOJO = PROJECT / "Assets" / "Dojo"
PACKAGE_SCRIPTS = {
    "5d1c4e0b1822b495aa52bc52839ecb30": "Unity.MLAgents.Policies.BehaviorParameters",
    "3a5c9d521e5ef4759a8246a07d52221e": "Unity.MLAgents.DecisionRequester",
}
# Unity's serializer consumes these itself. They are no fields of a script.
ENGINE_FIELDS = {
    *(
        "m_ObjectHideFlags",
        "m_CorrespondingSourceObject",
        "m_PrefabInstance",
        "m_PrefabAsset",
        "m_GameObject",
    ),
    *("m_Enabled", "m_EditorHideFlags", "m_Script", "m_Name", "m_EditorClassIdentifier"),
}
TRANSFORM_FIELDS = ("m_Children", "m_LocalPosition", "m_LocalRotation", "m_LocalScale")


def runtime_sources():
    return sorted(path for path in DOJO.rglob("*.cs") if "Editor" not in path.relative_to(DOJO).parts)


def runtime_scripts():
    return compile_scripts("Dojo", runtime_sources())


def read_meta(path):
    return yaml.load(path.read_text(), yaml.CBaseLoader)


def assets_by_guid(project=PROJECT):
    return {read_meta(meta)["guid"]: meta.with_suffix("") for meta in (project / "Assets").rglob("*.meta")}


def script_class(guid, assets):
    """Unity takes from a script the class that is named like its file."""
    return f"Dojo.{assets[guid].stem}" if guid in assets else PACKAGE_SCRIPTS.get(guid)


def scene_player(scene, views=False, heuristic=False, areas=None, models=False):
    """A player for a scene as it is saved. Views and models need more of the engine, so they are optional."""
    assets = assets_by_guid()
    objects = _expand(scene, assets, areas)
    entries = []
    for owner in (item for item in objects.values() if item.kind == "GameObject"):
        components = []
        for file_id in (entry["component"]["fileID"] for entry in owner.fields["m_Component"]):
            name, fields = objects[file_id].kind, objects[file_id].fields
            if name == "Transform":
                fields = {key: fields[key] for key in TRANSFORM_FIELDS}
                fields["m_Children"] = [child for child in fields["m_Children"] if child["fileID"] in objects]
            elif name == "MonoBehaviour":
                name = script_class(fields["m_Script"]["guid"], assets)
                fields = {key: value for key, value in fields.items() if key not in ENGINE_FIELDS}
            elif name in ("MeshFilter", "MeshRenderer"):
                name, fields = f"UnityEngine.{name}", {}
            else:
                continue
            if heuristic and "m_BehaviorType" in fields:
                fields["m_BehaviorType"] = "1"
            if views or not name.endswith("View"):
                components.append({"id": file_id, "class": name, "fields": fields})
        entries.append({"name": owner.fields["m_Name"], "components": components})
    slots = (
        item.fields["m_Model"]["guid"] for item in objects.values() if models and "m_Model" in item.fields
    )
    return build_player(entries, runtime_scripts(), {guid: assets[guid] for guid in slots})


def _expand(scene, assets, areas):
    """A scene's objects by ID, with a copy of the prefab's, linked to each other, for each area kept."""
    written = read_objects(scene)
    objects = {str(file_id): item for file_id, item in written.items() if not item.stripped}
    placeholders = defaultdict(dict)
    for file_id, item in written.items():
        if item.stripped:
            placeholders[item.link("m_PrefabInstance")][item.link("m_CorrespondingSourceObject")] = str(
                file_id
            )

    instances = [(file_id, item) for file_id, item in written.items() if item.kind == "PrefabInstance"]
    for instance_id, instance in instances[:areas]:
        parts = read_objects(assets[instance.fields["m_SourcePrefab"]["guid"]])
        new_ids = {file_id: f"{instance_id}/{file_id}" for file_id in parts} | placeholders[instance_id]
        for file_id, part in parts.items():
            _relink(part.fields, new_ids)
            objects[new_ids[file_id]] = part
        for change in instance.fields["m_Modification"]["m_Modifications"]:
            *path, field = change["propertyPath"].split(".")
            fields = reduce(dict.get, path, parts[int(change["target"]["fileID"])].fields)
            fields[field] = change["objectReference" if isinstance(fields.get(field), dict) else "value"]
    return objects


def _relink(value, new_ids):
    if isinstance(value, dict) and value.keys() == {"fileID"}:
        value["fileID"] = new_ids.get(int(value["fileID"]), "0")
    elif not isinstance(value, str):
        for item in value.values() if isinstance(value, dict) else value:
            _relink(item, new_ids)
