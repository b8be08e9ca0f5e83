"""Timed laps, for scoring any driver."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dojo_sims.game import Actions
from dojo_sims.race.circuits import LENGTHS
from dojo_sims.race.game import EPISODE_DECISIONS, Race

RUN_UP = 100.0  # metres driven before a lap may begin, so that the start plays no part in its time


class Lap(NamedTuple):
    """A flying lap, from line to line. The arrays have an entry for each decision."""

    seconds: float
    positions: np.ndarray  # x + iy in metres, like a Circuit's edges
    speeds: np.ndarray  # m/s
    touched_wall: np.ndarray  # bool

    @property
    def wall_contacts(self) -> int:
        """The number of decisions in which the car touched a wall."""
        return int(self.touched_wall.sum())


def timed_laps(
    game: Race, policy: Callable[[list[np.ndarray]], Actions] | None = None, circuit: int | np.ndarray = 0
) -> list[Lap | None]:
    """Resets the game on a circuit and gives each car's first flying lap, or None if it made none in time.

    Without a policy, the built-in driver drives. An array gives each car a circuit of its own.
    """
    game.parameters["circuit"] = lambda count: np.full(count, circuit)
    observations = game.reset().deciding.observations
    cars = game.cars
    length = LENGTHS[cars.circuit]
    line = np.ceil((cars.distance + RUN_UP) / length) * length
    laps: list[Lap | None] = [None] * len(game.agents)
    history = []
    for _ in range(EPISODE_DECISIONS - 1):
        actions = game.scripted_actions() if policy is None else policy(observations)
        observations = game.step(actions).deciding.observations
        history.append((cars.distance >= line, cars.pose().position, cars.speed, cars.touched_wall.copy()))
        for car in (~np.isnan(game.lap_times) & (cars.distance >= line + length)).nonzero()[0]:
            if laps[car] is None:
                begun, *traces = (np.array([row[car] for row in rows]) for rows in zip(*history, strict=True))
                laps[car] = Lap(float(game.lap_times[car]), *(trace[begun.argmax() :] for trace in traces))
        if all(laps):
            break
    return laps
