"""A replay on disk: a line of JSON, its arrays as they lie in memory, and the CRC-32 of both.

Arrays are written from and read into the replay itself, so neither way needs a second copy.
Before version 3 no image is compressed. Version 1 has no checksum, and does not say which actions were
exploratory.
"""

import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import replacing
from dojo_trainers.storage.replay import Replay

FORMAT = "mlagents-dojo replay"
VERSION = 3

_COUNTERS = ("written", "steps_added", "masks_seen", "top_priority")
_LONGEST_HEADER = 1 << 20


class UnusableReplayError(DojoError):
    """The file is damaged or of another size, and the replay is still empty."""


def save_replay(replay: Replay, path: Path) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "shape": _shape(replay),
        "counters": {name: getattr(replay, name) for name in _COUNTERS},
        "stores": [
            {"written": store.written, "dtype": store.values.dtype.name, "compressed": store.compressed}
            for store in replay.stores
        ],
        "prioritised": replay.priorities is not None,
    }
    line = json.dumps(header).encode() + b"\n"
    checksum = zlib.crc32(line)
    with replacing(path) as file:
        file.write(line)
        for array in _arrays(replay, header, loading=False):
            file.write(array.data)
            checksum = zlib.crc32(array.data, checksum)
        file.write(checksum.to_bytes(4, "little"))


def load_replay(replay: Replay, path: Path) -> None:
    """Fills an empty replay. Episodes that were open when it was saved stay cut off there."""
    damaged = f"{path} is cut off or damaged."
    with path.open("rb") as file:
        line = file.readline(_LONGEST_HEADER)
        try:
            header = json.loads(line)
            _check_header(replay, header, path)
            if header["version"] > 1 and not _checksum_holds(file):
                raise UnusableReplayError(damaged)
        except (ValueError, KeyError, TypeError):
            raise UnusableReplayError(damaged) from None
        file.seek(len(line))
        _take_header(replay, header)
        arrays = _arrays(replay, header, loading=True)
        whole = all(not array.size or file.readinto(array.data) == array.nbytes for array in arrays)
        if not whole or len(file.read(5)) != 4 * (header["version"] > 1):
            raise DojoError(f"{damaged} Remove it to resume with an empty replay.")

    if header["version"] == 1:  # any discrete action may have been a random one
        replay.exploratory[: replay.filled] = replay.discrete.shape[1] > 0
    replay.start_count = int(np.count_nonzero(replay.starts))
    if replay.priorities is not None:
        if not header["prioritised"]:
            replay.priorities.leaves[: replay.capacity] = replay.starts
        replay.priorities.rebuild()


def _shape(replay: Replay) -> dict[str, int]:
    return {"buffer_size": replay.capacity, "sequence_length": replay.sequence_length}


def _checksum_holds(file: BinaryIO) -> bool:
    """Read before the replay is filled, which a damaged file would spoil."""
    checksum, left = 0, file.seek(-4, os.SEEK_END)
    file.seek(0)
    while part := file.read(min(left, 1 << 16)):
        checksum, left = zlib.crc32(part, checksum), left - len(part)
    return file.read() == checksum.to_bytes(4, "little")


def _check_header(replay: Replay, header: dict[str, Any], path: Path) -> None:
    if header["version"] > VERSION:
        raise DojoError(f"{path} has format version {header['version']}. Upgrade mlagents-dojo to read it.")
    for key, value in _shape(replay).items():
        if header["shape"][key] != value:
            raise UnusableReplayError(f"{path} was saved with {key} {header['shape'][key]}, not {value}.")


def _take_header(replay: Replay, header: dict[str, Any]) -> None:
    for store, saved in zip(replay.stores, header["stores"], strict=True):
        if saved["dtype"] != store.values.dtype.name:
            store.widen()
        store.written = saved["written"]
    for name in _COUNTERS:
        setattr(replay, name, header["counters"][name])


def _arrays(replay: Replay, header: dict[str, Any], loading: bool) -> Iterator[np.ndarray]:
    """The arrays of a file with this header, in its order."""
    filled = replay.filled
    yield from replay.columns()
    for store, saved in zip(replay.stores, header["stores"], strict=True):
        compressed = saved.get("compressed", False)
        yield from store.arrays_to_fill(filled, compressed) if loading else store.arrays(filled)
    if header["prioritised"]:
        yield np.empty(filled) if replay.priorities is None else replay.priorities.leaves[:filled]
    if header["version"] > 1:
        yield replay.exploratory[:filled]
