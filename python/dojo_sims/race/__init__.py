"""A car against the clock, which senses the track through true features or through a camera."""

from dojo_sims.race.circuits import CIRCUITS, Circuit
from dojo_sims.race.features import FEATURE_NAMES
from dojo_sims.race.game import Race, RaceLabelled, RaceVision
from dojo_sims.race.laps import Lap, timed_laps

__all__ = ["CIRCUITS", "FEATURE_NAMES", "Circuit", "Lap", "Race", "RaceLabelled", "RaceVision", "timed_laps"]
