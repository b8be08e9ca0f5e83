"""Each game at the pace of a Unity scene, as `benchmarks.suite.paced:push_block` and so on."""

import time
from typing import Any

from benchmarks.runs import RESULTS
from benchmarks.suite.games import GAMES, game_class
from dojo_sims.game import Actions, Game, Tick

STEP_SECONDS = 0.0011  # for each agent that acts
PLAY = RESULTS / "suite-play"  # holds the time at which the scene was made, as by the Play button


def __getattr__(game: str) -> type[Game]:
    if game not in GAMES:
        raise AttributeError(game)
    free: Any = game_class(game)

    class Paced(free):
        """Sleeps for what the game itself leaves of a step's cost, as if Unity had cores of its own."""

        def __init__(self, agents: int, seed: int) -> None:
            super().__init__(agents, seed)
            PLAY.write_text(str(time.time()))

        def step(self, actions: Actions) -> Tick:
            due = time.perf_counter() + STEP_SECONDS * len(actions.continuous)
            tick = super().step(actions)
            time.sleep(max(due - time.perf_counter(), 0))
            return tick

    return Paced
