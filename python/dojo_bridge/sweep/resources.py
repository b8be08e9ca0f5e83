"""Where a sweep's trials run, and what each takes. Every setting is a flag."""

from typing import Annotated

from pydantic import Field

from dojo_trainers.config.sections import Flag
from dojo_trainers.validation import Fraction, PositiveCount, Settings


class Resources(Settings):
    address: Annotated[
        str | None, Flag("a running Ray cluster, or auto (default: this machine alone)", "HOST:PORT")
    ] = None
    cpus: Annotated[PositiveCount, Field(le=1024), Flag("cores for a trial")] = 1
    gpus: Annotated[Fraction, Flag("the share of a GPU for a trial", "SHARE")] = 0.0
    parallel: Annotated[PositiveCount | None, Flag("trials at once (default: all that fit)")] = None

    def trials_in(self, cpus: float, gpus: float) -> int:
        """How many fit on a node that has these. No trial spans two GPUs."""
        return int(min(cpus / self.cpus, gpus * int(1 / self.gpus) if self.gpus else cpus))
