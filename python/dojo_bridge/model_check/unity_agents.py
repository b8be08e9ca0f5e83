"""The agents of a prefab, a scene or a project, with the sensors and actions they would have at Play."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from dojo_bridge.model_check.csharp import Class
from dojo_bridge.model_check.observations import observed_values
from dojo_bridge.model_check.prefabs import Hierarchy, Part, Prefabs
from dojo_bridge.model_check.project import Project
from dojo_bridge.model_check.scripts import ACTIONS, ADDS_SENSOR, VECTOR_FIELDS, Changes
from dojo_bridge.model_check.unity_files import integers, read_objects, read_text
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import GameSpec, Sensor

DEFAULT, HEURISTIC_ONLY, INFERENCE_ONLY = BEHAVIOR_TYPES = "Default", "Heuristic Only", "Inference Only"

# A package's source is not under Assets, so its components are known by their fields.
_BEHAVIOR = re.compile(r"\n  (m_B|b)rainParameters:")
_AGENT = re.compile(r"\n  (hasUpgradedFromAgentParameters|agentParameters):")
_TELLING_FIELDS = {
    "Sensor": re.compile(r"\n  ((m_S|s|S)ensorName|CellScaleX):"),
    "Actuator": re.compile(r"\n  (m_A|a|A)(ctuatorName|ctionSpec):"),
}


class AgentSetup(NamedTuple):
    spec: GameSpec
    deterministic: bool = False
    # Scripts that make or resize sensors or actions in C#. The spec lacks those sensors.
    sensor_scripts: tuple[str, ...] = ()
    actuator_scripts: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        return not (self.sensor_scripts or self.actuator_scripts)


class PlacedAgent(NamedTuple):
    """A GameObject that has Behavior Parameters."""

    file: Path
    name: str  # as `model_set_in` has it
    setup: AgentSetup
    active: bool
    behavior_type: str
    model: Path | None
    model_set_in: Path  # the prefab or scene that has the last word on the Model slot
    agent_scripts: tuple[str, ...]  # the GUIDs of its Agent components
    decision_period: int | None  # of its Decision Requester
    space_size: int
    observed: tuple[str, ...] | None  # what CollectObservations adds, if that is certain
    changes: frozenset[str]  # what scripts may change of it

    @property
    def behavior(self) -> str:
        return self.setup.spec.behavior


def read_agents(path: Path) -> list[AgentSetup]:
    """Each different setup of one file once. Agents that are switched off count only if all are."""
    reader = AgentReader(Project.around(path))
    if not (agents := reader.agents_in(path)):
        lost = " Some of its prefabs were not found under Assets." if reader.prefabs.missing else ""
        raise DojoError(f"{path} holds no Behavior Parameters.{lost}")
    active = {agent.behavior for agent in agents if agent.active}
    return list(dict.fromkeys(each.setup for each in agents if each.active or each.behavior not in active))


class AgentReader:
    def __init__(self, project: Project) -> None:
        self.project, self.prefabs = project, Prefabs(project)
        self.unread: list[str] = []  # why files were left out of `behaviors`
        self._hierarchies: dict[Path, Hierarchy] = {}
        self._referring: list[Path] = []  # the files whose scripts could spawn a prefab
        self._observed = cache(lambda source: source and observed_values(project.scripts, source))

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.project.scripts)

    @cached_property
    def behaviors(self) -> dict[str, list[PlacedAgent]]:
        """The agents of every scene, and of the prefabs that are placed nowhere and so may be spawned."""
        behaviors = defaultdict(list)
        for file in self._files_with_agents():
            try:
                for agent in self.agents_in(file):
                    behaviors[agent.behavior].append(agent)
            except DojoError as error:
                self.unread.append(str(error))
        return {name: self._in_use(agents) for name, agents in sorted(behaviors.items())}

    def agents_in(self, file: Path) -> list[PlacedAgent]:
        try:
            self._hierarchies[file] = hierarchy = Hierarchy(self.prefabs.expand(file))
            return [
                self._agent(file, hierarchy.parts[part.owner].owner, part)
                for part in hierarchy.parts.values()
                if part.saved.kind == "MonoBehaviour"
                and _BEHAVIOR.search(part.saved.text)
                and hierarchy.lineage(part.owner)
            ]
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise DojoError(f"{file} has a missing or unreadable field: {error}") from error

    def running_scripts(self, file: Path) -> list[Class]:
        """The classes of the enabled components of a file that has agents."""
        hierarchy, running = self._hierarchies[file], dict[str, Class | None]()
        for owner, scripts in hierarchy.scripts.items():
            for script in scripts:
                guid = script.saved.guid("m_Script")
                if guid not in running and script.is_on("m_Enabled") and hierarchy.is_active(owner):
                    running[guid] = self.class_of(guid)
        return list(filter(None, running.values()))

    def class_of(self, guid: str) -> Class | None:
        return self.project.scripts.component(self.project.asset(guid))

    def _in_use(self, agents: list[PlacedAgent]) -> list[PlacedAgent]:
        """Without those of prefabs that nothing refers to, unless the behavior has no others."""
        return [agent for agent in agents if agent.file not in self._unused] or agents

    @cached_property
    def _unused(self) -> set[Path]:
        prefabs = (
            file for file in self._hierarchies if file.suffix == ".prefab" and "Resources" not in file.parts
        )
        unused = {self.project.guid(file): file for file in prefabs}
        for file in self._referring if unused else ():
            with suppress(DojoError):
                text = read_text(file)
                unused = {guid: prefab for guid, prefab in unused.items() if guid not in text}
        return set(unused.values())

    def _files_with_agents(self) -> list[Path]:
        """A search of the texts spares expanding the many files that have none."""
        users: dict[Path | None, list[Path]] = defaultdict(list)  # by the prefab that they place
        found = []
        for file in (each for each in self.project.files if each.suffix in (".unity", ".prefab")):
            try:
                if "\n--- !u!" not in (text := read_text(file)):
                    read_objects(file)  # which says why
            except DojoError as error:
                self.unread.append(str(error))
                continue
            found += [file] * ("rainParameters:" in text)
            self._referring += [file] * ("\nMonoBehaviour:" in text or "\nPrefabInstance:" in text)
            for guid in set(re.findall(r"m_SourcePrefab: \{[^}]*guid: (\w+)", text)):
                users[self.project.asset(guid)].append(file)
        for file in found:
            found += [user for user in users[file] if user not in found]
        return sorted(file for file in found if not users[file])

    def _agent(self, file: Path, owner: int, behavior: Part) -> PlacedAgent:
        hierarchy, fields = self._hierarchies[file], _plain(behavior.fields())
        own, below = hierarchy.scripts[owner], list(hierarchy.scripts_below(owner))
        changes = self.changes.reaching(
            filter(None, (self.class_of(each.saved.guid("m_Script")) for each in below))
        )
        agents = [script for script in own if _AGENT.search(script.saved.text)]
        periods = (
            int(each.fields()["DecisionPeriod"]) for each in own if "\n  DecisionPeriod:" in each.saved.text
        )
        sensing, acting = (
            own if fields.get(f"usechild{kind}") == "0" else below for kind in ("sensors", "actuators")
        )
        guids = tuple(script.saved.guid("m_Script") for script in agents if script.is_on("m_Enabled"))
        observed = self._observed(self.class_of(guids[0])) if len(guids) == 1 else None
        thing, model_set_in = hierarchy.parts[owner], behavior.file_setting("m_Model")
        return PlacedAgent(
            file,
            (thing.saved.fields if thing.saved.path == model_set_in else thing.fields()).get("m_Name", ""),
            self._setup(fields, sensing, acting, changes, observed or ()),
            active=hierarchy.is_active(owner) and bool(guids),
            behavior_type=BEHAVIOR_TYPES[int(fields.get("behaviortype", 0))],
            model=self.project.model(fields.get("model", {}).get("guid", "")),
            model_set_in=model_set_in,
            agent_scripts=guids,
            space_size=int(_plain(fields["brainparameters"])["vectorobservationsize"]),
            observed=observed,
            decision_period=next(periods, None),
            changes=frozenset().union(*changes.values()),
        )

    def _setup(
        self,
        fields: dict[str, Any],
        sensing: list[Part],
        acting: list[Part],
        changes: dict[str, frozenset[str]],
        observed: tuple[str, ...],
    ) -> AgentSetup:
        def setters(wanted: Iterable[str]) -> list[str]:
            return [name for name, changed in sorted(changes.items()) if not changed.isdisjoint(wanted)]

        brain = _plain(fields["brainparameters"])
        sensors, sensor_scripts = [], setters([*VECTOR_FIELDS, ADDS_SENSOR])
        if (size := int(brain["vectorobservationsize"])) and not setters(VECTOR_FIELDS):
            names, stacks = observed * (len(observed) == size), brain["numstackedvectorobservations"]
            sensors.append(_stacked(f"VectorSensor_size{size}", (size,), stacks, names))
        for name, own_fields in self._components(sensing, "Sensor"):
            if sensor := _built_in_sensor(own_fields, self.project):
                sensor_scripts += (resizing := setters(own_fields))
                sensors += [] if resizing else [sensor]
            else:
                sensor_scripts.append(name)
        if fields.get("observableattributehandling", "0") != "0":
            sensor_scripts.append("[Observable]")
        actuator_scripts = [*(name for name, _ in self._components(acting, "Actuator")), *setters([ACTIONS])]

        spec = GameSpec(fields["behaviorname"], tuple(sorted(sensors, key=_unity_order)), *_actions(brain))
        scripts = (tuple(dict.fromkeys(each)) for each in (sensor_scripts, actuator_scripts))
        return AgentSetup(spec, fields.get("deterministicinference") == "1", *scripts)

    def _components(self, scripts: list[Part], kind: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """What to call each SensorComponent or ActuatorComponent, whichever `kind` says, and its fields."""
        for script in scripts:
            source = self.class_of(script.saved.guid("m_Script"))
            derives = source and self.project.scripts.derives(source, f"{kind}Component")
            if derives or _TELLING_FIELDS[kind].search(script.saved.text):
                fields = _plain(script.fields())
                name = fields.get(f"{kind.lower()}name") or f"an unnamed {kind.lower()} component"
                yield source.name if source and derives else name, fields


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
    name, shape, features = fields["sensorname"], tuple[int, ...](), tuple[str, ...]()
    channels = 1 if fields.get("grayscale") == "1" else 3
    if "raysperdirection" in fields:
        features = _ray_values(fields)
        shape = (len(features),)
    elif {"camera", "width", "height", "grayscale"} <= fields.keys():
        shape = (channels, int(fields["height"]), int(fields["width"]))
    elif "rendertexture" in fields and (asset := project.asset(fields["rendertexture"].get("guid", ""))):
        texture = next(iter(read_objects(asset).values())).fields
        shape = (channels, int(texture["m_Height"]), int(texture["m_Width"]))
    elif {"maxnumobservables", "observablesize"} <= fields.keys():
        shape = (int(fields["maxnumobservables"]), int(fields["observablesize"]))
    elif {"observationsize", "observationtype"} <= fields.keys():
        shape = (int(fields["observationsize"]),)
    return _stacked(name, shape, fields.get("observationstacks", "1"), features) if shape else None


def _ray_values(fields: dict[str, Any]) -> tuple[str, ...]:
    """In Unity's order, as "35° right: Wall"."""
    count, widest = int(fields["raysperdirection"]), float(fields.get("maxraydegrees", 70))
    turns = list(range(count, -count - 1, -1))
    if fields.get("alternatingrayorder") != "0":
        turns.sort(key=abs)
    rays = (f"{abs(n) * widest / count:.3g}° {'right' if n > 0 else 'left'}" if n else "ahead" for n in turns)
    return tuple(
        f"{ray}: {value}" for ray in rays for value in (*fields["detectabletags"], "miss", "distance")
    )


def _stacked(name: str, shape: tuple[int, ...], stacks: str, features: tuple[str, ...] = ()) -> Sensor:
    depth = int(stacks)
    if depth > 1:
        name, shape = f"StackingSensor_size{depth}_{name}", (shape[0] * depth, *shape[1:])
    return Sensor(name, shape, feature_names=features)


def _unity_order(sensor: Sensor) -> tuple:
    """InvariantCulture puts signs before digits before letters, and looks at case last."""
    return [(letter.isalnum(), letter) for letter in sensor.name.lower()], sensor.name.swapcase()
