"""What Unity's ONNX importers refuse or compute differently. Both export and `check` apply these rules."""

from collections.abc import Hashable, Iterator
from enum import Enum
from typing import NamedTuple

import onnx

from dojo_trainers.export import barracuda, contract

_STANDARD_DOMAINS = ("", "ai.onnx")
_RANDOM_OPERATORS = ("Random", "Multinomial", "Bernoulli")  # prefixes

# Whatever these attributes say, Unity computes with the value given here.
_ASSUMED_ATTRIBUTES = {
    "MaxPool": {"ceil_mode": 0, "dilations": 1},
    "AveragePool": {"ceil_mode": 0, "dilations": 1, "count_include_pad": 0},
    "ConvTranspose": {"dilations": 1, "group": 1},
}


class Engine(Enum):
    """What imports and runs models in a release of ML-Agents."""

    BARRACUDA = "Barracuda"
    SENTIS = "Sentis 2.1"
    INFERENCE_ENGINE = "Inference Engine"


class Remark(NamedTuple):
    text: str
    fault: bool = True  # otherwise a note: the model works, within a limit


def engine_of(package_version: str) -> Engine | None:
    major = package_version.partition(".")[0]
    if not major.isdecimal() or int(major) == 0:
        return None
    return {1: Engine.BARRACUDA, 2: Engine.BARRACUDA, 3: Engine.SENTIS}.get(
        int(major), Engine.INFERENCE_ENGINE
    )


def import_findings(model: onnx.ModelProto, engine: Engine | None = None) -> list[Remark]:
    """By the rules of one engine. With none, by those of all, and what only Barracuda minds is a note."""
    findings = [*_opset(model), *_operators(model), *_softmaxes(model), *_attributes(model)]
    if engine in (None, Engine.SENTIS):
        findings += _outputs(model)
    if engine in (None, Engine.BARRACUDA) and (text := barracuda.objection(model)):
        findings.append(Remark(text, fault=engine is not None))
    return list(dict.fromkeys(findings))


def opset_of(model: onnx.ModelProto) -> int:
    return max(
        (entry.version for entry in model.opset_import if entry.domain in _STANDARD_DOMAINS), default=0
    )


def _opset(model: onnx.ModelProto) -> Iterator[Remark]:
    opset, oldest, newest = opset_of(model), contract.OLDEST_OPSET, contract.NEWEST_OPSET
    if not oldest <= opset <= newest:
        yield Remark(f"Opset {opset} is outside the {oldest} to {newest} that Unity imports.")
    elif opset > contract.OPSET:
        text = f"Opset {opset} needs Inference Engine 2.6. Earlier packages go up to {contract.OPSET}."
        yield Remark(text, fault=False)


def _operators(model: onnx.ModelProto) -> Iterator[Remark]:
    nodes = model.graph.node
    used = {
        node.op_type if node.domain in _STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"
        for node in nodes
    }
    if unknown := used - contract.OPERATORS:
        yield Remark(f"Unity has no operator {', '.join(sorted(unknown))}.")
    forms = {field.name for node in nodes if node.op_type == "Constant" for field in node.attribute}
    if unread := forms - {"value"}:
        yield Remark(f"A Constant is given as '{min(unread)}', and Unity reads only 'value'.")


def _softmaxes(model: onnx.ModelProto) -> Iterator[Remark]:
    """Before opset 13 a softmax spans its axis and all later ones, but Unity's spans only the one."""
    if opset_of(model) >= 13:
        return
    inferred = onnx.shape_inference.infer_shapes(model).graph
    tensors = (*inferred.input, *inferred.value_info)
    ranks = {tensor.name: len(tensor.type.tensor_type.shape.dim) for tensor in tensors}
    for node in model.graph.node:
        if node.op_type in ("Softmax", "LogSoftmax") and (rank := ranks.get(node.input[0])):
            axis = next((field.i for field in node.attribute if field.name == "axis"), 1)
            if axis % rank != rank - 1:
                yield Remark(
                    f"Unity computes a {node.op_type} over axis {axis} of {rank} differently. Use opset 13."
                )


def _attributes(model: onnx.ModelProto) -> Iterator[Remark]:
    for node in model.graph.node:
        for attribute in _ignored_attributes(node):
            if _has_effect(attribute, node):
                yield Remark(
                    f"Unity ignores the {attribute.name} of {node.op_type}, and computes something else. "
                    f"Set it to {_ASSUMED_ATTRIBUTES[node.op_type][attribute.name]}."
                )


def idle_attributes(node: onnx.NodeProto) -> list[onnx.AttributeProto]:
    """Those that an importer does not read, and whose absence changes no result."""
    idle = [field for field in _ignored_attributes(node) if not _has_effect(field, node)]
    return idle + [field for field in node.attribute if field.name == "select_last_index" and not field.i]


def _ignored_attributes(node: onnx.NodeProto) -> list[onnx.AttributeProto]:
    return [field for field in node.attribute if field.name in _ASSUMED_ATTRIBUTES.get(node.op_type, ())]


def _has_effect(attribute: onnx.AttributeProto, node: onnx.NodeProto) -> bool:
    if attribute.name == "count_include_pad" and not _is_padded(node):
        return False
    return set(attribute.ints or [attribute.i]) != {_ASSUMED_ATTRIBUTES[node.op_type][attribute.name]}


def _is_padded(node: onnx.NodeProto) -> bool:
    fields = (field for field in node.attribute if field.name in ("pads", "auto_pad"))
    return any(any(field.ints) or field.s.startswith(b"SAME") for field in fields)


def _outputs(model: onnx.ModelProto) -> Iterator[Remark]:
    for name, earlier in merged_outputs(model.graph).items():
        yield Remark(
            f"The outputs '{earlier}' and '{name}' are equal nodes, on which ML-Agents 3.0.0's importer "
            "(Sentis 2.1) throws. Export the model again, or make one an Identity of the other."
        )


def merged_outputs(graph: onnx.GraphProto) -> dict[str, str]:
    """Maps each output that Sentis 2.1 would merge with an earlier one to that one.

    It folds constants, looks through mere copies, and then merges nodes of equal operator, attributes and
    inputs. Integer constants are equal by value. Float constants and random nodes are never merged.
    """
    constants = constant_names(graph)
    same_as: dict[str, Hashable] = {
        name: (*tensor.dims, tensor.raw_data, *tensor.int64_data)
        for name, tensor in contract.constant_tensors(graph).items()
        if tensor.data_type == onnx.TensorProto.INT64
    }
    first_with_key: dict[Hashable, str] = {}
    first_output_with_key: dict[Hashable, str] = {}
    outputs, merged = {tensor.name for tensor in graph.output} - constants, {}
    for node in graph.node:
        if node.op_type == "Constant" or node.op_type.startswith(_RANDOM_OPERATORS):
            continue
        inputs = tuple(same_as.get(name, name) for name in node.input)
        attributes = frozenset(field.SerializeToString() for field in node.attribute)
        copies = node.op_type == "Identity" or (node.op_type == "Concat" and len(inputs) == 1)
        for position, name in enumerate(node.output):
            key = inputs if copies else (node.op_type, attributes, inputs, position)
            same_as[name] = inputs[0] if copies else first_with_key.setdefault(key, name)
            if name in outputs and first_output_with_key.setdefault(key, name) != name:
                merged[name] = first_output_with_key[key]
    return merged


def constant_names(graph: onnx.GraphProto, with_sizes: bool = False) -> set[str]:
    """The values that depend on no input and no random number, except perhaps on their sizes."""
    names = {"", *(tensor.name for tensor in graph.initializer)}
    for node in graph.node:
        fixed = names.issuperset(node.input) and not node.op_type.startswith(_RANDOM_OPERATORS)
        if fixed or (with_sizes and node.op_type == "Shape"):
            names.update(node.output)
    return names
