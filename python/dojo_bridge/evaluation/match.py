"""One policy's team against another's."""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection
from itertools import islice
from typing import Any, NamedTuple

from dojo_bridge.envs.exchanges import exchange_of
from dojo_bridge.envs.interface import Environment, Message
from dojo_bridge.envs.probing import MOST_MESSAGES, random_play
from dojo_bridge.evaluation.policies import Policy
from dojo_bridge.evaluation.scorer import EpisodeScorer, choose_behavior
from dojo_sims.game import Actions
from dojo_trainers.self_play.games import GameTracker
from dojo_trainers.self_play.outcomes import Outcome

_SURVEY_MESSAGES = 50  # enough for every agent of a usual decision period to ask


class Roster(NamedTuple):
    """Who is in a scene."""

    behavior: str  # that of the models
    teams: dict[str, set[int]]  # by behavior

    @property
    def home(self) -> int:
        """The team for which games are scored."""
        return min(self.teams[self.behavior])

    @property
    def symmetric(self) -> bool:
        """Whether the models' behavior is on several teams, so that they can swap sides."""
        return len(self.teams[self.behavior]) > 1

    @property
    def opposing(self) -> list[str]:
        """The behaviors that an opponent plays."""
        if self.symmetric:
            return [self.behavior]
        return sorted(name for name, teams in self.teams.items() if teams != {self.home})


def find_roster(environment: Environment, behavior: str | None, others: Collection[str]) -> Roster:
    """Plays at random for a moment."""
    teams: dict[str, set[int]] = defaultdict(set)
    awaited = {*others, *([behavior] if behavior else [])}
    for count, ticks in enumerate(islice(random_play(environment), MOST_MESSAGES)):
        for spec, team, _ in ticks:
            teams[spec.behavior].add(team)
        if count >= _SURVEY_MESSAGES and teams.keys() >= awaited and teams.keys() - others:
            break
    return Roster(choose_behavior(behavior, teams, others), dict(teams))


class Leg(EpisodeScorer):
    """Plays until the games that the tracker counts have ended. Watchers see the home team's episodes."""

    def __init__(
        self,
        tracker: GameTracker,
        roster: Roster,
        home: Policy,
        away: Policy,
        on_game: Callable[[], None],
        **rules: Any,
    ) -> None:
        super().__init__(home, sys.maxsize, behavior=roster.behavior, **rules)
        self.outcomes: list[Outcome] = []
        self._tracker, self._roster, self._away, self._on_game = tracker, roster, away, on_game

    @property
    def finished(self) -> bool:
        return self._tracker.finished

    @property
    def _stuck(self) -> bool:
        return self._tracker.stuck

    def _scores(self, behavior: str, team: int) -> bool:
        return (behavior, team) == (self._behavior, self._roster.home)

    def _policy_of(self, behavior: str, team: int) -> Policy:
        away = (
            team != self._roster.home and behavior in self._roster.opposing and behavior not in self._others
        )
        return self._away if away else super()._policy_of(behavior, team)

    def _answer(self, message: Message) -> list[Actions]:
        heard, decisions = self._last_heard, self._tracker.counted_decisions
        for outcome in self._tracker.observe(exchange_of(message)):
            self.outcomes.append(outcome)
            if len(self.outcomes) % self._tracker.team_size == 0:
                self._on_game()
        actions = super()._answer(message)
        self._last_heard = self._messages if self._tracker.counted_decisions > decisions else heard
        return actions
