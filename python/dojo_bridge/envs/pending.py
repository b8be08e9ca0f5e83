"""What the trainer wants of every player, besides actions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dojo_bridge.wire.side_channels import write_parameter

if TYPE_CHECKING:
    from mlagents.trainers.settings import ParameterRandomizationSettings


@dataclass(frozen=True)
class PendingCommands:
    """Replaced, never changed, so each player catches up in its own time and without a lock."""

    parameters: Mapping[str, bytes] = field(default_factory=dict)  # side-channel frames by name
    resets: int = 0

    def updated(
        self, samplers: "Mapping[str, ParameterRandomizationSettings]", reset: bool
    ) -> "PendingCommands":
        frames = {name: write_parameter(name, sampler) for name, sampler in samplers.items()}
        return PendingCommands({**self.parameters, **frames}, self.resets + reset)

    def since(self, obeyed: "PendingCommands | None") -> tuple[bytes, bool]:
        """The side-channel data and the reset that are due to a player, which is new if `obeyed` is None."""
        if obeyed is self:
            return b"", False
        return b"".join(self.parameters.values()), obeyed is None or obeyed.resets != self.resets
