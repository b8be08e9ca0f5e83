"""The actions of one behavior and team, to bytes and back."""

import numpy as np

from dojo_sims.game import Actions, GameSpec
from dojo_trainers.core.errors import DojoError
from dojo_trainers.protocol import protos
from dojo_trainers.protocol.protobuf import block_head

_ACTION = 1
_DEPRECATED, _CONTINUOUS, _DISCRETE = 1, 6, 7
_ONE_BYTE_CHOICES = 128


class _Records:
    """While each discrete action fits one byte, all agents' actions are records of one layout."""

    def __init__(self, spec: GameSpec, with_deprecated_copy: bool) -> None:
        continuous, discrete = spec.continuous_size, len(spec.branches)
        lists: list[tuple[str, int, np.dtype, int]] = [
            ("deprecated", _DEPRECATED, np.dtype("<f4"), (continuous + discrete) * with_deprecated_copy),
            ("continuous", _CONTINUOUS, np.dtype("<f4"), continuous),
            ("discrete", _DISCRETE, np.dtype("i1"), discrete),
        ]
        body, starts = b"", []
        for _, number, dtype, count in lists:
            size = count * dtype.itemsize
            body += block_head(number, size) if count else b""
            starts.append(len(body))
            body += bytes(size)
        head = block_head(_ACTION, len(body))
        self._blank = bytearray(head + body)
        self._with_deprecated_copy = with_deprecated_copy
        self._dtype = np.dtype(
            {
                "names": [name for name, *_ in lists],
                "formats": [(dtype, (count,)) for *_, dtype, count in lists],
                "offsets": [len(head) + start for start in starts],
                "itemsize": len(self._blank),
            }
        )

    def write(self, actions: Actions) -> bytes:
        data = self._blank * len(actions.continuous)
        records = np.frombuffer(data, self._dtype)
        records["continuous"], records["discrete"] = actions
        if self._with_deprecated_copy:
            records["deprecated"] = np.concatenate(actions, axis=1)
        return bytes(data)

    def read(self, data: bytes, agents: int) -> Actions | None:
        if len(data) != agents * len(self._blank):
            return None
        records = np.frombuffer(data, self._dtype)
        actions = Actions(records["continuous"].copy(), records["discrete"].astype(np.int64) & 127)
        return actions if self.write(actions) == data else None


class ActionCodec:
    def __init__(self, spec: GameSpec) -> None:
        self._spec = spec
        self._has_wide_branch = max(spec.branches, default=0) > _ONE_BYTE_CHOICES
        self._records = _Records(spec, with_deprecated_copy=False)
        self._stock_records = _Records(spec, with_deprecated_copy=True)  # as mlagents-learn writes them

    def write(self, actions: Actions) -> bytes:
        if not self._has_wide_branch:
            return self._records.write(actions)
        rows = zip(actions.continuous.tolist(), actions.discrete.tolist(), strict=True)
        values = [{"continuous_actions": floats, "discrete_actions": choices} for floats, choices in rows]
        return protos.AgentActionList(value=values).SerializeToString()

    def read(self, data: bytes, agents: int) -> Actions:
        return (
            self._records.read(data, agents)
            or self._stock_records.read(data, agents)
            or self._read_one_by_one(data, agents)
        )

    def _read_one_by_one(self, data: bytes, agents: int) -> Actions:
        values, spec = protos.AgentActionList.FromString(data).value, self._spec
        sizes = [(len(value.continuous_actions), len(value.discrete_actions)) for value in values]
        if sizes != [(spec.continuous_size, len(spec.branches))] * agents:
            raise DojoError(f"The trainer's actions do not fit the {agents} agents of {spec.behavior}.")
        return Actions(
            np.array([value.continuous_actions[:] for value in values], np.float32),
            np.array([value.discrete_actions[:] for value in values], np.int64),
        )
