"""A driver inside a program that has its own random numbers, callbacks and perhaps other runs."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, Generic, Protocol, TypeVar

import torch

from dojo_bridge.training.callbacks import Callbacks
from dojo_bridge.training.random_stream import RandomStream

Asked = TypeVar("Asked", contravariant=True)
Answer = TypeVar("Answer", covariant=True)
Result = TypeVar("Result")


class Answering(Protocol[Asked, Answer]):
    """The direct driver answers messages with actions, and that of workers a delivery with orders."""

    @property
    def finished(self) -> bool: ...

    def answer(self, asked: Asked, /) -> Answer: ...

    def close(self) -> None: ...


class HostedDriver(Generic[Asked, Answer]):
    def __init__(self, driver: Answering[Asked, Answer], callbacks: Callbacks, seed: int) -> None:
        self._driver, self._callbacks, self._random = driver, callbacks, RandomStream(seed)
        with self._random:
            torch.manual_seed(seed)  # for the GPUs too

    @property
    def finished(self) -> bool:
        return self._callbacks.ask_to_stop or self._driver.finished

    def answer(self, messages: Asked) -> Answer:
        return self.call(self._driver.answer, messages)

    def call(self, method: Callable[..., Result], *arguments: Any) -> Result:
        """Calls a method of the driver with the run's random numbers, and then the callbacks."""
        with self._random:
            result = method(*arguments)
        if self._callbacks.waiting:
            self._random.close()  # so that a callback's draws leave the run as it would be without them
            self._callbacks.deliver()
        return result

    def close(self) -> None:
        with closing(self._random), self._random:
            self._driver.close()
