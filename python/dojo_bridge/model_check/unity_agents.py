"""The sensors and actions that the agents of a prefab or scene would have at Play."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from dojo_bridge.model_check.scripts import ACTIONS, ADDS_SENSOR, VECTOR_FIELDS, changes_at_play
from dojo_bridge.model_check.unity_files import Project, UnityObject, integers, read_objects
from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.core.errors import DojoError

_TELLING_FIELDS = {"Sensor": {"sensorname"}, "Actuator": {"actuatorname", "actionspec"}}


class AgentSetup(NamedTuple):
    spec: GameSpec
    deterministic: bool = False
    # Scripts that make or resize sensors or actions in C#. The spec lacks those sensors.
    sensor_scripts: tuple[str, ...] = ()
    actuator_scripts: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        return not (self.sensor_scripts or self.actuator_scripts)


def read_agents(path: Path) -> list[AgentSetup]:
    """Each different setup once."""
    project = Project(path)
    try:
        hierarchy = _Hierarchy(project.expand(path))
        setups = [
            _setup(script, hierarchy, project)
            for script in hierarchy.scripts
            if "brainparameters" in _plain(script.fields) and hierarchy.lineage(script)
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise DojoError(f"{path} has a missing or unreadable field: {error}") from error
    if not setups:
        lost = " Some of its prefabs were not found under Assets." if project.missing_prefabs else ""
        raise DojoError(f"{path} holds no Behavior Parameters.{lost}")
    return list(dict.fromkeys(setups))


class _Hierarchy:
    def __init__(self, objects: dict[int, UnityObject]) -> None:
        self._objects = objects
        self.scripts = [item for item in objects.values() if item.kind == "MonoBehaviour"]
        owners = {
            key: item.link("m_GameObject") for key, item in objects.items() if "m_Father" in item.fields
        }
        self._parents = {owner: owners.get(objects[key].link("m_Father"), 0) for key, owner in owners.items()}
        self._own_scripts: dict[int, list[UnityObject]] = defaultdict(list)
        self._scripts_below: dict[int, list[UnityObject]] = defaultdict(list)  # its own too
        for script in self.scripts:
            for height, owner in enumerate(self.lineage(script)):
                if not height:
                    self._own_scripts[owner].append(script)
                self._scripts_below[owner].append(script)
                if objects[owner].fields.get("m_IsActive") == "0":
                    break

    def lineage(self, component: UnityObject) -> list[int]:
        """Its GameObject and those above, or nothing if an override removed one of them."""
        lineage = [component.link("m_GameObject")]
        while (parent := self._parents.get(lineage[-1])) and parent not in lineage:
            lineage.append(parent)
        return lineage if all(owner in self._objects for owner in lineage) else []

    def scripts_of(self, owner: int, children: bool) -> list[UnityObject]:
        """Like GetComponentsInChildren, this leaves out inactive children but not disabled components."""
        return (self._scripts_below if children else self._own_scripts)[owner]


def _setup(behavior: UnityObject, hierarchy: _Hierarchy, project: Project) -> AgentSetup:
    fields = _plain(behavior.fields)
    brain = _plain(fields["brainparameters"])
    owner = behavior.link("m_GameObject")

    sources = (project.asset(each.fields.get("m_Script", {})) for each in hierarchy.scripts_of(owner, True))
    changes = changes_at_play(project.scripts, [source.stem for source in sources if source])

    def setters(wanted: Iterable[str]) -> list[str]:
        return [name for name, changed in changes.items() if not changed.isdisjoint(wanted)]

    sensors, sensor_scripts = [], setters([*VECTOR_FIELDS, ADDS_SENSOR])
    if (size := int(brain["vectorobservationsize"])) and not setters(VECTOR_FIELDS):
        sensors.append(_stacked(f"VectorSensor_size{size}", (size,), brain["numstackedvectorobservations"]))
    for script in hierarchy.scripts_of(owner, fields.get("usechildsensors") != "0"):
        if sensor := _built_in_sensor(_plain(script.fields), project):
            sensor_scripts += (resizing := setters(_plain(script.fields)))
            sensors += [] if resizing else [sensor]
        elif name := _script_name(script, "Sensor", project):
            sensor_scripts.append(name)
    if fields.get("observableattributehandling", "0") != "0":
        sensor_scripts.append("[Observable]")
    scripts = hierarchy.scripts_of(owner, fields.get("usechildactuators") != "0")
    actuator_scripts = [name for script in scripts if (name := _script_name(script, "Actuator", project))]
    actuator_scripts += setters([ACTIONS])

    spec = GameSpec(fields["behaviorname"], tuple(sorted(sensors, key=_unity_order)), *_actions(brain))
    deterministic = fields.get("deterministicinference") == "1"
    return AgentSetup(
        spec, deterministic, *(tuple(dict.fromkeys(each)) for each in (sensor_scripts, actuator_scripts))
    )


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    """Releases differ in the prefix and case of field names."""
    return {name.removeprefix("m_").lower(): value for name, value in fields.items()}


def _actions(brain: dict[str, Any]) -> tuple[int, tuple[int, ...]]:
    spec = _plain(brain.get("actionspec", {}))
    continuous_size = int(spec.get("numcontinuousactions", 0))
    branches = integers(spec.get("branchsizes", ""))
    if continuous_size or branches or brain.get("hasupgradedbrainparameterswithactionspec") == "1":
        return continuous_size, tuple(branches)
    sizes = integers(brain.get("vectoractionsize", ""))
    return (sum(sizes[:1]), ()) if brain.get("vectoractionspacetype") == "1" else (0, tuple(sizes))


def _built_in_sensor(fields: dict[str, Any], project: Project) -> Sensor | None:
    """Components are known by their fields, so that their subclasses and 2D twins are too."""
    if "sensorname" not in fields:
        return None
    name, shape = fields["sensorname"], tuple[int, ...]()
    channels = 1 if fields.get("grayscale") == "1" else 3
    if "raysperdirection" in fields:
        shape = ((len(fields["detectabletags"]) + 2) * (2 * int(fields["raysperdirection"]) + 1),)
    elif {"camera", "width", "height", "grayscale"} <= fields.keys():
        shape = (channels, int(fields["height"]), int(fields["width"]))
    elif "rendertexture" in fields and (asset := project.asset(fields["rendertexture"])):
        texture = next(iter(read_objects(asset).values())).fields
        shape = (channels, int(texture["m_Height"]), int(texture["m_Width"]))
    elif {"maxnumobservables", "observablesize"} <= fields.keys():
        shape = (int(fields["maxnumobservables"]), int(fields["observablesize"]))
    elif {"observationsize", "observationtype"} <= fields.keys():
        shape = (int(fields["observationsize"]),)
    return _stacked(name, shape, fields.get("observationstacks", "1")) if shape else None


def _stacked(name: str, shape: tuple[int, ...], stacks: str) -> Sensor:
    depth = int(stacks)
    if depth > 1:
        return Sensor(f"StackingSensor_size{depth}_{name}", (shape[0] * depth, *shape[1:]))
    return Sensor(name, shape)


def _script_name(script: UnityObject, kind: str, project: Project) -> str | None:
    """What to call the script if it is a SensorComponent or an ActuatorComponent, whichever `kind` says."""
    source = project.asset(script.fields.get("m_Script", {}))
    derives = rf"\bclass\s+\w+\s*:\s*[\w.]*{kind}Component".encode()
    if source and re.search(derives, source.read_bytes()):
        return source.stem
    fields = _plain(script.fields)  # a package's source is not under Assets
    if fields.keys() & _TELLING_FIELDS[kind]:
        return fields.get(f"{kind.lower()}name") or f"an unnamed {kind.lower()} component"
    return None


def _unity_order(sensor: Sensor) -> tuple:
    """InvariantCulture puts signs before digits before letters, and looks at case last."""
    return [(letter.isalnum(), letter) for letter in sensor.name.lower()], sensor.name.swapcase()
