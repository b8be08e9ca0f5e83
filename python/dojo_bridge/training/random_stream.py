"""PyTorch has one generator for the whole process. Runs that share a process take turns with it."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import ClassVar

import torch


class RandomStream:
    """A seeded sequence of PyTorch's random numbers on the CPU, which is drawn from inside `with`.

    It stays in the generator between turns, so that a run that is alone pays for a lock and nothing more.
    """

    _turn: ClassVar = threading.RLock()
    _holder: ClassVar["RandomStream | None"] = None  # None while the generator has the program's own numbers
    _programs_state: ClassVar[torch.Tensor]

    def __init__(self, seed: int) -> None:
        self._state = torch.Generator().manual_seed(seed).get_state()

    def __enter__(self) -> None:
        self._turn.acquire()
        if RandomStream._holder is not self:
            self._hand_to(self)

    def __exit__(self, *_: object) -> None:
        self._turn.release()

    def close(self) -> None:
        """Gives the program its own numbers back. A later turn goes on where the last one ended."""
        with self._turn:
            if RandomStream._holder is self:
                self._hand_to(None)

    @staticmethod
    def _hand_to(stream: "RandomStream | None") -> None:
        if RandomStream._holder is None:
            RandomStream._programs_state = torch.get_rng_state()
        else:
            RandomStream._holder._state = torch.get_rng_state()
        torch.set_rng_state(RandomStream._programs_state if stream is None else stream._state)
        RandomStream._holder = stream


@contextmanager
def between_turns() -> Iterator[None]:
    """For work beside the runs that draws numbers, or that uses PyTorch's one ONNX exporter."""
    with closing(stream := RandomStream(0)), stream:
        yield
