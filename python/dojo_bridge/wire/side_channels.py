"""Side-channel data: engine settings and environment parameters for the scene, and statistics from it.

The data is a row of frames. Each holds a channel's id, the size of its payload, and the payload.
"""

import logging
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import TYPE_CHECKING
from uuid import UUID

import numpy as np

from dojo_sims.side_channel import IncomingMessage, SideChannel
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.core.errors import DojoError

if TYPE_CHECKING:
    from dojo_trainers.config.sections import EngineSettings

log = logging.getLogger(__name__)

ParameterSampler = Callable[[int], np.ndarray]
Stats = dict[str, list[tuple[float, Aggregation]]]

ENGINE = UUID("e951342c-4f7e-11ea-b238-784f4387d1f7").bytes_le
PARAMETERS = UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
STATS = UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520").bytes_le
ANALYTICS = UUID("b664a4a9-d86f-5a5f-95cb-e8353a7e8356").bytes_le

_FRAME_HEAD = struct.Struct("<16sI")
_SIZE = struct.Struct("<I")
_STAT_TAIL = struct.Struct("<fi")  # value and aggregation
_CONSTANT, _SAMPLED = 0, 1


class Distribution(IntEnum):
    UNIFORM = 0
    GAUSSIAN = 1
    MULTI_RANGE = 2


class ChannelReader:
    """Reads the channels that the bridge knows, and warns once of each other one."""

    def __init__(self, custom: Iterable[bytes] = ()) -> None:
        """`custom` holds the ids of the channels that someone else reads."""
        self._ignored = {ENGINE, ANALYTICS, *custom}  # a game has no screen, no clock and no analytics

    def read_stats(self, data: bytes) -> Stats:
        stats: Stats = {}
        try:
            for payload in self._payloads(data, STATS):
                name, rest = _read_text(payload)
                value, aggregation = _STAT_TAIL.unpack_from(rest)
                stats.setdefault(name, []).append((value, Aggregation(aggregation)))
        except (ValueError, struct.error) as error:
            raise DojoError("its side-channel data is malformed") from error
        return stats

    def read_parameters(self, data: bytes) -> dict[str, ParameterSampler]:
        named = map(_read_text, self._payloads(data, PARAMETERS))
        return {name: _read_sampler(rest) for name, rest in named}

    def _payloads(self, data: bytes, wanted: bytes) -> Iterator[bytes]:
        for channel, payload in _frames(data):
            if channel == wanted:
                yield payload
            elif channel not in self._ignored:
                self._ignored.add(channel)
                log.warning(f"Nothing reads the side channel {UUID(bytes_le=channel)}. Its data is ignored.")


class CustomChannels:
    """The side channels of the user's own, at one end of the wire."""

    def __init__(self, channels: Sequence[SideChannel]) -> None:
        self._channels = {channel.channel_id.bytes_le: channel for channel in channels}
        if len(self._channels) < len(channels):
            raise DojoError("Two side channels have the same id. Give each its own.")
        self.ids = frozenset(self._channels)

    @property
    def has_frames(self) -> bool:
        return any(channel.message_queue for channel in self._channels.values())

    def take_frames(self) -> bytes:
        frames = []
        for channel_id, channel in self._channels.items():
            frames += [write_frame(channel_id, bytes(payload)) for payload in channel.message_queue]
            channel.message_queue.clear()
        return b"".join(frames)

    def receive(self, data: bytes) -> None:
        for channel_id, payload in _frames(data) if self._channels else ():
            if channel_id in self._channels:
                self._channels[channel_id].on_message_received(IncomingMessage(payload))


def _frames(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    end = 0
    while end < len(data):
        channel, size = _FRAME_HEAD.unpack_from(data, end)
        end += _FRAME_HEAD.size + size
        if end > len(data):
            raise ValueError("a frame is cut off")
        yield channel, data[end - size : end]


def write_frame(channel: bytes, payload: bytes) -> bytes:
    return _FRAME_HEAD.pack(channel, len(payload)) + payload


def write_engine(engine: "EngineSettings") -> bytes:
    """A setting's place in this list is its number on the wire."""
    settings = [
        struct.pack("<ii", engine.width, engine.height),
        struct.pack("<i", engine.quality_level),
        struct.pack("<f", engine.time_scale),
        struct.pack("<i", engine.target_frame_rate),
        struct.pack("<i", engine.capture_frame_rate),
    ]
    return b"".join(write_frame(ENGINE, _SIZE.pack(number) + value) for number, value in enumerate(settings))


def write_constant(name: str, value: float) -> bytes:
    return _write_parameter(name, "if", _CONSTANT, value)


def write_sampler(name: str, distribution: Distribution, seed: int, numbers: Sequence[float]) -> bytes:
    """`numbers` are the bounds, the mean and the deviation, or the bounds of each interval in turn."""
    head = [_SAMPLED, as_int32(seed), distribution]
    if distribution is Distribution.MULTI_RANGE:
        head.append(len(numbers))
    return _write_parameter(name, f"{len(head)}i{len(numbers)}f", *head, *numbers)


def write_stats(stats: Iterable[tuple[str, float]]) -> bytes:
    average = Aggregation.AVERAGE
    return b"".join([_stat_head(name) + _STAT_TAIL.pack(value, average) for name, value in stats])


def as_int32(seed: int) -> int:
    return (seed + 2**31) % 2**32 - 2**31


@lru_cache(maxsize=1024)
def _stat_head(name: str) -> bytes:
    """A statistic's frame, up to its value."""
    return write_frame(STATS, _write_text(name) + bytes(_STAT_TAIL.size))[: -_STAT_TAIL.size]


def _write_parameter(name: str, layout: str, *values: float) -> bytes:
    if not name.isascii():
        raise DojoError(f"Unity reads only ASCII names, so rename the environment parameter '{name}'.")
    return write_frame(PARAMETERS, _write_text(name) + struct.pack(f"<{layout}", *values))


def _write_text(text: str) -> bytes:
    return _SIZE.pack(len(text)) + text.encode("ascii", "replace")  # as Unity does


def _read_text(payload: bytes) -> tuple[str, bytes]:
    """The text at the start, and what follows it."""
    end = _SIZE.size + _SIZE.unpack_from(payload)[0]
    return payload[_SIZE.size : end].decode("ascii"), payload[end:]


def _read_sampler(data: bytes) -> ParameterSampler:
    kind, value = struct.unpack_from("<if", data)
    if kind == _CONSTANT:
        return lambda count: np.full(count, value)
    _, seed, distribution = struct.unpack_from("<iIi", data)
    random, numbers = np.random.default_rng(seed), np.frombuffer(data, "<f4", offset=12)
    if distribution == Distribution.MULTI_RANGE:
        return _multirange_sampler(random, numbers[1:].astype(float).reshape(-1, 2))  # after their count
    first, second = numbers.tolist()
    if distribution == Distribution.GAUSSIAN:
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
