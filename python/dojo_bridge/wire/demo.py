"""The .demo files of Unity's Demonstration Recorder: a summary, a behavior's description, and its steps."""

from collections.abc import Iterator

from google.protobuf.message import DecodeError

from dojo_bridge.wire import protos
from dojo_bridge.wire.info_layout import INFO
from dojo_bridge.wire.info_reader import InfoReader
from dojo_bridge.wire.protobuf import block, read_varint
from dojo_bridge.wire.specs import CHANNELS_LAST, read_spec
from dojo_bridge.wire.ticks import check_finite
from dojo_sims.game import GameSpec, Tick
from dojo_trainers.errors import DojoError

_VERSIONS = (0, 1)
_BEHAVIOR_POSITION = 33  # the recorder keeps the bytes before it for the summary


def read_demo(data: bytes) -> Iterator[tuple[GameSpec, Tick]]:
    """In each tick the one agent either decides or ends its episode. Damage raises `DecodeError`."""
    summary = protos.DemonstrationMeta.FromString(next(_messages(data, 0)))
    if summary.api_version not in _VERSIONS:
        raise DecodeError("the version is unknown")
    if summary.number_steps <= 0:
        raise DojoError("it holds no steps. The recorder completes a file only when play stops.")
    messages = _messages(data, _BEHAVIOR_POSITION)
    parameters = protos.BrainParameters.FromString(next(messages))
    reader = None
    for _ in range(summary.number_steps):  # other bytes follow the last step
        info = protos.DemonstrationStep.FromString(next(messages)).agent_info
        if reader is None:
            _refuse_channels_last(info)
            spec = read_spec(parameters.brain_name.partition("?team=")[0], parameters, info.observations)
            reader = InfoReader(spec, info.observations)
        tick = reader.read(block(INFO, info.SerializeToString()))
        check_finite(spec, tick)
        yield spec, tick


def _refuse_channels_last(info: protos.AgentInfo) -> None:
    """The oldest packages did not describe a sensor's dimensions, and put channels last too."""
    for observation in info.observations:
        if len(observation.shape) == 3 and observation.dimension_properties[:] in ([], CHANNELS_LAST):
            raise DojoError(
                "its pictures are laid out as height, width, channels, as in ML-Agents packages before 3.0. "
                "Record it again with com.unity.ml-agents 3.0.0 or later."
            )


def _messages(data: bytes, position: int) -> Iterator[bytes]:
    while True:
        size, start = read_varint(data, position)
        position = start + size
        if position > len(data):
            raise DecodeError("a message is cut off")
        yield data[start:position]
