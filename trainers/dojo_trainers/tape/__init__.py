"""Small networks spend most of their time in Python and autograd. A tape runs only their arithmetic.

A `taped` function that keeps getting arguments of the same shapes has the operations of one call recorded,
those of its backward pass and its optimiser too. From then on they run without Python, as machine code.
"""

import logging
import math
import os
import platform
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from types import MethodType
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from dojo_trainers.tape.picks import Picks, call_count, each_call, joined, of_call
from dojo_trainers.tape.program import Program
from dojo_trainers.tape.recording import NotTapeableError, Recording, frozen, tensors_in, with_tensors

logger = logging.getLogger(__name__)

SWITCH = "MLAGENTS_DOJO_EAGER"  # set to 1, everything runs in PyTorch; to 0, tapes run on any platform
# A crash in machine code ends the process, and no trial run can show that a later tape will not crash.
TRIED_PLATFORMS = ("Linux x86_64", "Linux aarch64", "Windows AMD64")
CALLS_BEFORE_TAPING = 50  # making a tape costs about what it saves in as many calls
MOST_CALLS_BETWEEN_CHECKS = 10_000
_FAILED_CHECKS = 3  # in a row; one alone may come of a near tie that broke the other way
_LARGE_ARGUMENTS = 1 << 17  # numbers, from which one call takes so long that a tape pays sooner
_MOST_TAPES = 64
_MOST_BYTES = 1 << 28  # past which a function gets no further tape
_MOST_COUNTED = 4096
_KNOWN_MODULES = ("dojo_trainers.", "torch.nn.")  # a user's own may keep state in Python
_SEQUENCES, _TENSORS = (tuple, list), (Tensor, Picks)

Function = TypeVar("Function", bound=Callable[..., Any])
_this_thread = threading.local()


def taped(function: Function) -> Function:
    """For a function of a module and of nested tensors, which gives nested tensors.

    Whatever varies between calls must be an argument, a parameter or a buffer. Python's side of the function
    runs only now and then, to check the tape. The log says when a function cannot be taped, and why.
    """
    tapes: WeakKeyDictionary[nn.Module, _Tapes] = WeakKeyDictionary()

    @wraps(function)
    def call(module: nn.Module, *arguments: Any) -> Any:
        own = tapes.get(module) or tapes.setdefault(module, _Tapes(function, module))
        if own.refused or hasattr(_this_thread, "recording"):
            return function(module, *arguments)
        tensors: list[Tensor] = []
        tape = own.find(_outline(arguments, tensors), tensors)
        if tape.plays():
            try:
                return _nested_like(tape.nesting, tape.program.run(tensors))
            except Exception as error:
                own.fall_back(error)
        return own.record(tape, module, arguments) if tape.is_due else function(module, *arguments)

    def repeat(module: nn.Module, *arguments: Any) -> Any:
        own = tapes.get(module) or tapes.setdefault(module, _Tapes(function, module))
        given: list[Tensor | Picks] = []
        outline, done, count, parts = _outline(arguments, given), 0, call_count(arguments), []
        while done < count:
            tape = own.find(outline, given)
            tape.expect(count - done)
            if calls := range(done, done + tape.take_plays(count - done)):
                try:
                    parts.append(_nested_like(tape.nesting, tape.program.repeat(given, calls)))
                except Exception as error:
                    own.fall_back(error)
                    continue
            else:
                parts.append(joined([call(module, *of_call(arguments, done))], torch.stack))
            done += len(calls) or 1
        return parts[0] if len(parts) == 1 else joined(parts)

    call.repeat = repeat  # type: ignore[attr-defined]
    return cast(Function, call)


def repeated(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls the function once for each call that the `Picks` among the arguments hold. Stacks the results.

    The tape of a `taped` method then gathers the rows too, and does not come back to Python in between.
    """
    if isinstance(function, MethodType) and hasattr(function, "repeat"):
        return function.repeat(function.__self__, *arguments)
    return joined([function(*each) for each in each_call(arguments)], torch.stack)


def taped_by_rows(function: Callable[..., Sequence[Tensor]]) -> Callable[..., list[np.ndarray]]:
    """For a function that treats each row of a batch alone, so that one tape serves many sizes of batch.

    It is then called with the module, what brings an array to its device, and NumPy arrays in the place of
    tensors. It gives arrays.
    """
    tapes: WeakKeyDictionary[nn.Module, _Tapes] = WeakKeyDictionary()

    def call(
        module: nn.Module, to_tensor: Callable[[np.ndarray], Tensor], *arguments: Any
    ) -> list[np.ndarray]:
        own = tapes.get(module) or tapes.setdefault(module, _Tapes(function, module))
        arrays: list[np.ndarray] = []
        outline, rows = _outline(arguments, arrays), len(arrays[0])
        step = max(4, 1 << max(rows.bit_length() - 3, 0))  # a quarter more rows at most, except for a few
        tape = own.find((outline, padded_rows := rows + -rows % step), arrays)
        if tape.plays():
            try:
                return tape.program.run_rows(arrays, rows)
            except Exception as error:
                own.fall_back(error)

        def padded(array: np.ndarray) -> Tensor:
            return to_tensor(array[np.arange(padded_rows) % rows] if array.ndim else array)

        with torch.inference_mode():
            if tape.is_due and rows and not own.refused:
                results = own.record(tape, module, with_tensors(arguments, padded, np.ndarray))
            else:
                results = function(module, *with_tensors(arguments, to_tensor, np.ndarray))
            return [result[:rows].cpu().numpy() for result in results]

    return call


@dataclass
class _Tape:
    """For one outline of the arguments."""

    next_check: int
    calls: int = 0
    failed_checks: int = 0
    program: Program = field(init=False)
    nesting: Any = None  # that of the results, once there is a program

    def plays(self) -> bool:
        self.calls += 1
        return self.nesting is not None and self.calls < self.next_check

    def take_plays(self, wanted: int) -> int:
        """How many of these calls may be played before the next check."""
        count = 0 if self.nesting is None else min(max(self.next_check - self.calls - 1, 0), wanted)
        self.calls += count
        return count

    def expect(self, calls: int) -> None:
        """There is no point in waiting for calls that are sure to come."""
        if self.nesting is None and self.calls + calls >= self.next_check:
            self.calls = max(self.calls, self.next_check - 1)

    @property
    def is_due(self) -> bool:
        return self.calls >= self.next_check


class _Tapes:
    """Those of one function and one module."""

    def __init__(self, function: Callable[..., Any], module: nn.Module) -> None:
        self.refused = False
        self._function = function
        self._name = f"{type(module).__name__}.{function.__name__.lstrip('_')}"
        self._tapes: dict[Hashable, _Tape] = {}
        self._made = self._bytes = 0

    def find(self, outline: Hashable, arguments: Sequence[Any]) -> _Tape:
        if (tape := self._tapes.get(outline)) is None:
            if len(self._tapes) > _MOST_COUNTED:
                self._tapes = {key: each for key, each in self._tapes.items() if each.nesting is not None}
            large = sum(math.prod(each.shape) for each in arguments) > _LARGE_ARGUMENTS
            tape = self._tapes[outline] = _Tape(min(CALLS_BEFORE_TAPING, 5) if large else CALLS_BEFORE_TAPING)
        return tape

    def record(self, tape: _Tape, module: nn.Module, arguments: Any) -> Any:
        """Calls the function itself, and makes the tape or checks it against that call."""
        if tape.nesting is None and (self._made >= _MOST_TAPES or self._bytes >= _MOST_BYTES):
            tape.next_check = 1 << 62
            return self._function(module, *arguments)
        state = [*module.parameters(), *module.buffers()]
        if reason := _reason_not_to_try(module, [*state, *tensors_in(arguments)]):
            self._refuse(reason, logging.INFO)
            return self._function(module, *arguments)
        try:
            return self._record(tape, module, arguments, state)
        except Exception as error:
            self.fall_back(error)
        return self._function(module, *arguments)  # which raises an error that is the function's own

    def fall_back(self, error: Exception) -> None:
        """On a processor or a PyTorch that is new to us, training must go on."""
        if isinstance(error, NotTapeableError):
            self._refuse(str(error), logging.INFO)
        else:
            self._refuse(f"its tape failed with {error!r}", logging.WARNING)

    def _record(self, tape: _Tape, module: nn.Module, arguments: Any, state: list[Tensor]) -> Any:
        # Copies, so that each argument has a memory of its own and no more of it than it needs.
        copies = with_tensors(arguments, lambda tensor: tensor.detach().clone())
        _this_thread.recording = recording = Recording(list(tensors_in(copies)), state)
        try:
            with recording.mode:
                results = self._function(module, *copies)
        except Exception:
            recording.undo()
            raise
        finally:
            del _this_thread.recording
        if recording.changes_arguments:
            for given, copy in zip(tensors_in(arguments), tensors_in(copies), strict=True):
                given.copy_(copy)
        try:
            self._make_and_check(tape, recording, results)
        except Exception as error:
            self.fall_back(error)
        return results

    def _make_and_check(self, tape: _Tape, recording: Recording, results: Any) -> None:
        recording.finish(results)
        if tape.nesting is None:
            with torch.inference_mode(False), torch.no_grad():
                tape.program, tape.nesting = self._program(recording), with_tensors(results, frozen)
            self._announce(tape.program)
        if tape.program.agrees_with(recording):
            tape.failed_checks, tape.next_check = (
                0,
                tape.calls + min(8 * tape.calls, MOST_CALLS_BETWEEN_CHECKS),
            )
        elif (failed_checks := tape.failed_checks + 1) < _FAILED_CHECKS:
            tape.failed_checks = failed_checks
        else:
            cause = "It may read a value in Python that changes, which must be an argument or a buffer"
            self._refuse(f"its tape gives other results. {cause}", logging.WARNING)

    def _program(self, recording: Recording) -> Program:
        from dojo_trainers.tape.machine_code import MachineCode  # LLVM is loaded only when it is needed

        return MachineCode(recording)

    def _announce(self, program: Program) -> None:
        self._made += 1
        self._bytes += program.nbytes
        level = logging.INFO if self._made == 1 else logging.DEBUG
        left = f", except for {', '.join(program.left_to_pytorch)}" if program.left_to_pytorch else ""
        logger.log(level, "%s runs as machine code%s.", self._name, left)

    def _refuse(self, reason: str, level: int) -> None:
        self.refused = True
        self._tapes.clear()
        logger.log(level, "%s runs in PyTorch, as %s.", self._name, reason)


def _reason_not_to_try(module: nn.Module, tensors: list[Tensor]) -> str | None:
    if os.environ.get(SWITCH, "0") != "0":
        return f"{SWITCH} is set"
    if not all(tensor.is_cpu for tensor in tensors):
        return "it is not on the CPU"
    if (
        SWITCH not in os.environ
        and (here := f"{platform.system()} {platform.machine()}") not in TRIED_PLATFORMS
    ):
        return f"tapes were never tried on {here}"
    if any(tensor.requires_grad and not isinstance(tensor, nn.Parameter) for tensor in tensors):
        return "a gradient may be taken of its arguments"
    if own := [part for part in module.modules() if not type(part).__module__.startswith(_KNOWN_MODULES)]:
        return f"it holds your own {type(own[0]).__name__}, which may keep state in Python"
    return None


def _nested_like(nesting: Any, tensors: list[Tensor]) -> Any:
    remaining = iter(tensors)
    return with_tensors(nesting, lambda _: next(remaining))


def _outline(nest: Sequence[Any], found: list[Any]) -> Hashable:
    """All that a tape takes for granted about its arguments. Appends the tensors or arrays among them."""
    outline: list[Hashable] = []
    for part in nest:
        if type(part) is np.ndarray:
            found.append(part)
            outline += part.shape[1:], part.dtype
        elif isinstance(part, _SEQUENCES):
            outline.append(_outline(part, found))
        elif isinstance(part, _TENSORS):
            found.append(part)
            outline += part.shape, part.dtype
        else:
            outline.append(part)
    return tuple(outline)
