"""A recording, made into something that runs again on memory of its own."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.tape.picks import Picks, joined, of_call
from dojo_trainers.tape.recording import Recording, memory_of

_TOLERANCE = 1e-3
_CHANGE_TOLERANCE = 0.02  # of the length of an update, in which a ReLU at the very edge may fall either way
_STEP_TOLERANCE = 0.1  # for one weight, of its own step and of the usual one in its parameter
_ROUNDING = 1e-6
_NUDGE = 1e-5
_TRIES = 8  # of which each but the first has the leeway of one more nudge


class Program(ABC):
    """Reads and writes parameters and buffers where they lie. All other tensors are its own."""

    left_to_pytorch: Sequence[str] = ()
    nbytes: int  # of its own tensors

    def __init__(self, recording: Recording) -> None:
        self._inputs = [self._placed(tensor) for tensor in recording.arguments]
        self._outputs = [self._placed(tensor) for tensor in recording.results]
        self._noise = [self._placed(tensor) for tensor, _, _ in recording.noise]
        self._draws = [getattr(Tensor, method) for _, _, method in recording.noise]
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
            self._draw(self._noise)
            return self._execute_on(arguments)

    def run_rows(self, arguments: Sequence[np.ndarray], rows: int) -> list[np.ndarray]:
        """Arguments and results have only the first of the rows that were recorded."""
        with self._running:
            self._draw(self._noise)
            return self._execute_on_rows(arguments, rows)

    def repeat(self, arguments: Sequence[Tensor | Picks], calls: range) -> list[Tensor]:
        """The results of these calls, stacked."""
        return joined([self.run(of_call(arguments, call)) for call in calls], torch.stack)

    def agrees_with(self, recording: Recording) -> bool:
        """Runs from the state and with the random numbers of that call, and leaves the state as it is.

        Rounding decides a near tie, and all of the gradient once a loss is near 0. So a number may also be
        off by its leeway: as far as it moves when the arguments are nudged in their last digits.
        """
        if _shapes(self._noise) != _shapes(each for each, _, _ in recording.noise):
            return False
        if _shapes(self._outputs) != _shapes(recording.results):
            return False
        with self._running:
            states = [state for state, _ in recording.changed.values()]
            expected = [*(state.clone() for state in states), *recording.results]
            telling, random = _telling_weights(recording), np.random.default_rng(0)
            try:
                given = self._replay(recording, recording.arguments)
                leeways = [torch.zeros_like(each, dtype=torch.float64) for each in given]
                for _ in range(_TRIES):
                    if _alike(recording, telling, [*map(_CallResult, given, expected, leeways)]):
                        return True
                    nudged = self._replay(recording, [_nudged(each, random) for each in recording.arguments])
                    for leeway, first, second in zip(leeways, given, nudged, strict=True):
                        leeway.clamp_(min=(first.double() - second.double()).abs().nan_to_num(0, 0))
                return False
            finally:
                for state, after in zip(states, expected, strict=False):
                    state.copy_(after)

    def _draw(self, noise: Sequence[Tensor]) -> None:
        for draw, tensor in zip(self._draws, noise, strict=True):
            draw(tensor)

    def _noise_for(self, calls: int) -> list[Tensor]:
        """The random numbers that so many calls would draw, stacked."""
        noise = [own.new_empty(calls, *own.shape) for own in self._noise]
        for of_one_call in zip(*noise, strict=True):
            self._draw(of_one_call)
        return noise

    def _replay(self, recording: Recording, arguments: Sequence[Tensor]) -> list[Tensor]:
        """The parts of the state that the call changed, and then its results."""
        recording.undo()
        for own, (_, drawn, _) in zip(self._noise, recording.noise, strict=True):
            own.copy_(drawn)
        results = self._execute_on(arguments)
        return [*(state.clone() for state, _ in recording.changed.values()), *results]

    def _execute_on(self, arguments: Sequence[Tensor]) -> list[Tensor]:
        if arguments:
            torch._foreach_copy_(self._inputs, list(arguments))
        self._execute()
        return [own.clone() for own in self._outputs]


class _CallResult(NamedTuple):
    """Of one result, or of one part of the state."""

    given: Tensor
    expected: Tensor
    leeway: Tensor


def _shapes(tensors: Iterable[Tensor]) -> list[torch.Size]:
    return [tensor.shape for tensor in tensors]


def _nudged(argument: Tensor, random: np.random.Generator) -> Tensor:
    """One factor for all rows, as equal rows are rounded alike."""
    return argument * (1 + random.uniform(-_NUDGE, _NUDGE)) if argument.is_floating_point() else argument


def _alike(recording: Recording, telling: dict[int, Tensor], outcomes: list[_CallResult]) -> bool:
    changes = {
        at: (outcome, before)
        for (at, (_, before)), outcome in zip(recording.changed.items(), outcomes, strict=False)
    }
    return (
        all(map(_close, outcomes[len(changes) :]))
        and all(_changed_alike(*change) for change in changes.values())
        and all(
            _stepped_alike(parameter, *changes[at], telling[at])
            for parameter in recording.trained
            if (at := memory_of(parameter)) in changes and parameter.numel()
        )
    )


def _close(outcome: _CallResult) -> bool:
    given, expected, leeway = (each.numpy(force=True) for each in outcome)
    if expected.dtype.kind != "f" or not expected.size:
        return bool(((given == expected) | (leeway > 0)).all())
    # A blocked action scores -1e9.
    usual = 0.01 + float(outcome.expected.nan_to_num().abs().clamp(max=1e3).mean())
    return bool(np.isclose(given, expected, _TOLERANCE, _TOLERANCE * usual + leeway, equal_nan=True).all())


def _changed_alike(outcome: _CallResult, before: Tensor) -> bool:
    given, expected, leeway = (each.double() for each in outcome)
    allowed = _CHANGE_TOLERANCE * (expected - before.double()).norm() + _ROUNDING * expected.norm()
    # Weights that have blown up are the learner's to report.
    return bool((given - expected).norm() <= allowed + leeway.norm() or not allowed.isfinite())


def _stepped_alike(parameter: Tensor, outcome: _CallResult, *wholes: Tensor) -> bool:
    """Weight by weight, as the length of a whole update hides a few that go the wrong way."""
    given, expected, leeway, before, telling = (
        _part(each, parameter).double() for each in (*outcome, *wholes)
    )
    largest = (outcome.expected - wholes[0]).abs().max()  # beside which a gradient of 0 is rounded
    own = _STEP_TOLERANCE * (expected - before).abs() + leeway
    allowed = own + own.square().mean().sqrt() + _ROUNDING * (expected.abs() + largest)
    return bool((((given - expected).abs() * telling <= allowed) | ~allowed.isfinite()).all())


def _telling_weights(recording: Recording) -> dict[int, Tensor]:
    """Adam makes whole steps of a gradient that is only rounding error, as an attention key's bias has."""
    telling = {at: torch.ones_like(state, dtype=torch.bool) for at, (state, _) in recording.changed.items()}
    for adam in (each.arguments for each in recording.operations if each.name == "_fused_adam"):
        for weights, squares in zip(adam["self"], adam["exp_avg_sqs"], strict=True):
            _part(telling[memory_of(weights)], weights).copy_(squares >= _ROUNDING**2 * squares.max())
    return telling


def _part(whole: Tensor, place: Tensor) -> Tensor:
    return whole.as_strided(place.shape, place.stride(), place.storage_offset())
