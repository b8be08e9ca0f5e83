"""Scoring exported models as Unity would run them. Nothing here needs PyTorch."""

from dojo_bridge.evaluation.score import Score
from dojo_bridge.evaluation.sim import play_sim
from dojo_bridge.model_check.model import Model

__all__ = ["Model", "Score", "play_sim"]
