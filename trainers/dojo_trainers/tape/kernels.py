"""The loops that a tape runs. Sizes and strides are arguments, so a process compiles each only once."""

import ctypes
import math
import threading
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cache, partial
from operator import add
from typing import NamedTuple, Protocol

import torch

from dojo_trainers.tape.formulas import Formula, maximum, minimum
from dojo_trainers.tape.llvm import BIT, FLOAT, INTEGER, Code, Value, compile_functions, vector_lanes, where

KINDS = {torch.float32: FLOAT, torch.int64: INTEGER, torch.bool: "i8", torch.uint8: "i8"}
FOLDS: dict[str, tuple[Formula, float]] = {
    "sum": (add, 0),
    "max": (maximum, -math.inf),
    "min": (minimum, math.inf),
}


class Kernel(Hashable, Protocol):
    def write(self, code: Code) -> None: ...


class ByCode:
    """A formula that equals any other of the same code, as Python makes a lambda anew each time."""

    def __init__(self, formula: Formula) -> None:
        self.apply, self._key = formula, getattr(formula, "__code__", formula)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByCode) and self._key is other._key


class Access(Enum):
    """How an operand's elements lie along the dimension that fills the lanes of a vector."""

    SAME = 0
    ADJACENT = 1
    APART = 2  # which leaves only one lane


class Operand(NamedTuple):
    dtype: torch.dtype
    access: Access


class _Array:
    """An operand's address, and its strides in bytes along three dimensions."""

    def __init__(self, code: Code, operand: Operand) -> None:
        self._dtype, self._access = operand
        self._address, *self._strides = code.take(4)

    def load(self, index: tuple[Value, ...], lanes: int, whole_numbers: bool = False) -> Value:
        same = self._access is Access.SAME
        value = self._at(index).load(KINDS[self._dtype], 1 if same else lanes)
        if value.kind != FLOAT and not (whole_numbers and value.kind == INTEGER):
            value = value.cast("sitofp" if value.kind == INTEGER else "uitofp", FLOAT)
        return value.spread(lanes) if same else value

    def store(self, index: tuple[Value, ...], value: Value) -> None:
        kind = KINDS[self._dtype]
        if self._dtype == torch.bool:
            value = (value if value.kind == BIT else value.differs(0)).cast("zext", kind)
        elif value.kind == BIT:
            value = where(value, 1, 0)
        self._at(index).store(value if value.kind == kind else value.cast("fptosi", kind))

    def _at(self, index: tuple[Value, ...]) -> Value:
        return sum(
            (place * stride for place, stride in zip(index, self._strides, strict=False)), self._address
        )


def _in_vectors(code: Code, size: Value, lanes: int, body: Callable[[Value, int], None]) -> None:
    """Whole vectors first, and then what is left one by one."""
    done = code.loop(0, size, lanes, lambda index: body(index, lanes))[0]
    if lanes > 1:
        code.loop(done, size, 1, lambda index: body(index, 1))


@dataclass(frozen=True)
class Map:
    """A formula for each element of three dimensions."""

    formula: ByCode
    outputs: tuple[Operand, ...]
    inputs: tuple[Operand, ...]
    lanes: int
    whole_numbers: bool  # int64 is only moved, and so stays exact

    def write(self, code: Code) -> None:
        planes, rows, columns = code.take(3)
        outputs, inputs = ([_Array(code, each) for each in group] for group in (self.outputs, self.inputs))

        def element(plane: Value, row: Value, column: Value, lanes: int) -> None:
            index = plane, row, column
            results = self.formula.apply(*(array.load(index, lanes, self.whole_numbers) for array in inputs))
            for array, result in zip(outputs, results if len(outputs) > 1 else [results], strict=True):
                array.store(index, result)

        def row(plane: Value, row: Value) -> None:
            _in_vectors(code, columns, self.lanes, partial(element, plane, row))

        code.loop(0, planes, 1, lambda plane: code.loop(0, rows, 1, partial(row, plane)))


@dataclass(frozen=True)
class Reduce:
    """The sum, maximum or minimum of a formula over the last of three dimensions."""

    fold: str
    formula: ByCode
    output: Operand
    inputs: tuple[Operand, ...]
    lanes: int
    lanes_are_rows: bool  # and otherwise columns of one row

    def write(self, code: Code) -> None:
        planes, rows, columns = code.take(3)
        output, inputs = _Array(code, self.output), [_Array(code, each) for each in self.inputs]
        combine, identity = FOLDS[self.fold]

        def fold(plane: Value, row: Value, first: Value | int, step: int, start: Value) -> list[Value]:
            def column(column: Value, total: Value) -> list[Value]:
                values = (array.load((plane, row, column), start.lanes) for array in inputs)
                return [combine(total, self.formula.apply(*values))]

            return code.loop(first, columns, step, column, start)

        def row(plane: Value, row: Value, lanes: int) -> None:
            first: Value | int = 0
            total = code.constant(identity, FLOAT, lanes)
            if self.lanes > 1 and not self.lanes_are_rows:
                first, totals = fold(plane, row, 0, self.lanes, code.constant(identity, FLOAT, self.lanes))
                total = totals.fold(combine)
            output.store((plane, row), fold(plane, row, first, 1, total)[1])

        row_lanes = self.lanes if self.lanes_are_rows else 1
        code.loop(0, planes, 1, lambda plane: _in_vectors(code, rows, row_lanes, partial(row, plane)))


@dataclass(frozen=True)
class Multiply:
    """A matrix product in tiles that stay in the registers. Rows of all but `left` lie in whole vectors."""

    tile_rows: int
    tile_vectors: int
    has_bias: bool

    def write(self, code: Code) -> None:
        rows, columns, depth = code.take(3)
        out, out_row, left, left_row, left_column, right, right_row, bias = code.take(8)
        lanes = vector_lanes()
        offsets = [4 * lanes * vector for vector in range(self.tile_vectors)]

        def tile(column: Value, row: Value) -> None:
            def add_products(_: Value, left_at: Value, right_at: Value, *sums: Value) -> list[Value]:
                vectors = [(right_at + offset).load(FLOAT, lanes) for offset in offsets]
                numbers = [(left_at + left_row * i).load(FLOAT).spread(lanes) for i in range(self.tile_rows)]
                products = (number * vector for number in numbers for vector in vectors)
                return [left_at + left_column, right_at + right_row, *map(add, sums, products)]

            start = [
                (bias + column * 4 + offset).load(FLOAT, lanes)
                if self.has_bias
                else code.constant(0, FLOAT, lanes)
                for offset in offsets
            ]
            corners = left + row * left_row, right + column * 4
            sums = iter(code.loop(0, depth, 1, add_products, *corners, *start * self.tile_rows)[3:])
            for i in range(self.tile_rows):
                for offset in offsets:
                    (out + (row + i) * out_row + column * 4 + offset).store(next(sums))

        width = lanes * self.tile_vectors
        code.loop(0, columns, width, lambda column: code.loop(0, rows, self.tile_rows, partial(tile, column)))


@dataclass(frozen=True)
class Transpose:
    """Of a matrix of floats whose sides are whole vectors, square by square."""

    def write(self, code: Code) -> None:
        rows, columns, out, out_row, source, source_row = code.take(6)
        lanes = vector_lanes()
        half = lanes // 2
        zips = [[start + lane // 2 + lanes * (lane % 2) for lane in range(lanes)] for start in (0, half)]

        def square(row: Value, column: Value) -> None:
            vectors = [
                (source + (row + i) * source_row + column * 4).load(FLOAT, lanes) for i in range(lanes)
            ]
            for _ in range(half.bit_length()):  # this many perfect shuffles swap rows and columns
                vectors = [vectors[i].shuffle(vectors[i + half], zip_) for i in range(half) for zip_ in zips]
            for i, vector in enumerate(vectors):
                (out + (column + i) * out_row + row * 4).store(vector)

        code.loop(0, rows, lanes, lambda row: code.loop(0, columns, lanes, partial(square, row)))


@dataclass(frozen=True)
class _RunAll:
    """Takes a count, and then the address of each kernel and of its arguments."""

    def write(self, code: Code) -> None:
        def call(index: Value) -> None:
            entry = code.arguments + index * 16 + 8
            entry.load(INTEGER).run((entry + 8).load(INTEGER))

        code.loop(0, code.take(1)[0], 1, call)


_addresses: dict[Kernel, int] = {}
_engines: list[object] = []  # they own the machine code
_compiling = threading.Lock()


def addresses_of(kernels: Iterable[Kernel]) -> dict[Kernel, int]:
    with _compiling:
        if new := {kernel: Code() for kernel in kernels if kernel not in _addresses}:
            for kernel, code in new.items():
                kernel.write(code)
            addresses, engine = compile_functions(list(new.values()))
            _addresses.update(zip(new, addresses, strict=True))
            _engines.append(engine)
    return _addresses


@cache
def runner() -> Callable[[int], None]:
    """Runs a list of kernels. ctypes lets go of the GIL meanwhile."""
    return ctypes.CFUNCTYPE(None, ctypes.c_int64)(addresses_of([_RunAll()])[_RunAll()])
