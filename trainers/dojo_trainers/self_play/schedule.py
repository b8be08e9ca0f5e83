"""Which team learns, against whom, and how its rating moves. The keys mean what they do in ML-Agents."""

import logging
from collections.abc import Callable

import numpy as np

from dojo_trainers.core.statistics import ELO
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.run import Run
from dojo_trainers.self_play.challenge import Challenge
from dojo_trainers.self_play.games import Exchange, Side
from dojo_trainers.self_play.lineup import FrozenPolicy, Lineup
from dojo_trainers.self_play.matches import SelfPlay
from dojo_trainers.self_play.outcomes import DRAW, Outcome
from dojo_trainers.self_play.snapshots import Snapshot, SnapshotPool, elo_change

logger = logging.getLogger(__name__)


class Schedule(SelfPlay):
    """The self-play of a `self_play` section: the teams take turns to learn, against snapshots."""

    def __init__(self, folder: RunFolder, seed: int, reset_scene: Callable[[], None]) -> None:
        super().__init__(folder, seed, reset_scene)
        self._random = np.random.default_rng([seed % 2**32, 2])  # apart from the learners' streams
        self._opponents: dict[Side, Snapshot] = {}
        self._warned = False

    @property
    def lineup(self) -> Lineup:
        return super().lineup or {
            side: FrozenPolicy(snapshot.weights, self.pools[side.behavior].run.epsilon)
            for side, snapshot in self._opponents.items()
        }

    def add_behavior(self, run: Run) -> None:
        pool = self._add_pool(run)
        pool.save_if_due()
        self._folder.status.set_elo(run.name, pool.latest.elo)

    def meet(self, sides: set[Side]) -> None:
        if new := {side for side in sides - self._sides if side.behavior in self.pools}:
            self._admit(new)

    def _follow_training(self, exchange: Exchange) -> None:
        for side, _, deciding in exchange.reports:
            if side.team != self.learning_team and side.behavior in self.pools:
                self.pools[side.behavior].opponent_steps += len(deciding)
        for outcome in self._games.observe(exchange):
            self._rate(outcome)

    def _advance_training(self) -> None:
        for pool in self.pools.values():
            pool.save_if_due()
            if pool.opponent_steps > pool.settings.swap_steps:
                self._swap(pool)
        learners = self._pools_of(self.learning_team)
        turn_is_over = _turn_is_over(learners)
        self._begin_match([pool for pool in learners if self._match_is_due(pool, turn_is_over)])
        if self.challenge is None and turn_is_over:
            self._change_team()

    def _match_is_due(self, pool: SnapshotPool, turn_is_over: bool) -> bool:
        run, asked_for = pool.run, pool.run.settings.selection.eval_interval is not None
        due = run.finished or ((turn_is_over or asked_for) and run.step >= pool.next_match)
        return due or (pool.disputed and bool(self._opponents))

    def _after_match(self, challenge: Challenge) -> None:
        self._line_up()

    def _admit(self, sides: set[Side]) -> None:
        first = not self._sides
        self._sides |= sides
        if first:
            self.learning_team = self._teams[0]
        if self._saved_team in self._teams:  # its agents need not be among the first to ask
            self.learning_team, self._saved_team = self._saved_team, None
            if not first:
                self._reset_scene()
            first = True
        if first:
            self._line_up()
        for name in sorted({side.behavior for side in sides}):
            self._swap(self.pools[name])

    def _line_up(self) -> None:
        self._games.count_anew(self.learning_team)
        self._opponents = {}
        for pool in self.pools.values():
            self._swap(pool)

    def _swap(self, pool: SnapshotPool) -> None:
        pool.opponent_steps = 0
        for side in sorted(self._sides):
            if side.behavior == pool.run.name and side.team != self.learning_team:
                snapshot = self._opponents[side] = pool.draw(self._random)
                logger.debug(
                    "Team %d of %s plays its model of step %d.", side.team, side.behavior, snapshot.step
                )

    def _rate(self, outcome: Outcome) -> None:
        """As in ML-Agents, each agent that saw the game out counts once, unless a time limit drew it."""
        if not (self._opponents or self._warned):
            self._warned = True
            logger.warning(
                "self_play has no opponent, as all agents so far are on team %d. Give the other side another "
                "Team Id in Behavior Parameters.",
                self.learning_team,
            )
        result = self._games.referee.result(outcome)
        if (outcome.interrupted and result == DRAW) or not self._opponents:
            return
        for name in outcome.behaviors:
            pool, opponents = self.pools[name], self._opponents.values()
            rating = sum(opponent.elo for opponent in opponents) / len(opponents)
            change = elo_change(pool.latest.elo, rating, result)
            pool.latest.elo += change
            for opponent in opponents:  # so a game against the latest model itself changes nothing
                opponent.elo -= change / len(opponents)
            pool.run.logger.add(ELO, pool.latest.elo)
        for name, pool in self.pools.items():
            self._folder.status.set_elo(name, pool.latest.elo)

    def _change_team(self) -> None:
        teams, team = self._teams, self.learning_team
        in_turn = [each for each in teams if each > team] + [each for each in teams if each <= team]
        unfinished = (each for each in in_turn if not all(pool.run.finished for pool in self._pools_of(each)))
        self.learning_team, self._saved_team = next(unfinished, team), None
        for pool in self.pools.values():
            pool.turn_began = pool.run.step
        if self.learning_team != team:
            logger.debug("Team %d learns now.", self.learning_team)
            self._reset_scene()
            self._line_up()


def _turn_is_over(learners: list[SnapshotPool]) -> bool:
    training = [pool for pool in learners if not pool.run.finished]
    return not training or any(
        pool.run.step - pool.turn_began > pool.settings.turn_steps for pool in training
    )
