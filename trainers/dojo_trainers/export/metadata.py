"""What our .onnx files say of themselves, in ONNX's metadata. Unity reads none of it."""

import json
from contextlib import suppress
from typing import Any

import onnx
from pydantic import BaseModel, ValidationError

from dojo_trainers.export.checksum import CHECKSUM_KEY, with_checksum

_PREFIX = "mlagents_dojo_"


class Metadata(BaseModel):
    """Each field is one entry, in JSON. What is not known is empty, and is not written."""

    behavior: str = ""
    run: str = ""  # its id, never a path: models are shipped
    step: int = 0
    sensors: tuple[str, ...] = ()  # the names of obs_0, obs_1 and so on
    derived: str = ""  # how it was changed after training, as "level easy of Maze.onnx"


def read_metadata(model: onnx.ModelProto) -> Metadata:
    fields = {}
    for entry in model.metadata_props:
        if entry.key.startswith(_PREFIX) and entry.key != CHECKSUM_KEY:
            with suppress(ValueError):
                fields[entry.key.removeprefix(_PREFIX)] = json.loads(entry.value)
    try:
        return Metadata(**fields)
    except ValidationError:  # edited by hand
        return Metadata()


def stamp(model: onnx.ModelProto, **changes: Any) -> bytes:
    """The file of a model, with these fields of its `Metadata` changed and a new checksum."""
    fields = Metadata(**read_metadata(model).model_dump() | changes).model_dump(exclude_defaults=True)
    entries = {entry.key: entry.value for entry in model.metadata_props if entry.key != CHECKSUM_KEY}
    entries = {key: text for key, text in entries.items() if key.removeprefix(_PREFIX) not in changes}
    # Barracuda throws on a key that comes twice, which a dict rules out.
    entries |= {_PREFIX + name: json.dumps(value) for name, value in fields.items()}
    onnx.helper.set_model_props(model, entries)
    return with_checksum(model.SerializeToString())
