"""Playing batches of new episodes, until a score is known well enough."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from dojo_bridge.evaluation.evaluate import Arena, agents_for
from dojo_bridge.evaluation.score import deviation_of, standard_error_of
from dojo_bridge.evaluation.scorer import Moment
from dojo_bridge.evaluation.watchers import ActionChanges
from dojo_sims.catalog import GYM_PREFIX
from dojo_trainers.self_play.outcomes import DRAW, LOSS, WIN

ERROR_POINTS = 1.5  # the standard error at which a measurement ends
FIRST_BATCH = 16
MOST_EPISODES = 4000  # of one measurement
MOST_DECISIONS = {"sim": 1_000_000, "unity": 250_000}  # likewise
_MOST_WATCHED = 64  # episodes of a batch, as watching costs more than a fast game does
_SEED_STEP = 1000  # from batch to batch, and more than any policy adds for its place


@dataclass
class Sample:
    """What one entrant has scored so far, and how it has played."""

    values: list[float] = field(default_factory=list)  # independent: rewards, or the points of games
    episodes: int = 0
    decisions: float = 0  # in matches, an estimate for one agent
    changes: ActionChanges = field(default_factory=ActionChanges)
    watched_decisions: int = 0
    watched_episodes: int = 0

    def watch(self, moment: Moment) -> None:
        self.changes(moment)
        self.watched_decisions += not moment.last
        self.watched_episodes += not moment.step

    @property
    def mean(self) -> float:
        return float(np.mean(self.values))

    @property
    def deviation(self) -> float:
        return deviation_of(self.values)

    @property
    def error(self) -> float:
        return standard_error_of(self.values)


class Bench:
    """Scores by rewards, or in a game of teams by the points won from the model or another opponent."""

    def __init__(
        self, arena: Arena, most_episodes: int | None, on_episode: Callable[[], None], chooses_agents: bool
    ) -> None:
        """Without `most_episodes`, a measurement is limited in decisions too, as those take the time."""
        options = arena.options
        self._arena, self._on_episode, self._seed = arena, on_episode, options.seed
        self._roster = arena.survey()
        self.opponent = options.opponent or (str(options.models[0]) if self._roster.symmetric else None)
        self.most_episodes = most_episodes or MOST_EPISODES
        self._most_decisions = (
            math.inf if most_episodes else MOST_DECISIONS["sim" if options.sim else "unity"]
        )
        self.decisions = 0.0  # of all that was played
        self._length = 1.0  # of the latest episodes
        together = chooses_agents and options.sim and not options.sim.startswith(GYM_PREFIX)
        self._resized_sim = options.sim if together else None  # which steps many agents for the price of few

    @property
    def plays_alone(self) -> bool:
        """Whether no other model takes part."""
        return not (self.opponent or self._arena.as_played.others)

    def is_even(self, name: str) -> bool:
        """Whether an entrant meets itself on both sides, so that its score is one half."""
        return self._roster.symmetric and name == self.opponent

    def play(self, name: str, deterministic: bool, episodes: int, sample: Sample) -> Sample:
        """Adds episodes that nobody has played yet."""
        arena = self._arena
        self._seed = (self._seed + _SEED_STEP) % 2**31
        agents = agents_for(self._resized_sim, episodes) if self._resized_sim else arena.options.agents
        arena.vary(seed=self._seed, episodes=episodes, deterministic=deterministic, agents=agents)
        watchers = [sample.watch] if episodes <= _MOST_WATCHED else []
        if self.opponent:
            tally = arena.match(name, self.opponent, self._roster, self._on_episode, watchers)
            sample.values += [WIN] * tally.wins + [DRAW] * tally.draws + [LOSS] * tally.losses
            if sample.watched_episodes:
                self._length = sample.watched_decisions / sample.watched_episodes
        else:
            score = arena.score(name, on_episode=self._on_episode, watchers=watchers)
            sample.values += score.by_game
            self._length = sum(score.lengths) / episodes
        sample.episodes += episodes
        sample.decisions += episodes * self._length
        self.decisions += episodes * self._length
        return sample

    def room(self, *samples: Sample) -> int:
        """How many more episodes a measurement may have, that has had these."""
        episodes = sum(sample.episodes for sample in samples)
        decisions = sum(sample.decisions for sample in samples)
        fitting = self._most_decisions * episodes / decisions if decisions else math.inf
        return max(int(min(self.most_episodes, fitting)) - episodes, 0)

    def refine(self, name: str, deterministic: bool, sample: Sample, error: float) -> bool:
        """Plays one more batch if the sample's standard error is above this and there is room."""
        needed = (sample.error / error) ** 2 * sample.episodes if error > 0 else math.inf
        # Few episodes that happen to be alike are no proof of a small error.
        missing = max(needed, 4 * FIRST_BATCH) - sample.episodes
        if (episodes := min(math.ceil(min(missing, 3 * sample.episodes)), self.room(sample))) <= 0:
            return False
        self.play(name, deterministic, min(max(episodes, FIRST_BATCH), self.room(sample)), sample)
        return True

    def start(self, name: str, deterministic: bool) -> Sample:
        return self.play(name, deterministic, FIRST_BATCH, Sample())
