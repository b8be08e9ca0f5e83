"""The bridge as the Editor meets it, with the test playing the Editor's part message by message."""

import socket
import struct
from contextlib import closing
from uuid import uuid4

import numpy as np
import psutil
import pytest

from dojo_bridge.envs import addresses
from dojo_bridge.envs.interface import EditorStoppedError
from dojo_bridge.wire import messages
from dojo_bridge.wire.side_channels import write_frame, write_stats
from dojo_bridge.wire.specs import describe_behavior, describe_sensor
from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.core.errors import DojoError
from dojo_trainers.protocol import protos
from tests.ports import free_port
from tests.wire.harness import Client, Recorder, both_ways, connected, editor, wait_until

KEY = "Cube?team=0"
SPEC = GameSpec("Cube", (Sensor("state", (2,)),), branches=(3,))


def report(*infos, spec=SPEC, key=KEY, change=lambda observation: None, declared=True, side_channel=b""):
    agents = protos.AgentInfoList(value=infos or [{"id": 1}])
    for info in agents.value:
        for sensor in spec.sensors:
            info.observations.append(describe_sensor(sensor))
            info.observations[-1].float_data.data.extend(np.zeros(sensor.shape).ravel().tolist())
            change(info.observations[-1])
    behaviors = [describe_behavior(key, spec)] if declared else []
    return messages.write_report({key: agents.SerializeToString()}, side_channel, behaviors)


def play(*reports, package_version="4.0.3"):
    with connected() as client:
        client.shake_hands(package_version)
        return [client.send(each) for each in reports]


@both_ways
def test_a_whole_visit_from_play_to_stop(drive):
    controller = Recorder(10**9)
    with connected(controller, drive, time_scale=3.5, num_areas=2) as client:
        welcome, reset = client.shake_hands()
        reply = client.send(report({"id": 5, "done": True, "reward": 1}, {"id": 7}, {"id": 5}))
        only_endings = client.send(report({"id": 7, "done": True, "max_step_reached": True}))
    assert (welcome.seed, welcome.num_areas, welcome.communication_version) == (7, 2, "1.5.0")
    assert reset.reset
    assert struct.pack("<if", 2, 3.5) in reset.side_channel
    actions = protos.AgentActionList.FromString(bytes(reply.actions[KEY])).value
    assert [action.discrete_actions for action in actions] == [[1], [2]]
    assert only_endings == messages.Reply(closing=False, reset=False, actions={}, side_channel=b"")
    first, second = (message.ticks[0].tick for message in controller.messages)
    assert (first.ended.agents.tolist(), first.ended.rewards.tolist()) == ([5], [1])
    assert (len(second.deciding.agents), second.ended.interrupted.tolist()) == (0, [True])


@both_ways
def test_a_finished_controller_stops_the_editor(drive):
    with connected(Recorder(2), drive) as client:
        client.shake_hands()
        assert [client.send(report()).closing for _ in range(2)] == [False, True]


@pytest.mark.parametrize(("listen", "more"), [("localhost", set()), ("127.0.0.2", {"127.0.0.2"})])
def test_it_listens_on_loopback_and_where_it_is_told(listen, more):
    with connected(listen=listen) as client:
        client.shake_hands()
        sockets = [each for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN]
        hosts = {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.laddr.port == client.port}
    assert hosts - {"::1"} == {"127.0.0.1"} | more
    assert ("::1" in hosts) == ("::1" in addresses.resolve("localhost"))


def test_a_wildcard_stands_alone():
    assert addresses.resolve("0.0.0.0") == ["0.0.0.0"]


@both_ways
def test_a_taken_port_is_named(drive):
    port = free_port()
    with socket.create_server(("127.0.0.1", port)), pytest.raises(DojoError, match=f"Port {port} is taken"):
        drive(editor(port), Recorder(1))


@both_ways
def test_nobody_presses_play(drive):
    with pytest.raises(DojoError, match=r"did not connect.*Press Play"):
        drive(editor(free_port(), timeout_wait=0.1), Recorder(1))


@both_ways
def test_a_scene_that_sends_only_endings_never_asked_for_a_decision(drive, caplog):
    with connected(drive=drive, timeout_wait=2) as client:
        client.shake_hands()
        wait_until(
            lambda: client.send(report({"id": 1, "done": True})).closing or "no decision" in caplog.text
        )
        assert not client.send(report()).closing  # it may have been at a breakpoint
    assert caplog.text.count("Decision Requester") == 1


MALFORMED = {
    "not ML-Agents' protobuf: a field is cut off": report()[:-3],
    "not ML-Agents' protobuf: a field is of no known kind": b"GET / HTTP/1.1",
    "it has no header": b"",
    "not ML-Agents' protobuf: Error parsing": messages.write_report({KEY: b"\n\x7fP"}, b"", []),
    "holds something else": messages.write_report({KEY: b"\x10\x01"}, b"", []),
    "sensor 'state' of agent 1 of Cube: it holds 3 values": report(
        change=lambda it: it.float_data.data.append(1)
    ),
    r"the first has state \(2,\), and agent 1 has state \(5,\).*its own Behavior Name": report(
        spec=GameSpec("Cube", (Sensor("state", (5,)),))
    ),
    "as PNG.*own Behavior Name": report(change=lambda sensor: setattr(sensor, "compression_type", 1)),
    r"has state \(2,\), state \(2,\).*own Behavior Name": report(spec=GameSpec("Cube", SPEC.sensors * 2)),
    "3 discrete actions, and agent 1 masks 2.*own Behavior Name": report(
        {"id": 1, "action_mask": [True, False]}
    ),
    "never declared": report(key="New?team=0", declared=False),
    "not of the form Name": report(key="Cube"),
    "its own Behavior Name": report(key="Cube?team=1", spec=GameSpec("Cube", SPEC.sensors, branches=(4,))),
    "side-channel data is malformed": report(side_channel=write_stats([("Score", 1)])[:-2]),
}


@pytest.mark.parametrize("words", MALFORMED)
def test_a_malformed_message_is_refused(words):
    with pytest.raises(DojoError, match=f"The Editor sent .*{words}"):
        play(report(), MALFORMED[words])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"shape": [84, 84, 3], "dimension_properties": [2, 2, 1]}, "height, width, channels.*Visual"),
        ({"shape": [3, 90_000, 90_000], "compression_type": 1}, "23,174 MiB, and the limit is 1,024 MiB"),
        (
            {"shape": [3, 4, 4], "compression_type": 1, "compressed_data": b"junk"},
            "agent 1 of Cube: its PNG is corrupt",
        ),
        ({"shape": [-1]}, "declares the shape"),
    ],
)
def test_an_unusable_sensor_is_refused(fields, words):
    with pytest.raises(DojoError, match=words):
        play(report(change=lambda sensor: sensor.CopyFrom(type(sensor)(name="camera", **fields))))


def test_a_message_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(messages, "MESSAGE_LIMIT_BYTES", 2**20)
    with pytest.raises(DojoError, match="it has 5 MiB, and the limit is 1 MiB"):
        play(report(side_channel=bytes(5 * 2**20)))


def test_another_major_version_is_refused():
    with pytest.raises(DojoError, match=r"API 2\.0\.0"), connected() as client:
        client.send(messages.write_greeting("9.0.0").replace(b"1.5.0", b"2.0.0"))


def test_only_the_connection_that_greeted_first_is_heard(caplog):
    controller = Recorder(10**9)
    with connected(controller) as client, closing(Client(client.port)) as other:
        assert other.send(report({"id": 9})).closing  # as from an Editor that still plays for an earlier run
        client.shake_hands()
        for data in (
            messages.write_greeting("4.0.3"),
            messages.EMPTY,
            report({"id": 9}),
            b"junk",
            messages.write_farewell(),
        ):
            assert other.send(data).closing
            assert not client.send(report({"id": 1})).closing
    assert [message.ticks[0].tick.deciding.agents.tolist() for message in controller.messages] == [[1]] * 5
    assert [caplog.text.count(words) for words in ("skipped the handshake", "connected already")] == [1, 1]


def test_an_unknown_side_channel_is_warned_of_once(caplog):
    channels, controller = [uuid4(), uuid4()], Recorder(10**9)
    data = b"".join(write_frame(channel.bytes_le, b"news") for channel in channels) + write_stats(
        [("Score", 3)]
    )
    with connected(controller) as client:
        client.shake_hands()
        for _ in range(20):
            client.send(report(side_channel=data))
    assert [caplog.text.count(str(channel)) for channel in channels] == [1, 1]
    assert [message.stats for message in controller.messages] == [{"Score": [(3, Aggregation.AVERAGE)]}] * 20


def test_stop_in_the_editor_interrupts_a_step_and_frees_the_port():
    def step_until_stopped(environment, controller):
        actions = controller.answer(environment.reset())
        with pytest.raises(EditorStoppedError):
            environment.step(actions)

    with connected(drive=step_until_stopped) as client:
        client.shake_hands()
        client.send(report())
    addresses.check_free("127.0.0.1", client.port)


@pytest.mark.parametrize(
    ("version", "sent"),
    [
        ("3.0.0-exp.1", [1, 7, 2, 8, 3, 9, 4, 10, 5, 11, 6, 12]),
        ("3.0.0", [1, 7, 2, 8, 3, 9, 4, 10, 5, 11, 6, 12]),
        ("4.0.0", [1, 7, 2, 8, 3, 9, 4, 10, 5, 11, 6, 12]),
        ("4.0.1", range(1, 13)),
    ],
)
def test_an_uncompressed_image_is_read_in_the_order_of_its_package(version, sent):
    def fill(observation):
        observation.float_data.data[:] = sent

    spec, controller = GameSpec("Cube", (Sensor("grid", (2, 2, 3)),), 1), Recorder(10**9)
    with connected(controller) as client:
        client.shake_hands(version)
        client.send(report({"id": 1, "done": True}, {"id": 1}, spec=spec, change=fill))
    for part in controller.messages[0].ticks[0].tick:
        assert part.observations[0].tolist() == [[[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]]]]
