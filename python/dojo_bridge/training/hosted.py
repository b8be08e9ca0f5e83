"""A driver inside a program that has its own random numbers, callbacks and perhaps other runs."""

from collections.abc import Sequence
from contextlib import closing

import torch

from dojo_bridge.envs.interface import Message
from dojo_bridge.training.callbacks import Callbacks
from dojo_bridge.training.driver import Driver
from dojo_bridge.training.random_stream import RandomStream
from dojo_sims.game import Actions


class HostedDriver:
    def __init__(self, driver: Driver, callbacks: Callbacks, seed: int) -> None:
        self._driver, self._callbacks, self._random = driver, callbacks, RandomStream(seed)
        with self._random:
            torch.manual_seed(seed)  # for the GPUs too

    @property
    def finished(self) -> bool:
        return self._callbacks.ask_to_stop or self._driver.finished

    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        with self._random:
            replies = self._driver.answer(messages)
        if self._callbacks.waiting:
            self._random.close()  # so that a callback's draws leave the run as it would be without them
            self._callbacks.deliver()
        return replies

    def close(self) -> None:
        with closing(self._random), self._random:
            self._driver.close()
