"""The Editor or built players, over gRPC. The calling thread watches over them while it waits."""

import atexit
import logging
import time
from pathlib import Path

from dojo_bridge.console import printing_logs
from dojo_bridge.envs import addresses
from dojo_bridge.envs.interface import Answers, Controller, EditorStoppedError, Environment, Message
from dojo_bridge.envs.signals import stop_on_signals
from dojo_bridge.envs.unity.connection import PlayerConnection, Session, Stage
from dojo_bridge.envs.unity.dispatch import Dispatcher, Lockstep, RequestBatcher
from dojo_bridge.envs.unity.launcher import Launcher, find_player
from dojo_bridge.wire.messages import EDITOR_PORT, FIRST_PLAYER_PORT
from dojo_bridge.wire.side_channels import ChannelReader
from dojo_sims.catalog import GAMES
from dojo_trainers.config.sections import UnitySettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.protocol.proxy import editor_advice

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.1
_SILENT_SECONDS = 5.0  # after which the run is saved, and the Editor looked for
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
_DECIDES_RARELY = "If its agents decide so rarely, raise --timeout-wait."
_WAITING = "Waiting for it. Stop in the Editor, or Ctrl+C, ends the wait."
_GONE = "The Editor has gone without stopping. Press Play to go on, or Ctrl+C to end."


class UnityEnvironment(Environment):
    def __init__(self, options: UnitySettings, listen: str, log_folder: Path | None) -> None:
        super().__init__()
        self._options, self._log_folder = options, log_folder
        self._hosts = addresses.resolve(listen)
        self._program = None if options.env_path is None else find_player(options.env_path)
        if options.env_path is not None and self._program is None:
            advice = " For the built-in game, use --sim." * (options.env_path in GAMES)
            raise DojoError(f"--env {options.env_path} is not a player that this system can start.{advice}")
        self._first_port = options.base_port
        if self._program is None and options.base_port == FIRST_PLAYER_PORT:
            self._first_port = EDITOR_PORT
        self._session: Session | None = None
        self._launcher: Launcher | None = None
        self._connections: dict[int, PlayerConnection] = {}
        self._have_played: set[int] = set()

    def _exchange(self, actions: Answers) -> list[Message]:
        if (session := self._session) is None:
            self._lockstep = Lockstep(self._options.num_envs)
            session = self._new_session(self._lockstep)
            self._open(session)
        else:
            self._lockstep.answer(actions)
        while True:
            messages = self._lockstep.gather(_WATCH_SECONDS)
            # A scene that sends only endings is never late, and yet it must time out.
            undecided = any(each.stage is not Stage.DECIDING for each in self._connections.values())
            if messages is None or undecided:
                self._watch_all(session)
            if self._lockstep.closed:
                raise self._lockstep.error or EditorStoppedError("The Editor stopped playing.")
            if messages is not None:
                return messages

    def _play(self, controller: Controller) -> None:
        batcher = RequestBatcher(controller, self.after_reply)
        session = self._new_session(batcher)

        def interrupt() -> None:
            self.interrupted = True
            session.stop()

        with stop_on_signals(interrupt), self:
            self._open(session)
            while not batcher.closed:
                self._watch_all(session)
                batcher.report_silence(_SILENT_SECONDS, self.on_silence)
                session.wait(_WATCH_SECONDS)
        if batcher.error is not None:
            raise batcher.error

    def _new_session(self, dispatcher: Dispatcher) -> Session:
        channels = ChannelReader(self._custom_channels)
        return Session(dispatcher, lambda: self._commands, self._options, channels)

    def _open(self, session: Session) -> None:
        self._session, self._have_played = session, set()
        atexit.register(self.close)
        for player in range(self._options.num_envs):
            self._listen(player, session)
        if not addresses.is_local(self._hosts):
            log.warning(f"Whoever can reach port {self._first_port} can feed this run: there is no password.")
        if self._program is None:
            with printing_logs("stderr"):  # a program that shows no log would seem to hang
                log.info(f"Listening on port {self._first_port}. Press Play in the Unity Editor to start.")
            if advice := editor_advice():
                log.warning(advice)
            return
        self._launcher = Launcher(self._program, self._options, self._log_folder)
        for connection in self._connections.values():
            self._launcher.start(connection.player, connection.port)

    def _listen(self, player: int, session: Session) -> None:
        self._connections[player] = PlayerConnection(session, player, self._hosts, self._first_port + player)

    def _watch_all(self, session: Session) -> None:
        for connection in list(self._connections.values()):
            if connection.stage is Stage.DECIDING:
                self._have_played.add(connection.player)
            self._watch(connection, session)

    def _watch(self, connection: PlayerConnection, session: Session) -> None:
        if self._launcher is not None:
            self._watch_player(connection, self._launcher, session)
        elif connection.farewell:
            raise DojoError(f"The scene failed with {connection.farewell}")
        elif connection.farewell is not None:
            log.info("The Editor stopped playing.")
            session.stop()
        elif connection.stage is Stage.AWAITED:
            if silence := self._silence(connection):
                raise DojoError(silence)
        # From here on someone is at the Editor, who may pause it or have to start it again.
        elif connection.silent_seconds() > _SILENT_SECONDS and connection.has_gone():
            connection.warn_once(_GONE)
        elif silence := self._silence(connection):
            connection.warn_once(f"{silence} {_WAITING}")

    def _watch_player(self, connection: PlayerConnection, launcher: Launcher, session: Session) -> None:
        if session.dispatcher.answered:
            launcher.logs.keep()
        if connection.farewell is not None:
            ending = f"failed with {connection.farewell}" if connection.farewell else "quit."
            fault = f"{connection.name} {ending}"
        elif reason := launcher.exit_reason(connection.player):
            fault = f"{connection.name} {reason}."
        elif not (fault := self._silence(connection)):
            return
        if session.dispatcher.closed:  # it was told to leave
            return
        launcher.end(connection.player, _GRACE_SECONDS if connection.farewell is not None else 0)
        log_ending = launcher.keep_failure(connection.player)
        if connection.player not in self._have_played:
            raise DojoError(fault + log_ending)
        if limit := launcher.claim_restart(connection.player):
            raise DojoError(f"{fault} It is not restarted, as {limit}.{log_ending}")
        log.warning(f"{fault} Restarting it.{log_ending}")
        connection.close()
        self._listen(connection.player, session)
        launcher.start(connection.player, connection.port)

    def _silence(self, connection: PlayerConnection) -> str:
        """What to tell the user if the player has been silent for too long."""
        seconds = self._options.timeout_wait
        if connection.silent_seconds() <= seconds:
            return ""
        if connection.stage is Stage.DECIDING:
            advice = "" if self._launcher is None else f" {_DECIDES_RARELY}"
            return f"{connection.name} has been silent for {seconds:g} seconds.{advice}"
        if connection.stage is Stage.CONNECTED:
            return f"{connection.name} connected, but asked for no decision in {seconds:g} seconds. {_ASK}"
        advice = f"{editor_advice()} {_PRESS_PLAY}".strip() if self._launcher is None else _CHECK_BUILD
        return f"{connection.name} did not connect to port {connection.port} in {seconds:g} seconds. {advice}"

    def _close(self) -> None:
        session, launcher, connections = self._session, self._launcher, list(self._connections.values())
        if session is None:
            return
        try:
            session.dispatcher.close()
            self._let_players_quit(connections)
        finally:
            self._session, self._launcher, self._connections = None, None, {}
            atexit.unregister(self.close)
            if launcher is not None:
                if session.dispatcher.answered:
                    launcher.logs.keep()
                launcher.close()
            for connection in connections:
                connection.close()

    def _let_players_quit(self, connections: list[PlayerConnection]) -> None:
        """Each is told to at its next call. One that is stuck or far from calling is not waited for."""
        deadline = time.monotonic() + _GRACE_SECONDS
        for connection in connections:
            if connection.stage is Stage.AWAITED:
                continue
            connection.dismissed.wait(max(deadline - time.monotonic(), 0))
            if self._launcher is not None:
                self._launcher.end(connection.player, max(deadline - time.monotonic(), 0))
