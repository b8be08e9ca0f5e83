"""Environment parameters and statistics, on the halves of the side channels that mlagents lacks."""

import struct
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING
from uuid import UUID

import numpy as np
from mlagents_envs.side_channel import IncomingMessage, OutgoingMessage, SideChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.side_channel_manager import SideChannelManager
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod, StatsSideChannel

from dojo_trainers.errors import DojoError

if TYPE_CHECKING:
    from mlagents.trainers.settings import ParameterRandomizationSettings

ParameterSampler = Callable[[int], np.ndarray]

_ENGINE_CHANNEL = UUID("e951342c-4f7e-11ea-b238-784f4387d1f7")
_ANALYTICS_CHANNEL = UUID("b664a4a9-d86f-5a5f-95cb-e8353a7e8356")
_STAT_TAIL = struct.Struct("<fi")  # value and aggregation


def write_queued(channel: SideChannel) -> bytes:
    return bytes(SideChannelManager([channel]).generate_side_channel_messages())


def write_parameter(name: str, sampler: "ParameterRandomizationSettings") -> bytes:
    if not name.isascii():
        raise DojoError(f"Unity reads only ASCII names, so rename the environment parameter '{name}'.")
    channel = EnvironmentParametersChannel()
    sampler.apply(name, channel)
    return write_queued(channel)


def read_parameters(data: bytes) -> dict[str, ParameterSampler]:
    channel = _ParameterReceiver()
    channels = [channel, _Ignored(_ENGINE_CHANNEL), _Ignored(_ANALYTICS_CHANNEL)]
    SideChannelManager(channels).process_side_channel_message(data)
    return channel.samplers


def write_stats(stats: Iterable[tuple[str, float]]) -> bytes:
    average = StatsAggregationMethod.AVERAGE.value
    return b"".join([_stat_head(name) + _STAT_TAIL.pack(value, average) for name, value in stats])


@lru_cache(maxsize=1024)
def _stat_head(name: str) -> bytes:
    """A statistic's frame, up to its value."""
    channel, message = StatsSideChannel(), OutgoingMessage()
    message.write_string(name.encode("ascii", "replace").decode())  # as Unity does
    message.buffer += bytes(_STAT_TAIL.size)
    channel.queue_message_to_send(message)
    return write_queued(channel)[: -_STAT_TAIL.size]


class _Ignored(SideChannel):
    def on_message_received(self, message: IncomingMessage) -> None:
        """A game has no screen, no clock and no analytics."""


class _ParameterReceiver(EnvironmentParametersChannel):
    def __init__(self) -> None:
        super().__init__()
        self.samplers: dict[str, ParameterSampler] = {}

    def on_message_received(self, message: IncomingMessage) -> None:
        name = message.read_string()
        self.samplers[name] = self._read_sampler(message)

    def _read_sampler(self, message: IncomingMessage) -> ParameterSampler:
        if message.read_int32() == self.EnvironmentDataTypes.FLOAT:
            value = message.read_float32()
            return lambda count: np.full(count, value)
        random = np.random.default_rng(message.read_int32() % 2**32)
        kind = self.SamplerTypes(message.read_int32())
        if kind == self.SamplerTypes.MULTIRANGEUNIFORM:
            return _multirange_sampler(random, np.reshape(message.read_float32_list(), (-1, 2)))
        first, second = message.read_float32(), message.read_float32()
        if kind == self.SamplerTypes.GAUSSIAN:
            return lambda count: first + second * random.standard_normal(count)
        return lambda count: random.uniform(first, second, count)


def _multirange_sampler(random: np.random.Generator, intervals: np.ndarray) -> ParameterSampler:
    """As in Unity, an interval's chance is in proportion to its length."""
    lengths = intervals[:, 1] - intervals[:, 0]
    chances = lengths / lengths.sum() if lengths.any() else None

    def sample(count: int) -> np.ndarray:
        chosen = random.choice(intervals, count, p=chances)
        return random.uniform(chosen[:, 0], chosen[:, 1])

    return sample
