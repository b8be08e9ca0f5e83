"""A recording, made into something that runs again on memory of its own."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.tape.picks import Picks, joined, of_call
from dojo_trainers.tape.recording import Recording, memory_of

_TOLERANCE = 1e-3
_CHANGE_TOLERANCE = 0.02  # of the length of an update, in which a ReLU at the very edge may fall either way
_STEP_TOLERANCE = 0.1  # for one weight, of its own step and of the usual one in its parameter
_ROUNDING = 1e-6


class Program(ABC):
    """Reads and writes parameters and buffers where they lie. All other tensors are its own."""

    KIND: ClassVar[str]  # for the log
    left_to_pytorch: Sequence[str] = ()
    nbytes: int  # of its own tensors

    def __init__(self, recording: Recording) -> None:
        self._inputs = [self._placed(tensor) for tensor in recording.arguments]
        self._outputs = [self._placed(tensor) for tensor in recording.results]
        self._noise = [self._placed(tensor) for tensor, _, _ in recording.noise]
        self._draws = [
            getattr(own, method) for own, (_, _, method) in zip(self._noise, recording.noise, strict=True)
        ]
        self._running = threading.Lock()

    @abstractmethod
    def _placed(self, tensor: Tensor) -> Tensor:
        """The program's own counterpart of a recorded tensor."""

    @abstractmethod
    def _execute(self) -> None: ...

    @abstractmethod
    def _execute_on_rows(self, arguments: Sequence[np.ndarray], rows: int) -> list[np.ndarray]: ...

    def run(self, arguments: Sequence[Tensor]) -> list[Tensor]:
        with self._running:
            for draw in self._draws:
                draw()
            return self._execute_on(arguments)

    def run_rows(self, arguments: Sequence[np.ndarray], rows: int) -> list[np.ndarray]:
        """Arguments and results have only the first of the rows that were recorded."""
        with self._running:
            for draw in self._draws:
                draw()
            return self._execute_on_rows(arguments, rows)

    def repeat(self, arguments: Sequence[Tensor | Picks], calls: range) -> list[Tensor]:
        """The results of these calls, stacked."""
        return joined([self.run(of_call(arguments, call)) for call in calls], torch.stack)

    def agrees_with(self, recording: Recording) -> bool:
        """Runs from the state and with the random numbers of that call, and leaves the state as it is."""
        if [each.shape for each in self._noise] != [each.shape for each, _, _ in recording.noise]:
            return False
        with self._running:
            changes = {at: (state, old, state.clone()) for at, (state, old) in recording.changed.items()}
            telling = _telling_weights(recording)
            try:
                recording.undo()
                for own, (_, drawn, _) in zip(self._noise, recording.noise, strict=True):
                    own.copy_(drawn)
                results = self._execute_on(recording.arguments)
                agrees = all(_changed_alike(*change) for change in changes.values()) and all(
                    _stepped_alike(parameter, *changes[at], telling[at])
                    for parameter in recording.trained
                    if (at := memory_of(parameter)) in changes and parameter.numel()
                )
            finally:
                for state, _, after in changes.values():
                    state.copy_(after)
        expected = recording.results
        return agrees and len(results) == len(expected) and all(map(_close, results, expected))

    def _execute_on(self, arguments: Sequence[Tensor]) -> list[Tensor]:
        if arguments:
            torch._foreach_copy_(self._inputs, list(arguments), non_blocking=True)
        self._execute()
        return [own.clone() for own in self._outputs]


def _close(given: Tensor, wanted: Tensor) -> bool:
    result, expected = given.numpy(force=True), wanted.numpy(force=True)
    if result.shape != expected.shape or expected.dtype.kind != "f" or not expected.size:
        return np.array_equal(result, expected)
    usual = 0.01 + float(wanted.nan_to_num().abs().clamp(max=1e3).mean())  # a blocked action scores -1e9
    return np.allclose(result, expected, _TOLERANCE, _TOLERANCE * usual, equal_nan=True)


def _changed_alike(state: Tensor, before: Tensor, expected: Tensor) -> bool:
    state, before, expected = state.double(), before.double(), expected.double()
    allowed = _CHANGE_TOLERANCE * (expected - before).norm() + _ROUNDING * expected.norm()
    # Weights that have blown up are the learner's to report.
    return bool((state - expected).norm() <= allowed or not allowed.isfinite())


def _stepped_alike(parameter: Tensor, *wholes: Tensor) -> bool:
    """Weight by weight, as the length of a whole update hides a few that go the wrong way."""
    state, before, expected, telling = (_part(whole, parameter).double() for whole in wholes)
    steps = (expected - before).abs()
    largest = (wholes[2] - wholes[1]).abs().max()  # beside which a gradient of 0 is rounded
    allowed = _STEP_TOLERANCE * (steps + steps.square().mean().sqrt()) + _ROUNDING * (
        expected.abs() + largest
    )
    return bool((((state - expected).abs() * telling <= allowed) | ~allowed.isfinite()).all())


def _telling_weights(recording: Recording) -> dict[int, Tensor]:
    """Adam makes whole steps of a gradient that is only rounding error, as an attention key's bias has."""
    telling = {at: torch.ones_like(state, dtype=torch.bool) for at, (state, _) in recording.changed.items()}
    for adam in (each.arguments for each in recording.operations if each.name == "_fused_adam"):
        for weights, squares in zip(adam["self"], adam["exp_avg_sqs"], strict=True):
            _part(telling[memory_of(weights)], weights).copy_(squares >= _ROUNDING**2 * squares.max())
    return telling


def _part(whole: Tensor, place: Tensor) -> Tensor:
    return whole.as_strided(place.shape, place.stride(), place.storage_offset())
