"""The envelopes of the one gRPC method: the handshake, a player's reports and a trainer's replies."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from google.protobuf.message import DecodeError

from dojo_trainers.core.errors import DojoError
from dojo_trainers.protocol import protos
from dojo_trainers.protocol.protobuf import VARINT, block, read_fields, read_varint, tag, varint

API_VERSION = "1.5.0"
TRAINER_VERSION = "1.1.0"  # the release of mlagents whose behaviour the trainer's end follows
SERVICE, METHOD = "communicator_objects.UnityToExternalProto", "Exchange"
EDITOR_PORT, FIRST_PLAYER_PORT = 5004, 5005
MESSAGE_LIMIT_BYTES = 2**30
OK, CLOSING = 200, 400
# For both ends. gRPC would drop a peer that is frozen, as at a breakpoint, for not answering it in time.
PATIENT_OPTIONS = [
    (f"grpc.{name}", 2**31 - 1)
    for name in (
        "http2.ping_timeout_ms",
        "http2.settings_timeout",
        "keepalive_time_ms",
        "client_idle_timeout_ms",
    )
]

# Field numbers, one line for each message of Unity's .proto files.
_HEADER, _OUTPUT, _INPUT = 1, 2, 3
_STEP, _INTRODUCTION = 1, 2
_INFOS, _REPORT_SIDE_CHANNEL = 2, 3
_ACTIONS, _COMMAND, _REPLY_SIDE_CHANNEL = 1, 4, 5
_KEY, _VALUE = 1, 2

_RESET, _QUIT = 1, 2

_NOTHING = memoryview(b"")
_CAPABILITIES = {field.name: True for field in protos.Capabilities.DESCRIPTOR.fields}
EMPTY = block(_HEADER, protos.Header(status=OK).SerializeToString())


class Report(NamedTuple):
    """From a player. The infos are still encoded, under keys such as `Name?team=0`."""

    header: protos.Header
    introduction: protos.InitializationOutput | None
    infos: dict[str, memoryview]
    side_channel: bytes

    @property
    def is_greeting(self) -> bool:
        return self.introduction is not None and bool(self.introduction.communication_version)


class Reply(NamedTuple):
    """From a trainer. The actions are still encoded, under the keys of the infos."""

    closing: bool
    reset: bool
    actions: dict[str, memoryview]
    side_channel: bytes


def write_greeting(package_version: str) -> bytes:
    introduction = protos.InitializationOutput(
        name="AcademySingleton",
        communication_version=API_VERSION,
        package_version=package_version,
        capabilities=_CAPABILITIES,
    )
    return EMPTY + block(_OUTPUT, block(_INTRODUCTION, introduction.SerializeToString()))


def is_greeting(data: bytes) -> bool:
    try:
        return read_report(data).is_greeting
    except (DecodeError, DojoError, UnicodeDecodeError):
        return False


def write_welcome(seed: int, areas: int) -> bytes:
    welcome = protos.InitializationInput(
        seed=seed,
        num_areas=areas,
        communication_version=API_VERSION,
        package_version=TRAINER_VERSION,
        capabilities=_CAPABILITIES,
    )
    return EMPTY + block(_INPUT, block(_INTRODUCTION, welcome.SerializeToString()))


def read_welcome(data: bytes) -> tuple[protos.Header, protos.InitializationInput]:
    header, body = _open(data, _INPUT)
    return header, protos.InitializationInput.FromString(bytes(body.get(_INTRODUCTION, b"")))


def write_farewell(fault: str = "") -> bytes:
    return block(_HEADER, protos.Header(status=CLOSING, message=fault).SerializeToString())


def write_report(
    infos: Mapping[str, bytes], side_channel: bytes, new_behaviors: list[protos.BrainParameters]
) -> bytes:
    step = _write_map(_INFOS, infos)
    if side_channel:
        step += block(_REPORT_SIDE_CHANNEL, side_channel)
    output = block(_STEP, step)
    if new_behaviors:
        output += block(
            _INTRODUCTION, protos.InitializationOutput(brain_parameters=new_behaviors).SerializeToString()
        )
    return EMPTY + block(_OUTPUT, output)


def read_report(data: bytes) -> Report:
    if len(data) > MESSAGE_LIMIT_BYTES:
        raise DojoError(
            f"it has {len(data) / 2**20:,.0f} MiB, and the limit is {MESSAGE_LIMIT_BYTES / 2**20:,.0f} MiB. "
            "Spread the agents over more players with --num-envs"
        )
    header, output = _open(data, _OUTPUT)
    step = read_fields(output.get(_STEP, _NOTHING))
    introduction = (
        protos.InitializationOutput.FromString(bytes(output[_INTRODUCTION]))
        if _INTRODUCTION in output
        else None
    )
    side_channel = bytes(dict(step).get(_REPORT_SIDE_CHANNEL, b""))
    return Report(header, introduction, _read_map(_INFOS, step), side_channel)


def write_reply(actions: Mapping[str, bytes], side_channel: bytes = b"", reset: bool = False) -> bytes:
    step = _write_map(_ACTIONS, actions)
    if reset:
        step += tag(_COMMAND, VARINT) + varint(_RESET)
    if side_channel:
        step += block(_REPLY_SIDE_CHANNEL, side_channel)
    return EMPTY + block(_INPUT, block(_STEP, step))


def read_reply(data: bytes) -> Reply:
    header, body = _open(data, _INPUT)
    step = read_fields(body.get(_STEP, _NOTHING))
    single = dict(step)
    command = read_varint(single[_COMMAND], 0)[0] if _COMMAND in single else None
    return Reply(
        closing=header.status != OK or command == _QUIT,
        reset=command == _RESET,
        actions=_read_map(_ACTIONS, step),
        side_channel=bytes(single.get(_REPLY_SIDE_CHANNEL, b"")),
    )


def _open(data: bytes, body: int) -> tuple[protos.Header, dict[int, memoryview]]:
    message = dict(read_fields(memoryview(data)))
    header = protos.Header.FromString(bytes(message.get(_HEADER, b"")))
    if not header.status:
        raise DecodeError("it has no header")
    return header, dict(read_fields(message.get(body, _NOTHING)))


def _write_map(number: int, entries: Mapping[str, bytes]) -> bytes:
    return b"".join(
        [block(number, block(_KEY, key.encode()) + block(_VALUE, value)) for key, value in entries.items()]
    )


def _read_map(number: int, fields: Iterable[tuple[int, memoryview]]) -> dict[str, memoryview]:
    """Leaves out empty entries, which Unity sends for every behavior that has nothing to say."""
    entries = {}
    for found, payload in fields:
        if found == number and (entry := dict(read_fields(payload))).get(_VALUE):
            entries[str(entry.get(_KEY, b""), "utf-8")] = entry[_VALUE]
    return entries
