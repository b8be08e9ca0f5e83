"""A recording, made into something that runs again on memory of its own."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.tape.kernels import addresses_of, runner
from dojo_trainers.tape.loops import KernelCall, Loops, NoKernelError
from dojo_trainers.tape.lowering import lower
from dojo_trainers.tape.recording import (
    NotTapeableError,
    Operation,
    Recording,
    frozen,
    memory_of,
    tensors_in,
    with_tensors,
)

_MOST_BYTES = 1 << 25
_TOLERANCE = 1e-3
_CHANGE_TOLERANCE = 0.02  # of the length of an update, in which a ReLU at the very edge may fall either way

Step = KernelCall | Operation


class Program:
    """Reads and writes parameters and buffers where they lie. All other tensors are its own."""

    def __init__(self, recording: Recording) -> None:
        steps, scratch = _lowered(recording)
        self.kernel_count = sum(isinstance(step, KernelCall) for step in steps)
        self.left_to_pytorch = sorted({step.name for step in steps if isinstance(step, Operation)})
        self._homes = _plan_memory(steps, scratch, recording)
        self._inputs = [self._placed(tensor).numpy() for tensor in recording.arguments]
        self._outputs = [self._placed(tensor).numpy() for tensor in recording.results]
        self._noise = [self._placed(tensor) for tensor, _, _ in recording.noise]
        self._draws = [
            getattr(own, method) for own, (_, _, method) in zip(self._noise, recording.noise, strict=True)
        ]
        self._kept: list[Any] = []  # all that the machine code points to
        self._parts: list[Callable[[], Any]] = []
        addresses_of(step.kernel for step in steps if isinstance(step, KernelCall))  # quicker all at once
        for native, group in groupby(steps, lambda step: isinstance(step, KernelCall)):
            placed = with_tensors(list(group), self._placed)
            self._parts += [self._link(placed)] if native else map(_in_pytorch, placed)
        self._running = threading.Lock()

    def run(self, arguments: Sequence[np.ndarray], rows: int | None = None) -> list[np.ndarray]:
        """With `rows`, arguments and results have only that many of the rows that were recorded."""
        with self._running:
            for draw in self._draws:
                draw()
            return self._run(arguments, rows)

    def agrees_with(self, recording: Recording) -> bool:
        """Runs from the state and with the random numbers of that call, and leaves the state as it is."""
        if [each.shape for each in self._noise] != [each.shape for each, _, _ in recording.noise]:
            return False
        with self._running:
            changes = [(state, before, state.clone()) for state, before in recording.changed.values()]
            try:
                for state, before, _ in changes:
                    state.copy_(before)
                for own, (_, drawn, _) in zip(self._noise, recording.noise, strict=True):
                    own.copy_(drawn)
                results = self._run([tensor.numpy() for tensor in recording.arguments], None)
                agrees = all(_changed_alike(*change) for change in changes)
            finally:
                for state, _, after in changes:
                    state.copy_(after)
        expected = [tensor.numpy() for tensor in recording.results]
        return agrees and len(results) == len(expected) and all(map(_close, results, expected))

    def _run(self, arguments: Sequence[np.ndarray], rows: int | None) -> list[np.ndarray]:
        for own, given in zip(self._inputs, arguments, strict=True):
            own[slice(rows) if own.ndim else ()] = given
        for part in self._parts:
            part()
        return [(own if rows is None else own[:rows]).copy() for own in self._outputs]

    def _placed(self, tensor: Tensor) -> Tensor:
        return frozen(tensor, self._homes.get(memory_of(tensor)))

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
) -> dict[int, torch.UntypedStorage]:
    """A new home for each recorded piece of memory. Reusing them keeps a small network in the cache."""
    homes: dict[int, torch.UntypedStorage] = {}
    for tensor in (*recording.arguments, *(noise for noise, _, _ in recording.noise)):
        homes[memory_of(tensor)] = tensor.untyped_storage().clone()
    uses = [
        {memory_of(each): each.untyped_storage().nbytes() for each in tensors_in(step)}
        for step in (*steps, recording.results)
    ]
    last_uses = {memory: index for index, used in enumerate(uses) for memory in used}
    reusable, total = scratch - homes.keys(), 0
    free: dict[int, list[torch.UntypedStorage]] = defaultdict(list)
    for index, used in enumerate(uses):
        for memory in used.keys() & reusable - homes.keys():
            if not free[size := used[memory]]:
                total += size
                free[size].append(torch.zeros(size, dtype=torch.uint8, device="cpu").untyped_storage())
            homes[memory] = free[size].pop()
        for memory in used.keys() & reusable:
            if last_uses[memory] == index:
                free[used[memory]].append(homes[memory])
    if total > _MOST_BYTES:
        raise NotTapeableError("its tensors are so large that nearly all of its time is spent on arithmetic")
    return homes


def _in_pytorch(operation: Operation) -> Callable[[], Any]:
    function, arguments, outputs = operation
    # What is not given is recorded as None, and a position cannot be told from a name after the fact.
    schema = function._schema.arguments
    positional = [arguments[each.name] for each in schema if not each.kwarg_only]
    named = {each.name: arguments[each.name] for each in schema if each.kwarg_only}
    if function._schema.is_mutable:
        return partial(function, *positional, **named)
    if operation.name in ("mm", "addmm", "bmm", "baddbmm"):
        return partial(function.overloadpacket.out, *positional, **named, out=outputs[0])

    def call() -> None:
        for own, result in zip(outputs, tensors_in(function(*positional, **named)), strict=True):
            own.copy_(result)

    return call


def _close(result: np.ndarray, expected: np.ndarray) -> bool:
    if result.shape != expected.shape or expected.dtype.kind != "f" or not expected.size:
        return np.array_equal(result, expected)
    usual = 0.01 + np.abs(np.nan_to_num(expected)).clip(max=1e3).mean()  # a blocked action scores -1e9
    return np.allclose(result, expected, _TOLERANCE, _TOLERANCE * usual, equal_nan=True)


def _changed_alike(state: Tensor, before: Tensor, expected: Tensor) -> bool:
    state, before, expected = state.double(), before.double(), expected.double()
    allowed = _CHANGE_TOLERANCE * (expected - before).norm() + 1e-6 * expected.norm()
    return bool((state - expected).norm() <= allowed)
