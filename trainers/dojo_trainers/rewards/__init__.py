"""Rewards that are learned beside the game's own: one short file for each."""

from dojo_trainers.rewards.curiosity import Curiosity
from dojo_trainers.rewards.gail import Gail
from dojo_trainers.rewards.rnd import Rnd

SIGNALS: dict[str, type[Curiosity | Rnd | Gail]] = {"curiosity": Curiosity, "rnd": Rnd, "gail": Gail}
