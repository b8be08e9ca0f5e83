"""A program for the CPU: a list of kernels in machine code, and PyTorch for what has none."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.tape.kernels import MoveRows, RunAll, addresses_of, runner
from dojo_trainers.tape.loops import KernelCall, Loops, NoKernelError
from dojo_trainers.tape.lowering import lower
from dojo_trainers.tape.picks import Picks
from dojo_trainers.tape.program import Program
from dojo_trainers.tape.recording import (
    NotTapeableError,
    Operation,
    Recording,
    frozen,
    last_uses,
    memory_of,
    tensors_in,
    with_tensors,
)

_FIRST_ROW = np.zeros(1, np.int64)

Step = KernelCall | Operation


class MachineCode(Program):
    def __init__(self, recording: Recording) -> None:
        steps, scratch = _lowered(recording)
        self.left_to_pytorch = sorted({step.name for step in steps if isinstance(step, Operation)})
        if "convolution" in self.left_to_pytorch:
            raise NotTapeableError("its convolutions are quicker there")
        self._homes, self.nbytes = _plan_memory(steps, scratch, recording)
        super().__init__(recording)
        self._input_arrays = [own.numpy() for own in self._inputs]
        self._output_arrays = [own.numpy() for own in self._outputs]
        self._kept: list[Any] = []  # all that the machine code points to
        self._parts: list[Callable[[], Any]] = []
        addresses_of(step.kernel for step in steps if isinstance(step, KernelCall))  # quicker all at once
        for native, group in groupby(steps, lambda step: isinstance(step, KernelCall)):
            placed = with_tensors(list(group), self._placed)
            self._parts += [self._link(placed)] if native else map(_in_pytorch, placed)

    def repeat(self, arguments: Sequence[Tensor | Picks], calls: range) -> list[Tensor]:
        """In one go, where nothing needs Python: each call gathers its rows, runs, and stores its results."""
        own_tensors = (*self._inputs, *self._noise, *self._outputs)
        if self.left_to_pytorch or not self._kept or not all(own.is_contiguous() for own in own_tensors):
            return super().repeat(arguments, calls)
        results = [own.new_empty(len(calls), *own.shape) for own in self._outputs]
        # The arguments of the kernel `MoveRows` in the first call, and what each further call adds to them.
        firsts, strides, sources = [], [], []
        for own, given in zip(self._inputs, arguments, strict=True):
            if isinstance(given, Picks) and own.numel():
                source, rows = given.source.contiguous(), given.rows[calls.start :].long().contiguous()
                count, row_bytes = rows.numel() // len(rows), source.nbytes // len(source)
                firsts.append(
                    [count, rows.data_ptr(), source.data_ptr(), len(source), own.data_ptr(), row_bytes]
                )
                strides.append([0, 8 * count, 0, 0, 0, 0])
                sources.append((source, rows))  # alive until the end
        noise = self._noise_for(len(calls))
        for own, drawn in zip(self._noise, noise, strict=True):
            firsts.append([1, _FIRST_ROW.ctypes.data, drawn.data_ptr(), 1, own.data_ptr(), own.nbytes])
            strides.append([0, 0, own.nbytes, 0, 0, 0])
        gathers = len(firsts)
        for own, result in zip(self._outputs, results, strict=True):
            firsts.append([1, _FIRST_ROW.ctypes.data, own.data_ptr(), 1, result.data_ptr(), own.nbytes])
            strides.append([0, 0, 0, 0, own.nbytes, 0])

        tables = np.array(firsts, np.int64) + np.arange(len(calls), dtype=np.int64)[:, None, None] * np.array(
            strides
        )
        places = (
            tables.ctypes.data + tables.strides[1] * np.arange(tables[..., 0].size, dtype=np.int64)
        ).reshape(len(calls), -1)
        addresses = addresses_of([MoveRows(adds=False), RunAll()])
        moves = np.stack([np.full_like(places, addresses[MoveRows(adds=False)]), places], axis=-1)
        steps = np.insert(moves, gathers, [addresses[RunAll()], self._kept[-1].ctypes.data], axis=1)
        listing = np.append(steps.size // 2, steps)
        with self._running:
            for own, given in zip(self._inputs, arguments, strict=True):
                if isinstance(given, Tensor):
                    own.copy_(given)
            runner()(listing.ctypes.data)
        return results

    def _placed(self, tensor: Tensor) -> Tensor:
        return frozen(tensor, self._homes.get(memory_of(tensor)))

    def _execute(self) -> None:
        for part in self._parts:
            part()

    def _execute_on_rows(self, arguments: Sequence[np.ndarray], rows: int) -> list[np.ndarray]:
        for own, given in zip(self._input_arrays, arguments, strict=True):
            own[slice(rows) if own.ndim else ()] = given
        self._execute()
        return [own[:rows].copy() for own in self._output_arrays]

    def _link(self, calls: list[KernelCall]) -> Callable[[], None]:
        addresses = addresses_of(call.kernel for call in calls)
        tables = [np.array(with_tensors(call.arguments, Tensor.data_ptr), dtype=np.int64) for call in calls]
        pairs = [
            (addresses[call.kernel], table.ctypes.data) for call, table in zip(calls, tables, strict=True)
        ]
        listing = np.array([len(calls), *np.ravel(pairs)], dtype=np.int64)
        self._kept += [calls, tables, listing]
        return partial(runner(), listing.ctypes.data)


def _lowered(recording: Recording) -> tuple[list[Step], set[int]]:
    """With the memory that only serves between two steps."""
    steps: list[Step] = []
    scratch = set(recording.made)
    for operation in recording.operations:
        try:
            lower(operation, loops := Loops())
            steps += loops.calls
            scratch |= loops.scratch
        except NoKernelError:
            steps.append(operation)
    return steps, scratch


def _plan_memory(
    steps: list[Step], scratch: set[int], recording: Recording
) -> tuple[dict[int, torch.UntypedStorage], int]:
    """A new home for each recorded piece of memory. Reusing them keeps a small network in the cache.

    Also returns their size.
    """
    homes = recording.copies_of_given()
    uses = [
        {memory_of(each): each.untyped_storage().nbytes() for each in tensors_in(step)}
        for step in (*steps, recording.results)
    ]
    last = last_uses([*steps, recording.results])
    reusable, total = scratch - homes.keys(), 0
    free: dict[int, list[torch.UntypedStorage]] = defaultdict(list)
    for index, used in enumerate(uses):
        for memory in used.keys() & reusable - homes.keys():
            if not free[size := used[memory]]:
                total += size
                free[size].append(torch.zeros(size, dtype=torch.uint8, device="cpu").untyped_storage())
            homes[memory] = free[size].pop()
        for memory in used.keys() & reusable:
            if last[memory] == index:
                free[used[memory]].append(homes[memory])
    return homes, total


def _in_pytorch(operation: Operation) -> Callable[[], Any]:
    function, _, outputs = operation
    bound = operation.bound()
    if function._schema.is_mutable:
        return bound
    if operation.name in ("mm", "addmm", "bmm", "baddbmm"):
        return partial(function.overloadpacket.out, *bound.args, **bound.keywords, out=outputs[0])

    def call() -> None:
        for own, result in zip(outputs, tensors_in(bound()), strict=False):  # a gradient mode may add one
            own.copy_(result)

    return call
