"""What Unity's importer and Inspector would say about a model file."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from dojo_bridge.model_check.fit import OBSERVATION_PREFIXES, shape_text
from dojo_bridge.model_check.graph import dimensions, read_graph, real_inputs, type_name
from dojo_bridge.model_check.model import LEGACY_VERSION, NOISE, OLDEST_ACTIONS, Model
from dojo_trainers.core.errors import DojoError
from dojo_trainers.export import contract
from dojo_trainers.export.importer import Engine, Remark, import_findings

TRIAL_BATCH = 3


class Inspection(NamedTuple):
    graph: onnx.ModelProto
    model: Model | None  # None if a fault keeps it from running
    findings: list[Remark]


def inspect_model(path: Path, engine: Engine | None = None) -> Inspection:
    """By the rules of one engine, or else of all."""
    graph = read_graph(path)
    findings = [
        *import_findings(graph, engine),
        *_remarks(_weights(graph, path), _inputs(graph), _outputs(graph)),
    ]
    # All its tensors are floats, and 2.0 has no Deterministic Inference.
    barracuda = engine is Engine.BARRACUDA
    findings += [] if barracuda else _remarks(_types(graph))
    try:
        model = Model(path)
        findings += _remarks(_interface(model), _trial_run(model, needs_integers=not barracuda))
        if not barracuda and (missing := " or ".join(missing_deterministic_outputs(model))):
            findings.append(Remark(f"Keep Deterministic Inference off: there is no {missing}.", fault=False))
    except DojoError as error:
        explained = any(finding.fault for finding in findings)
        return Inspection(graph, None, findings if explained else [*findings, Remark(str(error))])
    return Inspection(graph, model, findings)


def _remarks(*checks: Iterator[Remark | str]) -> Iterator[Remark]:
    """A bare sentence is a fault."""
    return (Remark(each) if isinstance(each, str) else each for each in chain(*checks))


def _weights(graph: onnx.ModelProto, path: Path) -> Iterator[Remark | str]:
    tensors = graph.graph.initializer
    files = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    for name in sorted(files):
        if Path(name).name == name and (path.parent / name).is_file():
            yield Remark(f"The weights are in '{name}'. Copy it too, and keep its name.", fault=False)
        else:
            yield f"The weights are in '{name}', which must lie beside the model and does not."
    for tensor in tensors:
        floats = tensor.data_type == onnx.TensorProto.FLOAT and not tensor.external_data
        if floats and np.isnan(onnx.numpy_helper.to_array(tensor)).any():
            yield f"The weights '{tensor.name}' hold NaN: training had diverged."
            return


def _inputs(graph: onnx.ModelProto) -> Iterator[Remark | str]:
    for tensor in real_inputs(graph):
        name, shape = tensor.name, dimensions(tensor)
        if name not in (contract.ACTION_MASKS, contract.RECURRENT_IN, NOISE) and not _is_observation(name):
            yield f"Unity does not know the input '{name}', and throws at Play."
            continue
        if type_name(tensor) != "float32":
            yield f"Input {name} is {type_name(tensor)}, but Unity feeds float32."
        if len(shape) < 2 or None in shape[1:]:
            yield f"Input {name} is [{shape_text(shape)}], but needs a batch and then fixed sizes."
        elif shape[0] is not None:
            yield f"Input {name} has a fixed batch of {shape[0]}, but the number of agents varies."


def _is_observation(name: str) -> bool:
    return name.rstrip("0123456789") in OBSERVATION_PREFIXES and not name.endswith("_")


def _outputs(graph: onnx.ModelProto) -> Iterator[Remark | str]:
    for name in (contract.VERSION_NUMBER, contract.MEMORY_SIZE):
        if all(tensor.name != name for tensor in graph.graph.output):
            yield f"The output '{name}' is missing."


def _types(graph: onnx.ModelProto) -> Iterator[Remark | str]:
    types = {tensor.name: type_name(tensor) for tensor in graph.graph.output}
    for name in (
        contract.VERSION_NUMBER,
        contract.MEMORY_SIZE,
        contract.CONTINUOUS_SHAPE,
        contract.DISCRETE_SHAPE,
        contract.CONTINUOUS_ACTIONS,
        contract.DETERMINISTIC_CONTINUOUS_ACTIONS,
        contract.RECURRENT_OUT,
    ):
        if name in types and not types[name].startswith("float"):
            yield f"Output {name} is {types[name]}, but Unity reads it as float32."


def _interface(model: Model) -> Iterator[Remark | str]:
    if not LEGACY_VERSION <= model.version <= contract.MODEL_VERSION:
        yield f"The version_number is {model.version}, but Unity takes only 2 and 3."
    elif model.legacy and model.memory_size:
        yield "Unity refuses version 2 models with memory. Train it again."
    yield from _actions(model)

    if model.branches and contract.ACTION_MASKS not in model.inputs:
        yield f"Discrete actions need the input '{contract.ACTION_MASKS}'."
    if model.memory_size and contract.RECURRENT_IN not in model.inputs:
        yield f"A memory needs the input '{contract.RECURRENT_IN}'."
    if model.memory_size and contract.RECURRENT_OUT not in model.outputs:
        yield f"A memory needs the output '{contract.RECURRENT_OUT}'."
    fed = {contract.ACTION_MASKS: (sum(model.branches),), contract.RECURRENT_IN: (1, model.memory_size)}
    for name, shape in fed.items():
        if model.inputs.get(name, shape) != shape:
            yield f"Input {name} takes {shape_text(model.inputs[name])}, but gets {shape_text(shape)}."

    observations = [name for name in model.inputs if _is_observation(name)]
    if not observations:
        yield "The model has no observation input."
    if not model.legacy:
        for name in map(contract.observation_name, range(len(observations))):
            if name not in observations:
                yield f"The input {name} is missing, though Unity numbers sensors from 0 without gaps."


def _actions(model: Model) -> Iterator[Remark | str]:
    sampled = (contract.CONTINUOUS_ACTIONS, contract.DISCRETE_ACTIONS)
    best = (contract.DETERMINISTIC_CONTINUOUS_ACTIONS, contract.DETERMINISTIC_DISCRETE_ACTIONS)
    if not {*sampled, *best, OLDEST_ACTIONS} & set(model.outputs):
        yield "The model has no action output."
        return
    shapes = (contract.CONTINUOUS_SHAPE, contract.DISCRETE_SHAPE)
    sizes = (model.continuous_size, model.branches)
    for *names, shape, size in zip(sampled, best, shapes, sizes, strict=True):
        if not size and set(names) & set(model.outputs):
            yield f"The output '{shape}' is {'zero' if shape in model.outputs else 'missing'}."
    for name in filter(None, model.action_outputs(deterministic=False)):
        if name not in model.outputs:
            yield f"The output '{name}' is missing, so Unity throws at Play."


def missing_deterministic_outputs(model: Model) -> list[str]:
    return [name for name in model.action_outputs(deterministic=True) if name and name not in model.outputs]


def _trial_run(model: Model, needs_integers: bool) -> Iterator[Remark | str]:
    """Declared output shapes are often wrong or absent, so look at the real ones."""
    outputs = model.run_on_zeros(TRIAL_BATCH)
    widths = {contract.RECURRENT_OUT: model.memory_size}
    for deterministic in (False, True):
        continuous, discrete = model.action_outputs(deterministic)
        if continuous in outputs:
            widths[continuous] = model.continuous_size
        if discrete in outputs:
            widths[discrete] = sum(model.branches) if model.legacy else len(model.branches)
            if needs_integers and not model.legacy and outputs[discrete].dtype.kind != "i":
                yield f"Output {discrete} is {outputs[discrete].dtype}, but Unity reads integer indices."
    for name, width in widths.items():
        output = outputs.get(name)
        if output is not None and (output.shape[:1] != (TRIAL_BATCH,) or output.size != TRIAL_BATCH * width):
            found = shape_text(output.shape)
            yield f"For {TRIAL_BATCH} agents {name} is {found}, but should hold {width} for each."
