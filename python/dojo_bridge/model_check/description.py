"""The lines in which `check` lists a model and an agent."""

import math

from dojo_bridge.model_check.fit import shape_text
from dojo_bridge.model_check.graph import dimensions, real_inputs, type_name
from dojo_bridge.model_check.inspector import Inspection
from dojo_bridge.model_check.unity_agents import AgentSetup
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.export import contract
from dojo_trainers.export.checksum import CHECKSUM_KEY
from dojo_trainers.export.importer import opset_of
from dojo_trainers.export.metadata import read_metadata


def describe(inspection: Inspection) -> list[str]:
    graph, model, _ = inspection
    weights = sum(math.prod(tensor.dims) for tensor in graph.graph.initializer)
    producer = f"{graph.producer_name} {graph.producer_version}".strip() or "an unknown program"
    lines = [f"  file     opset {opset_of(graph)}, {weights:,} weights, made by {producer}"]
    metadata = read_metadata(graph)
    checksum = next((entry.value for entry in graph.metadata_props if entry.key == CHECKSUM_KEY), "")
    facts = metadata.model_dump(exclude={"sensors"}) | {"checksum": checksum}
    lines += [
        f"  {name:<8} {f'{fact:,}' if name == 'step' else fact}" for name, fact in facts.items() if fact
    ]
    sensors = {contract.observation_name(index): name for index, name in enumerate(metadata.sensors)}
    if model:
        lines.append(f"  model    version {model.version}, memory {model.memory_size}")
        spec = BehaviorSpec((), model.continuous_size, model.branches)
        lines.append(f"  actions  {spec.describe_actions()}")
    for side, tensors in (("input", real_inputs(graph)), ("output", graph.graph.output)):
        for tensor in tensors:
            sizes = ", ".join(str(size or "?") for size in dimensions(tensor))
            sensor = sensors.get(tensor.name, tensor.name)
            source = f", from sensor '{sensor}'" * (sensor != tensor.name)
            lines.append(f"  {side:<8} {tensor.name} {type_name(tensor)} [{sizes}]{source}")
    return lines


def describe_setup(setup: AgentSetup, file: str = "") -> list[str]:
    spec = setup.spec
    return [
        f"Behavior '{spec.behavior}'" + f" in {file}" * bool(file),
        *(f"  sensor   {sensor.name} [{shape_text(sensor.shape)}]" for sensor in spec.sensors),
        *(f"  sensor   whatever {script} makes" for script in setup.sensor_scripts),
        f"  actions  {spec.describe_actions()}",
        *(f"  actions  whatever {script} makes" for script in setup.actuator_scripts),
    ]
