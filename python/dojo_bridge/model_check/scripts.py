"""What a project's C# may change at Play, which its scenes and prefabs therefore do not settle."""

from collections.abc import Iterable, Iterator

from dojo_bridge.model_check.csharp import Call, Class, Scripts, descendants, last_name, text_of

# A change is the name of a serialized field in lower case, or one of these.
ADDS_SENSOR, ACTIONS, DECISIONS, MODEL = "sensor", "actions", "decisions", "model"
BEHAVIOR_TYPE, BACKGROUND, LOGGING, STEPPING = "type", "background", "logging", "stepping"
VECTOR_FIELDS = frozenset({"vectorobservationsize", "numstackedvectorobservations"})

_ASSIGNED = {
    **{name: name.lower() for name in ("VectorObservationSize", "NumStackedVectorObservations")},
    **dict.fromkeys(("ActionSpec", "NumContinuousActions", "BranchSizes"), ACTIONS),
    **dict.fromkeys(("logEnabled", "filterLogType"), LOGGING),
    "BehaviorType": BEHAVIOR_TYPE,
    "runInBackground": BACKGROUND,
}
_REQUEST = "RequestDecision"
_CALLED = {"SetModel": MODEL, "EnvironmentStep": STEPPING}
_ADDED = {"SensorComponent": ADDS_SENSOR, "ActuatorComponent": ACTIONS, "DecisionRequester": DECISIONS}
# These names are common, so they count only in a class that names the component.
_OF_COMPONENTS = {
    "BehaviorParameters": ("Model",),
    "SensorComponent": (
        *("RaysPerDirection", "DetectableTags", "Width", "Height", "Grayscale", "RenderTexture"),
        *("SensorName", "ObservationStacks", "ObservationSize", "ObservableSize", "MaxNumObservables"),
    ),
}
_NAMING = ("identifier", "string_literal_content")
_WRITING = ("assignment_expression", "postfix_unary_expression", "prefix_unary_expression")


class Changes:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        suspects = scripts.mentioning(*_ASSIGNED, _REQUEST, *_CALLED, *_ADDED, *_OF_COMPONENTS)
        self._by_class = {each: found for each in suspects if (found := frozenset(_changes(each)))}
        self._of_agents = {each for each in self._by_class if scripts.derives(each, "Agent")}
        self._asking_others = set(filter(_asks_others, self._of_agents))

    def anywhere(self, change: str) -> bool:
        return any(change in found for found in self._by_class.values())

    def reaching(self, own: Iterable[Class]) -> dict[str, frozenset[str]]:
        """By class, for an agent that has `own`. Any script may reach it but another kind of agent's."""
        others = self._of_agents.difference(*map(self._scripts.ancestry, own))
        changes: dict[str, frozenset[str]] = {}
        for each, found in self._by_class.items():
            if each not in others:
                changes[each.name] = found.union(changes.get(each.name, ()))
            elif each in self._asking_others:
                changes.setdefault(each.name, frozenset({DECISIONS}))
        return changes


def _asks_others(declared: Class) -> bool:
    """Whether it calls RequestDecision on another object, as in a game of turns."""
    calls = (Call(declared, node) for node in descendants(declared.node, "invocation_expression"))
    return any(call.name == _REQUEST and call.receiver not in ("", "base") for call in calls)


def _changes(declared: Class) -> Iterator[str]:
    text = text_of(declared.node)
    assigned = _ASSIGNED | {
        name: name.lower()
        for component, names in _OF_COMPONENTS.items()
        if component in text
        for name in names
    }
    for node in descendants(declared.node, *_WRITING, "invocation_expression", *_NAMING):
        written = ""
        if node.type == "invocation_expression":
            call = Call(declared, node)
            if call.name in _CALLED:
                yield _CALLED[call.name]
            elif call.name == "AddComponent":
                added = text_of(node).rpartition("AddComponent")[2]
                yield from (change for component, change in _ADDED.items() if component in added)
            elif call.name.startswith(("Add", "Remove", "Clear", "Insert")):
                written = call.receiver
        elif node.type in _NAMING:  # a method may also be handed to an event, or to Invoke by its name
            yield from [DECISIONS] * (text_of(node) == _REQUEST)
        elif node.type == "assignment_expression" or {"++", "--"} & {each.type for each in node.children}:
            written = last_name(node)
        if written in assigned:
            yield assigned[written]
