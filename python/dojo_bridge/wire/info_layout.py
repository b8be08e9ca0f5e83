"""The bytes of one agent's info, as protobuf writes them: fields in order, and zeros left out."""

from math import prod

from dojo_trainers.protocol import protos
from dojo_trainers.protocol.protobuf import FIXED32, VARINT, block_head, tag

INFO, MASK, OBSERVATION = 1, 11, 13
REWARD_TAG = tag(7, FIXED32)
ENDED = tag(8, VARINT) + b"\1"
INTERRUPTED = ENDED + tag(9, VARINT) + b"\1"
ID_TAG = tag(10, VARINT)
GROUP_ID_TAG = tag(14, VARINT)
GROUP_REWARD_TAG = tag(15, FIXED32)

COMPRESSED_DATA, _FLOAT_DATA, _FLOATS = 3, 4, 1


def split_description(observation: protos.Observation) -> tuple[bytes, bytes]:
    """An observation's fields before and after its values."""
    before = protos.Observation(shape=observation.shape, compression_type=observation.compression_type)
    after = protos.Observation(
        compressed_channel_mapping=observation.compressed_channel_mapping,
        dimension_properties=observation.dimension_properties,
        observation_type=observation.observation_type,
        name=observation.name,
    )
    return before.SerializeToString(), after.SerializeToString()


def float_frame(observation: protos.Observation) -> tuple[bytes, int, bytes]:
    """What precedes the floats of an uncompressed sensor in an info, their size, and what follows."""
    before, after = split_description(observation)
    size = 4 * prod(observation.shape)
    floats_head = block_head(_FLOATS, size)
    before += block_head(_FLOAT_DATA, len(floats_head) + size) + floats_head
    return block_head(OBSERVATION, len(before) + size + len(after)) + before, size, after
