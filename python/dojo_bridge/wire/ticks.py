"""Picks agents out of a tick, and finds the numbers in it that nothing can learn from."""

from typing import NamedTuple, TypeVar

import numpy as np

from dojo_sims.game import Decisions, Endings, GameSpec, Tick
from dojo_trainers.core.input_range import require_in_range

Part = TypeVar("Part", Decisions, Endings)


class TeamTick(NamedTuple):
    """The agents of one behavior and team in one message."""

    spec: GameSpec
    team: int
    tick: Tick


def select(part: Part, rows: np.ndarray) -> Part:
    """The agents at the positions `rows`."""
    agents, observations, rewards, flags, group_rewards, groups = part
    return type(part)(
        agents[rows],
        [batch.take(rows, axis=0) for batch in observations],
        rewards[rows],
        None if flags is None else flags[rows],
        None if group_rewards is None else group_rewards[rows],
        None if groups is None else groups[rows],
    )


def is_empty(tick: Tick) -> bool:
    return not len(tick.deciding.agents) and (tick.ended is None or not len(tick.ended.agents))


def check_finite(spec: GameSpec, tick: Tick) -> None:
    for part in tick:
        if part is None:
            continue
        for sensor, batch in zip(spec.sensors, part.observations, strict=True):
            require_in_range(spec.behavior, part.agents, batch, f"sensor '{sensor.name}'")
        require_in_range(spec.behavior, part.agents, part.rewards, "its reward")
        if part.group_rewards is not None:
            require_in_range(spec.behavior, part.agents, part.group_rewards, "its group reward")
