"""One player's life on the wire, from its greeting to its farewell."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from queue import Empty, SimpleQueue

import grpc
import mlagents_envs
from google.protobuf.message import DecodeError

from dojo_bridge.envs import addresses
from dojo_bridge.envs.batcher import RequestBatcher
from dojo_bridge.envs.decoder import Decoder
from dojo_bridge.envs.interface import Message
from dojo_bridge.envs.pending import PendingCommands
from dojo_bridge.wire import messages
from dojo_bridge.wire.ticks import check_finite
from dojo_sims.game import GameSpec
from dojo_trainers.errors import DojoError

log = logging.getLogger(__name__)

_LAST_REPLY_SECONDS = 0.5
_SERVER_OPTIONS = [
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", -1),  # gRPC would refuse without telling us, so the handler checks
]


class Progress(Enum):
    AWAITED = auto()
    CONNECTED = auto()
    DECIDING = auto()


@dataclass(frozen=True)
class Session:
    """What the links of one run share."""

    answering: RequestBatcher
    orders: Callable[[], PendingCommands]
    engine_frames: bytes
    seed: int
    areas: int
    known_specs: dict[str, GameSpec] = field(default_factory=dict)
    _news: SimpleQueue[None] = field(default_factory=SimpleQueue)  # unlike an Event, safe in a signal handler

    def wake(self) -> None:
        self._news.put(None)

    def wait(self, seconds: float) -> None:
        with suppress(Empty):
            self._news.get(timeout=seconds)

    def stop(self) -> None:
        self.answering.closed = True
        self.wake()


class PlayerConnection:
    """A gRPC server for one player, whose calls are decoded and answered in the handler's thread."""

    def __init__(self, session: Session, player: int, name: str, hosts: list[str], port: int) -> None:
        self.player, self.name, self.port = player, name, port
        self.progress = Progress.AWAITED
        self.farewell: str | None = None  # set when the player leaves; empty unless it names a fault
        self.dismissed = threading.Event()
        self._session = session
        self._awaited_since: float | None = time.monotonic()  # None while the player waits for us
        self._decoder: Decoder | None = None
        self._obeyed: PendingCommands | None = None
        self._fresh = True
        self._server = _serve(self._exchange, hosts, port)

    def silent_seconds(self) -> float:
        since = self._awaited_since
        return 0 if since is None else time.monotonic() - since

    def close(self) -> None:
        """Waits for the handler only when it is on its way out, so that its last word is heard."""
        self._server.stop(_LAST_REPLY_SECONDS if self.dismissed.is_set() else 0).wait()

    def _exchange(self, request: bytes, _: grpc.ServicerContext) -> bytes:
        silent_seconds, progress, self._awaited_since = self.silent_seconds(), self.progress, None
        reply = None
        try:
            reply = self._respond(request)
        except BaseException as error:
            self._session.answering.fail(error)
        # Until an agent decides the clock runs on, as a scene may send nothing but endings for ever.
        undecided = progress is self.progress is Progress.CONNECTED
        self._awaited_since = time.monotonic() - (silent_seconds if undecided else 0)
        if reply is not None:
            return reply
        self.dismissed.set()
        self._session.wake()
        return messages.write_farewell()

    def _respond(self, request: bytes) -> bytes | None:
        """Gives None when the player is to leave."""
        if self._session.answering.closed or self.dismissed.is_set():
            return None
        with self._blaming_the_player():
            report = messages.read_report(request)
            if report.header.status != messages.OK:
                self.farewell = report.header.message
                return None
            if report.introduction is not None and report.introduction.communication_version:
                return self._welcome(report.introduction)
            if self._decoder is None:
                raise DojoError("it skipped the handshake")
            if self._obeyed is None:
                return self._command({}, self._session.engine_frames)
            ticks, stats = self._decoder.read_ticks(report), self._decoder.read_stats(report)
        for spec, _, tick in ticks:
            check_finite(spec, tick)
            if len(tick.deciding.agents):
                self.progress = Progress.DECIDING
        answer = self._session.answering.ask(Message(self.player, self._fresh, ticks, stats))
        if answer is None or self._session.answering.closed:
            return None
        return self._command(self._decoder.write_actions(report, answer))

    def _welcome(self, greeting: messages.Introduction) -> bytes:
        if self._decoder is not None:
            log.warning(f"Turned away a second player on port {self.port}.")
            return messages.write_farewell("Another player is connected already.")
        session = self._session
        self._decoder = Decoder(greeting, session.known_specs)
        self.progress = Progress.CONNECTED
        log.info(f"{self.name} connected, with package version {greeting.package_version}.")
        seed = (session.seed + self.player + 2**31) % 2**32 - 2**31  # an int32 on the wire
        return messages.write_welcome(mlagents_envs.__version__, seed, session.areas)

    def _command(self, actions: dict[str, bytes], frames: bytes = b"") -> bytes:
        orders = self._session.orders()
        parameters, self._fresh = orders.since(self._obeyed)
        self._obeyed = orders
        return messages.write_reply({} if self._fresh else actions, frames + parameters, reset=self._fresh)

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


def _serve(
    exchange: Callable[[bytes, grpc.ServicerContext], bytes], hosts: list[str], port: int
) -> grpc.Server:
    for host in hosts:
        addresses.check_free(host, port)
    methods = {messages.METHOD: grpc.unary_unary_rpc_method_handler(exchange)}
    handler = grpc.method_handlers_generic_handler(messages.SERVICE, methods)
    server = grpc.server(ThreadPoolExecutor(1, f"player-{port}"), [handler], options=_SERVER_OPTIONS)
    for host in hosts:
        try:
            server.add_insecure_port(addresses.endpoint(host, port))
        except RuntimeError as error:
            raise DojoError(f"Cannot listen on {addresses.endpoint(host, port)}.") from error
    server.start()
    return server
