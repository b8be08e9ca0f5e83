"""Reads the tensors and plain values of a `torch.save` file, without `torch.load` or an unpickler.

`weights_only` can be made to run code before PyTorch 2.10, and mlagents needs an earlier one: through the
older kinds of file (CVE-2025-32434), and by writing into tensors or misstating a size (CVE-2026-24747).
So the pickle is only parsed. Nothing that it names is imported, and it fills only lists and dictionaries.
"""

import math
import pickletools
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
import torch
from torch import Tensor

_DTYPES = {
    "torch FloatStorage": torch.float32,
    "torch DoubleStorage": torch.float64,
    "torch HalfStorage": torch.float16,
    "torch BFloat16Storage": torch.bfloat16,
    "torch ComplexFloatStorage": torch.complex64,
    "torch ComplexDoubleStorage": torch.complex128,
    "torch LongStorage": torch.int64,
    "torch IntStorage": torch.int32,
    "torch ShortStorage": torch.int16,
    "torch CharStorage": torch.int8,
    "torch ByteStorage": torch.uint8,
    "torch BoolStorage": torch.bool,
}
_LITERALS = {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "BINUNICODE"}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_SCALARS = (str, int, float, type(None))


class _Name(NamedTuple):
    """Of a class or function that the pickle asks for."""

    text: str


def read_torch_file(path: Path) -> Any:
    """Tensors come on the CPU. A damaged file fails with any kind of error."""
    with ZipFile(path) as archive:  # which checks the CRC of each part that it reads
        if sum(part.file_size for part in archive.infolist()) > path.stat().st_size:
            raise ValueError("its parts are larger than the file")
        folder = archive.namelist()[0].partition("/")[0]

        @cache
        def storage(key: str) -> Tensor:
            content = np.frombuffer(archive.read(f"{folder}/data/{key}"), np.uint8)
            return torch.tensor(content, device="cpu")

        return _parse(archive.read(f"{folder}/data.pkl"), storage)


def _parse(pickled: bytes, storage: Callable[[str], Tensor]) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def take(start: int) -> list[Any]:
        taken, stack[start:] = stack[start:], []
        return taken

    for opcode, argument, _ in pickletools.genops(pickled):
        match name := opcode.name:
            case _ if name in _LITERALS:
                stack.append(argument)
            case _ if name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            case "BINPUT" | "LONG_BINPUT":
                memo[argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "MARK":
                marks.append(len(stack))
            case "EMPTY_LIST" | "EMPTY_DICT":
                stack.append([] if name == "EMPTY_LIST" else {})
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(take(marks.pop() if name == "TUPLE" else -int(name[-1]))))
            case "APPEND" | "APPENDS":
                items = take(marks.pop() if name == "APPENDS" else -1)
                list.extend(stack[-1], items)
            case "SETITEM" | "SETITEMS":
                items = take(marks.pop() if name == "SETITEMS" else -2)
                dict.update(stack[-1], zip(map(_key, items[::2]), items[1::2], strict=True))
            case "GLOBAL":
                stack.append(_Name(str(argument)))
            case "REDUCE":
                stack.append(_rebuild(*take(-2)))
            case "BINPERSID":
                _, kind, key, _, count = stack.pop()
                stack.append(_typed(storage(_key(key)), _DTYPES[kind.text], count))
            case "BUILD" if type(stack[-2]) is dict:  # the versions of a state_dict's modules
                stack.pop()
            case "PROTO" | "STOP":
                pass
            case _:
                raise ValueError(f"it holds the instruction {name}")
    [content] = stack
    return content


def _key(value: Any) -> Any:
    """Hashing a deeply nested tuple would overflow the interpreter's stack."""
    if not all(isinstance(part, _SCALARS) for part in (value if type(value) is tuple else [value])):
        raise ValueError("a key is no plain value")
    return value


def _rebuild(name: _Name, arguments: tuple[Any, ...]) -> Any:
    match name.text, *arguments:
        case "torch._utils _rebuild_tensor_v2", Tensor() as values, offset, shape, strides, *_:
            return _view(values, offset, shape, strides)
        case "torch._utils _rebuild_parameter", Tensor() as tensor, *_:
            return tensor
        case ("collections OrderedDict",):
            return {}
        case "__builtin__ set", list(items):
            return set(map(_key, items))
        case "_codecs encode", str(text), "latin1":
            return text.encode("latin1")
        case "collections Counter", dict(counts):
            return Counter(counts)
        case "torch Size", tuple(sizes):
            return sizes
    raise ValueError(f"it asks for {name.text}")


def _typed(content: Tensor, dtype: torch.dtype, count: Any) -> Tensor:
    if type(count) is not int or count * dtype.itemsize != len(content):
        raise ValueError("a storage misstates its size")
    return content.view(dtype) if count else content.to(dtype)


def _view(values: Tensor, offset: Any, shape: Any, strides: Any) -> Tensor:
    """Checked in Python's integers, which cannot overflow."""
    if not all(type(number) is int and number >= 0 for number in (offset, *shape, *strides)):
        raise ValueError("a tensor has no proper shape")
    if 0 in shape:
        return values.new_empty(shape)
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if last >= values.numel() or math.prod(shape) > values.numel():
        raise ValueError("a tensor reaches past its storage")
    return values.as_strided(shape, strides, offset)
