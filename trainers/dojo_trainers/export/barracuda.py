"""What Barracuda, the engine of ML-Agents 2.x, cannot import or computes differently."""

import onnx
from onnx import TensorProto, helper, numpy_helper

from dojo_trainers.export import contract

# It reads these operators' sizes or axes only from an attribute, as before opset 13.
_ONE_INPUT_ONLY = ("Split", "Squeeze", "Unsqueeze", "ReduceSum")
_LACKING = """
    Bernoulli CastLike Celu Compress CumSum Einsum Erf GatherElements GatherND Gelu GreaterOrEqual HardSigmoid
    HardSwish Hardmax IsInf IsNaN LayerNormalization Mod ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp
    ReduceSumSquare Scatter ScatterElements ScatterND Shrink Size Softsign ThresholdedRelu Trilu
"""
# These it has, but in the forms that PyTorch gives them it warns, fails or errs.
_UNRELIABLE = "Expand LSTM NonZero PRelu Resize Shape TopK Upsample"


def objection(model: onnx.ModelProto) -> str | None:
    if not (found := _obstacles(model)):
        return None
    stale = model.producer_name == contract.PRODUCER and found.issubset(_ONE_INPUT_ONLY)
    advice = "Export it again with `mlagents-dojo export`." if stale else "ML-Agents 3.0.0 and later can."
    return f"Barracuda (ML-Agents 2.x) cannot run this model's {', '.join(sorted(found))}. {advice}"


def _obstacles(model: onnx.ModelProto) -> set[str]:
    """Operators, in words. Those of other exporters have other forms, and are held to the importer's list."""
    nodes = model.graph.node
    found = {
        node.op_type
        for node in nodes
        if node.op_type in _LACKING.split() or (node.op_type in _ONE_INPUT_ONLY and len(node.input) > 1)
    }
    if model.producer_name == contract.PRODUCER:
        forms = _Forms(model)
        found |= {node.op_type for node in nodes} & set(_UNRELIABLE.split())
        found |= {f"{node.op_type} {form}" for node in nodes if (form := forms.faulty(node))}
    return found


class _Forms:
    def __init__(self, model: onnx.ModelProto) -> None:
        graph = onnx.shape_inference.infer_shapes(model).graph
        self._types = {each.name: each.type.tensor_type for each in (*graph.input, *graph.value_info)}
        self._constants = contract.constant_tensors(graph)

    def faulty(self, node: onnx.NodeProto) -> str | None:
        if node.op_type == "Gather" and node.input[1] not in self._constants:
            return "of computed indices"
        if not node.input or node.input[0] not in self._types or node.input[0] in self._constants:
            return None
        given = {field.name: helper.get_attribute_value(field) for field in node.attribute}
        source, others = self._types[node.input[0]], [self._constants.get(name) for name in node.input[1:]]
        rank, operator = len(source.shape.dim), node.op_type
        if operator == "Cast" and source.elem_type == TensorProto.FLOAT != given["to"]:
            return "from floats"
        if operator == "Conv" and len(set(given.get("strides", [1]))) > 1:
            return "with unequal strides"
        if operator == "Conv" and given.get("group", 1) > 1 and others[0] is not None:
            return None if others[0].dims[:2] == [given["group"], 1] else "in groups"
        if operator in ("MaxPool", "AveragePool"):
            square = rank == 4 and all(
                len(set(given.get(key, [1]))) == 1 for key in ("kernel_shape", "strides")
            )
            return None if square else "that is not square"
        if operator == "LogSoftmax" and (rank, given.get("axis", 1)) not in ((2, 1), (2, -1)):
            return "of more than a vector"
        if operator == "Pad" and (rank != 4 or any(map(_is_not_zero, others[1:]))):
            return "other than of an image with zeros"
        if operator == "Slice" and others[3:] and others[3] is not None:
            return "backwards" if numpy_helper.to_array(others[3]).min() < 0 else None
        if operator.startswith("Reduce") and len(given.get("axes", ())) > 2 and not given.get("keepdims", 1):
            return "over three axes"
        return f"of {rank} dimensions" if rank > 4 and operator not in ("Reshape", "Transpose") else None


def _is_not_zero(tensor: TensorProto | None) -> bool:
    return tensor is not None and bool(numpy_helper.to_array(tensor).any())
