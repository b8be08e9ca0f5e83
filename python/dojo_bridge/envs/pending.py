"""What the trainer wants of every player, besides actions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from dojo_bridge.wire.side_channels import Distribution, write_constant, write_sampler
from dojo_trainers.config.samplers import ConstantSampler, GaussianSampler, SamplerSettings, UniformSampler


@dataclass(frozen=True)
class PendingCommands:
    """Replaced, never changed, so each player catches up in its own time and without a lock."""

    parameters: Mapping[str, bytes] = field(default_factory=dict)  # side-channel frames by name
    resets: int = 0
    greeting: bytes = b""  # frames of custom channels, for each player that starts
    custom: tuple[bytes, ...] = ()  # and for those that run; each is sent once, even if it equals the last

    def updated(self, samplers: Mapping[str, SamplerSettings], reset: bool) -> "PendingCommands":
        frames = {name: write_parameter(name, sampler) for name, sampler in samplers.items()}
        return replace(self, parameters={**self.parameters, **frames}, resets=self.resets + reset)

    def since(self, sent: "PendingCommands | None") -> tuple[bytes, bool]:
        """The side-channel data and the reset that are due to a player, which is new if `sent` is None."""
        if sent is self:
            return b"", False
        if sent is None:
            return b"".join([*self.parameters.values(), self.greeting]), True
        # Only what was set anew, as a sampler that is sent again repeats its draws.
        due = [frame for name, frame in self.parameters.items() if frame is not sent.parameters.get(name)]
        due += self.custom if self.custom is not sent.custom else ()
        return b"".join(due), sent.resets != self.resets


def write_parameter(name: str, sampler: SamplerSettings) -> bytes:
    if isinstance(sampler, ConstantSampler):
        return write_constant(name, sampler.value)
    if isinstance(sampler, UniformSampler):
        return write_sampler(name, Distribution.UNIFORM, sampler.seed, [sampler.min_value, sampler.max_value])
    if isinstance(sampler, GaussianSampler):
        return write_sampler(name, Distribution.GAUSSIAN, sampler.seed, [sampler.mean, sampler.st_dev])
    bounds = [bound for interval in sampler.intervals for bound in interval]
    return write_sampler(name, Distribution.MULTI_RANGE, sampler.seed, bounds)
