"""Turns an ONNX model into the Inference Engine's layers, in the form that ModelImporter.cs reads.

Unity's own ONNX importer is part of the Editor, so no player has it. This one follows the constructors of the
layers in `Unity.InferenceEngine.dll`, and knows the operators that our networks are exported to.
"""

import base64
import json
from collections import defaultdict
from itertools import count

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

ABSENT = -1  # an optional input
FLOAT, INT = 0, 1  # the engine's DataType
REDUCTION = (2, {"keepdims": True, "noop_with_empty_axes": False})
POOLING = (1, {"kernel_shape": None, "strides": None, "pads": None, "auto_pad": 0})

# A constructor takes the output, then this many inputs, then these attributes, given with their defaults.
# Other operators have no attributes and no optional inputs.
SIGNATURES = {
    "ArgMax": (1, {"axis": 0, "keepdims": True, "select_last_index": False}),
    "AveragePool": POOLING,
    "BatchNormalization": (5, {"epsilon": 1e-5}),
    "Cast": (1, {"to": None}),
    "Clip": (3, {}),
    "Conv": (
        3,
        {"group": 1, "strides": None, "pads": None, "dilations": None, "auto_pad": 0, "kernel_shape": None}
        | {"fused_activation": 0},
    ),
    "Elu": (1, {"alpha": 1.0}),
    "Flatten": (1, {"axis": 1}),
    "Gather": (2, {"axis": 0}),
    "LeakyRelu": (1, {"alpha": 0.01}),
    "LogSoftmax": (1, {"axis": -1}),
    "MaxPool": POOLING,
    "RandomNormalLike": (1, {"mean": 0.0, "scale": 1.0, "seed": None}),
    "RandomUniformLike": (1, {"low": 0.0, "high": 1.0, "seed": None}),
    "ReduceMax": REDUCTION,
    "ReduceMean": REDUCTION,
    "Reshape": (2, {"allowzero": False}),
    "Shape": (1, {"start": 0, "end": 8}),
    "Slice": (5, {}),
    "Softmax": (1, {"axis": -1}),
    "Transpose": (1, {"perm": None}),
}


def write_engine_model(content, path):
    """From the bytes of an ONNX model."""
    path.write_text(json.dumps(_Converter(onnx.load_from_string(content).graph).description))
    return path


class _Converter:
    def __init__(self, graph):
        self._fresh = count()
        self._indices = defaultdict(self._fresh.__next__, {"": ABSENT})
        self._constants, self._layers = [], []
        for tensor in graph.initializer:
            self._add_constant(self._indices[tensor.name], numpy_helper.to_array(tensor))
        for node in graph.node:
            self._add_node(node)
        inputs = [
            {
                "name": tensor.name,
                "index": self._indices[tensor.name],
                "shape": [
                    -1 if size.dim_param else size.dim_value for size in tensor.type.tensor_type.shape.dim
                ],
            }
            for tensor in graph.input
        ]
        self.description = {
            "inputs": inputs,
            "constants": self._constants,
            "layers": self._layers,
            "outputs": {tensor.name: self._indices[tensor.name] for tensor in graph.output},
        }

    def _add_node(self, node):
        inputs, outputs = ([self._indices[name] for name in names] for names in (node.input, node.output))
        given = {field.name: helper.get_attribute_value(field) for field in node.attribute}
        if node.op_type == "Constant":
            self._add_constant(outputs[0], numpy_helper.to_array(given.pop("value")))
        elif node.op_type == "Concat":
            self._add_layer("Concat", outputs[0], inputs, given.pop("axis"))
        elif node.op_type == "Gemm":
            assert (given.pop("alpha", 1), given.pop("beta", 1)) == (1, 1)
            left, right = ((inputs[i], bool(given.pop(f"trans{side}", 0))) for i, side in enumerate("AB"))
            self._add_layer("MatMul2D", product := next(self._fresh), *left, *right)
            self._add_layer("Add", outputs[0], product, inputs[2])
        else:
            self._add_layer(node.op_type, outputs[0], *self._arguments(node, inputs, given))
        assert not given, f"The converter does not know {', '.join(given)} of {node.op_type}."

    def _arguments(self, node, inputs, given):
        """Takes out of `given` the attributes that it uses."""
        if "axes" in given:  # the engine takes them as an input
            inputs.append(self._add_constant(next(self._fresh), np.array(given.pop("axes"))))
        if "to" in given:
            given["to"] = {TensorProto.FLOAT: FLOAT, TensorProto.INT64: INT, TensorProto.BOOL: INT}[
                given["to"]
            ]
        if given.get("dtype") == TensorProto.FLOAT:  # of random numbers, which are always floats
            del given["dtype"]
        if node.op_type == "BatchNormalization" and not given.pop("training_mode", 0):
            given.pop("momentum", None)  # only training reads it
        input_count, defaults = SIGNATURES.get(node.op_type, (len(inputs), {}))
        yield from inputs + [ABSENT] * (input_count - len(inputs))
        for name, default in defaults.items():
            value = given.pop(name, default)
            yield bool(value) if isinstance(default, bool) else value

    def _add_layer(self, kind, *arguments):
        self._layers.append({"type": kind, "arguments": arguments})

    def _add_constant(self, index, values):
        floats = values.dtype.kind == "f"
        stored = (
            values.astype("<f4") if floats else values.astype(int).clip(-(2**31), 2**31 - 1).astype("<i4")
        )
        self._constants.append(
            {"index": index, "shape": values.shape, "floats": floats, "values": as_base64(stored)}
        )
        return index


def as_base64(array):
    return base64.b64encode(array.tobytes()).decode()
