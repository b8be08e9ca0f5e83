"""Which fields Unity serializes: the Editor's own for built-in classes, and by reflection for scripts.

A layout is "number", "text", "&Class" for a reference, [layout] for a list, {name: layout} for a
structure, "=3" for just that value, or None for anything.
"""

import json
from contextlib import suppress
from functools import cache

from UnityPy.helpers.Tpk import get_typetree
from UnityPy.helpers.UnityVersion import UnityVersion

from tests.unity import dotnet
from tests.unity.packages import ML_AGENTS_4
from tests.unity.players import SOURCES
from tests.unity.project import PROJECT, read_meta, runtime_scripts

# Unity's YAML writes these in forms of their own.
SPECIAL_TYPES = {"string": "text", "GUID": "text", "TypelessData": "text", "Hash128": None, "map": None}


@cache
def built_in_classes():
    """By name, as they are in the project's Editor version."""
    version = UnityVersion.from_str(
        read_meta(PROJECT / "ProjectSettings/ProjectVersion.txt")["m_EditorVersion"]
    )
    tree = get_typetree()
    classes = {}
    for class_id, history in tree.ClassInformation.items():
        with suppress(ValueError):  # the class is newer
            if info := history.getVersionedClass(version):
                classes[tree.StringBuffer[info.Name]] = (class_id, info)
    return classes


def built_in_lineage(name):
    if name not in built_in_classes():
        return []
    return [name, *built_in_lineage(get_typetree().StringBuffer[built_in_classes()[name][1].Base])]


@cache
def built_in_layout(name):
    return _layout(built_in_classes()[name][1].EditorRootNode)


@cache
def script_classes():
    """By full name: {"lineage": class names, "fields": layout}."""
    source = SOURCES / "DescribeScripts.cs"

    def build(folder):
        dotnet.compile_for_dotnet(folder / "Describe.dll", [source], program=True)

    program = dotnet.cached("describe", [source], build) / "Describe.dll"
    packages = ML_AGENTS_4.assembly("Unity.ML-Agents").parent.glob("*.dll")
    assemblies = {path.name: path for path in (*packages, *ML_AGENTS_4.references(), runtime_scripts())}
    result = dotnet.run(program, *assemblies.values())
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def _layout(node_id):
    tree = get_typetree()
    node = tree.NodeBuffer[node_id]
    kind = tree.StringBuffer[node.TypeName]
    if kind in SPECIAL_TYPES:
        return SPECIAL_TYPES[kind]
    if kind.startswith("PPtr<"):
        return "&" + kind.removeprefix("PPtr<").removesuffix(">")
    fields = {tree.StringBuffer[tree.NodeBuffer[child].Name]: _layout(child) for child in node.SubNodes}
    if "Array" in fields:
        item = fields["Array"]["data"]
        return "text" if item == "number" else [item]  # numbers are packed as hex
    if node.Version > 1:
        fields["serializedVersion"] = f"={node.Version}"
    return fields or "number"
