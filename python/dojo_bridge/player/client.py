"""Unity's end of the connection: it dials the trainer, reports ticks and obeys the replies."""

import logging
from contextlib import suppress
from types import TracebackType
from typing import NoReturn

import grpc

from dojo_bridge.player.local_games import LocalGames
from dojo_bridge.wire import messages
from dojo_bridge.wire.actions import ActionCodec
from dojo_bridge.wire.info_writer import InfoWriter
from dojo_bridge.wire.side_channels import write_stats
from dojo_bridge.wire.specs import describe_behavior, write_key
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.game import Actions, GameSpec
from dojo_trainers.core.errors import DojoError

log = logging.getLogger(__name__)

PACKAGE_VERSION = "4.0.3"  # the release of com.unity.ml-agents whose behaviour this end follows
_SILENT_TICKS_BETWEEN_REPORTS = 1000
_CHANNEL_OPTIONS = [
    *messages.PATIENT_OPTIONS,
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.max_receive_message_length", -1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
]


class TrainerLeftError(Exception):
    """The usual end of a player's life."""


class Connection:
    def __init__(self, port: int) -> None:
        self._port = port
        self._channel = grpc.insecure_channel(f"localhost:{port}", _CHANNEL_OPTIONS)
        self._call = self._channel.unary_unary(f"/{messages.SERVICE}/{messages.METHOD}")
        self._greeted = False

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._greeted and not isinstance(error, TrainerLeftError):
            fault = f"{type(error).__name__}: {error}" if isinstance(error, Exception) else ""
            with suppress(grpc.RpcError):
                self._call(messages.write_farewell(fault), timeout=2)
        self._channel.close()

    def greet(self, patience_seconds: float) -> tuple[int, int]:
        """The trainer's seed and number of areas."""
        greeting = messages.write_greeting(PACKAGE_VERSION)
        try:
            reply = self._call(greeting, timeout=max(patience_seconds, 1))
        except grpc.RpcError:
            log.info("No trainer listens on port %d yet. Waiting %g seconds.", self._port, patience_seconds)
            try:
                reply = self._call(greeting, timeout=patience_seconds, wait_for_ready=True)
            except grpc.RpcError:
                raise DojoError(
                    f"No trainer listens on port {self._port}. Start `mlagents-learn CONFIG` or "
                    "`mlagents-dojo train CONFIG` first, and then this player."
                ) from None
        header, welcome = messages.read_welcome(reply)
        if header.status != messages.OK:
            raise DojoError(f"The trainer on port {self._port} turned this player away. {header.message}")
        self._greeted = True
        return welcome.seed, max(welcome.num_areas, 1)

    def exchange(self, report: bytes) -> messages.Reply:
        try:
            reply = messages.read_reply(self._call(report))
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
                raise DojoError(
                    f"The trainer refused a message of {len(report) / 2**20:.1f} MiB. mlagents-learn takes "
                    "4 MiB at most: use fewer agents, or `mlagents-dojo train`."
                ) from None
            raise TrainerLeftError("The trainer has gone.") from None
        if reply.closing:
            raise TrainerLeftError("The trainer closed the connection.")
        return reply


class _TeamWire:
    def __init__(self, spec: GameSpec, team: int) -> None:
        self.key = write_key(spec.behavior, team)
        self.infos = InfoWriter(spec)
        self.actions = ActionCodec(spec)


def play(games: LocalGames, connection: Connection) -> NoReturn:
    """Plays until the trainer leaves."""
    behaviors: dict[tuple[str, int], _TeamWire] = {}
    games.receive(connection.exchange(messages.EMPTY).side_channel)
    ticks = games.reset()
    while True:
        ticks = ticks or _play_through_silence(games)
        infos, new_behaviors, asking = {}, [], []
        for spec, team, tick in ticks:
            behavior = behaviors.get((spec.behavior, team))
            if behavior is None:
                behavior = behaviors[spec.behavior, team] = _TeamWire(spec, team)
                new_behaviors.append(describe_behavior(behavior.key, spec))
            infos[behavior.key] = behavior.infos.write(tick)
            asking.append((behavior, len(tick.deciding.agents)))
        side_channel = write_stats(games.take_stats()) + games.custom_channels.take_frames()
        reply = connection.exchange(messages.write_report(infos, side_channel, new_behaviors))
        if reply.side_channel:
            games.receive(reply.side_channel)
        ticks = games.reset() if reply.reset else games.step(_read_actions(reply, asking))


def _play_through_silence(games: LocalGames) -> list[TeamTick]:
    """Unity sends nothing while no agent has news. A rare empty report tells if the trainer still lives."""
    for _ in range(_SILENT_TICKS_BETWEEN_REPORTS):
        if ticks := games.step([]):
            return ticks
    return []


def _read_actions(reply: messages.Reply, asking: list[tuple[_TeamWire, int]]) -> list[Actions]:
    return [
        behavior.actions.read(bytes(reply.actions.get(behavior.key, b"")), agents)
        for behavior, agents in asking
    ]
