"""A replay on disk: a line of JSON, then its arrays as they lie in memory.

Arrays are written from and read into the replay itself, so neither way needs a second copy.
"""

import json
from pathlib import Path

import numpy as np

from dojo_trainers.errors import DojoError
from dojo_trainers.files import replacing
from dojo_trainers.storage.replay import Replay

FORMAT = "mlagents-dojo replay"
VERSION = 1

_COUNTERS = ("written", "steps_added", "masks_seen", "top_priority")
_LONGEST_HEADER = 1 << 20


def _shape(replay: Replay) -> dict[str, int]:
    return {"buffer_size": replay.capacity, "sequence_length": replay.sequence_length}


def save_replay(replay: Replay, path: Path) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "shape": _shape(replay),
        "counters": {name: getattr(replay, name) for name in _COUNTERS},
        "stores": [{"written": store.written, "dtype": store.values.dtype.name} for store in replay.stores],
        "prioritised": replay.priorities is not None,
    }
    with replacing(path) as file:
        file.write(json.dumps(header).encode() + b"\n")
        for array in replay.arrays():
            file.write(array.data)
        if replay.priorities is not None:
            file.write(replay.priorities.leaves[: replay.filled].data)


def load_replay(replay: Replay, path: Path) -> None:
    """Fills an empty replay. Episodes that were open when it was saved stay cut off there."""
    damaged = DojoError(f"{path} is cut off or damaged. Remove it to resume with an empty replay.")
    with path.open("rb") as file:
        try:
            header = json.loads(file.readline(_LONGEST_HEADER))
            version = header["version"]
        except (ValueError, KeyError, TypeError):
            raise damaged from None
        if version > VERSION:
            raise DojoError(f"{path} has format version {version}. Upgrade mlagents-dojo to read it.")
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
        arrays = replay.arrays()
        if replay.priorities is not None and header["prioritised"]:
            arrays.append(replay.priorities.leaves[: replay.filled])
        if any(array.size and file.readinto(array.data) != array.nbytes for array in arrays):
            raise damaged

    replay.start_count = np.count_nonzero(replay.starts)
    if replay.priorities is not None:
        if not header["prioritised"]:
            replay.priorities.leaves[: replay.capacity] = replay.starts
        replay.priorities.rebuild()
