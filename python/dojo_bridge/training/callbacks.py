"""Functions of the user's that read each summary, and may end the run."""

from collections.abc import Callable, Sequence

import numpy as np

from dojo_trainers.errors import DojoError
from dojo_trainers.run.logger import LogOutput, Summary

Callback = Callable[[Summary], bool | None]


class Callbacks(LogOutput):
    def __init__(self, callbacks: Sequence[Callback], stop: Callable[[], None]) -> None:
        if not isinstance(callbacks, Sequence) or not all(map(callable, callbacks)):
            raise DojoError("callbacks takes a list of functions, each of which is given a summary.")
        self._callbacks, self._stop = callbacks, stop

    def write(self, summary: Summary) -> None:
        for callback in self._callbacks:
            answer = callback(summary)
            if isinstance(answer, bool | np.bool_) and answer:  # not whatever a logging call hands back
                self._stop()
