"""Rewriting a traced graph into the forms that all of Unity's engines read alike. Most are for Barracuda."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from dojo_trainers.export import contract
from dojo_trainers.export.importer import constant_names, idle_attributes, merged_outputs

Values = Mapping[str, np.ndarray]  # of every tensor of a graph, in one run

_SIZED_BY_DATA = ("NonZero", "Compress")
_RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
# erf(x) is within 4e-6 of tanh(x * this polynomial of x squared), a least-squares fit up to 4.
_ERF_POLYNOMIAL = (3.27801910e-05, -4.19500514e-04, -4.86406373e-04, 1.02924988e-01, 1.12835954)
_ERF_LIMIT = 4.0


def adapt_to_importers(model: onnx.ModelProto, one: Values, two: Values) -> None:
    """In place, and without changing a result. `one` and `two` are from batches of those sizes."""
    graph = model.graph
    if any(not isinstance(value, np.ndarray) for value in one.values()):
        return  # a list of tensors, for which Unity has no operator
    sizes_are_fixed = all(node.op_type not in _SIZED_BY_DATA for node in graph.node)
    known, add = constant_names(graph, with_sizes=sizes_are_fixed), _Rewriter(graph, one, two)
    tables = {
        name: _read_rows(add, name)
        for name in (each.name for each in graph.input)
        if name != contract.RECURRENT_IN and one[name].ndim == 3
    }
    for node in graph.node:
        _tidy_attributes(node, one)
        count = len(add.nodes)
        if known.issuperset(node.output) and all(np.array_equal(one[out], two[out]) for out in node.output):
            for name in node.output:  # Barracuda would compute a size once, for a batch of one
                add("Constant", output=name, value=numpy_helper.from_array(one[name]))
        elif node.op_type in _RESHAPES:
            if sizes_are_fixed and known.issuperset(node.input[1:]):
                _reshape(add, node)
        elif node.op_type in _REWRITES:
            _REWRITES[node.op_type](add, node)
        if len(add.nodes) == count:
            add.nodes.append(node)
        for each in add.nodes[count:]:
            each.input[:] = [tables.get(name, name) for name in each.input]
    _keep_what_is_used(graph, add.nodes)
    merged = merged_outputs(graph)
    for node in graph.node:
        if (name := node.output[0]) in merged:
            node.CopyFrom(helper.make_node("Identity", [merged[name]], [name], node.name))
    _keep_what_is_used(graph, graph.node)


class _Rewriter:
    """Calling it adds a node, and gives the name of its output. Numbers become constants."""

    def __init__(self, graph: onnx.GraphProto, one: Values, two: Values) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.one, self.two, self._graph = one, two, graph

    def __call__(self, operator: str, *inputs: str | float | list[int], output: str = "", **keys: Any) -> str:
        output = output or f"{operator}:{len(self.nodes)}"
        names = [each if isinstance(each, str) else f"{output}:{at}" for at, each in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                array = np.array(value, np.int64 if isinstance(value, list) else np.float32)
                self._graph.initializer.append(numpy_helper.from_array(array, name))
        self.nodes.append(helper.make_node(operator, names, [output], **keys))
        return output

    def shape(self, name: str) -> list[int]:
        """With -1 for a size that follows the batch's."""
        return [a if a == b else -1 for a, b in zip(self.one[name].shape, self.two[name].shape, strict=False)]


def _attribute(node: onnx.NodeProto, name: str, default: Any) -> Any:
    return next((helper.get_attribute_value(each) for each in node.attribute if each.name == name), default)


def _tidy_attributes(node: onnx.NodeProto, values: Values) -> None:
    """Importers warn of an attribute that they ignore, and Barracuda counts axes from the front, in order."""
    for field in idle_attributes(node):
        node.attribute.remove(field)
    for field in node.attribute:
        if field.name in ("axis", "axes") and node.op_type != "OneHot":
            rank = values[node.input[0]].ndim
            if field.i < 0:
                field.i += rank
            field.ints[:] = sorted(axis % rank for axis in field.ints)


def _read_rows(add: _Rewriter, name: str) -> str:
    """ML-Agents writes a two-dimensional observation row by row, and Barracuda reads it column by column.

    So the model mends the order there alone. It knows Barracuda as the engine whose Cast does not round.
    """
    rounded = add("Cast", add("Cast", 0.5, to=TensorProto.INT64), to=TensorProto.FLOAT)
    mended = add("Reshape", add("Transpose", name, perm=[0, 2, 1]), add.shape(name))
    return add("Where", _broadcast(add, add("Greater", rounded, 0.25), name), mended, name)


def _broadcast(add: _Rewriter, condition: str, like: str) -> str:
    return add("Or", add("Less", like, like), condition)


def _reshape(add: _Rewriter, node: onnx.NodeProto) -> None:
    """Barracuda reads no axes from an input, and takes some shapes for signs of a TensorFlow model."""
    source, target = node.input[0], node.output[0]
    shape = add.shape(target)
    if shape.count(-1) <= 1 and 0 not in shape and add.one[target].ndim == add.two[target].ndim:
        if len(shape) == 4 and shape[0] == -1 and add.two[source].shape[:1] == add.two[target].shape[:1]:
            shape = [0, *shape[1:3], -1]
        add("Reshape", source, shape, output=target)


def _transpose(add: _Rewriter, node: onnx.NodeProto) -> None:
    """Barracuda takes a move of the channels for another such sign, but not one in two steps."""
    front, back = [0, 2, 1, 3], [0, 1, 3, 2]
    if (order := _attribute(node, "perm", None)) in ([0, 2, 3, 1], [0, 3, 1, 2]):
        first, second = (front, back) if order[1] == 2 else (back, front)
        add("Transpose", add("Transpose", node.input[0], perm=first), perm=second, output=node.output[0])


def _split(add: _Rewriter, node: onnx.NodeProto) -> None:
    axis, start = _attribute(node, "axis", 0), 0
    for part in node.output if add.shape(node.input[0])[axis] > 0 else ():
        end = start + add.one[part].shape[axis]
        add("Slice", node.input[0], [start], [end], [axis], [1], output=part)
        start = end


def _where(add: _Rewriter, node: onnx.NodeProto) -> None:
    """Barracuda's has the shape of its condition."""
    condition, *choices = node.input
    if add.two[condition].shape != add.two[node.output[0]].shape:
        for choice in choices:
            condition = _broadcast(add, condition, choice) if add.two[choice].ndim else condition
        add("Where", condition, *choices, output=node.output[0])


def _sum(add: _Rewriter, node: onnx.NodeProto) -> None:
    """Barracuda reads its axes only as a mean has them."""
    source, shape = node.input[0], add.shape(node.input[0])
    axes = sorted(add.one[node.input[1]] % len(shape)) if len(node.input) > 1 else []
    if axes and all(shape[axis] > 0 for axis in axes) and add.one[source].dtype == np.float32:
        mean = add("ReduceMean", source, axes=axes, keepdims=_attribute(node, "keepdims", 1))
        add("Mul", mean, add.one[source].size / add.one[node.output[0]].size, output=node.output[0])


def _log_sum_exp(add: _Rewriter, node: onnx.NodeProto) -> None:
    """Which PyTorch's `Categorical` needs."""
    source, shape = node.input[0], add.shape(node.input[0])
    if len(shape) == 2 and shape[1] > 0 and add.shape(node.output[0]) == [shape[0], 1]:
        largest = (add("ReduceMax", each, axes=[1]) for each in (source, add("LogSoftmax", source, axis=1)))
        add("Sub", *largest, output=node.output[0])


def _erf(add: _Rewriter, node: onnx.NodeProto) -> None:
    """Which GELU needs."""
    x = add("Clip", node.input[0], -_ERF_LIMIT, _ERF_LIMIT)
    square = add("Mul", x, x)
    total: str | float = _ERF_POLYNOMIAL[0]
    for coefficient in _ERF_POLYNOMIAL[1:]:
        total = add("Add", add("Mul", square, total), coefficient)
    add("Tanh", add("Mul", x, total), output=node.output[0])


def _group_norm(add: _Rewriter, node: onnx.NodeProto) -> None:
    """PyTorch makes it an InstanceNormalization of [batch, groups, values]. Barracuda's is for images."""
    source, scale, bias = node.input
    if add.one[source].ndim == 3:
        centred = add("Sub", source, add("ReduceMean", source, axes=[2]))
        variance = add("ReduceMean", add("Mul", centred, centred), axes=[2])
        normal = add("Div", centred, add("Sqrt", add("Add", variance, _attribute(node, "epsilon", 1e-5))))
        scale, bias = (add("Reshape", each, [1, -1, 1]) for each in (scale, bias))
        add("Add", add("Mul", normal, scale), bias, output=node.output[0])


def _expand(add: _Rewriter, node: onnx.NodeProto) -> None:
    """PyTorch's `Normal` expands its mean to the shape that it has."""
    if add.two[node.input[0]].shape == add.two[node.output[0]].shape and -1 in add.shape(node.input[0]):
        add("Identity", node.input[0], output=node.output[0])


def _cast(add: _Rewriter, node: onnx.NodeProto) -> None:
    """No engine has booleans, so none would make 0.5 true."""
    if _attribute(node, "to", None) == TensorProto.BOOL and add.one[node.input[0]].dtype == np.float32:
        add("Not", add("Equal", node.input[0], 0.0), output=node.output[0])


def _at_least(add: _Rewriter, node: onnx.NodeProto) -> None:
    add("LessOrEqual", node.input[1], node.input[0], output=node.output[0])


# One that adds no node leaves the old one in place.
_REWRITES: dict[str, Callable[[_Rewriter, onnx.NodeProto], None]] = {
    "Cast": _cast,
    "Erf": _erf,
    "Expand": _expand,
    "GreaterOrEqual": _at_least,
    "InstanceNormalization": _group_norm,
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceSum": _sum,
    "Split": _split,
    "Transpose": _transpose,
    "Where": _where,
}


def _keep_what_is_used(graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto]) -> None:
    used, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if used.intersection(node.output):
            used.update(node.input)
            kept.append(node)
    copies = onnx.GraphProto(node=reversed(kept)).node
    del graph.node[:]
    graph.node.extend(copies)
    for at in reversed(range(len(graph.initializer))):
        if graph.initializer[at].name not in used:
            del graph.initializer[at]
