"""Making the .onnx of an actor, and proving it before anyone relies on it."""

import io
import logging
import warnings
from collections.abc import Iterator
from copy import deepcopy
from importlib.metadata import version
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, GameSpec
from dojo_trainers.export import contract
from dojo_trainers.export.graph import ModelGraph, UnityGraph
from dojo_trainers.export.importer import engine_of, import_findings
from dojo_trainers.export.metadata import stamp
from dojo_trainers.export.rewrites import adapt_to_importers
from dojo_trainers.maths.discrete import scores_of
from dojo_trainers.networks.actor import Actor

logger = logging.getLogger(__name__)

_TOLERANCE = 1e-3  # absolute and relative; two runtimes sum in different orders


def export_model(actor: Actor, **metadata: Any) -> bytes:
    """One self-contained model that meets Unity's contract, acts as `actor` does and carries `metadata`."""
    # A copy on the CPU in float32, built without touching the random numbers of the run.
    with torch.random.fork_rng(devices=[]), torch.device("cpu"), torch.no_grad():
        copy = Actor(actor.config)
        copy.load_state_dict(actor.state_dict())
        return export_graph(UnityGraph(copy).eval(), **metadata)


def require_exportable(actor: Actor, spec: BehaviorSpec) -> None:
    """For the start of a run: refuses a network that the scene's package, if known, could not run."""
    require_engine(export_model(actor), spec)


def require_engine(content: bytes, spec: BehaviorSpec) -> None:
    engine = engine_of(spec.package_version) if isinstance(spec, GameSpec) else None
    for text, fault in import_findings(onnx.load_from_string(content), engine):
        if fault:
            raise DojoError(f"The network would not run in this project. {text}")
        logger.warning(text)


def export_graph(graph: ModelGraph, **metadata: Any) -> bytes:
    """Call it on the CPU, and without gradients."""
    model = _trace(graph)
    _declare_unread_inputs(model, graph)
    adapt_to_importers(model, *_all_values(model, graph))
    if faults := [finding.text for finding in import_findings(model) if finding.fault]:
        raise DojoError(f"The network would not run in Unity. {' '.join(faults)}")
    content = stamp(model, sensors=[sensor.name for sensor in graph.spec.sensors], **metadata)
    _check_parity(content, graph)
    return content


def _trace(graph: ModelGraph) -> onnx.ModelProto:
    inputs = graph.probe(2, torch.Generator().manual_seed(0))
    outputs = graph.named_outputs(inputs)
    batched = [name for name in [*inputs, *outputs] if name not in graph.constants]
    buffer = io.BytesIO()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the parity check catches what the tracer warns of
            torch.onnx.export(
                graph,
                tuple(inputs.values()),
                buffer,  # type: ignore[arg-type]
                input_names=list(inputs),
                output_names=list(outputs),
                dynamic_axes={name: {0: "batch"} for name in batched},
                opset_version=contract.OPSET,
                dynamo=False,
            )
    except Exception as error:  # a custom encoder may fail in any way
        raise DojoError(f"The network cannot be exported to ONNX: {str(error).splitlines()[0]}") from error

    model = onnx.load_from_string(buffer.getvalue())
    model.producer_name, model.producer_version = contract.PRODUCER, version("mlagents-dojo")
    for output in model.graph.output:  # the tracer leaves some sizes symbolic that are in fact fixed
        sizes = zip(output.type.tensor_type.shape.dim, outputs[output.name].shape, strict=False)
        for dimension, size in list(sizes)[output.name in batched :]:
            dimension.dim_value = size
    return model


def _declare_unread_inputs(model: onnx.ModelProto, graph: ModelGraph) -> None:
    """Unity wants an input for every sensor, and PyTorch drops one that nothing reads."""
    read = {value.name for value in model.graph.input}
    if unread := graph.needed_inputs - read:
        raise DojoError(
            f"The network never reads {', '.join(sorted(unread))}. List the sensor under hidden_sensors."
        )
    del model.graph.input[:]
    for name, shape in graph.input_shapes.items():
        model.graph.input.append(
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
        )


def _all_values(model: onnx.ModelProto, graph: ModelGraph) -> list[dict[str, np.ndarray]]:
    """Every tensor of the model, for batches of one and of two."""
    opened = deepcopy(model)
    del opened.graph.output[:]
    names = [name for node in model.graph.node for name in node.output if name]
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return [weights | values for _, values in _runs(opened.SerializeToString(), graph, (1, 2))]


def _runs(
    content: bytes, graph: ModelGraph, batches: tuple[int, ...]
) -> Iterator[tuple[dict[str, Tensor], dict[str, np.ndarray]]]:
    """For each size of batch: random inputs, and the model's inputs and outputs in onnxruntime."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    generator, session = torch.Generator().manual_seed(1), None
    for batch in batches:
        inputs = graph.probe(batch, generator)
        values = {name: value.numpy() for name, value in inputs.items()}
        try:
            session = session or onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            results = session.run(None, values)
        except Exception as error:  # onnxruntime's errors share no base class
            raise DojoError(f"The exported model fails on a batch of {batch}: {error}") from error
        yield (
            inputs,
            values | {out.name: each for out, each in zip(session.get_outputs(), results, strict=True)},
        )


def _check_parity(content: bytes, graph: ModelGraph) -> None:
    for inputs, results in _runs(content, graph, (1, 7)):
        for name, wanted in graph.named_outputs(inputs).items():
            result = results[name]
            if name == contract.DETERMINISTIC_DISCRETE_ACTIONS:
                # Near ties may break either way, so compare the scores of the two choices.
                scores, branches = graph.scores(inputs), graph.spec.branches
                result = scores_of(scores, torch.from_numpy(result), branches).numpy()
                wanted = scores_of(scores, wanted, branches)
            elif name in (contract.CONTINUOUS_ACTIONS, contract.DISCRETE_ACTIONS):
                continue  # sampled
            if result.shape != wanted.shape or not np.allclose(result, wanted, _TOLERANCE, _TOLERANCE):
                raise DojoError(
                    f"The exported model disagrees with the network about {name}, and was not saved."
                )
