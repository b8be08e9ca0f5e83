"""Reading an ONNX file's graph without running it."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.lfs import refuse_lfs_pointer
from dojo_trainers.core.text import shell_word
from dojo_trainers.export.checksum import CHECKSUM_KEY, fails_checksum


def read_graph(path: Path) -> onnx.ModelProto:
    _require_file(path)
    refuse_lfs_pointer(path)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise DojoError(f"Cannot read {path}: {error.strerror}.") from error
    if fails_checksum(content):
        raise DojoError(
            f"{path} is damaged: it fails its checksum. Copy or export it again. If you edited it on "
            f"purpose, remove {CHECKSUM_KEY} from its metadata."
        )
    try:
        graph = onnx.load_from_string(content)
    except (DecodeError, UnicodeDecodeError):
        graph = onnx.ModelProto()
    if not (graph.graph.output and graph.opset_import):
        raise DojoError(
            f"{path} is cut off after {len(content):,} bytes, or is not an ONNX model. "
            "Copy or export it again."
        )
    return graph


def _require_file(path: Path) -> None:
    if not path.is_file():
        nearby = sorted((path if path.is_dir() else path.parent).glob("*.onnx"))
        advice = f"Models there: {', '.join(map(str, nearby[:5]))}" if nearby else "Train one first."
        raise DojoError(f"There is no model file at {path}. {advice}")
    if path.suffix.lower() == ".pt":
        raise DojoError(
            f"{path} is a PyTorch checkpoint, and Unity runs only .onnx models. Give the run's .onnx, "
            f"or make one with: mlagents-dojo export {shell_word(path)}"
        )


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
