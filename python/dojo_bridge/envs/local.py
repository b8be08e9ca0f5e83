"""Games played in the caller's own process, with no wire."""

import logging
import time

from dojo_bridge.envs.interface import Answers, Controller, Environment, Message
from dojo_bridge.envs.pending import PendingCommands
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.player.local_games import LocalGames
from dojo_bridge.wire.side_channels import Stats
from dojo_bridge.wire.ticks import check_finite
from dojo_sims.game import Actions, Game
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.core.errors import DojoError

log = logging.getLogger(__name__)


class LocalEnvironment(Environment):
    def __init__(self, games: list[Game], patience_seconds: float = 60) -> None:
        """`patience_seconds` is the wait for the first decision."""
        super().__init__()
        self.games = games
        self.scene = LocalGames(games)
        self._patience_seconds = patience_seconds
        self._deadline: float | None = None
        self._sent: PendingCommands | None = None

    @property
    def parameters_read(self) -> set[str]:
        return {name for game in self.games for name in game.parameters_read}

    def _exchange(self, actions: Answers) -> list[Message]:
        if self._sent is None:
            self._deadline = time.monotonic() + self._patience_seconds
        elif actions[0] is None:
            return self._unanswered
        parameters, reset = self._commands.since(self._sent)
        self._sent = self._commands
        if parameters:
            self.scene.receive(parameters)
        ticks = self.scene.reset() if reset else self.scene.step(actions[0] or [])
        for spec, _, tick in ticks:
            check_finite(spec, tick)
        if self._deadline is not None:
            if any(len(tick.deciding.agents) for _, _, tick in ticks):
                self._deadline = None
            elif time.monotonic() > self._deadline:
                raise DojoError(f"No agent asked for a decision in {self._patience_seconds:g} seconds.")
        stats: Stats = {}
        for name, value in self.scene.take_stats():
            stats.setdefault(name, []).append((value, Aggregation.AVERAGE))
        return [Message(0, reset, ticks, stats, self.scene.custom_channels.take_frames())]

    def _play(self, controller: Controller) -> None:
        first_episode = True
        actions: list[list[Actions]] = []
        with stop_on_signals(self._stop), self:
            while not (self.interrupted or controller.finished):
                messages = self._exchange(actions)
                if first_episode and any(tick.ended is not None for _, _, tick in messages[0].ticks):
                    first_episode = False
                    self._name_unread_parameters()
                actions = controller.answer(messages)

    def _stop(self) -> None:
        self.interrupted = True

    def _close(self) -> None:
        self._sent = None

    def _name_unread_parameters(self) -> None:
        """Only a note, as one config may serve several games."""
        given = {name for game in self.games for name in game.parameters}
        if unread := given - self.parameters_read:
            log.info(f"The game does not read these environment parameters: {', '.join(sorted(unread))}.")
