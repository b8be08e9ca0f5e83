"""From a Unity project's files to its diagnosis, with no Play."""

from collections import Counter
from pathlib import Path

from dojo_bridge.doctor.diagnosis import Diagnosis, list_findings
from dojo_bridge.doctor.project_findings import ProjectFindings
from dojo_bridge.envs.probing import require_behavior
from dojo_bridge.model_check.package import package_version
from dojo_bridge.model_check.project import Project
from dojo_bridge.model_check.unity_agents import AgentReader, AgentSetup, PlacedAgent
from dojo_trainers.core.text import counted, listed, printable


def examine_project(path: str | Path, behavior: str | None) -> Diagnosis:
    reader = AgentReader(project := Project.at(path))
    require_behavior(behavior, reader.behaviors)
    behaviors = {name: agents for name, agents in reader.behaviors.items() if behavior in (None, name)}
    finder = ProjectFindings(reader)
    findings = {name: finder.of_behavior(agents) for name, agents in behaviors.items()}
    version = package_version(project.assets)
    title = f"{project.assets.parent}: {f'ML-Agents {version}, ' if version else ''}"
    parts = [[title + counted(len(reader.behaviors), "behavior")]]
    parts += [_describe(name, agents, reader) for name, agents in behaviors.items()]
    if findings:
        next(iter(findings.values())).extend(finder.of_settings())
    else:
        parts.append(["No scene or prefab under Assets has Behavior Parameters. Is the scene saved?"])
    unread = list(dict.fromkeys(reader.unread))
    parts.append([f"Not read: {reason}" for reason in unread[:5]])
    parts[-1] += [f"Not read: {counted(len(unread) - 5, 'more file')}"] * (len(unread) > 5)
    texts = ["\n".join(map(printable, lines)) for lines in parts if lines]
    return Diagnosis(findings, None, "", "\n\n".join(texts + [list_findings(findings)] * bool(findings)))


def _describe(name: str, agents: list[PlacedAgent], reader: AgentReader) -> list[str]:
    """The agents by file, under each setup that they have."""
    lines = [name]
    for setup in dict.fromkeys(agent.setup for agent in agents):
        rows = _setup_rows(setup)
        kinds = Counter((agent.file, _traits(agent, reader)) for agent in agents if agent.setup == setup)
        for (file, traits), count in kinds.items():
            rows.append(("In", f"{reader.project.name(file)}: {counted(count, 'agent')}, {traits}"))
        lines += [f"  {label:<9} {text}" for label, text in rows]
    return lines


def _setup_rows(setup: AgentSetup) -> list[tuple[str, str]]:
    sensors = [*map(str, setup.spec.sensors), *(f"whatever {each} makes" for each in setup.sensor_scripts)]
    actions = [setup.spec.describe_actions(), *(f"whatever {each} makes" for each in setup.actuator_scripts)]
    return [("Sensors", ", ".join(sensors) or "none"), ("Actions", ", ".join(actions))]


def _traits(agent: PlacedAgent, reader: AgentReader) -> str:
    if not agent.active:
        return "switched off" if agent.agent_scripts else "with no enabled Agent script"
    scripts = [source.name for guid in agent.agent_scripts if (source := reader.class_of(guid))]
    traits = [f"script {listed(scripts)}"] * bool(scripts) + [agent.behavior_type]
    traits += [f"Decision Period {agent.decision_period}"] * bool(agent.decision_period)
    return ", ".join(traits + ([f"model {agent.model.name}"] if agent.model else []))
