"""The little of the protobuf encoding that the bulk readers and writers need."""

from functools import lru_cache

from google.protobuf.message import DecodeError

VARINT, FIXED64, BLOCK, FIXED32 = 0, 1, 2, 5


def varint(value: int) -> bytes:
    value &= 2**64 - 1
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def tag(number: int, kind: int) -> bytes:
    return varint(number << 3 | kind)


@lru_cache(maxsize=4096)
def block_head(number: int, size: int) -> bytes:
    """What precedes a message, string or packed list of `size` bytes."""
    return tag(number, BLOCK) + varint(size)


def block(number: int, payload: bytes) -> bytes:
    return block_head(number, len(payload)) + payload


def read_varint(data: bytes | memoryview, position: int) -> tuple[int, int]:
    """The value at `position`, and the position after it."""
    if position < len(data) and (value := data[position]) < 128:
        return value, position + 1
    value = shift = 0
    while position < len(data) and shift < 64:
        byte = data[position]
        position += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, position
        shift += 7
    raise DecodeError("a number is cut off")


def read_fields(data: memoryview) -> list[tuple[int, memoryview]]:
    """The number and the bytes of each field of a message. Nothing is copied."""
    fields = []
    position, end = 0, len(data)
    while position < end:
        key, start = read_varint(data, position)
        kind = key & 7
        if kind == BLOCK:
            size, start = read_varint(data, start)
            position = start + size
        elif kind == VARINT:
            _, position = read_varint(data, start)
        elif kind in (FIXED32, FIXED64):
            position = start + (4 if kind == FIXED32 else 8)
        else:
            raise DecodeError("a field is of no known kind")
        fields.append((key >> 3, data[start:position]))
    if position > end:
        raise DecodeError("a field is cut off")
    return fields
