"""Making the .onnx of an actor, and proving it before anyone relies on it."""

import io
import warnings
from importlib.metadata import version

import numpy as np
import onnx
import onnxruntime
import torch

from dojo_trainers.core.errors import DojoError
from dojo_trainers.export import contract
from dojo_trainers.export.checksum import with_checksum
from dojo_trainers.export.graph import ModelGraph, UnityGraph
from dojo_trainers.export.importer import adapt_to_importers, import_findings
from dojo_trainers.maths.discrete import scores_of
from dojo_trainers.networks.actor import Actor

_TOLERANCE = 1e-3  # absolute and relative; two runtimes sum in different orders


def export_model(actor: Actor) -> bytes:
    """One self-contained model that meets Unity's contract and acts as `actor` does."""
    # A copy on the CPU in float32, built without touching the random numbers of the run.
    with torch.random.fork_rng(devices=[]), torch.device("cpu"), torch.no_grad():
        copy = Actor(actor.config)
        copy.load_state_dict(actor.state_dict())
        return export_graph(UnityGraph(copy).eval())


def export_graph(graph: ModelGraph) -> bytes:
    """Call it on the CPU, and without gradients."""
    model = _trace(graph)
    adapt_to_importers(model)
    _check_contract(model, graph)
    content = with_checksum(model.SerializeToString())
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
    model.producer_name, model.producer_version = "mlagents-dojo", version("mlagents-dojo")
    for output in model.graph.output:  # the tracer leaves some sizes symbolic that are in fact fixed
        sizes = zip(output.type.tensor_type.shape.dim, outputs[output.name].shape, strict=False)
        for dimension, size in list(sizes)[output.name in batched :]:
            dimension.dim_value = size
    return model


def _check_contract(model: onnx.ModelProto, graph: ModelGraph) -> None:
    if faults := [finding.text for finding in import_findings(model) if finding.fault]:
        raise DojoError(f"The network would not run in Unity. {' '.join(faults)}")
    if unread := graph.input_shapes.keys() - {value.name for value in model.graph.input}:
        raise DojoError(
            f"The network never reads {', '.join(sorted(unread))}. List the sensor under hidden_sensors."
        )


def _check_parity(content: bytes, graph: ModelGraph) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    generator = torch.Generator().manual_seed(1)
    for batch in (1, 7):
        inputs = graph.probe(batch, generator)
        expected = graph.named_outputs(inputs)
        try:
            session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
            results = session.run(list(expected), {name: value.numpy() for name, value in inputs.items()})
        except Exception as error:  # onnxruntime's errors share no base class
            raise DojoError(f"The exported model fails on a batch of {batch}: {error}") from error

        for (name, wanted), result in zip(expected.items(), results, strict=True):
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
