"""One policy's team against another's."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from dojo_bridge.envs.interface import EditorStoppedError, Environment, Message
from dojo_bridge.evaluation.exchanges import exchange_of
from dojo_bridge.evaluation.policies import Policy, RandomPolicy
from dojo_bridge.evaluation.router import PolicyRouter
from dojo_bridge.evaluation.scorer import MESSAGES_TO_WAIT_FOR_BEHAVIOR, Moment, Watcher, choose_behavior
from dojo_sims.game import Decisions, Endings, GameSpec
from dojo_trainers.errors import DojoError
from dojo_trainers.run.self_play.games import GameTracker
from dojo_trainers.run.self_play.outcomes import Outcome
from dojo_trainers.run.self_play.tally import Tally

_SURVEY_MESSAGES = 50  # enough for every agent of a usual decision period to ask


class Teams(NamedTuple):
    """Who is in a scene."""

    behavior: str  # that of the models
    by_behavior: dict[str, set[int]]

    @property
    def home(self) -> int:
        """The team for which games are scored."""
        return min(self.by_behavior[self.behavior])

    @property
    def symmetric(self) -> bool:
        """Whether the models' behavior is on several teams, so that they can swap sides."""
        return len(self.by_behavior[self.behavior]) > 1

    @property
    def opposing_behaviors(self) -> list[str]:
        if self.symmetric:
            return [self.behavior]
        return sorted(name for name, teams in self.by_behavior.items() if teams != {self.home})


def find_teams(environment: Environment, behavior: str | None, others: Mapping[str, Policy]) -> Teams:
    """Plays at random for a moment."""
    teams: dict[str, set[int]] = defaultdict(set)
    chance = RandomPolicy(0)
    router, (message,) = PolicyRouter(lambda *_: chance), environment.reset()
    awaited = {*others, *([behavior] if behavior else [])}
    for count in range(MESSAGES_TO_WAIT_FOR_BEHAVIOR):
        for spec, team, _ in message.ticks:
            teams[spec.behavior].add(team)
        if count >= _SURVEY_MESSAGES and teams.keys() >= awaited and teams.keys() - others:
            break
        (message,) = environment.step([list(map(router.act, message.ticks))])
    return Teams(choose_behavior(behavior, teams, others), dict(teams))


def play_leg(
    environment: Environment,
    teams: Teams,
    home: Policy,
    away: Policy,
    games: int,
    *,
    others: Mapping[str, Policy],
    max_steps: int | None = None,
    watcher: Watcher | None = None,
    on_game: Callable[[], None] = lambda: None,
) -> Tally:
    """Resets the environment, and plays until the first `games` to begin have ended. Scored for `home`."""
    opposing = teams.opposing_behaviors

    def find(behavior: str, team: int) -> Policy | None:
        if behavior in others:
            return others[behavior]
        if team == teams.home:
            return home if behavior == teams.behavior else None
        return away if behavior in opposing else None

    router = PolicyRouter(find)
    tracker = GameTracker(teams.home, [teams.behavior], opposing, games, max_steps)
    outcomes: list[Outcome] = []
    first_episode = None if watcher is None else _FirstEpisode(teams, watcher)
    try:
        (message,) = environment.reset()
        while True:
            if first_episode is not None:
                first_episode.follow(message)
            for outcome in tracker.observe(exchange_of(message)):
                outcomes.append(outcome)
                on_game()
            if tracker.finished:
                return tracker.tally(outcomes, games)
            if message.fresh:
                router.forget_episodes()
            actions = list(map(router.act, message.ticks))
            (message,) = environment.reset() if tracker.stuck else environment.step([actions])
    except EditorStoppedError:
        raise DojoError(
            "Stopped before the last game. Those that ended are the shortest, so there is no fair score."
        ) from None


class _FirstEpisode:
    """Shows a watcher the episode of the home team's first agent."""

    def __init__(self, teams: Teams, watcher: Watcher) -> None:
        self._side = teams.behavior, teams.home
        self._watcher = watcher
        self._agent: int | None = None
        self._step = 0
        self._over = False

    def follow(self, message: Message) -> None:
        self._over |= message.fresh and self._agent is not None
        for spec, team, tick in message.ticks:
            if (spec.behavior, team) == self._side:
                if tick.ended is not None:
                    self._show(spec, tick.ended)
                if self._agent is None and len(tick.deciding.agents):
                    self._agent = int(tick.deciding.agents[0])
                self._show(spec, tick.deciding)

    def _show(self, spec: GameSpec, report: Decisions | Endings) -> None:
        agents = report.agents.tolist()
        if self._agent is not None and self._agent in agents and not self._over:
            self._over = isinstance(report, Endings)
            seen = [sensor[agents.index(self._agent)] for sensor in report.observations]
            self._watcher(Moment(spec, 0, self._step, self._agent, seen, None, 0.0, self._over))
            self._step += 1
