"""The lines in which `check` lists a model and an agent."""

import math

from dojo_bridge.model_check.fit import shape_text
from dojo_bridge.model_check.graph import dimensions, real_inputs, type_name
from dojo_bridge.model_check.inspector import Inspection
from dojo_bridge.model_check.unity_agents import AgentSetup
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.export.importer import opset_of


def describe(inspection: Inspection) -> list[str]:
    graph, model, _ = inspection
    weights = sum(math.prod(tensor.dims) for tensor in graph.graph.initializer)
    producer = f"{graph.producer_name} {graph.producer_version}".strip() or "an unknown program"
    lines = [f"  file     opset {opset_of(graph)}, {weights:,} weights, made by {producer}"]
    if model:
        lines.append(f"  model    version {model.version}, memory {model.memory_size}")
        spec = BehaviorSpec((), model.continuous_size, model.branches)
        lines.append(f"  actions  {spec.describe_actions()}")
    for side, tensors in (("input", real_inputs(graph)), ("output", graph.graph.output)):
        for tensor in tensors:
            sizes = ", ".join(str(size or "?") for size in dimensions(tensor))
            lines.append(f"  {side:<8} {tensor.name} {type_name(tensor)} [{sizes}]")
    return lines


def describe_setup(setup: AgentSetup) -> list[str]:
    spec = setup.spec
    return [
        f"Behavior '{spec.behavior}'",
        *(f"  sensor   {sensor.name} [{shape_text(sensor.shape)}]" for sensor in spec.sensors),
        *(f"  sensor   whatever {script} makes" for script in setup.sensor_scripts),
        f"  actions  {spec.describe_actions()}",
        *(f"  actions  whatever {script} makes" for script in setup.actuator_scripts),
    ]
