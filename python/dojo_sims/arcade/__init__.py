"""A brick-breaker whose only observation is its screen."""

from dojo_sims.arcade.game import Arcade

__all__ = ["Arcade"]
