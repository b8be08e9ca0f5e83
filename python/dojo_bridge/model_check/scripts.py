"""What a project's C# changes of an agent's sensors and actions at Play, as far as its text shows."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

VECTOR_FIELDS = frozenset({"vectorobservationsize", "numstackedvectorobservations"})
ADDS_SENSOR, ACTIONS = "sensor", "actions"

_COMMENT_OR_STRING = re.compile(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"')
_ASSIGNED = r"\s*(?:[-+*/]?=(?![=>])|\+\+|--)"
_VECTOR = re.compile(rf"\b(VectorObservationSize|NumStackedVectorObservations){_ASSIGNED}")
_COMPONENT = re.compile(
    r"\.(RaysPerDirection|DetectableTags|Width|Height|Grayscale|RenderTexture|ObservationStacks"
    rf"|ObservationSize|ObservableSize|MaxNumObservables|SensorName)(?:{_ASSIGNED}|\.(?:Add|Remove|Clear))"
)
_ADDS_SENSOR = re.compile(r"AddComponent<\w*SensorComponent")
_ACTIONS = re.compile(
    rf"\.(?:ActionSpec|NumContinuousActions|BranchSizes)(?:\[.*?\])?{_ASSIGNED}|AddComponent<\w*ActuatorComponent"
)


class Script(NamedTuple):
    base: str  # the class from which it derives
    changes: frozenset[str]  # the serialized fields that it sets, in lower case; ADDS_SENSOR; ACTIONS


def read_scripts(paths: Iterable[Path]) -> dict[str, Script]:
    """By class, which Unity names as its file."""
    scripts: dict[str, Script] = {}
    for path in paths:
        text = _COMMENT_OR_STRING.sub("", path.read_text(encoding="utf-8", errors="replace"))
        base = re.search(rf"\bclass\s+{re.escape(path.stem)}\b(?:<.*?>)?\s*:\s*(?:\w+\.)*(\w+)", text)
        fields = _VECTOR.findall(text) + (_COMPONENT.findall(text) if "SensorComponent" in text else [])
        fields += [ADDS_SENSOR] * bool(_ADDS_SENSOR.search(text)) + [ACTIONS] * bool(_ACTIONS.search(text))
        namesake = scripts.get(path.stem, Script("", frozenset()))
        changes = namesake.changes.union(map(str.lower, fields))
        scripts[path.stem] = Script(base[1] if base else namesake.base, changes)
    return scripts


def changes_at_play(scripts: dict[str, Script], own: Iterable[str]) -> dict[str, frozenset[str]]:
    """For an agent that has the classes `own`. Any script may reach it, but that of another kind of agent."""
    inherited = {name for each in own for name in _ancestry(scripts, each)}
    return {
        name: script.changes
        for name, script in sorted(scripts.items())
        if script.changes and (name in inherited or "Agent" not in _ancestry(scripts, name))
    }


def _ancestry(scripts: dict[str, Script], name: str) -> list[str]:
    names = [name]
    while (script := scripts.get(names[-1])) and script.base not in names:
        names.append(script.base)
    return names
