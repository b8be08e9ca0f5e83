"""Giving each behavior and team of a scene its own policy."""

from collections.abc import Callable

import numpy as np

from dojo_bridge.evaluation.policies import Policy, idle_actions
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.game import Actions


class PolicyRouter:
    """For an environment with one player. Agents for whom `find` has no policy get zero actions."""

    def __init__(self, find: Callable[[str, int], Policy | None]) -> None:
        """`find` takes a behavior and a team."""
        self._find = find
        self._playing: set[tuple[str, int]] = set()

    def forget_episodes(self) -> None:
        self._playing.clear()

    def act(self, team_tick: TeamTick) -> Actions:
        spec, team, (deciding, ended) = team_tick
        if ended is not None:
            self._playing.difference_update((spec.behavior, agent) for agent in ended.agents.tolist())
        policy = self._find(spec.behavior, team)
        if policy is None or not len(deciding.agents):
            return idle_actions(spec, deciding)
        agents = [(spec.behavior, agent) for agent in deciding.agents.tolist()]
        starting = np.array([agent not in self._playing for agent in agents])
        self._playing.update(agents)
        return policy.act(spec, deciding, starting)
