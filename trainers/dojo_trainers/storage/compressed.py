"""Images kept without loss in a fraction of their size."""

import math
from collections.abc import Iterator

import lz4.block
import numpy as np
import zstandard

from dojo_trainers.storage.budget import require_memory

_LZ4, _ZSTD, _PLAIN = b"L", b"Z", b"P"
_OBJECT_BYTES = 48  # what Python adds to each image
_SAMPLE = 500  # images, from which the size of all is projected
_HEADROOM = 1.15


class CompressedImages:
    """Stands in for a uint8 array [capacity, channels, height, width] that starts black."""

    dtype = np.dtype(np.uint8)

    def __init__(self, capacity: int, shape: tuple[int, ...], purpose: str) -> None:
        self.shape = (capacity, *shape)
        self._purpose = purpose
        self._image_bytes = math.prod(shape)
        self._images = [b""] * capacity
        self._count = self._bytes = self._reserved = 0
        self._compressor, self._decompressor = zstandard.ZstdCompressor(), zstandard.ZstdDecompressor()

    def __setitem__(self, slots: np.ndarray, images: np.ndarray) -> None:
        for slot, image in zip(slots.tolist(), images, strict=True):
            # With the channels of a pixel side by side, each colour is one repeating pattern.
            self._keep(slot, self._compressed(image.transpose(1, 2, 0).tobytes()))

    def take(self, slots: np.ndarray, axis: int = 0) -> np.ndarray:
        _, channels, height, width = self.shape
        pixels = bytearray().join([self._decompressed(self._images[slot]) for slot in slots.ravel().tolist()])
        # Channels stay last in memory, which is how convolutions want them.
        return np.moveaxis(
            np.frombuffer(pixels, np.uint8).reshape(*slots.shape, height, width, channels), -1, -3
        )

    def arrays(self, count: int) -> Iterator[np.ndarray]:
        """To save the first `count` images: their sizes, and then each of them."""
        yield np.array([len(image) for image in self._images[:count]], "<i4")
        yield from (np.frombuffer(image, np.uint8) for image in self._images[:count])

    def arrays_to_fill(self, count: int, compressed: bool) -> Iterator[np.ndarray]:
        """To load them. Each array must be filled before the next is asked for."""
        count = min(count, len(self._images))
        if not compressed:
            for slot in range(count):
                yield (image := np.empty((1, *self.shape[1:]), np.uint8))
                self[np.array([slot])] = image
            return
        yield (sizes := np.empty(count, "<i4"))
        for slot, size in enumerate(sizes.clip(0, self._image_bytes + 1).tolist()):
            yield (image := np.empty(size, np.uint8))
            self._keep(slot, image.tobytes())
            self.reserve()

    def _compressed(self, pixels: bytes) -> bytes:
        """LZ4 unpacks fastest, and does well on pixel art. Zstandard packs rendered images tighter."""
        if len(packed := lz4.block.compress(pixels)) < len(pixels) // 8:
            return _LZ4 + packed
        packed = self._compressor.compress(pixels)
        return _ZSTD + packed if len(packed) < 0.75 * len(pixels) else _PLAIN + pixels

    def _decompressed(self, image: bytes) -> bytes:
        method, packed = image[:1], image[1:]
        if method == _LZ4:
            return lz4.block.decompress(packed)
        if method == _ZSTD:
            return self._decompressor.decompress(packed)
        return packed or bytes(self._image_bytes)

    def _keep(self, slot: int, image: bytes) -> None:
        self._count += bool(image) - bool(self._images[slot])
        self._bytes += len(image) - len(self._images[slot])
        self._images[slot] = image

    def reserve(self) -> None:
        """How well a scene's images compress is known only once some have come."""
        if self._count < _SAMPLE:
            return
        projected = len(self._images) * (self._bytes / self._count + _OBJECT_BYTES)
        if projected > self._reserved:
            more = round(_HEADROOM * projected) - self._reserved
            require_memory(self, more, f"{self._purpose}{' has grown, and' if self._reserved else ''}")
            self._reserved += more
