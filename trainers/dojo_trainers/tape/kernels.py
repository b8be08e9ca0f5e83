"""The loops that a tape runs. Sizes and strides are arguments, so a process compiles each only once."""

import ctypes
import itertools
import math
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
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
    """An operand's address, and its strides in bytes."""

    def __init__(self, code: Code, operand: Operand, dimensions: int = 3) -> None:
        self._dtype, self._access = operand
        self._address, *self._strides = code.take(1 + dimensions)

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
        return _address(self._address, index, self._strides)


def _address(start: Value, index: Sequence[Value], strides: Sequence[Value]) -> Value:
    return sum((place * stride for place, stride in zip(index, strides, strict=False)), start)


def _nested(code: Code, sizes: Sequence[Value], body: Callable[..., None], *index: Value) -> None:
    if sizes:
        code.loop(0, sizes[0], 1, lambda place: _nested(code, sizes[1:], body, *index, place))
    else:
        body(*index)


def _in_vectors(code: Code, size: Value, lanes: int, body: Callable[[Value, int], None]) -> None:
    """Whole vectors first, and then what is left one by one."""
    done = code.loop(0, size, lanes, lambda index: body(index, lanes))[0]
    if lanes > 1:
        code.loop(done, size, 1, lambda index: body(index, 1))


@dataclass(frozen=True)
class Map:
    """A formula for each element."""

    formula: ByCode
    outputs: tuple[Operand, ...]
    inputs: tuple[Operand, ...]
    lanes: int
    whole_numbers: bool  # int64 is only moved, and so stays exact
    dimensions: int

    def write(self, code: Code) -> None:
        *outer, columns = code.take(self.dimensions)
        outputs, inputs = (
            [_Array(code, each, self.dimensions) for each in group] for group in (self.outputs, self.inputs)
        )

        def element(row: tuple[Value, ...], column: Value, lanes: int) -> None:
            index = (*row, column)
            results = self.formula.apply(*(array.load(index, lanes, self.whole_numbers) for array in inputs))
            for array, result in zip(outputs, results if len(outputs) > 1 else [results], strict=True):
                array.store(index, result)

        _nested(code, outer, lambda *row: _in_vectors(code, columns, self.lanes, partial(element, row)))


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
    """A batch of matrix products, in tiles that stay in the registers. Each is a sum of several terms.

    The dimensions are those of the batch, then the terms, rows, columns and depth. Columns lie side by
    side in whole vectors. Rows of `out` may overlap, if the kernel `adds` to them.
    """

    tile_rows: int
    tile_vectors: int
    has_bias: bool
    adds: bool
    batch_dimensions: int
    left_row: int | None  # that stride as a constant, for a tile with more rows than there are registers

    def write(self, code: Code) -> None:
        *batch, terms, rows, columns, depth = code.take(self.batch_dimensions + 4)
        out, *out_batch, _, out_row, _ = code.take(self.batch_dimensions + 4)
        left, *left_batch, left_term, left_row, left_column = code.take(self.batch_dimensions + 4)
        right, *right_batch, right_term, right_row, _ = code.take(self.batch_dimensions + 4)
        (bias,), lanes = code.take(1), vector_lanes()
        offsets = [4 * lanes * vector for vector in range(self.tile_vectors)]
        left_offsets = [
            (left_row if self.left_row is None else self.left_row) * i for i in range(self.tile_rows)
        ]

        def add_products(_: Value, left_at: Value, right_at: Value, *sums: Value) -> list[Value]:
            vectors = [(right_at + offset).load(FLOAT, lanes) for offset in offsets]
            totals, added = iter(sums), []
            for offset in left_offsets:
                number = (left_at + offset).load(FLOAT).spread(lanes)
                added += [next(totals) + number * vector for vector in vectors]
            return [left_at + left_column, right_at + right_row, *added]

        def tile(index: tuple[Value, ...], column: Value, row: Value) -> None:
            def add_term(term: Value, *sums: Value) -> list[Value]:
                left_at = _address(left, (*index, term, row), (*left_batch, left_term, left_row))
                right_at = _address(right, (*index, term), (*right_batch, right_term)) + column * 4
                return code.loop(0, depth, 1, add_products, left_at, right_at, *sums)[3:]

            zero = code.constant(0, FLOAT, lanes)
            start = [(bias + column * 4 + at).load(FLOAT, lanes) if self.has_bias else zero for at in offsets]
            sums = iter(code.loop(0, terms, 1, add_term, *start * self.tile_rows)[1:])
            corner = _address(out, (*index, row), (*out_batch, out_row)) + column * 4
            for i, offset in itertools.product(range(self.tile_rows), offsets):
                place = corner + out_row * i + offset
                place.store(next(sums) + place.load(FLOAT, lanes) if self.adds else next(sums))

        def product(*index: Value) -> None:
            def down(column: Value) -> None:
                code.loop(0, rows, self.tile_rows, partial(tile, index, column))

            code.loop(0, columns, lanes * self.tile_vectors, down)

        _nested(code, batch, product)


@dataclass(frozen=True)
class MoveRows:
    """Gathers the rows that an index names, or adds to them. An index is kept within the rows there are."""

    adds: bool

    def write(self, code: Code) -> None:
        count, index, table, table_rows, listed, row_bytes = code.take(6)

        def row(place: Value) -> None:
            number = (index + place * 8).load(INTEGER)
            number = where(number < 0, number + table_rows, number)
            number = where((number < 0) | (number >= table_rows), 0, number)
            in_table, in_list = table + number * row_bytes, listed + place * row_bytes

            def move(size: int, at: Value) -> None:
                if self.adds:
                    total = (in_table + at).load(FLOAT, size // 4) + (in_list + at).load(FLOAT, size // 4)
                    (in_table + at).store(total)
                else:
                    (in_list + at).store((in_table + at).load("i8", size))

            done: Value | int = 0
            for size in (32, 4) if self.adds else (32, 4, 1):
                done = code.loop(done, row_bytes, size, partial(move, size))[0]

        code.loop(0, count, 1, row)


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
class RunAll:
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
    return ctypes.CFUNCTYPE(None, ctypes.c_int64)(addresses_of([RunAll()])[RunAll()])
