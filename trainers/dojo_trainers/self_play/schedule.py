"""Which team learns, against whom, and how its rating moves. The keys mean what they do in ML-Agents."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.core.statistics import ELO
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.run import Run
from dojo_trainers.self_play.challenge import Challenge
from dojo_trainers.self_play.games import Exchange, GameTracker, Side
from dojo_trainers.self_play.lineup import FrozenPolicy, Lineup
from dojo_trainers.self_play.outcomes import DRAW, Outcome
from dojo_trainers.self_play.snapshots import Snapshot, SnapshotPool, elo_change

logger = logging.getLogger(__name__)

MATCH_SCORE = "Self-play/Match Score"
_STEPS_FOR_EACH_MATCH_DECISION = 10  # so that matches take a tenth of the play at most


class Schedule:
    """It does not act. Around each answer call `follow`, act by the `lineup`, and call `advance`."""

    def __init__(self, folder: RunFolder, seed: int, reset_scene: Callable[[], None]) -> None:
        self.pools: dict[str, SnapshotPool] = {}
        self.learning_team = 0
        self.challenge: Challenge | None = None
        self._folder = folder
        self._random = np.random.default_rng([seed % 2**32, 2])  # apart from the learners' streams
        self._reset_scene = reset_scene
        self._sides: set[Side] = set()
        self._saved_team: int | None = None
        self._opponents: dict[Side, Snapshot] = {}
        self._games = GameTracker(self.learning_team, self.pools, self.pools)
        self._warned = False

    @property
    def lineup(self) -> Lineup:
        if self.challenge is not None:
            return self.challenge.lineup(self._sides)
        return {
            side: FrozenPolicy(snapshot.weights, self.pools[side.behavior].run.epsilon)
            for side, snapshot in self._opponents.items()
        }

    def add_behavior(self, run: Run) -> None:
        pool = self.pools[run.name] = SnapshotPool(run, self._folder.status.elo(run.name))
        if self._folder.resume and (team := pool.read()) is not None and not run.finished:
            self._saved_team = team
        pool.save_if_due()
        self._folder.status.set_elo(run.name, pool.latest.elo)
        run.saver.after_save = lambda _: pool.write(self.learning_team)
        if run.finished or (best := run.saver.best) is None:
            return
        if best.progress["updates"] != run.learner.updates:
            # It stays the best until the match, which comes as soon as its team learns.
            pool.disputed, pool.champion, run.selection.champion = True, best, best
        elif pool.champion is None:
            pool.champion = best

    def meet(self, sides: set[Side]) -> None:
        """Gives those that are new their place in the lineup."""
        if new := {side for side in sides - self._sides if side.behavior in self.pools}:
            self._admit(new)

    def follow(self, exchanges: Sequence[Exchange]) -> None:
        self.meet({report.side for exchange in exchanges for report in exchange.reports})
        for exchange in exchanges:
            if self.challenge is not None:
                self.challenge.observe(exchange)
                continue
            for side, _, deciding in exchange.reports:
                if side.team != self.learning_team and side.behavior in self.pools:
                    self.pools[side.behavior].opponent_steps += len(deciding)
            for outcome in self._games.observe(exchange):
                self._rate(outcome)

    def advance(self) -> None:
        if self.challenge is not None:
            if self.challenge.leg_is_over:
                self._end_leg(self.challenge)
            return
        for pool in self.pools.values():
            pool.save_if_due()
            if pool.opponent_steps > pool.settings.swap_steps:
                self._swap(pool)
        learners = self._pools_of(self.learning_team)
        if not self._begin_match_if_due(learners) and _turn_is_over(learners):
            self._change_team()

    @property
    def _teams(self) -> list[int]:
        return sorted({side.team for side in self._sides})

    def _pools_of(self, team: int) -> list[SnapshotPool]:
        return [pool for name, pool in self.pools.items() if (name, team) in self._sides]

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

    def _begin_match_if_due(self, learners: list[SnapshotPool]) -> bool:
        turn_is_over, challengers, best = _turn_is_over(learners), {}, {}
        for pool in learners:
            run, interval = pool.run, pool.run.settings.selection.eval_interval
            due = run.finished or ((turn_is_over or interval is not None) and run.step >= pool.next_match)
            if not (due or (pool.disputed and self._opponents)) or not _has_new_model(pool):
                continue
            pool.challenger = model = run.checkpoint()
            pool.next_match, pool.disputed = run.step + (interval or 0), False
            if pool.champion is None or not self._opponents:  # nobody to play
                pool.champion, run.selection.champion = model, None
                run.saver.save_best(model)
            else:
                challengers[run.name] = _as_exported(run, model)
                best[run.name] = _as_exported(run, pool.champion)
        if not challengers:
            return False
        others = {name: _as_exported(pool.run, pool.refresh()) for name, pool in self.pools.items()}
        episodes = max(self.pools[name].run.settings.selection.judge_episodes for name in challengers)
        games = max((episodes + 1) // 2, self._games.areas)  # one in each takes no longer
        logger.info("Playing a match to choose the best model of %s.", ", ".join(challengers))
        self.challenge = Challenge(self._games, self.learning_team, challengers, best, others, games)
        self._reset_scene()
        return True

    def _end_leg(self, challenge: Challenge) -> None:
        self._reset_scene()
        if len(challenge.legs) == 1:
            challenge.begin_leg()
            return
        tally = challenge.tally
        for pool in (self.pools[name] for name in challenge.behaviors):
            run, model, champion = pool.run, pool.challenger, pool.champion
            assert model is not None
            assert champion is not None
            logger.info(
                "%s: in %d games, the model of step %d scored %.0f%% against the best, of step %d.",
                *(run.name, tally.games, model.step, 100 * tally.score, champion.step),
            )
            run.logger.add(MATCH_SCORE, tally.score, Aggregation.MOST_RECENT)
            run.selection.champion = champion if tally.interval[1] < 0.5 else None  # else it may be luck
            run.saver.save_best(run.selection.best(model))
            if tally.score >= 0.5:  # else a slow decline would pass match after match
                pool.champion = model
            interval = run.settings.selection.eval_interval
            pool.next_match = run.step + (interval or _STEPS_FOR_EACH_MATCH_DECISION * challenge.decisions)
        self.challenge = None
        self._line_up()


def _has_new_model(pool: SnapshotPool) -> bool:
    """Whether the run has learned since its last match."""
    run, last = pool.run, pool.challenger or pool.champion
    return pool.disputed or (
        run.saver.has_learned and (last is None or last.progress["updates"] != run.learner.updates)
    )


def _turn_is_over(learners: list[SnapshotPool]) -> bool:
    training = [pool for pool in learners if not pool.run.finished]
    return not training or any(
        pool.run.step - pool.turn_began > pool.settings.turn_steps for pool in training
    )


def _as_exported(run: Run, model: Checkpoint | Snapshot) -> FrozenPolicy:
    weights = model.actor_tensors if isinstance(model, Checkpoint) else model.weights
    deterministic = run.settings.network_settings.deterministic
    return FrozenPolicy(weights, None if deterministic else run.learner.actor.config.export_epsilon)
