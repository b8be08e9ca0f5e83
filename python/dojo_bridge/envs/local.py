"""Built-in games played in the trainer's own process, with no wire."""

import logging
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from dojo_bridge.envs.interface import Controller, Message
from dojo_bridge.envs.pending import PendingCommands
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.player.local_games import LocalGames, averaged
from dojo_bridge.wire.ticks import check_finite
from dojo_sims.game import Actions, Game
from dojo_trainers.errors import DojoError

if TYPE_CHECKING:
    from mlagents.trainers.settings import ParameterRandomizationSettings

log = logging.getLogger(__name__)


class LocalEnvironment:
    def __init__(self, games: list[Game], patience_seconds: float) -> None:
        self.games = games
        self._patience_seconds = patience_seconds
        self._orders = PendingCommands()
        self._stopping = False

    def set_parameters(self, samplers: "Mapping[str, ParameterRandomizationSettings]", reset: bool) -> None:
        self._orders = self._orders.updated(samplers, reset)

    def play(self, brain: Controller) -> None:
        self._stopping = False
        with stop_on_signals(self._stop):
            self._play(brain)

    def _stop(self) -> None:
        self._stopping = True

    def _play(self, brain: Controller) -> None:
        stage, obeyed, first_episode = LocalGames(self.games), None, True
        actions: list[Actions] = []
        deadline: float | None = time.monotonic() + self._patience_seconds  # for the first decision
        while not (self._stopping or brain.finished):
            parameters, reset = self._orders.since(obeyed)
            obeyed = self._orders
            if parameters:
                stage.receive(parameters)
            ticks = stage.reset() if reset else stage.step(actions)
            for spec, _, tick in ticks:
                check_finite(spec, tick)
            if deadline is not None:
                if any(len(tick.deciding.agents) for _, _, tick in ticks):
                    deadline = None
                elif time.monotonic() > deadline:
                    raise DojoError(f"No agent asked for a decision in {self._patience_seconds:g} seconds.")
            if first_episode and any(tick.ended is not None for _, _, tick in ticks):
                first_episode = False
                self._name_unread_parameters()
            [actions] = brain.answer([Message(0, reset, ticks, averaged(stage.take_stats()))])

    def _name_unread_parameters(self) -> None:
        """Only a note, as one config may serve several games."""
        given = {name for game in self.games for name in game.parameters}
        if unread := given.difference(*(game.parameters_read for game in self.games)):
            log.info(f"The game does not read these environment parameters: {', '.join(sorted(unread))}.")
