"""Pictures as Unity packs them: RGB images in a row, and a mapping from their channels to the sensor's."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from io import BytesIO

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">II5s")  # width, height and encoding
_RGB = bytes([8, 2, 0, 0, 0])
_DROPPED = -1
_CORRUPT = "its PNG is corrupt"


def channel_mapping(sensor: Sensor) -> list[int]:
    """For each channel of the images in turn, the sensor's channel that it holds."""
    channels = sensor.shape[0]
    depth = channels // sensor.stack_depth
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
    row_size = 1 + 3 * width  # the first byte names the filter
    rows = np.zeros((agents, len(mapping) // 3, height, row_size), np.uint8)
    for place, channel in enumerate(mapping):
        if channel != _DROPPED:
            rows[:, place // 3, :, 1 + place % 3 :: 3] = pictures[:, channel]
    head = _SIGNATURE + _chunk(b"IHDR", _HEADER.pack(width, height, _RGB))
    tail = _chunk(b"IEND", b"")
    return [
        b"".join([head + _chunk(b"IDAT", zlib.compress(image, 1)) + tail for image in images])
        for images in rows
    ]


def read_picture(data: bytes, mapping: Sequence[int], picture: np.ndarray, name: str = "") -> None:
    """Unpacks into uint8 [channels, height, width]. Channels mapped together give their rounded mean."""
    channels, height, width = picture.shape
    planes: list[np.ndarray] = []
    for count, png in enumerate(_split(data)):
        if count == channels:
            raise DojoError(f"it holds more images than its {channels} channels can use")
        planes.extend(_decode(png, height, width))
    if not mapping:
        mapping = [0, 0, 0] if channels == 1 else range(channels)
        planes = planes[: len(mapping)]
    elif len(planes) < len(mapping):
        planes = _with_whole_empty_frames(planes, len(mapping), Sensor(name, picture.shape).stack_depth)
    if len(mapping) != len(planes) or {target for target in mapping if target >= 0} != set(range(channels)):
        raise DojoError(f"its {len(planes)} PNG channels do not map to the sensor's {channels}")
    for channel in range(channels):
        sources = [plane for plane, target in zip(planes, mapping, strict=True) if target == channel]
        picture[channel] = sources[0] if len(sources) == 1 else _rounded_mean(sources)


def _with_whole_empty_frames(planes: list[np.ndarray], wanted: int, stack_depth: int) -> list[np.ndarray]:
    """Packages before 4.1.0 send one black image for a frame before the episode, however many it takes."""
    frame_planes = wanted // stack_depth
    for empty_frames in range(1, stack_depth):
        if len(planes) == 3 * empty_frames + frame_planes * (stack_depth - empty_frames):
            black = not any(plane.any() for plane in planes[: 3 * empty_frames])
            return planes[:1] * (wanted - len(planes)) + planes if black else planes
    return planes


def _rounded_mean(planes: list[np.ndarray]) -> np.ndarray:
    total = np.full(planes[0].shape, len(planes) // 2, np.min_scalar_type(256 * len(planes)))
    for plane in planes:
        total += plane
    return total // len(planes)


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(body, zlib.crc32(kind)))


def _split(data: bytes) -> Iterator[bytes]:
    """Yields each image, with its checksums verified, which Pillow does not do for the pixels."""
    position = 0
    while position < len(data):
        start, kind = position, b""
        position += len(_SIGNATURE)
        while kind != b"IEND":
            end = position + 8 + int.from_bytes(data[position : position + 4], "big")
            chunk = data[position + 4 : end]
            if struct.pack(">I", zlib.crc32(chunk)) != data[end : end + 4]:
                raise DojoError(_CORRUPT)
            kind, position = chunk[:4], end + 4
        yield data[start:position]


def _decode(png: bytes, height: int, width: int) -> np.ndarray:
    """The image as [channels, height, width]. Its size is checked before anything is unpacked."""
    try:
        image = PngImageFile(BytesIO(png))
        if image.size != (width, height):
            advice = ". A Grid Sensor needs the same size in x and z" * (image.size == (height, width))
            raise DojoError(
                f"its PNG is {image.width}x{image.height} pixels, but the sensor is {width}x{height}{advice}"
            )
        if image.mode not in ("RGB", "RGBA"):
            raise DojoError("its PNG is not plain 8-bit RGB")
        rows = image.tobytes("raw", f"{image.mode};L")  # each row holds its channels one after the other
    except (SyntaxError, OSError, ValueError, IndexError, struct.error) as error:
        raise DojoError(_CORRUPT) from error
    return np.frombuffer(rows, np.uint8).reshape(height, -1, width).swapaxes(0, 1)
