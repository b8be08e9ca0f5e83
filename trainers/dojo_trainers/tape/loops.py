"""Choosing a kernel for tensors as they lie in memory, and giving it its sizes and strides."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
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
    MoveRows,
    Multiply,
    Operand,
    Reduce,
    Transpose,
)
from dojo_trainers.tape.llvm import vector_lanes
from dojo_trainers.tape.recording import memory_of

FEW_COPIES = 4  # matrices in a batch, up to which each gets calls of its own
_SHORT_TILE = 6  # rows, whose strides still fit in the registers
_CACHED_BYTES = 1 << 15
_ROWS_WORTH_PANELS = 32
_LARGEST_FOR_ONE_THREAD = 1 << 24  # multiplications
_COPY_COST = 2.0  # of one element outside a transposed square, in multiplications of whole vectors


class NoKernelError(Exception):
    """PyTorch must do this operation."""


def require(condition: object) -> None:
    if not condition:
        raise NoKernelError


def is_for_one_thread(multiplications: int) -> bool:
    """Kernels use one. PyTorch spreads a larger operation over the threads that it was given."""
    return multiplications <= _LARGEST_FOR_ONE_THREAD or torch.get_num_threads() == 1


class KernelCall(NamedTuple):
    kernel: Kernel
    arguments: list[int | Tensor]  # a tensor stands for its address


class _Dimension(NamedTuple):
    size: int
    strides: tuple[int, ...]  # of each operand


def _merged(tensors: Sequence[Tensor], dimensions: Sequence[int], count: int) -> list[_Dimension]:
    """At least `count` dimensions, joining those that follow each other in the memory of all."""
    found = [_Dimension(tensors[0].shape[d], tuple(each.stride(d) for each in tensors)) for d in dimensions]
    merged: list[_Dimension] = []
    for size, strides in sorted((each for each in found if each.size > 1), key=lambda each: each.strides)[
        ::-1
    ]:
        joins = merged and merged[-1].strides == tuple(size * stride for stride in strides)
        merged.append(_Dimension(size * merged.pop().size if joins else size, strides))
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
        lanes_along = dimensions[-1] if _fills_lanes(dimensions[-1]) else None
        operands, count = _operands(tensors, lanes_along), len(outputs)
        lanes = vector_lanes() if lanes_along else 1
        kernel = Map(
            ByCode(formula), operands[:count], operands[count:], lanes, whole_numbers, len(dimensions)
        )
        self.calls.append(KernelCall(kernel, _arguments(tensors, dimensions)))

    def reduce(self, fold: str, formula: Formula, out: Tensor, *inputs: Tensor | float) -> None:
        """Over the dimensions in which `out` has size 1, or lacks, beside the inputs."""
        tensors = self._broadcast([out, *inputs], None, torch.float32)
        kept = [d for d in range(tensors[0].ndim) if tensors[0].stride(d)]
        reduced = [d for d in range(tensors[0].ndim) if d not in kept]
        planes, rows, columns, *further = *_merged(tensors, kept, 2), *_merged(tensors, reduced, 1)
        require(not further)
        lanes_along = next((each for each in (columns, rows) if _fills_lanes(each)), None)
        output, *operands = _operands(tensors, lanes_along)
        lanes = vector_lanes() if lanes_along else 1
        kernel = Reduce(fold, ByCode(formula), output, tuple(operands), lanes, lanes_along is rows)
        self.calls.append(KernelCall(kernel, _arguments(tensors, [planes, rows, columns])))

    def copy(self, out: Tensor, source: Tensor | float) -> None:
        lanes = vector_lanes()
        if not isinstance(source, Tensor) or source.shape != out.shape:
            return self.map(formulas.copy, out, source)
        if out.ndim == 3 and len(out) <= FEW_COPIES and source.stride(2) != out.stride(2):
            for pair in zip(out, source, strict=True):
                self.copy(*pair)
            return None
        if out.ndim == 2:
            out, source = (out, source) if source.stride(1) == 1 else (out.T, source.T)
            rows, columns = (size - size % lanes for size in out.shape)
            floats = out.dtype == source.dtype == torch.float32
            if floats and rows and columns and out.stride(0) == source.stride(1) == 1:
                strides: list[int | Tensor] = [out, 4 * out.stride(1), source, 4 * source.stride(0)]
                self.calls.append(KernelCall(Transpose(), [rows, columns, *strides]))
                self.map(formulas.copy, out[rows:], source[rows:])
                out, source = out[:rows, columns:], source[:rows, columns:]
        return self.map(formulas.copy, out, source)

    def contiguous(self, tensor: Tensor) -> Tensor:
        if tensor.is_contiguous():
            return tensor
        self.copy(packed := self.temporary(*tensor.shape), tensor)
        return packed

    def rows(self, listed: Tensor, table: Tensor, index: Tensor, adds: bool = False) -> None:
        """`listed[...] = table[index]`, or `table[index] += listed`."""
        require(index.dtype == torch.int64 and table.numel() and (not adds or table.dtype == torch.float32))
        require(listed.shape == (*index.shape, *table.shape[1:]) and index.is_contiguous())
        if table.dtype == torch.float32:
            listed, table = (self.contiguous(listed), table) if adds else (listed, self.contiguous(table))
        require(listed.is_contiguous() and table.is_contiguous())
        arguments: list[int | Tensor] = [index.numel(), index, table, len(table), listed, table[0].nbytes]
        self.calls.append(KernelCall(MoveRows(adds), arguments))

    def multiply(self, out: Tensor, left: Tensor, right: Tensor, bias: Tensor | None) -> None:
        """The product or its transpose, whichever needs less padding and copying."""
        require(all(each.dtype == torch.float32 and each.numel() for each in (out, left, right)))
        bias = None if bias is None else bias.expand(out.shape)
        if out.shape[1] == 1 and left.stride(1) == right.stride(0) == 1:  # a dot product for each row
            self.reduce("sum", formulas.ELEMENTWISE["mul"], out, left, right.T)
            if bias is not None:
                self.map(formulas.ELEMENTWISE["add"], out, out, bias, 1)
            return
        if self._cost(out.T, left.T) < self._cost(out, right):
            out, left, right, bias = out.T, right.T, left.T, None if bias is None else bias.T
        # Rows that lie far apart evict each other from the cache, so a large matrix is copied panel by panel.
        large = right.nbytes > _CACHED_BYTES and len(out) >= _ROWS_WORTH_PANELS
        step = vector_lanes() * _tile_vectors() if large else out.shape[1]
        for first in range(0, out.shape[1], step):
            panel = slice(first, first + step)
            self._multiply_panel(
                out[:, panel], left, right[:, panel], None if bias is None else bias[:, panel], large
            )

    def _multiply_panel(
        self, out: Tensor, left: Tensor, right: Tensor, bias: Tensor | None, packs: bool
    ) -> None:
        if not _lies_in_vectors(right) or (packs and not right.is_contiguous()):
            right = self._packed(right)
        columns, width = out.shape[1], right.shape[1]
        direct = _lies_in_vectors(out)
        product = out if direct else self.temporary(len(out), width)
        bias_row = bias[0] if bias is not None and direct and bias.stride() == (0, 1) else None
        self.multiply_tiles(product[None], left[None], right[None], bias_row)
        if not direct:
            self.copy(out, product[:, :columns])
        if bias is not None and bias_row is None:
            self.map(formulas.ELEMENTWISE["add"], out, out, bias, 1)

    def multiply_many(self, out: Tensor, left: Tensor, right: Tensor) -> None:
        """A batch of small products in one loop."""
        require(all(each.dtype == torch.float32 and each.numel() for each in (out, left, right)))
        require(is_for_one_thread(out.numel() * left.shape[-1]) and right[0].nbytes <= _CACHED_BYTES)
        right = right if _lies_in_vectors(right[0]) else self._packed(right)
        product = out if _lies_in_vectors(out[0]) else self.temporary(*out.shape[:-1], right.shape[-1])
        self.multiply_tiles(product[:, None], left[:, None], right[:, None])
        if product is not out:
            self.copy(out, product[..., : out.shape[-1]])

    def _packed(self, matrices: Tensor) -> Tensor:
        """A copy whose rows are whole vectors."""
        columns = matrices.shape[-1]
        width = -(-columns // vector_lanes()) * vector_lanes()
        # What pads it must be ordinary numbers, as the processor is slow on tiny ones.
        packed = (self.temporary if width == columns else _zeros)(*matrices.shape[:-1], width)
        self.copy(packed[..., :columns], matrices)
        return packed

    def multiply_tiles(
        self, out: Tensor, left: Tensor, right: Tensor, bias: Tensor | None = None, adds: bool = False
    ) -> None:
        """`out[..., 1, rows, columns]` is the sum of the products over that dimension of size 1."""
        lanes, leading = vector_lanes(), np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
        out, left, right = (each.expand(*leading, -1, -1) for each in (out, left, right))
        (rows, columns), registers = out.shape[-2:], 12 if lanes == 8 else 24  # for sums, of 16 or 32
        for first, last, vectors in _runs(columns // lanes, _tile_vectors()):
            tiles = -(-rows // (registers // vectors))
            # The rows of a convolution are few, and always as many.
            height = -(-rows // tiles) if len(leading) > 1 else min(registers // vectors, _SHORT_TILE)
            for top, bottom, tile_rows in _runs(rows, height):
                wanted = slice(first * lanes, last * lanes)
                arguments: list[int | Tensor] = [
                    *leading,
                    bottom - top,
                    (last - first) * lanes,
                    left.shape[-1],
                ]
                for part in out[..., top:, wanted], left[..., top:, :], right[..., wanted]:
                    arguments += [part, *(4 * stride for stride in part.stride())]
                arguments.append(0 if bias is None else bias[wanted])
                left_row = 4 * left.stride(-2) if tile_rows > _SHORT_TILE else None
                kernel = Multiply(tile_rows, vectors, bias is not None, adds, len(leading) - 1, left_row)
                self.calls.append(KernelCall(kernel, arguments))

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
        require(all(isinstance(each, Tensor | int | float) for each in inputs))
        tensors = [
            each if isinstance(each, Tensor) else torch.tensor(each, dtype=dtype, device="cpu")
            for each in inputs
        ]
        require(all(each.dtype in KINDS and each.numel() for each in tensors))
        return (
            torch.broadcast_tensors(*tensors) if shape is None else [each.expand(shape) for each in tensors]
        )


def _tile_vectors() -> int:
    return 3 if vector_lanes() == 8 else 4  # AVX2 has 16 registers, and the others 32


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
