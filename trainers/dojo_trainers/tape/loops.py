"""Choosing a kernel for tensors as they lie in memory, and giving it its sizes and strides."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dojo_trainers.tape import formulas
from dojo_trainers.tape.formulas import Formula
from dojo_trainers.tape.kernels import (
    KINDS,
    Access,
    ByCode,
    Kernel,
    Map,
    Multiply,
    Operand,
    Reduce,
    Transpose,
)
from dojo_trainers.tape.llvm import vector_lanes
from dojo_trainers.tape.recording import memory_of

_TILE_ROWS = 4
_COPY_COST = 2.0  # of one element outside a transposed square, in multiplications of whole vectors


class NoKernelError(Exception):
    """PyTorch must do this operation."""


class KernelCall(NamedTuple):
    kernel: Kernel
    arguments: list[int | Tensor]  # a tensor stands for its address


class _Dimension(NamedTuple):
    size: int
    strides: tuple[int, ...]  # of each operand


def _merged(tensors: Sequence[Tensor], dimensions: Sequence[int], count: int) -> list[_Dimension]:
    """The dimensions as `count` of them, joining those that follow each other in the memory of all."""
    found = [_Dimension(tensors[0].shape[d], tuple(each.stride(d) for each in tensors)) for d in dimensions]
    merged: list[_Dimension] = []
    for size, strides in sorted((each for each in found if each.size > 1), key=lambda each: each.strides)[
        ::-1
    ]:
        joins = merged and merged[-1].strides == tuple(size * stride for stride in strides)
        merged.append(_Dimension(size * merged.pop().size if joins else size, strides))
    if len(merged) > count:
        raise NoKernelError
    return [_Dimension(1, (0,) * len(tensors))] * (count - len(merged)) + merged


def _fills_lanes(dimension: _Dimension) -> bool:
    return dimension.size >= vector_lanes() and max(dimension.strides) == 1


def _operands(tensors: Sequence[Tensor], lanes_along: _Dimension | None) -> tuple[Operand, ...]:
    strides = lanes_along.strides if lanes_along else [Access.APART.value] * len(tensors)
    return tuple(Operand(each.dtype, Access(stride)) for each, stride in zip(tensors, strides, strict=True))


def _arguments(tensors: Sequence[Tensor], dimensions: Sequence[_Dimension]) -> list[int | Tensor]:
    arguments: list[int | Tensor] = [each.size for each in dimensions]
    for index, tensor in enumerate(tensors):
        arguments += [tensor, *(each.strides[index] * tensor.element_size() for each in dimensions)]
    return arguments


class Loops:
    """Collects the kernel calls of a tape. Tensors only say where numbers lie, and none is read."""

    def __init__(self) -> None:
        self.calls: list[KernelCall] = []
        self.scratch: set[int] = set()  # memory that may be reused once its last reader is done

    def temporary(self, *shape: int) -> Tensor:
        tensor = torch.empty(shape, device="cpu", dtype=torch.float32)
        self.scratch.add(memory_of(tensor))
        return tensor

    def map(self, formula: Formula, out: Tensor | Sequence[Tensor], *inputs: Tensor | float) -> None:
        """The inputs are broadcast to the shape of the output, or of several."""
        outputs = [out] if isinstance(out, Tensor) else list(out)
        if not outputs[0].numel():
            return
        whole_numbers = outputs[0].dtype == torch.int64
        dtype = torch.int64 if whole_numbers else torch.float32
        tensors = [*outputs, *self._broadcast(inputs, outputs[0].shape, dtype)]
        dimensions = _merged(tensors, range(outputs[0].ndim), 3)
        lanes_along = dimensions[2] if _fills_lanes(dimensions[2]) else None
        operands, count = _operands(tensors, lanes_along), len(outputs)
        lanes = vector_lanes() if lanes_along else 1
        kernel = Map(ByCode(formula), operands[:count], operands[count:], lanes, whole_numbers)
        self.calls.append(KernelCall(kernel, _arguments(tensors, dimensions)))

    def reduce(self, fold: str, formula: Formula, out: Tensor, *inputs: Tensor | float) -> None:
        """Over the dimensions in which `out` has size 1, or lacks, beside the inputs."""
        tensors = self._broadcast([out, *inputs], None, torch.float32)
        kept = [d for d in range(tensors[0].ndim) if tensors[0].stride(d)]
        planes, rows = _merged(tensors, kept, 2)
        (columns,) = _merged(tensors, [d for d in range(tensors[0].ndim) if d not in kept], 1)
        lanes_along = next((each for each in (columns, rows) if _fills_lanes(each)), None)
        output, *operands = _operands(tensors, lanes_along)
        lanes = vector_lanes() if lanes_along else 1
        kernel = Reduce(fold, ByCode(formula), output, tuple(operands), lanes, lanes_along is rows)
        self.calls.append(KernelCall(kernel, _arguments(tensors, [planes, rows, columns])))

    def copy(self, out: Tensor, source: Tensor | float) -> None:
        lanes = vector_lanes()
        if isinstance(source, Tensor) and out.ndim == 2 and source.shape == out.shape:
            out, source = (out, source) if source.stride(1) == 1 else (out.T, source.T)
            rows, columns = (size - size % lanes for size in out.shape)
            floats = out.dtype == source.dtype == torch.float32
            if floats and rows and columns and out.stride(0) == source.stride(1) == 1:
                strides: list[int | Tensor] = [out, 4 * out.stride(1), source, 4 * source.stride(0)]
                self.calls.append(KernelCall(Transpose(), [rows, columns, *strides]))
                self.map(formulas.copy, out[rows:], source[rows:])
                out, source = out[:rows, columns:], source[:rows, columns:]
        self.map(formulas.copy, out, source)

    def multiply(self, out: Tensor, left: Tensor, right: Tensor, bias: Tensor | None) -> None:
        """The product or its transpose, whichever needs less padding and copying."""
        if not all(each.dtype == torch.float32 and each.numel() for each in (out, left, right)):
            raise NoKernelError
        bias = None if bias is None else bias.expand(out.shape)
        if self._cost(out.T, left.T) < self._cost(out, right):
            out, left, right, bias = out.T, right.T, left.T, None if bias is None else bias.T
        columns = out.shape[1]
        width = -(-columns // vector_lanes()) * vector_lanes()
        if not _lies_in_vectors(right):
            # What pads it must be ordinary numbers, as the processor is slow on tiny ones.
            packed = (self.temporary if width == columns else _zeros)(len(right), width)
            self.copy(packed[:, :columns], right)
            right = packed
        direct = _lies_in_vectors(out)
        product = out if direct else self.temporary(len(out), width)
        bias_row = bias if bias is not None and direct and bias.stride() == (0, 1) else None
        self._multiply_tiles(product, left, right, bias_row)
        if not direct:
            self.copy(out, product[:, :columns])
        if bias is not None and bias_row is None:
            self.map(formulas.ELEMENTWISE["add"], out, out, bias, 1)

    def _multiply_tiles(self, out: Tensor, left: Tensor, right: Tensor, bias: Tensor | None) -> None:
        lanes = vector_lanes()
        most_vectors = 3 if lanes == 8 else 4  # AVX2 has 16 registers, and the others 32
        for (top, bottom, tile_rows), (first, last, vectors) in itertools.product(
            _runs(len(out), _TILE_ROWS), _runs(out.shape[1] // lanes, most_vectors)
        ):
            columns = slice(first * lanes, last * lanes)
            arguments: list[int | Tensor] = [bottom - top, (last - first) * lanes, len(right)]
            arguments += [
                out[top:, columns],
                4 * out.stride(0),
                left[top:],
                4 * left.stride(0),
                4 * left.stride(1),
            ]
            arguments += [right[:, columns], 4 * right.stride(0), 0 if bias is None else bias[0, columns]]
            self.calls.append(KernelCall(Multiply(tile_rows, vectors, bias is not None), arguments))

    def _cost(self, out: Tensor, right: Tensor) -> float:
        lanes = vector_lanes()
        cost: float = len(out) * len(right) * -(-out.shape[1] // lanes)
        for each in (out, right):
            if not _lies_in_vectors(each):
                in_squares = math.prod(size - size % lanes for size in each.shape)
                cost += _COPY_COST * (each.numel() - in_squares * (1 - 4 / lanes))
        return cost

    def _broadcast(
        self, inputs: Sequence[Tensor | float], shape: Sequence[int] | None, dtype: torch.dtype
    ) -> Sequence[Tensor]:
        if not all(isinstance(each, Tensor | int | float) for each in inputs):
            raise NoKernelError
        tensors = [
            each if isinstance(each, Tensor) else torch.tensor(each, dtype=dtype, device="cpu")
            for each in inputs
        ]
        if not all(each.dtype in KINDS and each.numel() for each in tensors):
            raise NoKernelError
        return (
            torch.broadcast_tensors(*tensors) if shape is None else [each.expand(shape) for each in tensors]
        )


def _zeros(*shape: int) -> Tensor:
    return torch.zeros(shape, device="cpu", dtype=torch.float32)


def _lies_in_vectors(matrix: Tensor) -> bool:
    return matrix.stride(1) == 1 and matrix.shape[1] % vector_lanes() == 0


def _runs(size: int, tile: int) -> list[tuple[int, int, int]]:
    """The start, end and tile size of the whole tiles, and of what is left."""
    whole = size - size % tile
    return [
        (start, end, step)
        for start, end, step in [(0, whole, tile), (whole, size, size - whole)]
        if end > start
    ]
