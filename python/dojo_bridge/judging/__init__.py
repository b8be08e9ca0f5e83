"""Judging exported models as Unity would run them. Nothing here needs PyTorch."""

from dojo_bridge.judging.model import Model
from dojo_bridge.judging.score import Score
from dojo_bridge.judging.sim import play_sim

__all__ = ["Model", "Score", "play_sim"]
