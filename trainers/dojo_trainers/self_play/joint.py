"""The self-play that `auto` chooses for several teams: all play the newest model, and all teach it.

No step is spent on a frozen opponent, as the replay already holds the games against earlier models.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable

from dojo_trainers.algorithms.auto import Auto
from dojo_trainers.config.auto import AUTO
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.run.run import Run
from dojo_trainers.selection import plateau
from dojo_trainers.self_play.challenge import Challenge
from dojo_trainers.self_play.games import Exchange, Side
from dojo_trainers.self_play.matches import SelfPlay
from dojo_trainers.self_play.snapshots import SnapshotPool
from dojo_trainers.self_play.tally import Tally

logger = logging.getLogger(__name__)

MATCHES_APART = 1.5  # each is this many times further into the run, so it judges the last third
GAMES_FOR_EACH_MATCH_GAME = 5  # of training, at least. Where twice as many were played, a match grows
MOST_GAMES_A_LEG = 500
EVEN_SCORE = 0.52  # up to which the newest models are no better than the champions


class JointPlay(SelfPlay):
    """A behavior gets its pool only once it has opponents, who need not be among the first to decide."""

    def __init__(self, folder: RunFolder, seed: int, reset_scene: Callable[[], None]) -> None:
        super().__init__(folder, seed, reset_scene)
        self._runs: dict[str, Run] = {}
        self._seen: set[Side] = set()
        self._played: Counter[str] = Counter()  # the outcomes of training since each behavior's last match
        self._tallies: dict[str, list[Tally]] = defaultdict(list)
        self._improved: set[str] = set()  # the behaviors that have clearly won a match, or began trained

    def add_behavior(self, run: Run) -> None:
        """A config that stops at a reward, or names another trainer, keeps its rewards as the measure."""
        keys = run.settings.selection
        if run.settings.trainer_type == AUTO and keys.stop_reward is None and keys.stop_patience is None:
            self._runs[run.name] = run
            if run.learner.updates or run.settings.init_path:
                self._improved.add(run.name)

    def meet(self, sides: set[Side]) -> None:
        if sides <= self._seen:
            return
        self._seen |= sides
        ours = {side for side in self._seen if side.behavior in self._runs}
        if len({side.team for side in ours}) < 2:
            return
        # Beside a behavior that plays itself, one on a single team is taken for a part of the scenery.
        teams = Counter(side.behavior for side in ours)
        for name in sorted({name for name in teams if teams[name] > 1} or teams):
            if name not in self.pools:
                logger.info(
                    "%s: the scene has several teams, so auto trains by self-play, and matches choose the "
                    "best model. If the teams do not compete, give them one Team Id.",
                    name,
                )
                self._runs[name].meet_opponents()
                self._add_pool(self._runs[name])
        self._sides = {side for side in ours if side.behavior in self.pools}
        if self.challenge is None:
            self.learning_team = self._teams[0]
            self._games.count_anew(self.learning_team)

    def _follow_training(self, exchange: Exchange) -> None:
        if outcomes := self._games.observe(exchange):
            self._played.update(dict.fromkeys(self.pools, len(outcomes)))
        for pool in self.pools.values() if self._games.in_turns else ():
            assert isinstance(pool.run.learner, Auto)
            pool.run.learner.take_turns()

    def _advance_training(self) -> None:
        for team in self._teams:
            if due := list(filter(self._match_is_due, self._pools_of(team))):
                self.learning_team = team
                self._begin_match(
                    due, min(self._games_since(due[0]) // (4 * GAMES_FOR_EACH_MATCH_GAME), MOST_GAMES_A_LEG)
                )
                if self.challenge is not None:
                    return
        unlimited = [pool for pool in self.pools.values() if not pool.run.settings.has_limit]
        if all(
            reasons := list(map(self._reason_to_stop, unlimited))
        ):  # or one would learn to exploit the rest
            for pool, reason in zip(unlimited, reasons, strict=True):
                pool.run.selection.reason_to_stop = reason

    def _after_match(self, challenge: Challenge) -> None:
        for name in challenge.behaviors:
            self._played[name] = 0
            self._tallies[name].append(challenge.tally)
            if Tally.total(self._tallies[name]).interval[0] > 0.5 or challenge.tally.interval[0] > 0.5:
                self._improved.add(name)
        self._games.count_anew(self.learning_team)
        self._advance_training()  # now, as a driver whose runs have finished ends unless there is a match

    def _games_since(self, pool: SnapshotPool) -> int:
        return self._played[pool.run.name] // self._games.team_size

    def _match_is_due(self, pool: SnapshotPool) -> bool:
        """The first champion is the first trained model. Long games put a match off, as it costs more."""
        run = pool.run
        if pool.champion is None or pool.disputed:
            return True
        if run.settings.selection.eval_interval is not None:
            return run.finished or run.step >= pool.next_match
        if not (run.finished or run.step >= MATCHES_APART * (pool.challenger or pool.champion).step):
            return False
        affordable = self._games_since(pool) / (2 * self._games_a_leg(pool))
        return affordable >= (1 if run.finished else GAMES_FOR_EACH_MATCH_GAME)

    def _reason_to_stop(self, pool: SnapshotPool) -> str | None:
        run, tallies = pool.run, self._tallies[pool.run.name]
        if run.steps_made < plateau.FEWEST_STEPS:
            return None
        if len(tallies) >= 2 and Tally.total(tallies[-2:]).score <= EVEN_SCORE:
            if run.name in self._improved and run.in_last_lessons:
                return "its last two matches have shown no gain"
        elif tallies or self._played[run.name]:  # else its games never end, and no match will come
            return None
        if run.steps_made < plateau.STEPS_WITHOUT_GAIN:
            return None
        return f"no match has shown headway in {run.steps_made:,} steps"
