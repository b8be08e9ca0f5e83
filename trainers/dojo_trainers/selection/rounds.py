"""Scoring models by the episodes that they play in training."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.curriculum import Lessons
from dojo_trainers.maths.estimates import FEWEST_EPISODES, Episodes, Estimate, censored_score
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.selection.best_model import BestModelTracker

_SNAPSHOT_SPACING = 1.5  # each one is taken this many times further into the round than the last


@dataclass
class _Round:
    first_step: int
    lengths_at_start: np.ndarray
    counts: bool
    next_snapshot: float = 1.0  # in steps of the round
    rewards: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    snapshots: dict[int, Checkpoint] = field(default_factory=dict)  # by steps of the round


class TrainingRounds:
    """A round lasts until enough episodes have ended. Its score goes to the model of its middle."""

    def __init__(
        self, tracker: BestModelTracker, slots: AgentSlots, curricula: Lessons, episodes: int, step: int
    ) -> None:
        self._tracker = tracker
        self._slots = slots
        self._curricula = curricula
        self._episodes = episodes
        self._lessons = dict(curricula.lessons)
        self._previous: _Round | None = None
        self._round = self._begin(step, counts=True)

    def add_episodes(self, rewards: np.ndarray, lengths: np.ndarray) -> None:
        self._round.rewards += rewards.tolist()
        self._round.lengths += lengths.tolist()

    def advance(self, step: int, snapshot: Callable[[], Checkpoint]) -> None:
        self._follow_lessons(step)
        current, played = self._round, step - self._round.first_step
        complete = len(current.rewards) >= max(self._episodes, len(self._slots.by_agent))
        if played >= current.next_snapshot or (complete and not current.snapshots):
            kept = {at: model for at, model in current.snapshots.items() if 3 * at >= played}
            current.snapshots, current.next_snapshot = kept | {played: snapshot()}, played * _SNAPSHOT_SPACING
        if not complete:
            return
        if current.counts:
            # One from the round's end may come of an update that no episode has tried.
            middle = current.snapshots[min(current.snapshots, key=lambda at: abs(2 * at - played))]
            self._tracker.add_result(middle, self._score(current), np.array(current.rewards), step)
            self._previous = replace(current, snapshots={})
        self._round = self._begin(step, counts=True)
        self._round.next_snapshot = played / 3

    def best(self, newest: Checkpoint) -> Checkpoint | None:
        """The newest model has played no round. It is the best unless the latest play speaks against it."""
        self._follow_lessons(newest.step)
        tracker = self._tracker
        if not newest.trained:
            return tracker.best
        if self._previous is not None:
            score = self._score(self._previous, self._round)
            return replace(newest, score=score.cautious) if tracker.is_beaten_by(score.mean) else tracker.best
        if tracker.is_beaten_by(None):
            return newest
        # No round has ended since a resume. Long episodes show at least what they have gained.
        if self._round.counts and (self._slots.by_agent or self._round.rewards):
            score = self._score(self._round)
            gains = score.unfinished_share > 0.5 and score.mean > 0
            if (gains or len(self._round.rewards) >= FEWEST_EPISODES) and tracker.is_beaten_by(
                score.cautious
            ):
                return replace(newest, score=score.cautious)
        return tracker.best

    def _follow_lessons(self, step: int) -> None:
        if self._lessons != self._curricula.lessons:
            # The next round does not count, as episodes that began in the earlier lesson end in it.
            self._lessons = dict(self._curricula.lessons)
            self._previous, self._round = None, self._begin(step, counts=False)

    def _begin(self, step: int, counts: bool) -> _Round:
        return _Round(step, self._slots.under_way().lengths, counts)

    def _score(self, *rounds: _Round) -> Estimate:
        rewards = np.array([reward for each in rounds for reward in each.rewards])
        lengths = np.array([length for each in rounds for length in each.lengths], dtype=np.int64)
        return censored_score(Episodes(rewards, lengths), self._slots.under_way(), rounds[0].lengths_at_start)
