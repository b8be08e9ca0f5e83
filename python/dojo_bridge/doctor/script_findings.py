"""Mistakes in the C# of a scene that has agents."""

import re
from collections.abc import Iterable, Iterator

from dojo_bridge.model_check.csharp import Call, Class, Scripts, descendants, last_name, text_of
from dojo_bridge.model_check.scripts import LOGGING, STEPPING
from dojo_bridge.model_check.unity_agents import AgentReader
from dojo_trainers.core.text import listed
from dojo_trainers.diagnosis.finding import Finding

_REWARDS = ("AddReward", "SetReward", "AddGroupReward", "SetGroupReward")
_ENDINGS = ("EndEpisode", "EpisodeInterrupted", "EndGroupEpisode", "GroupEpisodeInterrupted")
_EVERY_FRAME = ("Update", "LateUpdate")
_EVERY_STEP = ("OnActionReceived", "CollectObservations", "WriteDiscreteActionMask", "FixedUpdate")
_PLAYER_INPUT = re.compile(r"\b(Input|Keyboard|Mouse|Gamepad)\.|[wW]asPressed|\.triggered")
_ELAPSED = re.compile(r"Time\.(d|fixedD)eltaTime")


def script_findings(reader: AgentReader, component: Class) -> Iterator[Finding]:
    scripts = reader.project.scripts

    def finding(kind: str, calls: list[Call], problem: str, cure: str) -> Finding:
        places = dict.fromkeys(
            f"{reader.project.name(c.place.path)}:{c.place.line_of(c.node)}" for c in calls
        )
        return Finding(kind, problem.format(listed(places, 1)), cure, next(iter(places)))

    for method in () if reader.changes.anywhere(STEPPING) else _EVERY_FRAME:
        if calls := list(filter(_depends_on_frames, scripts.calls_from(component, method, _needs_no_key))):
            names = " and ".join(dict.fromkeys(call.name for call in calls))
            problem = (
                f"{component.name}.{method}() calls {names} ({{}}). It runs once a frame, and in training a "
                "frame spans many physics steps, so the agent learns another game than it will play."
            )
            yield finding("frame-logic", calls, problem, "Move that code to FixedUpdate or OnActionReceived.")
    for method in () if reader.changes.anywhere(LOGGING) else _EVERY_STEP:
        if calls := list(filter(_is_log, scripts.calls_from(component, method, _is_certain))):
            problem = (
                f"{component.name}.{method}() writes to the log every time ({{}}), which slows training."
            )
            yield finding("step-logging", calls, problem, "Remove the line, or put it behind a switch.")
    if calls := list(_ends_on_hidden_timer(scripts, component)):
        problem = (
            "EndEpisode is called when a timer runs out that the agent does not observe ({}), so it learns "
            "that nothing more could have been earned there."
        )
        yield finding("own-timer", calls, problem, "Call EpisodeInterrupted there, or use Max Step.")


def _needs_no_key(call: Call) -> bool:
    """What a person sets off with a key does not happen in training."""
    return not any(_PLAYER_INPUT.search(text_of(each)) for each in call.conditions)


def _depends_on_frames(call: Call) -> bool:
    """A reward that is paid by the second adds up to the same at any frame rate."""
    reward = call.name in _REWARDS and "eltaTime" not in text_of(call.node)
    return (reward or call.name in (*_ENDINGS, "RequestDecision")) and not call.is_optional


def _is_certain(call: Call) -> bool:
    return not (call.conditions or call.is_optional)


def _is_log(call: Call) -> bool:
    return (call.receiver, call.name) == ("", "print") or (call.receiver, call.name[:3]) == ("Debug", "Log")


def _ends_on_hidden_timer(scripts: Scripts, component: Class) -> Iterator[Call]:
    """Not where the time-out has a reward of its own: then it is meant as a defeat or a win."""
    ancestry = scripts.ancestry(component)
    if not scripts.derives(component, "Agent"):
        return
    methods = [
        (each, name, body) for each in ancestry for name, found in each.methods.items() for body in found
    ]
    ticking = (*_EVERY_FRAME, *_EVERY_STEP)
    timers = {
        last_name(node)
        for each, name, body in methods
        for node in (descendants(body, "assignment_expression") if name in ticking else ())
        if _ELAPSED.fullmatch(text_of(node.child_by_field_name("right"))) and not Call(each, node).conditions
    }
    timers -= _names(body for _, _, body in methods if "AddObservation" in text_of(body))
    for name in ticking if timers else ():
        for call in scripts.calls_from(component, name, _needs_no_key):
            if call.name == "EndEpisode" and (test := next(iter(call.conditions), None)) and test.parent:
                compares = text_of(test.child_by_field_name("operator")) in ("<", "<=", ">", ">=")
                branch = test.parent.child_by_field_name("consequence")
                alone = branch and list(descendants(branch, "invocation_expression"))
                plain = alone and all(node == call.node or _is_log(Call(call.place, node)) for node in alone)
                if compares and plain and timers & _names([test]):
                    yield call


def _names(nodes: Iterable) -> set[str]:
    return {text_of(name) for node in nodes for name in descendants(node, "identifier")}
