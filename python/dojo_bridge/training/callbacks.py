"""Functions of the user's that read each summary, and may end the run."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from dojo_trainers.core.errors import DojoError
from dojo_trainers.logs.logger import LogOutput, Summary

Callback = Callable[[Summary], bool | None]


class Callbacks(LogOutput):
    """Summaries wait for `deliver`, so that nothing a callback does falls in the middle of an answer."""

    def __init__(self, callbacks: Sequence[Callback]) -> None:
        if not isinstance(callbacks, Sequence) or not all(map(callable, callbacks)):
            raise DojoError("callbacks takes a list of functions, each of which is given a summary.")
        self.waiting: deque[Summary] = deque()
        self.ask_to_stop = False
        self._callbacks = callbacks

    def write(self, summary: Summary) -> None:
        if self._callbacks:
            self.waiting.append(summary)

    def deliver(self) -> None:
        while self.waiting:
            summary = self.waiting.popleft()
            for callback in self._callbacks:
                answer = callback(summary)
                if isinstance(answer, bool | np.bool_) and answer:  # not whatever a logging call hands back
                    self.ask_to_stop = True
