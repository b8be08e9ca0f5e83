"""Holding a model against an agent's setup, part of which may be hidden in C#."""

import logging
from collections.abc import Iterator
from pathlib import Path

from dojo_bridge.envs.options import SingleSceneOptions
from dojo_bridge.envs.probing import find_spec, only_behavior
from dojo_bridge.model_check.fit import OBSERVATION_PREFIXES, action_misfits, sensor_misfits, shape_text
from dojo_bridge.model_check.inspector import missing_deterministic_outputs
from dojo_bridge.model_check.model import Model
from dojo_bridge.model_check.project import Project
from dojo_bridge.model_check.unity_agents import HEURISTIC_ONLY, AgentReader, AgentSetup, read_agents
from dojo_trainers.core.errors import DojoError
from dojo_trainers.export import contract
from dojo_trainers.export.importer import Remark

log = logging.getLogger(__name__)


def find_setups(asset: str | Path | None, options: SingleSceneOptions) -> list[AgentSetup]:
    """Those of one behavior in a prefab or scene file, or else in the scene as it plays."""
    if not asset:
        with options.open() as environment:
            return [AgentSetup(find_spec(environment, options.behavior))]
    setups = read_agents(Path(asset))
    behavior = only_behavior(options.behavior, {setup.spec.behavior for setup in setups}, str(asset))
    return [setup for setup in setups if setup.spec.behavior == behavior]


def project_setups(
    project: Project, behavior: str | None, model: Path, trained_for: str
) -> dict[AgentSetup, str]:
    """Those of one behavior in a project, each with a file that has it.

    With none named, it is the one that the model was trained for, is named after or is in the slot of.
    """
    behaviors = (reader := AgentReader(project)).behaviors
    for reason in dict.fromkeys(reader.unread):
        log.warning(f"Not compared: {reason}")
    if not behaviors:
        raise DojoError(f"No scene or prefab under {project.assets} has Behavior Parameters.")
    users = (name for name, agents in behaviors.items() if any(a.model == model.resolve() for a in agents))
    hints = trained_for, model.stem, model.stem.rpartition("-")[0], *users
    named = behavior or next(filter(behaviors.__contains__, hints), None)
    agents = behaviors[only_behavior(named, behaviors, "The project")]
    playing = [agent for agent in agents if agent.active and agent.behavior_type != HEURISTIC_ONLY] or agents
    return {agent.setup: project.name(agent.file) for agent in playing}


def compare(model: Model, setup: AgentSetup) -> Iterator[Remark]:
    if not setup.sensor_scripts:
        yield from map(Remark, sensor_misfits(model, setup.spec) or _reordered(model, setup))
    elif not model.legacy:
        yield from _known_sensors(model, setup)
    if not setup.actuator_scripts:
        yield from map(Remark, action_misfits(model, setup.spec))
    for kind, scripts in (("sensors", setup.sensor_scripts), ("actions", setup.actuator_scripts)):
        if scripts:
            text = (
                f"The {kind} that {', '.join(scripts)} makes in C# were not compared. Use --env or --editor."
            )
            yield Remark(text, fault=False)
    if setup.deterministic and (missing := missing_deterministic_outputs(model)):
        yield Remark(f"Deterministic Inference is on, but the model has no {' or '.join(missing)}.")


def _reordered(model: Model, setup: AgentSetup) -> Iterator[str]:
    """Unity sorts sensors by name and compares only sizes, so it does not notice that two have swapped."""
    trained = model.metadata.sensors
    for index, sensor in enumerate(setup.spec.sensors):
        if sensor.name in trained and trained[index : index + 1] != (sensor.name,):
            was, now = map(contract.observation_name, (trained.index(sensor.name), index))
            yield f"Sensor '{sensor.name}' fed {was} in training, and now feeds {now}. Undo any renaming."


def _known_sensors(model: Model, setup: AgentSetup) -> Iterator[Remark]:
    """Unknown sensors may come anywhere in between, but the known ones keep their order."""
    shapes = [shape for name, shape in model.inputs.items() if name.startswith(OBSERVATION_PREFIXES)]
    for sensor in setup.spec.sensors:
        if sensor.shape in shapes:
            shapes = shapes[shapes.index(sensor.shape) + 1 :]
        else:
            yield Remark(f"The model has no input for sensor '{sensor.name}' ({shape_text(sensor.shape)}).")
