"""The layout of a .demo file: a summary, a behavior's description and its steps, each after its length."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from dojo_trainers.core.errors import DamagedError
from dojo_trainers.protocol import protos
from dojo_trainers.protocol.protobuf import read_varint, varint

_VERSIONS = (0, 1)
_BEHAVIOR_POSITION = 33  # the recorder keeps the bytes before it for the summary
_NAME_BYTES = 16  # all that may fit there beside the numbers


class Contents(NamedTuple):
    summary: protos.DemonstrationMeta
    parameters: protos.BrainParameters
    steps: list[protos.DemonstrationStep]  # those that are whole


def decode(data: bytes) -> Contents:
    messages = _messages(data, _BEHAVIOR_POSITION)
    try:
        summary = protos.DemonstrationMeta.FromString(next(_messages(data, 0)))
        parameters = protos.BrainParameters.FromString(next(messages))
        if summary.api_version not in _VERSIONS or summary.number_steps < 0:
            raise DecodeError("the summary is not the recorder's")
    except (DecodeError, UnicodeDecodeError) as error:
        raise DamagedError("it is cut off before its first step, or is no demonstration.") from error
    steps = []
    with suppress(DecodeError, UnicodeDecodeError):
        # Other bytes follow the last step. The count is 0 until the recorder closes the file.
        for message in islice(messages, summary.number_steps or None):
            step = protos.DemonstrationStep.FromString(message)
            if not step.agent_info.observations:
                break
            steps.append(step)
    return Contents(summary, parameters, steps)


def encode(name: str, parameters: protos.BrainParameters, steps: Sequence[protos.DemonstrationStep]) -> bytes:
    episodes = sum(step.agent_info.done for step in steps) + (not steps[-1].agent_info.done)
    summary = protos.DemonstrationMeta(
        api_version=_VERSIONS[-1],
        number_steps=len(steps),
        number_episodes=episodes,
        mean_reward=sum(step.agent_info.reward for step in steps) / episodes,
    )
    room = min(_NAME_BYTES, _BEHAVIOR_POSITION - len(_delimited(summary)) - 2)  # less a tag and a length
    summary.demonstration_name = name.encode()[:room].decode(errors="ignore")
    head = _delimited(summary).ljust(_BEHAVIOR_POSITION, b"\0")
    return b"".join([head, _delimited(parameters), *map(_delimited, steps)])


def _delimited(message: Any) -> bytes:
    return varint(message.ByteSize()) + message.SerializeToString()


def _messages(data: bytes, position: int) -> Iterator[bytes]:
    while True:
        size, start = read_varint(data, position)
        position = start + size
        if position > len(data):
            raise DecodeError("a message is cut off")
        yield data[start:position]
