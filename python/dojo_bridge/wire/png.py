"""Pictures as Unity packs them: RGB images in a row, and a mapping from their channels to the sensor's."""

import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from io import BytesIO

import numpy as np
from PIL import Image

from dojo_sims.game import Sensor
from dojo_trainers.errors import DojoError

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_DROPPED = -1


def channel_mapping(sensor: Sensor) -> list[int]:
    """For each channel of the images in turn, the sensor's channel that it holds."""
    channels = sensor.shape[0]
    stack = re.match(r"StackingSensor_size(\d+)_", sensor.name)
    depth = channels // int(stack[1]) if stack and channels % int(stack[1]) == 0 else channels
    mapping = []
    for first in range(0, channels, depth):
        frame = list(range(first, first + depth))
        mapping += frame * 3 if depth == 1 else frame + [_DROPPED] * (-depth % 3)
    return mapping


def write_pictures(pictures: np.ndarray, mapping: Sequence[int]) -> list[bytes]:
    """Packs uint8 [agents, channels, height, width].

    Pillow would spend most of a player's time on choosing row filters, so these images have none.
    """
    agents, _, height, width = pictures.shape
    rows = np.zeros(
        (agents, len(mapping) // 3, height, 1 + 3 * width), np.uint8
    )  # each starts with its filter
    for place, channel in enumerate(mapping):
        if channel != _DROPPED:
            rows[:, place // 3, :, 1 + place % 3 :: 3] = pictures[:, channel]
    head = _SIGNATURE + _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    tail = _chunk(b"IEND", b"")
    return [
        b"".join([head + _chunk(b"IDAT", zlib.compress(image, 1)) + tail for image in images])
        for images in rows
    ]


def read_picture(data: bytes, mapping: Sequence[int], picture: np.ndarray) -> None:
    """Unpacks into uint8 [channels, height, width]. Channels mapped together give their rounded mean."""
    channels, height, width = picture.shape
    planes: list[np.ndarray] = []
    for count, image in enumerate(_split(data)):
        if count == channels:
            raise DojoError(f"it holds more images than its {channels} channels can use")
        planes.extend(_decode(image, height, width))
    if not mapping:
        mapping = [0, 0, 0] if channels == 1 else range(channels)
        planes = planes[: len(mapping)]
    if len(mapping) != len(planes) or {target for target in mapping if target >= 0} != set(range(channels)):
        raise DojoError(f"its {len(planes)} PNG channels do not map to the sensor's {channels}")
    for channel in range(channels):
        sources = [plane for plane, target in zip(planes, mapping, strict=True) if target == channel]
        if len(sources) == 1:
            picture[channel] = sources[0]
        else:
            total = np.full((height, width), len(sources) // 2, np.uint32)
            for source in sources:
                total += source
            picture[channel] = total // len(sources)


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(body, zlib.crc32(kind)))


def _split(data: bytes) -> Iterator[bytes]:
    """Yields each image, with its checksums verified: Pillow skips those of the pixels."""
    start, position = 0, len(_SIGNATURE)
    while start < len(data):
        end = position + 8 + int.from_bytes(data[position : position + 4], "big")
        chunk = data[position + 4 : end]
        if struct.pack(">I", zlib.crc32(chunk)) != data[end : end + 4]:
            raise DojoError("its PNG is corrupt")
        position = end + 4
        if chunk == b"IEND":
            yield data[start:position]
            start, position = position, position + len(_SIGNATURE)


def _decode(data: bytes, height: int, width: int) -> np.ndarray:
    """The image as [channels, height, width]. Its size is checked before anything is unpacked."""
    found_width, found_height = int.from_bytes(data[16:20], "big"), int.from_bytes(data[20:24], "big")
    if (found_height, found_width) != (height, width):
        raise DojoError(f"its PNG is {found_width}x{found_height} pixels, but the sensor is {width}x{height}")
    try:
        image = Image.open(BytesIO(data), formats=["PNG"])
        if image.mode not in ("RGB", "RGBA"):
            raise DojoError(f"its PNG has mode {image.mode}, not RGB")
        return np.frombuffer(image.tobytes(), np.uint8).reshape(height, width, -1).transpose(2, 0, 1)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise DojoError("its PNG is corrupt") from error
