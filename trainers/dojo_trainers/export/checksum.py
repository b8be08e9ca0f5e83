"""The checksum that ends our .onnx files: an entry of ONNX metadata with the SHA-256 of all before it."""

from hashlib import sha256

import onnx

CHECKSUM_KEY = "mlagents_dojo_sha256"


def _entry(body: bytes) -> bytes:
    """Protobuf reads two messages, end to end, as one that has the fields of both."""
    entry = onnx.StringStringEntryProto(key=CHECKSUM_KEY, value=sha256(body).hexdigest())
    return onnx.ModelProto(metadata_props=[entry]).SerializeToString()


_ENTRY_BYTES = len(_entry(b""))
_DIGEST_BYTES = 64


def with_checksum(model: bytes) -> bytes:
    return model + _entry(model)


def fails_checksum(content: bytes) -> bool:
    """False for a file that has none. As the entry may be what is damaged, its key or its value will do."""
    found, expected = content[-_ENTRY_BYTES:], _entry(content[:-_ENTRY_BYTES])
    return found != expected and (CHECKSUM_KEY.encode() in found or expected[-_DIGEST_BYTES:] in found)
