"""A replay on disk: a line of JSON, its arrays as they lie in memory, and the CRC-32 of both.

Arrays are written from and read into the replay itself, so neither way needs a second copy.
Version 1 has no checksum, and does not say which actions were exploratory.
"""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from dojo_trainers.errors import DojoError
from dojo_trainers.files import replacing
from dojo_trainers.storage.replay import Replay

FORMAT = "mlagents-dojo replay"
VERSION = 2

_COUNTERS = ("written", "steps_added", "masks_seen", "top_priority")
_LONGEST_HEADER = 1 << 20


def save_replay(replay: Replay, path: Path) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "shape": _shape(replay),
        "counters": {name: getattr(replay, name) for name in _COUNTERS},
        "stores": [{"written": store.written, "dtype": store.values.dtype.name} for store in replay.stores],
        "prioritised": replay.priorities is not None,
    }
    line, arrays = json.dumps(header).encode() + b"\n", _arrays(replay, header)
    with replacing(path) as file:
        file.write(line)
        for array in arrays:
            file.write(array.data)
        file.write(_checksum(line, arrays))


def load_replay(replay: Replay, path: Path) -> None:
    """Fills an empty replay. Episodes that were open when it was saved stay cut off there."""
    damaged = DojoError(f"{path} is cut off or damaged. Remove it to resume with an empty replay.")
    with path.open("rb") as file:
        line = file.readline(_LONGEST_HEADER)
        try:
            header = json.loads(line)
            _take_header(replay, header, path)
            arrays = _arrays(replay, header)
        except (ValueError, KeyError, TypeError):
            raise damaged from None
        if any(array.size and file.readinto(array.data) != array.nbytes for array in arrays):
            raise damaged
        if file.read(5) != (_checksum(line, arrays) if header["version"] > 1 else b""):
            raise damaged

    if header["version"] == 1:  # any discrete action may have been a random one
        replay.exploratory[: replay.filled] = replay.discrete.shape[1] > 0
    replay.start_count = np.count_nonzero(replay.starts)
    if replay.priorities is not None:
        if not header["prioritised"]:
            replay.priorities.leaves[: replay.capacity] = replay.starts
        replay.priorities.rebuild()


def _shape(replay: Replay) -> dict[str, int]:
    return {"buffer_size": replay.capacity, "sequence_length": replay.sequence_length}


def _take_header(replay: Replay, header: dict[str, Any], path: Path) -> None:
    if header["version"] > VERSION:
        raise DojoError(f"{path} has format version {header['version']}. Upgrade mlagents-dojo to read it.")
    for key, value in _shape(replay).items():
        if header["shape"][key] != value:
            raise DojoError(
                f"{path} was saved with {key} {header['shape'][key]}, not {value}. "
                "Set it back, or remove that file to resume with an empty replay."
            )
    for store, saved in zip(replay.stores, header["stores"], strict=True):
        if saved["dtype"] != store.values.dtype.name:
            store.widen()
        store.written = saved["written"]
    for name in _COUNTERS:
        setattr(replay, name, header["counters"][name])


def _arrays(replay: Replay, header: dict[str, Any]) -> list[np.ndarray]:
    """The arrays of a file with this header, in its order."""
    arrays, filled = replay.arrays(), replay.filled
    if header["prioritised"]:
        arrays.append(np.empty(filled) if replay.priorities is None else replay.priorities.leaves[:filled])
    if header["version"] > 1:
        arrays.append(replay.exploratory[:filled])
    return arrays


def _checksum(line: bytes, arrays: Iterable[np.ndarray]) -> bytes:
    crc = zlib.crc32(line)
    for array in arrays:
        crc = zlib.crc32(array.data, crc)
    return crc.to_bytes(4, "little")
