"""Custom side channels, for a game and for whoever plays it.

The methods have the names of those in `mlagents_envs`, so a channel written for that package works too.
"""

import struct
from collections.abc import Sequence
from typing import Any
from uuid import UUID


class OutgoingMessage:
    """A message to Unity. Write its values in the order in which the C# side reads them."""

    def __init__(self) -> None:
        self.buffer = bytearray()

    def write_bool(self, value: bool) -> None:
        self.buffer += struct.pack("<?", value)

    def write_int32(self, value: int) -> None:
        self.buffer += struct.pack("<i", value)

    def write_float32(self, value: float) -> None:
        self.buffer += struct.pack("<f", value)

    def write_float32_list(self, values: Sequence[float]) -> None:
        self.buffer += struct.pack(f"<i{len(values)}f", len(values), *values)

    def write_string(self, text: str) -> None:
        """Unity reads only ASCII. Send other text as raw bytes."""
        self.buffer += struct.pack("<i", len(text)) + text.encode("ascii")

    def set_raw_bytes(self, content: bytes) -> None:
        self.buffer = bytearray(content)


class IncomingMessage:
    """A message from Unity. Read its values in order. Past the end, each read gives its default."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._offset = 0

    def read_bool(self, default_value: bool = False) -> bool:
        return default_value if self._exhausted else self._read("?")[0]

    def read_int32(self, default_value: int = 0) -> int:
        return default_value if self._exhausted else self._read("i")[0]

    def read_float32(self, default_value: float = 0.0) -> float:
        return default_value if self._exhausted else self._read("f")[0]

    def read_float32_list(self, default_value: Sequence[float] | None = None) -> list[float]:
        return list((default_value or ()) if self._exhausted else self._read(f"{self.read_int32()}f"))

    def read_string(self, default_value: str = "") -> str:
        return default_value if self._exhausted else self._read(f"{self.read_int32()}s")[0].decode("ascii")

    def get_raw_bytes(self) -> bytes:
        return self._content

    @property
    def _exhausted(self) -> bool:
        return self._offset >= len(self._content)

    def _read(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._content, self._offset)
        self._offset += struct.calcsize(f"<{layout}")
        return values


class SideChannel:
    """One end of a channel. The other end has the same id, which in C# is its `ChannelId`."""

    def __init__(self, channel_id: UUID | str) -> None:
        self.channel_id = UUID(str(channel_id))
        self.message_queue: list[bytearray] = []

    def queue_message_to_send(self, message: OutgoingMessage) -> None:
        """It leaves with the next step or reset."""
        self.message_queue.append(message.buffer)

    def on_message_received(self, message: IncomingMessage) -> None:
        """Override this to hear the other end."""
