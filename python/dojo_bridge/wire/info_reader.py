"""Turns the infos of one behavior and team into a tick."""

import re
from collections.abc import Sequence
from ctypes import c_int32
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dojo_bridge.wire import info_layout as layout
from dojo_bridge.wire import messages
from dojo_bridge.wire.specs import observation_bytes, outline, two_kinds
from dojo_bridge.wire.ticks import select
from dojo_sims.game import Decisions, Endings, GameSpec, Sensor, Tick
from dojo_trainers.core.errors import DojoError
from dojo_trainers.protocol import protos
from dojo_trainers.protocol.descriptions import (
    channels_first,
    is_picture,
    read_observation,
    sends_channels_last,
    sensor_shape,
)
from dojo_trainers.protocol.protobuf import BLOCK, block_head, read_varint, tag

_TAGGED_FLOAT = np.dtype([("tag", "u1"), ("value", "<f4")])


class Infos(NamedTuple):
    """One row for each info, in the order of the message."""

    agents: np.ndarray
    observations: list[np.ndarray]
    rewards: np.ndarray
    group_rewards: np.ndarray | None
    groups: np.ndarray | None
    masks: np.ndarray | None
    ended: np.ndarray | None  # this and the next are None when every agent decides
    interrupted: np.ndarray | None


def parse_infos(data: bytes | memoryview) -> Sequence[protos.AgentInfo]:
    infos = protos.AgentInfoList.FromString(bytes(data)).value
    if not infos:
        raise DojoError("a list of agents holds something else")
    return infos


class InfoReader:
    """Made from a behavior's first observations, whose descriptions every later info must repeat."""

    def __init__(
        self, spec: GameSpec, observations: Sequence[protos.Observation], package_version: str = ""
    ) -> None:
        self.spec, self._package_version = spec, package_version
        self._reordered = [
            place
            for place, sensor in enumerate(spec.sensors)
            if sends_channels_last(package_version) and sensor.visual and not sensor.picture
        ]
        self._layout = [(tuple(each.shape), is_picture(each)) for each in observations]
        self._mask_size = sum(spec.branches)
        self._check_size(1)
        has_pictures = any(sensor.picture for sensor in spec.sensors)
        self._pattern = None if has_pictures else _info_pattern(observations, self._mask_size)

    def read(self, data: bytes | memoryview) -> Tick:
        infos = self.read_in_bulk(data) or self.read_one_by_one(data)
        for place in self._reordered:
            infos.observations[place] = channels_first(infos.observations[place])
        return _to_tick(infos)

    def read_in_bulk(self, data: bytes | memoryview) -> Infos | None:
        """Cuts all infos into columns in one pass. Gives None unless each has the usual layout."""
        if self._pattern is None:
            return None
        pieces, stride = self._pattern.split(data), self._pattern.groups + 1
        gaps, heads, rewards, status, ids, masks, *sensors, groups, group_rewards, rest = [
            pieces[column::stride] for column in range(stride)
        ]
        if rest[-1] or any(gaps) or sum(map(_info_size, heads)) != len(data):
            return None
        count = len(heads)
        status_sizes = np.fromiter(map(len, status), np.intp, count) if any(status) else None
        return Infos(
            agents=np.fromiter(map(_id, ids), np.int64, count),
            observations=[
                np.frombuffer(bytearray().join(column), "<f4").reshape(count, *sensor.shape)
                for column, sensor in zip(sensors, self.spec.sensors, strict=True)
            ],
            rewards=_floats(rewards),
            group_rewards=_floats(group_rewards) if any(group_rewards) else None,
            groups=np.fromiter(map(_id, groups), np.int64, count) if any(groups) else None,
            masks=_allowed(masks, self._mask_size) if any(masks) else None,
            ended=None if status_sizes is None else status_sizes > 0,
            interrupted=None if status_sizes is None else status_sizes == len(layout.INTERRUPTED),
        )

    def read_one_by_one(self, data: bytes | memoryview) -> Infos:
        """Reads pictures and any other valid encoding, and says what is wrong with an invalid one."""
        infos, sensors = parse_infos(data), self.spec.sensors
        self._check_size(len(infos))
        observations = [
            np.empty((len(infos), *sensor.shape), np.uint8 if sensor.picture else np.float32)
            for sensor in sensors
        ]
        self._read_rows(infos, observations)

        masks = None
        for row, info in enumerate(infos):
            if info.action_mask:
                if len(info.action_mask) != self._mask_size:
                    found = f"agent {info.id} masks {len(info.action_mask)}"
                    raise two_kinds(self.spec.behavior, f"{self._mask_size} discrete actions", found)
                if masks is None:
                    masks = np.ones((len(infos), self._mask_size), bool)
                masks[row] = np.logical_not(info.action_mask[:])
        group_rewards = np.array([info.group_reward for info in infos], np.float32)
        groups = np.array([info.group_id for info in infos], np.int64)
        ended = np.array([info.done for info in infos])
        return Infos(
            agents=np.array([info.id for info in infos], np.int64),
            observations=observations,
            rewards=np.array([info.reward for info in infos], np.float32),
            group_rewards=group_rewards if group_rewards.any() else None,
            groups=groups if groups.any() else None,
            masks=masks,
            ended=ended if ended.any() else None,
            interrupted=np.array([info.max_step_reached for info in infos]) if ended.any() else None,
        )

    def _read_rows(self, infos: Sequence[protos.AgentInfo], observations: list[np.ndarray]) -> None:
        """Pillow and zlib let go of the GIL, so a learner's thread works meanwhile."""
        sensors, version = self.spec.sensors, self._package_version
        for row, info in enumerate(infos):
            agent = f"agent {info.id} of {self.spec.behavior}"
            if [(tuple(each.shape), is_picture(each)) for each in info.observations] != self._layout:
                found = [
                    Sensor(each.name, sensor_shape(each, version), is_picture(each))
                    for each in info.observations
                ]
                raise two_kinds(self.spec.behavior, outline(sensors), f"agent {info.id} has {outline(found)}")
            for sensor, observation, batch in zip(sensors, info.observations, observations, strict=True):
                try:
                    read_observation(observation, batch[row], sensor.name, version)
                except DojoError as error:
                    raise DojoError(f"sensor '{sensor.name}' of {agent}: {error}") from error

    def _check_size(self, count: int) -> None:
        size = count * (observation_bytes(self.spec) + self._mask_size)
        if size > messages.MESSAGE_LIMIT_BYTES:
            raise DojoError(
                f"the observations of {self.spec.behavior} would unpack to {size / 2**20:,.0f} MiB, "
                f"and the limit is {messages.MESSAGE_LIMIT_BYTES / 2**20:,.0f} MiB"
            )


def _info_pattern(observations: Sequence[protos.Observation], mask_size: int) -> re.Pattern[bytes]:
    """Matches one info. A field that is left out gives an empty group; the last group takes any misfit."""
    number = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
    mask_head = block_head(layout.MASK, mask_size)
    parts = [
        b"(%s%s)" % (re.escape(tag(layout.INFO, BLOCK)), number),
        b"(%s.{4}|)" % re.escape(layout.REWARD_TAG),
        b"(%s|%s|)" % (re.escape(layout.INTERRUPTED), re.escape(layout.ENDED)),
        b"(%s%s|)" % (re.escape(layout.ID_TAG), number),
        rb"(%s[\x00\x01]{%d}|)" % (re.escape(mask_head), mask_size) if mask_size else b"()",
    ]
    for observation in observations:
        before, size, after = layout.float_frame(observation)
        parts.append(b"%s(.{%d})%s" % (re.escape(before), size, re.escape(after)))
    parts.append(b"(%s%s|)" % (re.escape(layout.GROUP_ID_TAG), number))
    parts.append(b"(%s.{4}|)" % re.escape(layout.GROUP_REWARD_TAG))
    return re.compile(b"".join(parts) + b"|(.+)", re.DOTALL)


@lru_cache(maxsize=4096)
def _info_size(head: bytes) -> int:
    return len(head) + read_varint(head, 1)[0]


@lru_cache(maxsize=2**16)
def _id(field: bytes) -> int:
    return c_int32(read_varint(field, 1)[0]).value if field else 0


def _allowed(fields: list[bytes], size: int) -> np.ndarray:
    width = len(block_head(layout.MASK, size)) + size
    return np.array(fields, f"S{width}").view(np.uint8).reshape(-1, width)[:, -size:] == 0


def _floats(fields: list[bytes]) -> np.ndarray:
    """NumPy pads short strings with zeros, which is just what a field that was left out means."""
    return np.array(fields, "S5").view(_TAGGED_FLOAT)["value"].copy()


def _to_tick(infos: Infos) -> Tick:
    own, shared = (infos.agents, infos.observations, infos.rewards), (infos.group_rewards, infos.groups)
    deciding = Decisions(*own, infos.masks, *shared)
    if infos.ended is None or infos.interrupted is None:
        return Tick(deciding)
    ended = Endings(*own, infos.interrupted, *shared)
    return Tick(select(deciding, (~infos.ended).nonzero()[0]), select(ended, infos.ended.nonzero()[0]))
