"""Reading an ONNX file's graph without running it."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from dojo_bridge.model_check.model import require_file
from dojo_trainers.errors import DojoError


def read_graph(path: Path) -> onnx.ModelProto:
    require_file(path)
    try:
        graph = onnx.load(str(path), format="protobuf", load_external_data=False)
    except OSError as error:
        raise DojoError(f"Cannot read {path}: {error.strerror}.") from error
    except DecodeError:
        graph = onnx.ModelProto()
    if not graph.graph.output:
        raise DojoError(f"{path} is not an ONNX model, or only part of one.")
    return graph


def real_inputs(graph: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Old exporters list the weights among the inputs."""
    weights = {tensor.name for tensor in graph.graph.initializer}
    return [tensor for tensor in graph.graph.input if tensor.name not in weights]


def type_name(tensor: onnx.ValueInfoProto) -> str:
    name = onnx.TensorProto.DataType.Name(tensor.type.tensor_type.elem_type).lower()
    return {"float": "float32", "double": "float64"}.get(name, name)


def dimensions(tensor: onnx.ValueInfoProto) -> tuple[int | None, ...]:
    """None stands for one that is not fixed."""
    return tuple(size.dim_value if size.dim_value > 0 else None for size in tensor.type.tensor_type.shape.dim)
