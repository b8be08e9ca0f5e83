"""Turns a tick into the very bytes that Unity would send for it."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import repeat

import numpy as np

from dojo_bridge.wire import info_layout as layout
from dojo_bridge.wire.specs import describe_sensor
from dojo_sims.game import Decisions, Endings, GameSpec, Sensor, Tick
from dojo_trainers.protocol.png import channel_mapping, write_pictures
from dojo_trainers.protocol.protobuf import block, block_head, varint

Column = Iterable[bytes]  # one piece of each agent's info


class InfoWriter:
    def __init__(self, spec: GameSpec) -> None:
        self._sensors = [
            _picture_columns(sensor) if sensor.picture else _float_columns(sensor) for sensor in spec.sensors
        ]

    def write(self, tick: Tick) -> bytes:
        """Endings come first, as they happened first."""
        deciding, ended = tick
        infos = b""
        if ended is not None and len(ended.agents):
            status = [layout.INTERRUPTED if cut else layout.ENDED for cut in ended.interrupted.tolist()]
            infos += self._write(ended, status, None)
        if len(deciding.agents):
            infos += self._write(deciding, None, deciding.masks)
        return infos

    def _write(self, part: Decisions | Endings, status: Column | None, masks: np.ndarray | None) -> bytes:
        agents = part.agents.tolist()
        columns = [_reward_column(layout.REWARD_TAG, part.rewards)]
        if status is not None:
            columns.append(status)
        columns.append(map(_id_field, repeat(layout.ID_TAG), agents))
        if masks is not None:
            columns += [repeat(block_head(layout.MASK, masks.shape[1])), _rows(np.logical_not(masks), bool)]
        for sensor_columns, observations in zip(self._sensors, part.observations, strict=True):
            columns += sensor_columns(observations)
        if part.groups is not None:
            columns.append(map(_id_field, repeat(layout.GROUP_ID_TAG), part.groups.tolist()))
        elif part.group_rewards is not None:  # in Unity only a group is paid those, so each agent is one
            columns.append([_id_field(layout.GROUP_ID_TAG, agent + 1) for agent in agents])
        if part.group_rewards is not None:
            columns.append(_reward_column(layout.GROUP_REWARD_TAG, part.group_rewards))
        infos = list(map(b"".join, zip(*columns, strict=False)))
        pieces = infos * 2
        pieces[0::2] = map(block_head, repeat(layout.INFO), map(len, infos))
        pieces[1::2] = infos
        return b"".join(pieces)


def _rows(array: np.ndarray, dtype: type | str) -> list[bytes]:
    flat = np.ascontiguousarray(array, dtype).reshape(-1)
    return flat.view(f"V{flat.nbytes // len(array)}").tolist() if flat.size else [b""] * len(array)


def _reward_column(tag: bytes, rewards: np.ndarray) -> Column:
    return [b"" if reward == b"\0\0\0\0" else tag + reward for reward in _rows(rewards, "<f4")]


@lru_cache(maxsize=2**16)
def _id_field(tag: bytes, number: int) -> bytes:
    return tag + varint(number) if number else b""


def _float_columns(sensor: Sensor) -> Callable[[np.ndarray], list[Column]]:
    before, _, after = layout.float_frame(describe_sensor(sensor))
    return lambda observations: [repeat(before), _rows(observations, "<f4"), repeat(after)]


def _picture_columns(sensor: Sensor) -> Callable[[np.ndarray], list[Column]]:
    before, after = layout.split_description(describe_sensor(sensor))
    mapping = channel_mapping(sensor)
    return lambda pictures: [
        [
            block(layout.OBSERVATION, before + block(layout.COMPRESSED_DATA, images) + after)
            for images in write_pictures(pictures, mapping)
        ]
    ]
