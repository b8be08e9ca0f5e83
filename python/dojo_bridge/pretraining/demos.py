"""Reading the .demo files of Unity's Demonstration Recorder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from mlagents_envs.communicator_objects.agent_info_action_pair_pb2 import AgentInfoActionPairProto
from mlagents_envs.communicator_objects.brain_parameters_pb2 import BrainParametersProto
from mlagents_envs.communicator_objects.demonstration_meta_pb2 import DemonstrationMetaProto

from dojo_bridge.pretraining.examples import Examples
from dojo_bridge.wire.info_layout import INFO
from dojo_bridge.wire.info_reader import InfoReader
from dojo_bridge.wire.protobuf import block, read_varint
from dojo_bridge.wire.specs import read_spec
from dojo_bridge.wire.ticks import check_finite
from dojo_sims.game import GameSpec
from dojo_trainers.errors import DojoError

_VERSIONS = (0, 1)
_BRAIN_POSITION = 33  # the recorder keeps the bytes before it for the summary


def read_demos(paths: Sequence[Path], examples: Examples) -> None:
    """Each path is a file, or a folder of them."""
    for file in dict.fromkeys(file for path in paths for file in _files(path)):
        try:
            for spec, episode, observations in _steps(file.read_bytes()):
                examples.add(spec, (file, episode), observations)
                if examples.full:
                    return
        except OSError as error:
            raise DojoError(f"Cannot read {file}: {error.strerror}.") from error
        except DecodeError as error:
            raise DojoError(f"{file} is cut off, damaged or no demonstration.") from error
        except DojoError as error:
            raise DojoError(f"{file}: {error}") from error


def _files(path: Path) -> list[Path]:
    files = sorted(path.glob("*.demo")) if path.is_dir() else [path]
    if not files or not path.exists():
        raise DojoError(f"There is no .demo file at {path}.")
    return [file.resolve() for file in files]


def _steps(data: bytes) -> Iterator[tuple[GameSpec, int, list[np.ndarray]]]:
    summary = DemonstrationMetaProto.FromString(next(_messages(data, 0)))
    if summary.api_version not in _VERSIONS:
        raise DecodeError("the version is unknown")
    if summary.number_steps <= 0:
        raise DojoError("it holds no steps. The recorder completes a file only when play stops.")
    messages = _messages(data, _BRAIN_POSITION)
    brain = BrainParametersProto.FromString(next(messages))
    reader, episode = None, 0
    for _ in range(summary.number_steps):  # other bytes follow the last step
        info = AgentInfoActionPairProto.FromString(next(messages)).agent_info
        if reader is None:
            spec = read_spec(brain.brain_name.partition("?team=")[0], brain, info.observations)
            reader = InfoReader(spec, info.observations)
        tick = reader.read(block(INFO, info.SerializeToString()))
        check_finite(spec, tick)
        yield spec, episode, [batch[0] for batch in (tick.ended or tick.deciding).observations]
        episode += info.done


def _messages(data: bytes, position: int) -> Iterator[bytes]:
    while True:
        size, start = read_varint(data, position)
        position = start + size
        if position > len(data):
            raise DecodeError("a message is cut off")
        yield data[start:position]
