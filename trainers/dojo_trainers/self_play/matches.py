"""What both kinds of self-play share: the matches in which a newest model challenges the best."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.run import Run
from dojo_trainers.self_play.challenge import Challenge
from dojo_trainers.self_play.games import Exchange, GameTracker, Side
from dojo_trainers.self_play.lineup import FrozenPolicy, Lineup
from dojo_trainers.self_play.snapshots import Snapshot, SnapshotPool

logger = logging.getLogger(__name__)

MATCH_SCORE = "Self-play/Match Score"
_STEPS_FOR_EACH_MATCH_DECISION = 10  # so that matches take a tenth of the play at most


class SelfPlay(ABC):
    """It does not act. Around each answer call `follow`, act by the `lineup`, and call `advance`."""

    def __init__(self, folder: RunFolder, seed: int, reset_scene: Callable[[], None]) -> None:
        self.pools: dict[str, SnapshotPool] = {}
        self.learning_team = 0  # whose games are scored
        self.challenge: Challenge | None = None
        self._folder = folder
        self._reset_scene = reset_scene
        self._sides: set[Side] = set()
        self._saved_team: int | None = None
        self._games = GameTracker(self.learning_team, self.pools, self.pools)

    @property
    def lineup(self) -> Lineup:
        return {} if self.challenge is None else self.challenge.lineup(self._sides)

    @abstractmethod
    def add_behavior(self, run: Run) -> None: ...

    @abstractmethod
    def meet(self, sides: set[Side]) -> None:
        """Gives those that are new their place."""

    def follow(self, exchanges: Sequence[Exchange]) -> None:
        self.meet({report.side for exchange in exchanges for report in exchange.reports})
        for exchange in exchanges:
            if self.challenge is None:
                self._follow_training(exchange)
            else:
                self.challenge.observe(exchange)

    def advance(self) -> None:
        if self.challenge is None:
            self._advance_training()
        elif self.challenge.leg_is_over:
            self._end_leg(self.challenge)

    @abstractmethod
    def _follow_training(self, exchange: Exchange) -> None: ...

    @abstractmethod
    def _advance_training(self) -> None: ...

    @abstractmethod
    def _after_match(self, challenge: Challenge) -> None: ...

    @property
    def _teams(self) -> list[int]:
        return sorted({side.team for side in self._sides})

    def _pools_of(self, team: int) -> list[SnapshotPool]:
        return [pool for name, pool in self.pools.items() if (name, team) in self._sides]

    def _add_pool(self, run: Run) -> SnapshotPool:
        pool = self.pools[run.name] = SnapshotPool(run, self._folder.status.elo(run.name))
        if self._folder.resume and (team := pool.read()) is not None and not run.finished:
            self._saved_team = team
        run.saver.after_save = lambda _: pool.write(self.learning_team)
        if run.finished or (best := run.saver.best) is None:
            return pool
        if best.progress["updates"] != run.learner.updates:
            # It stays the best until the match, which comes as soon as its team learns.
            pool.disputed, pool.champion, run.selection.champion = True, best, best
        elif pool.champion is None:
            pool.champion = best
        return pool

    def _games_a_leg(self, pool: SnapshotPool) -> int:
        """One in each area takes no longer than fewer."""
        return max((pool.run.settings.selection.judge_episodes + 1) // 2, self._games.areas)

    def _begin_match(self, due: list[SnapshotPool], fewest_games_a_leg: int = 0) -> None:
        """For those pools of the learning team that have a new model, and a champion for it to play."""
        challengers, best = {}, {}
        for pool in filter(_has_new_model, due):
            run = pool.run
            pool.challenger = model = run.checkpoint()
            pool.next_match, pool.disputed = run.step + (run.settings.selection.eval_interval or 0), False
            if pool.champion is None or len(self._teams) < 2:  # nobody to play
                pool.champion, run.selection.champion = model, None
                run.saver.save_best(model)
            else:
                challengers[run.name] = _as_exported(run, model)
                best[run.name] = _as_exported(run, pool.champion)
        if challengers:
            others = {name: _as_exported(pool.run, pool.refresh()) for name, pool in self.pools.items()}
            games = max(fewest_games_a_leg, *(self._games_a_leg(self.pools[name]) for name in challengers))
            logger.info("Playing a match to choose the best model of %s.", ", ".join(challengers))
            self.challenge = Challenge(self._games, self.learning_team, challengers, best, others, games)
            self._reset_scene()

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
        self._after_match(challenge)


def _has_new_model(pool: SnapshotPool) -> bool:
    """Whether the run has learned since its last match."""
    run, last = pool.run, pool.challenger or pool.champion
    return pool.disputed or (
        run.saver.has_learned and (last is None or last.progress["updates"] != run.learner.updates)
    )


def _as_exported(run: Run, model: Checkpoint | Snapshot) -> FrozenPolicy:
    weights = model.actor_tensors if isinstance(model, Checkpoint) else model.weights
    deterministic = run.settings.network_settings.deterministic
    return FrozenPolicy(weights, None if deterministic else run.learner.actor.config.export_epsilon)
