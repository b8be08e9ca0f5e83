"""3DBall at the pace of a player."""

import time

from dojo_sims.ball import Ball
from dojo_sims.game import Actions, Tick

TICK_SECONDS = 0.005


class WaitingBall(Ball):
    """Waits in each tick, as for a player on another core."""

    def step(self, actions: Actions) -> Tick:
        time.sleep(TICK_SECONDS)
        return super().step(actions)
