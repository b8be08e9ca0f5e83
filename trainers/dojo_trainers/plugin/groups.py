"""Groups under `mlagents-learn`, whose trajectories name neither group nor tick, and come agent by agent."""

import math
from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np
from mlagents.trainers.trajectory import Trajectory

from dojo_trainers.experience import NO_GROUP, membership
from dojo_trainers.plugin.trajectories import TrajectoryReader, TrajectoryRows
from dojo_trainers.run.run import Run

_MOST_WORKERS = 1 << 16
_FEWEST_OVERDUE = 2048  # steps of a group, as a learner may want fewer than one trajectory of each member


class _Decision(NamedTuple):
    group: int
    team: int
    tick: int


class GroupReader(TrajectoryReader):
    """Hears from the policies who decides when, and gives the run each group's rows in the order of play.

    The trajectory of an agent that leaves early waits here for those of its mates.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._tick = 0
        # By agent, the decisions that no trajectory has brought yet. Self-play drops those of opponents.
        self._unread: dict[str, deque[_Decision]] = defaultdict(
            lambda: deque(maxlen=run.settings.time_horizon)
        )
        self._ended: dict[str, deque[_Decision]] = {}
        self._waiting: dict[tuple[int, int], list[TrajectoryRows]] = defaultdict(list)  # by group and team
        self._waits_in: dict[str, tuple[int, int]] = {}

    def note_decisions(self, agents: list[str], groups: np.ndarray, team: int, worker: int) -> None:
        self._tick += 2  # endings get the ticks in between
        for agent, group in zip(agents, map(int, groups), strict=True):
            self._unread[agent].append(_Decision(group and group * _MOST_WORKERS + worker, team, self._tick))

    def note_endings(self, agents: list[str]) -> None:
        self._ended.update((agent, self._unread.pop(agent)) for agent in agents if agent in self._unread)

    def read(self, trajectory: Trajectory) -> None:
        agent, steps = trajectory.agent_id, trajectory.steps
        unread = (self._ended if trajectory.done_reached else self._unread).pop(agent)
        decisions = list(unread)[-len(steps) :]
        group, team, _ = decisions[-1]
        decisions.append(_Decision(group, team, self._tick + 1))
        piece = self._piece(trajectory)
        groups, teams, ticks = np.array(decisions).T
        members = membership(len(decisions), groups, teams, ticks, piece.group_rewards)
        if self._waits_in.get(agent, (group, team)) != (group, team):  # its own rows must stay in order
            self._release(self._waits_in[agent], math.inf)
        self._waits_in[agent] = group, team
        self._waiting[group, team].append(
            piece._replace(rows=piece.rows._replace(membership=members[:-1]), last_membership=members[-1:])
        )

    def finish_reading(self) -> None:
        if self._ended:
            self._forget(list(self._ended))
        if not self._waiting:
            return
        unknown_from: dict[tuple[int, int], float] = defaultdict(lambda: math.inf)
        for decisions in self._unread.values():
            if (key := decisions[-1][:2])[0] != NO_GROUP:
                unknown_from[key] = min(unknown_from[key], decisions[0].tick)
        most_steps = max(self.run.learner.steps_wanted, _FEWEST_OVERDUE)  # a member may never decide again
        for key, pieces in list(self._waiting.items()):
            overdue = sum(len(piece.rows.rewards) for piece in pieces) > most_steps
            self._release(key, math.inf if overdue else unknown_from[key])

    def forget_episodes(self) -> None:
        for key in list(self._waiting):
            self._release(key, math.inf)
        super().forget_episodes()

    def _forget(self, agents: list[str]) -> None:
        """Of episodes that ended with no trajectory: at a restart, or on a team that no longer learns."""
        self._ended.clear()
        for agent in agents:
            if agent in self._waits_in:
                self._release(self._waits_in[agent], math.inf)
            self._cuts.pop(agent, None)
        self.run.abandon(agents)

    def _release(self, key: tuple[int, int], until: float) -> None:
        """Records a group's rows from before the tick `until`. Those that end together are ended together."""
        pieces = self._waiting.pop(key)
        for piece in pieces:
            self._waits_in.pop(piece.agent, None)
        end_ticks = {_end_tick(piece) for piece in pieces}
        for tick in sorted(tick for tick in end_ticks if tick < until):
            pieces = self._record_before(pieces, tick)
            self._end([piece for piece in pieces if _end_tick(piece) == tick])
            pieces = [piece for piece in pieces if _end_tick(piece) != tick]
        for piece in self._record_before(pieces, until):
            self._waiting[key].append(piece)
            self._waits_in[piece.agent] = key

    def _record_before(self, pieces: list[TrajectoryRows], tick: float) -> list[TrajectoryRows]:
        """Returns what is left."""
        left = []
        for piece in pieces:
            assert piece.rows.membership is not None
            if count := int((piece.rows.membership["tick"] < tick).sum()):
                self._record(piece._replace(rows=piece.rows.take(slice(count))))
                piece = piece._replace(rows=piece.rows.take(slice(count, None)), begins=False)
            if len(piece.rows.rewards) or piece.last_observations is not None:
                left.append(piece)
        return left


def _end_tick(piece: TrajectoryRows) -> float:
    assert piece.last_membership is not None
    return math.inf if piece.last_observations is None else piece.last_membership["tick"].item()
