"""Mistakes in how a project's agents are set up."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from dojo_bridge.doctor.script_findings import script_findings
from dojo_bridge.model_check.model import Model
from dojo_bridge.model_check.scripts import BACKGROUND, BEHAVIOR_TYPE, DECISIONS, MODEL, VECTOR_FIELDS
from dojo_bridge.model_check.setups import compare
from dojo_bridge.model_check.unity_agents import (
    DEFAULT,
    HEURISTIC_ONLY,
    INFERENCE_ONLY,
    AgentReader,
    AgentSetup,
    PlacedAgent,
)
from dojo_bridge.model_check.unity_files import read_text
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import listed
from dojo_trainers.diagnosis.finding import Finding

_PLAIN_AGENT = "88b6042bc9a5d4aa58d931eae49442e5"  # the GUID of the package's Agent.cs
_FILES_SHOWN = 3


class ProjectFindings:
    """Reports only what the files settle: nothing that a script may change at Play."""

    def __init__(self, reader: AgentReader) -> None:
        self._reader, self._name = reader, reader.project.name
        self._misfits: Callable[[Path, AgentSetup], str] = cache(self._misfits_of)
        self._models: dict[Path, Model] = {}
        self._scripts_seen: set[object] = set()

    def of_behavior(self, agents: list[PlacedAgent]) -> list[Finding]:
        """Each script is reported once, under the first behavior that shares a file with it."""
        agents = [agent for agent in agents if agent.active]
        training = [agent for agent in agents if agent.behavior_type == DEFAULT]
        files: dict[Finding, dict[str, None]] = {}
        for agent in agents:
            for finding in (*(() if training else self._untrained(agent)), *self._of_agent(agent)):
                files.setdefault(finding, {})[self._name(agent.file)] = None
        findings = [
            each._replace(
                problem=each.problem.replace("{}", listed(where, _FILES_SHOWN), 1), subject=next(iter(where))
            )
            for each, where in files.items()
        ]
        # An agent's own script counts under its own behavior.
        foreign = {guid for each in self._reader.behaviors.values() for a in each for guid in a.agent_scripts}
        foreign -= {guid for agent in agents for guid in agent.agent_scripts}
        skipped = set(map(self._reader.class_of, foreign))
        for file in dict.fromkeys(agent.file for agent in training or agents):
            for component in self._reader.running_scripts(file):
                if component not in self._scripts_seen and component not in skipped:
                    self._scripts_seen.add(component)
                    findings += script_findings(self._reader, component)
        return list(
            {finding.key if ":" in finding.subject else finding: finding for finding in findings}.values()
        )

    def of_settings(self) -> Iterator[Finding]:
        path = self._reader.project.assets.with_name("ProjectSettings") / "ProjectSettings.asset"
        off = path.is_file() and "\n  runInBackground: 0" in read_text(path)
        if off and not self._reader.changes.anywhere(BACKGROUND):
            yield Finding(
                "no-background",
                f"Run In Background is off ({self._name(path)}), so training stalls when Unity loses "
                "the focus.",
                "Turn it on under Edit > Project Settings > Player > Resolution and Presentation.",
                self._name(path),
            )

    def _untrained(self, agent: PlacedAgent) -> Iterator[Finding]:
        """For a behavior with no agent at Default. A heuristic beside other agents is a player or a rival."""
        others = (
            each for agents in self._reader.behaviors.values() for each in agents if each.file == agent.file
        )
        rival = agent.behavior_type == HEURISTIC_ONLY and any(
            e.behavior_type != HEURISTIC_ONLY for e in others
        )
        if not rival and BEHAVIOR_TYPE not in agent.changes:
            yield Finding(
                agent.behavior_type.lower().replace(" ", "-"),
                f"Behavior Type is {agent.behavior_type} in {{}}, so no trainer will hear from it.",
                "To train it, set Behavior Type to Default. With no trainer, that plays the model too.",
            )

    def _of_agent(self, agent: PlacedAgent) -> Iterator[Finding]:
        scripts, spec = agent.agent_scripts, agent.setup.spec
        known = all(guid == _PLAIN_AGENT or self._reader.class_of(guid) for guid in scripts)
        if known and agent.decision_period is None and DECISIONS not in agent.changes:
            yield Finding(
                "no-decisions",
                "An agent in {} has no Decision Requester, and no script of its calls RequestDecision.",
                "Add a Decision Requester to the object that has the Behavior Parameters.",
            )
        if len(scripts) > 1 and _PLAIN_AGENT in scripts:
            yield Finding(
                "two-agents",
                "An object in {} has a plain Agent beside your own. It observes and earns nothing.",
                "Remove the component named Agent. Unity adds it if the Decision Requester comes first.",
            )
        counted = agent.observed is not None and agent.changes.isdisjoint(VECTOR_FIELDS)
        if counted and (added := len(agent.observed or ())) != agent.space_size:
            yield Finding(
                "observation-count",
                f"Space Size is {agent.space_size} in {{}}, but CollectObservations adds {added}.",
                f"Set Vector Observation > Space Size to {added}, and train a new model.",
            )
        if not agent.setup.actuator_scripts and min(spec.branches, default=2) < 2:
            yield Finding(
                "idle-branch",
                f"The discrete branches in {{}} are {list(spec.branches)}, and one of size "
                f"{min(spec.branches)} offers no choice.",
                "Remove it in Behavior Parameters, or give it a size of 2 or more. Then train a new model.",
            )
        if MODEL in agent.changes or agent.behavior_type == HEURISTIC_ONLY:
            return
        if not agent.model and agent.behavior_type == INFERENCE_ONLY and BEHAVIOR_TYPE not in agent.changes:
            yield Finding(
                "no-model",
                "An agent in {} is Inference Only with an empty or missing Model, so Play throws an error.",
                "Drag a model onto Model, or set Behavior Type to Default.",
            )
        if agent.model and (misfits := self._misfits(agent.model, agent.setup)):
            yield Finding(
                "stale-model",
                f"The agent in {{}} no longer fits its model, {self._name(agent.model)}. {misfits}",
                "Train a new model, or undo the change to the agent.",
            )

    def _misfits_of(self, path: Path, setup: AgentSetup) -> str:
        if path.suffix.lower() != ".onnx":
            return ""
        try:
            model = self._models[path] = self._models.get(path) or Model(path)
        except DojoError as error:
            self._reader.unread.append(str(error))
            return ""
        return " ".join(remark.text for remark in compare(model, setup) if remark.fault)
