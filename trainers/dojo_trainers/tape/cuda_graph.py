"""A program for a GPU: all the kernels of a recording, launched at once as a CUDA graph."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.tape.program import Program
from dojo_trainers.tape.recording import Recording, frozen, last_uses, memory_of, tensors_in, with_tensors


class CudaGraph(Program):
    KIND = "a CUDA graph"

    def __init__(self, recording: Recording, device: torch.device) -> None:
        # A graph holds bare addresses, so what it does not allocate itself must be kept alive here.
        self._homes = recording.copies_of_given()
        self.nbytes = recording.nbytes
        try:
            self._graph = _captured(lambda: self._launch(recording), device)
        except RuntimeError:
            # After a broken capture PyTorch refuses to draw random numbers, until another one has ended well.
            _captured(lambda: torch.zeros(1, device=device), device)
            raise
        super().__init__(recording)

    def _launch(self, recording: Recording) -> None:
        """Lets go of each result after its last use, so that the graph reuses the memory."""
        last, own = last_uses([*recording.operations, recording.results]), set()
        for index, operation in enumerate(recording.operations):
            results = operation._replace(arguments=with_tensors(operation.arguments, self._placed)).bound()()
            for recorded, result in zip(operation.outputs, tensors_in(results), strict=False):
                if (memory := memory_of(recorded)) not in self._homes:
                    self._homes[memory] = result.untyped_storage()
                    own.add(memory)
            for memory in own & {memory_of(each) for each in tensors_in(operation)}:
                if last[memory] == index:
                    del self._homes[memory]

    def _placed(self, tensor: Tensor) -> Tensor:
        return frozen(tensor, self._homes.setdefault(memory_of(tensor), tensor.untyped_storage()))

    def _execute(self) -> None:
        self._graph.replay()

    def _execute_on_rows(self, arguments: Sequence[np.ndarray], rows: int) -> list[np.ndarray]:
        for own, given in zip(self._inputs, arguments, strict=True):
            if given.size:
                (own[:rows] if own.ndim else own).copy_(torch.from_numpy(given), non_blocking=True)
        self._execute()
        return [own[:rows].cpu().numpy() for own in self._outputs]


def _captured(launch: Callable[[], object], device: torch.device) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream(device)), torch.autocast("cuda", enabled=False):
        # A stricter mode breaks if another thread allocates, or the garbage collector frees an older graph.
        graph.capture_begin(capture_error_mode="relaxed")
        try:
            launch()
        finally:
            graph.capture_end()
    torch.cuda.synchronize(device)
    return graph
