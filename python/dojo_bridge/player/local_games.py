"""Built-in games side by side, as the behaviors of one Unity scene."""

from collections.abc import Iterator, Sequence

import numpy as np

from dojo_bridge.wire.side_channels import ChannelReader, CustomChannels
from dojo_bridge.wire.ticks import TeamTick, is_empty, select
from dojo_sims.catalog import default_agents, make_game
from dojo_sims.game import Actions, Game, GameError, GameSpec, Tick


def make_games(sims: Sequence[str], agents: int | None, seed: int, areas: int = 1) -> list[Game]:
    """Each area holds `agents` agents of each game, or the game's usual number."""
    games: list[Game] = []
    for offset, name in enumerate(sims):
        each_area = default_agents(name) if agents is None else agents
        game = make_game(name, areas * each_area, (seed + offset) % 2**32)
        if any(other.spec.behavior == game.spec.behavior for other in games):
            raise GameError(f"Two --sim games have the behavior {game.spec.behavior}. Use --agents for more.")
        games.append(game)
    return games


class LocalGames:
    """The one place where games are stepped. Reports a tick for each behavior and team that has news."""

    def __init__(self, games: Sequence[Game]) -> None:
        self._games = games
        self._teams = [_TeamSplitter(game) for game in games]
        self.custom_channels = CustomChannels([each for game in games for each in game.side_channels])
        self._channels = ChannelReader(self.custom_channels.ids)

    def receive(self, side_channel: bytes) -> None:
        samplers = self._channels.read_parameters(side_channel)
        for game in self._games:
            game.parameters.update(samplers)
        self.custom_channels.receive(side_channel)

    def reset(self) -> list[TeamTick]:
        ticks = []
        for game, teams in zip(self._games, self._teams, strict=True):
            tick = game.reset()
            _check_observations(game.spec, tick)
            ticks += teams.split(tick)
        return ticks

    def step(self, actions: Sequence[Actions]) -> list[TeamTick]:
        """Takes actions for each tick of the last report."""
        ticks, remaining = [], iter(actions)
        for game, teams in zip(self._games, self._teams, strict=True):
            ticks += teams.split(game.step(teams.join(remaining)))
        return ticks

    def scripted_actions(self, behavior: str, agents: np.ndarray) -> Actions:
        """What a game's own players would do for these agents, which are one team's in the last report."""
        (teams,) = (teams for teams in self._teams if teams.game.spec.behavior == behavior)
        rows = np.isin(teams.deciding, agents)
        return Actions(*(actions[rows] for actions in teams.game.scripted_actions()))

    def take_stats(self) -> list[tuple[str, float]]:
        stats = []
        for game in self._games:
            stats += game.stats
            game.stats.clear()
        return stats


class _TeamSplitter:
    """Splits one game's ticks by team, and puts the teams' actions back in the game's order."""

    def __init__(self, game: Game) -> None:
        self.deciding = game.agents[:0]  # in the last tick
        self.game = game
        self._teams: list[int] = np.unique(game.teams).tolist()
        self._rows: list[np.ndarray] | None = []  # of each reported team; None when one team has them all

    def split(self, tick: Tick) -> list[TeamTick]:
        spec, teams = self.game.spec, self.game.teams
        self.deciding = tick.deciding.agents
        if len(self._teams) == 1 and not is_empty(tick):
            self._rows = None
            return [TeamTick(spec, self._teams[0], tick)]
        self._rows, ticks = [], []
        if is_empty(tick):
            return []
        for team in self._teams:
            rows = np.flatnonzero(teams[tick.deciding.agents] == team)
            ended = None
            if tick.ended is not None and len(ended_rows := np.flatnonzero(teams[tick.ended.agents] == team)):
                ended = select(tick.ended, ended_rows)
            if len(rows) or ended is not None:
                self._rows.append(rows)
                ticks.append(TeamTick(spec, team, Tick(select(tick.deciding, rows), ended)))
        return ticks

    def join(self, actions: Iterator[Actions]) -> Actions:
        if self._rows is None:
            return next(actions)
        spec, count = self.game.spec, sum(map(len, self._rows))
        joined = Actions(
            np.empty((count, spec.continuous_size), np.float32),
            np.empty((count, len(spec.branches)), np.int64),
        )
        for rows in self._rows:
            joined.continuous[rows], joined.discrete[rows] = next(actions)
        return joined


def _check_observations(spec: GameSpec, tick: Tick) -> None:
    """Catches the first slip of someone who writes a game."""
    agents, observations = len(tick.deciding.agents), tick.deciding.observations
    declared = [(agents, *sensor.shape) for sensor in spec.sensors]
    if (found := [batch.shape for batch in observations]) != declared:
        raise GameError(f"{spec.behavior} observes arrays of shapes {found}, but declares {declared}.")
    for sensor, batch in zip(spec.sensors, observations, strict=True):
        kind, wanted = ("picture", "uint8") if sensor.picture else ("sensor", "float32")
        if batch.dtype != wanted:
            raise GameError(
                f"{spec.behavior} observes the {kind} '{sensor.name}' as {batch.dtype}, not {wanted}."
            )
    if (found_type := tick.deciding.rewards.dtype) != np.float32:
        raise GameError(f"{spec.behavior} gives its rewards as {found_type}, not float32.")
