"""One player's life on the wire, from its greeting to its farewell. The Editor may greet more than once."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from queue import Empty, SimpleQueue

import grpc
from google.protobuf.message import DecodeError

from dojo_bridge.envs.interface import Message
from dojo_bridge.envs.pending import PendingCommands
from dojo_bridge.envs.unity.decoder import Decoder
from dojo_bridge.envs.unity.dispatch import Dispatcher
from dojo_bridge.envs.unity.server import ExchangeServer, is_connected
from dojo_bridge.wire import messages
from dojo_bridge.wire.side_channels import ChannelReader, as_int32, write_engine
from dojo_bridge.wire.ticks import check_finite
from dojo_sims.game import Decisions, GameSpec
from dojo_trainers.config.sections import UnitySettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.diagnosis.cameras import BlankCameraCheck
from dojo_trainers.protocol import protos

log = logging.getLogger(__name__)

_LAST_REPLY_SECONDS = 0.5


class Stage(Enum):
    """How far a player has come."""

    AWAITED = auto()
    CONNECTED = auto()
    DECIDING = auto()


@dataclass(frozen=True)
class Session:
    """What the connections of one run share."""

    dispatcher: Dispatcher
    commands: Callable[[], PendingCommands]
    options: UnitySettings
    channels: ChannelReader
    known_specs: dict[str, GameSpec] = field(default_factory=dict)
    _news: SimpleQueue[None] = field(default_factory=SimpleQueue)  # unlike an Event, safe in a signal handler

    def wake(self) -> None:
        self._news.put(None)

    def wait(self, seconds: float) -> None:
        with suppress(Empty):
            self._news.get(timeout=seconds)

    def stop(self) -> None:
        self.dispatcher.closed = True
        self.wake()


class PlayerConnection:
    """Listens for one player, whose calls are decoded and answered in the handler's thread."""

    def __init__(self, session: Session, player: int, hosts: list[str], port: int) -> None:
        self.player, self.port = player, port
        self.name = "The Editor" if session.options.env_path is None else f"Player {player}"
        self.stage = Stage.AWAITED
        self.farewell: str | None = None  # set when the player leaves; empty unless it names a fault
        self.dismissed = threading.Event()
        self._session = session
        self._awaited_since: float | None = time.monotonic()  # None while the player waits for us
        self._earlier_silence = 0.0
        self._peer: str | None = None  # the address and port from which the player dialled
        self._editor = session.options.env_path is None
        self._graphics_off_by = session.options.graphics_off_by(player)
        self._warnings: set[str] = set()
        self._cameras: dict[str, BlankCameraCheck] = {}  # by behavior
        self._decoder: Decoder | None = None
        self._sent: PendingCommands | None = None
        self._fresh = True
        self._server = ExchangeServer(self._exchange, session.dispatcher.follow_up, hosts, port)

    def silent_seconds(self) -> float:
        """Until an agent decides they add up, as a scene may send nothing but endings for ever."""
        earlier = self._earlier_silence if self.stage is Stage.CONNECTED else 0
        since = self._awaited_since
        return earlier + (0 if since is None else time.monotonic() - since)

    def has_gone(self) -> bool:
        """Whether the player that greeted has lost its connection, unlike one that is paused or frozen."""
        return self._peer is not None and not is_connected(self._peer, self.port)

    def warn_once(self, text: str) -> None:
        """Once for each time that Play is pressed."""
        if text not in self._warnings:
            self._warnings.add(text)
            log.warning(text)

    def close(self) -> None:
        """Waits for the handler only when it is on its way out, so that its last word is heard."""
        self._server.stop(_LAST_REPLY_SECONDS if self.dismissed.is_set() else 0)

    def _exchange(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        if (peer := context.peer()) != self._peer:
            if not (messages.is_greeting(request) and self._is_vacant()):
                return self._turn_away()
            self._peer = peer
        silence = self.silent_seconds() if self.stage is Stage.CONNECTED else 0
        self._awaited_since, self._earlier_silence = None, silence
        reply = None
        try:
            reply = self._respond(request)
        except BaseException as error:
            self._session.dispatcher.fail(error)
        self._awaited_since = time.monotonic()
        if reply is not None:
            return reply
        self.dismissed.set()
        self._session.wake()
        return messages.write_farewell()

    def _is_vacant(self) -> bool:
        """A built player that has gone is restarted, with a connection of its own."""
        return self._peer is None or (self._editor and self.has_gone())

    def _respond(self, request: bytes) -> bytes | None:
        """Gives None when the player is to leave."""
        session, decoder = self._session, self._decoder
        if session.dispatcher.closed or self.dismissed.is_set():
            return None
        with self._blaming_the_player():
            report = messages.read_report(request)
            if report.header.status != messages.OK:
                self.farewell = report.header.message
                return None
            if decoder is None or (report.is_greeting and self._editor):
                return self._welcome(report.introduction)
            if report.is_greeting:
                return self._turn_away()
            if self._sent is None:
                frames = write_engine(session.options) + self._take_commands()
                return messages.write_reply({}, frames, reset=True)
            ticks, stats = decoder.read_ticks(report), session.channels.read_stats(report.side_channel)
        for spec, _, tick in ticks:
            check_finite(spec, tick)
            if len(tick.deciding.agents):
                self.stage = Stage.DECIDING
                if self._graphics_off_by:
                    self._check_cameras(spec, tick.deciding, self._graphics_off_by)
        answer = session.dispatcher.ask(Message(self.player, self._fresh, ticks, stats, report.side_channel))
        if answer is None or session.dispatcher.closed:
            return None
        parameters = self._take_commands()
        actions = {} if self._fresh else decoder.write_actions(report, answer)
        return messages.write_reply(actions, parameters, reset=self._fresh)

    def _welcome(self, greeting: protos.InitializationOutput) -> bytes:
        session = self._session
        self._decoder = Decoder(greeting, session.known_specs)
        self.stage, self._sent, self._earlier_silence = Stage.CONNECTED, None, 0.0
        self._warnings.clear()
        log.info(f"{self.name} connected, with package version {greeting.package_version}.")
        return messages.write_welcome(as_int32(session.options.seed + self.player), session.options.num_areas)

    def _check_cameras(self, spec: GameSpec, deciding: Decisions, flag: str) -> None:
        if spec.behavior not in self._cameras:
            self._cameras[spec.behavior] = BlankCameraCheck(spec.behavior, spec.sensors, flag)
        self._cameras[spec.behavior].check(deciding.observations)

    def _turn_away(self) -> bytes:
        reason = "It skipped the handshake." if self._is_vacant() else "Another player is connected already."
        self.warn_once(f"Turned away a client on port {self.port}. {reason}")
        return messages.write_farewell(reason)

    def _take_commands(self) -> bytes:
        """The side-channel data that is due. Notes whether a reset is."""
        commands = self._session.commands()
        parameters, self._fresh = commands.since(self._sent)
        self._sent = commands
        return parameters

    @contextmanager
    def _blaming_the_player(self) -> Iterator[None]:
        try:
            yield
        except (DecodeError, UnicodeDecodeError) as error:
            raise DojoError(
                f"{self.name} sent a message that is not ML-Agents' protobuf: {error}."
            ) from error
        except DojoError as error:
            raise DojoError(f"{self.name} sent a message that cannot be used: {error}.") from error
