"""Picks agents out of a tick, and finds the numbers in it that nothing can learn from."""

from typing import NamedTuple, TypeVar

import numpy as np

from dojo_sims.game import Decisions, Endings, GameSpec, Tick
from dojo_trainers.errors import DojoError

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
            if not sensor.picture and not _is_finite(batch):
                raise _not_finite(spec, part, batch, f"sensor '{sensor.name}'")
        if not _is_finite(part.rewards):
            raise _not_finite(spec, part, part.rewards, "its reward")
        if part.group_rewards is not None and not _is_finite(part.group_rewards):
            raise _not_finite(spec, part, part.group_rewards, "its group reward")


def _is_finite(values: np.ndarray) -> bool:
    return np.count_nonzero(np.isfinite(values)) == values.size  # a third of the time of .all()


def _not_finite(spec: GameSpec, part: Decisions | Endings, values: np.ndarray, source: str) -> DojoError:
    row, *index = np.argwhere(~np.isfinite(values))[0].tolist()
    value = values.item(row, *index)
    place = f"at index {', '.join(map(str, index))} of" if index else "as"
    return DojoError(
        f"Behavior '{spec.behavior}', agent {part.agents[row]}, sent {'NaN' if np.isnan(value) else value} "
        f"{place} {source}. Look in the scene for a division by zero or physics that blew up."
    )
