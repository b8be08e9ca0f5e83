"""The Editor or built players, over gRPC. The calling thread only watches over them."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from mlagents_envs.side_channel.engine_configuration_channel import EngineConfig, EngineConfigurationChannel

from dojo_bridge.envs import addresses
from dojo_bridge.envs.batcher import RequestBatcher
from dojo_bridge.envs.connection import PlayerConnection, Progress, Session
from dojo_bridge.envs.interface import Controller
from dojo_bridge.envs.launcher import Launcher
from dojo_bridge.envs.pending import PendingCommands
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.wire.messages import EDITOR_PORT, FIRST_PLAYER_PORT
from dojo_bridge.wire.side_channels import write_queued
from dojo_trainers.errors import DojoError

if TYPE_CHECKING:
    from mlagents.trainers.settings import EngineSettings, EnvironmentSettings, ParameterRandomizationSettings

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.1
_GRACE_SECONDS = 2.0  # for the players to quit by themselves

_PRESS_PLAY = (
    "Press Play in the Editor, or start mlagents-dojo-player, sooner, or raise --timeout-wait. "
    "If Play was pressed, check that the scene has an agent whose Behavior Type is Default."
)
_CHECK_BUILD = (
    "Check that its first scene has an agent whose Behavior Type is Default, and pass --no-graphics on a "
    "machine with no display. If it is only slow to start, raise --timeout-wait."
)
_ASK = "Give the agents a Decision Requester or call RequestDecision, and set their Behavior Type to Default."
_UNPAUSE = "If it was paused, or its agents decide rarely, raise --timeout-wait."


class UnityEnvironment:
    def __init__(
        self,
        settings: "EnvironmentSettings",
        engine: "EngineSettings",
        seed: int,
        log_folder: Path,
        listen: str,
    ) -> None:
        self._settings, self._engine, self._seed = settings, engine, seed
        self._hosts = addresses.resolve(listen)
        self._launcher = None if settings.env_path is None else Launcher(settings, engine, log_folder)
        self._first_port = settings.base_port
        if self._launcher is None and settings.base_port == FIRST_PLAYER_PORT:
            self._first_port = EDITOR_PORT
        self._orders = PendingCommands()
        self._links: dict[int, PlayerConnection] = {}
        self._have_played: set[int] = set()

    def set_parameters(self, samplers: "Mapping[str, ParameterRandomizationSettings]", reset: bool) -> None:
        self._orders = self._orders.updated(samplers, reset)

    def play(self, brain: Controller) -> None:
        if brain.finished:
            return
        answering = RequestBatcher(brain)
        session = Session(
            answering,
            lambda: self._orders,
            _engine_frames(self._engine),
            self._seed,
            self._settings.num_areas,
        )
        with stop_on_signals(session.stop):
            try:
                self._open(session)
                while not answering.closed:
                    for link in list(self._links.values()):
                        self._watch(link, session)
                    session.wait(_WATCH_SECONDS)
            finally:
                self._close(answering)
        if answering.error is not None:
            raise answering.error

    def _open(self, session: Session) -> None:
        for player in range(self._settings.num_envs):
            self._listen(player, session)
        if not addresses.is_local(self._hosts):
            log.warning(f"Whoever can reach port {self._first_port} can feed this run: there is no password.")
        if self._launcher is None:
            log.info(f"Listening on port {self._first_port}. Press Play in the Unity Editor to start.")
            return
        for link in self._links.values():
            self._launcher.start(link.player, link.port)

    def _listen(self, player: int, session: Session) -> None:
        name = "The Editor" if self._launcher is None else f"Player {player}"
        self._links[player] = PlayerConnection(session, player, name, self._hosts, self._first_port + player)

    def _watch(self, link: PlayerConnection, session: Session) -> None:
        if self._launcher is not None:
            self._watch_player(link, self._launcher, session)
        elif link.farewell:
            raise DojoError(f"The scene failed with {link.farewell}")
        elif link.farewell is not None:
            log.info("The Editor stopped playing.")
            session.stop()
        elif silence := self._silence(link):
            raise DojoError(silence)

    def _watch_player(self, link: PlayerConnection, launcher: Launcher, session: Session) -> None:
        if link.farewell is not None:
            fault = f"{link.name} failed with {link.farewell}" if link.farewell else f"{link.name} quit."
        elif reason := launcher.exit_reason(link.player):
            fault = f"{link.name} {reason}."
        elif not (fault := self._silence(link)):
            return
        if session.answering.closed:  # it was told to leave
            return
        launcher.end(link.player, _GRACE_SECONDS if link.farewell is not None else 0)
        log_ending = launcher.log_ending(link.player)
        if link.progress is Progress.DECIDING:
            self._have_played.add(link.player)
        if link.player not in self._have_played:
            raise DojoError(fault + log_ending)
        if limit := launcher.claim_restart(link.player):
            raise DojoError(f"{fault} It is not restarted, as {limit}.{log_ending}")
        log.warning(f"{fault} Restarting it.{log_ending}")
        link.close()
        self._listen(link.player, session)
        launcher.start(link.player, link.port)

    def _silence(self, link: PlayerConnection) -> str:
        """What to tell the user if the player has been silent for too long."""
        seconds = self._settings.timeout_wait
        if link.silent_seconds() <= seconds:
            return ""
        if link.progress is Progress.DECIDING:
            return f"{link.name} has been silent for {seconds:g} seconds. {_UNPAUSE}"
        if link.progress is Progress.CONNECTED:
            return f"{link.name} connected, but asked for no decision in {seconds:g} seconds. {_ASK}"
        advice = _PRESS_PLAY if self._launcher is None else _CHECK_BUILD
        return f"{link.name} did not connect to port {link.port} in {seconds:g} seconds. {advice}"

    def _close(self, answering: RequestBatcher) -> None:
        links, self._links = list(self._links.values()), {}
        try:
            answering.close()
            self._let_players_quit(links)
        finally:
            if self._launcher is not None:
                self._launcher.close()
            for link in links:
                link.close()

    def _let_players_quit(self, links: list[PlayerConnection]) -> None:
        """Each is told to at its next call. One that is stuck or far from calling is not waited for."""
        deadline = time.monotonic() + _GRACE_SECONDS
        for link in links:
            if link.progress is Progress.AWAITED:
                continue
            link.dismissed.wait(max(deadline - time.monotonic(), 0))
            if self._launcher is not None:
                self._launcher.end(link.player, max(deadline - time.monotonic(), 0))


def _engine_frames(engine: "EngineSettings") -> bytes:
    channel = EngineConfigurationChannel()
    channel.set_configuration(EngineConfig(*(getattr(engine, name) for name in EngineConfig._fields)))
    return write_queued(channel)
