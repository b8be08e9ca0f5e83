"""A car against the clock, which senses the track through true features or through a camera."""

from dojo_sims.race.circuits import ALL_CIRCUITS, CIRCUITS, HELD_OUT_CIRCUITS, Circuit
from dojo_sims.race.features import FEATURE_NAMES
from dojo_sims.race.game import Race, RaceLabelled, RaceVision
from dojo_sims.race.laps import Lap, timed_laps

__all__ = [
    "ALL_CIRCUITS",
    "CIRCUITS",
    "FEATURE_NAMES",
    "HELD_OUT_CIRCUITS",
    "Circuit",
    "Lap",
    "Race",
    "RaceLabelled",
    "RaceVision",
    "timed_laps",
]
