"""The bridge as the Editor meets it, with the test playing the Editor's part message by message."""

import socket
import struct
import time
from contextlib import suppress

import grpc
import numpy as np
import psutil
import pytest
from mlagents.trainers.settings import EngineSettings
from mlagents_envs.communicator_objects.command_pb2 import RESET
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto

from dojo_bridge.envs import addresses
from dojo_bridge.wire import messages
from dojo_bridge.wire.side_channels import write_stats
from dojo_bridge.wire.specs import describe_brain, describe_sensor
from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.errors import DojoError
from tests.ports import free_port
from tests.wire.harness import Recorder, connected, editor

KEY = "Cube?team=0"
SPEC = GameSpec("Cube", (Sensor("state", (2,)),), branches=(3,))


def report(*infos, spec=SPEC, key=KEY, change=lambda output: None):
    message = UnityMessageProto(header={"status": 200})
    output = message.unity_output
    output.rl_initialization_output.brain_parameters.append(describe_brain(key, spec))
    for fields in infos or [{"id": 1}]:
        info = output.rl_output.agentInfos[key].value.add(**fields)
        for sensor in spec.sensors:
            info.observations.append(describe_sensor(sensor))
            info.observations[-1].float_data.data.extend(np.zeros(sensor.shape).flat)
    change(output)
    return message.SerializeToString()


def changed_sensor(change, **options):
    return report(
        change=lambda output: change(output.rl_output.agentInfos[KEY].value[0].observations[0]), **options
    )


def with_side_channel(data):
    return report(change=lambda output: setattr(output.rl_output, "side_channel", data))


def play(*reports, package_version="4.0.3"):
    with connected() as client:
        client.shake_hands(package_version)
        return [client.send(each) for each in reports]


def test_a_whole_visit_from_play_to_stop():
    brain = Recorder(10**9)
    with connected(brain, engine=EngineSettings(time_scale=3.5), num_areas=2) as client:
        welcome, reset = client.shake_hands()
        reply = client.send(report({"id": 5, "done": True, "reward": 1}, {"id": 7}, {"id": 5}))
        assert client.send(messages.write_greeting("4.0.3")).header.status == 400  # a second player
        only_endings = client.send(report({"id": 7, "done": True, "max_step_reached": True}))
    welcome, reset = welcome.unity_input.rl_initialization_input, reset.unity_input.rl_input
    assert (welcome.seed, welcome.num_areas, welcome.communication_version) == (7, 2, "1.5.0")
    assert reset.command == RESET
    assert struct.pack("<if", 2, 3.5) in reset.side_channel
    assert [action.discrete_actions for action in reply.unity_input.rl_input.agent_actions[KEY].value] == [
        [1],
        [2],
    ]
    assert only_endings.header.status == 200
    assert only_endings.unity_input.HasField("rl_input")
    first, second = (message.ticks[0].tick for message in brain.messages)
    assert (first.ended.agents.tolist(), first.ended.rewards.tolist()) == ([5], [1])
    assert (len(second.deciding.agents), second.ended.interrupted.tolist()) == (0, [True])


def test_a_finished_brain_stops_the_editor():
    with connected(Recorder(2)) as client:
        client.shake_hands()
        assert [client.send(report()).header.status for _ in range(2)] == [200, 400]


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


def test_a_taken_port_is_named():
    port = free_port()
    with socket.create_server(("127.0.0.1", port)), pytest.raises(DojoError, match=f"Port {port} is taken"):
        editor(port).play(Recorder(1))


def test_nobody_presses_play():
    with pytest.raises(DojoError, match=r"did not connect.*Press Play"):
        editor(free_port(), timeout_wait=0.1).play(Recorder(1))


def test_a_scene_that_sends_only_endings_never_asked_for_a_decision():
    def send_endings():
        with connected(timeout_wait=2) as client:
            client.shake_hands()
            with suppress(grpc.RpcError):
                while client.send(report({"id": 1, "done": True}), wait=False).header.status == 200:
                    time.sleep(0.02)

    with pytest.raises(DojoError, match=r"asked for no decision.*Decision Requester"):
        send_endings()


MALFORMED = {
    "not ML-Agents' protobuf: a field is cut off": report()[:-3],
    "not ML-Agents' protobuf: a field is of no known kind": b"GET / HTTP/1.1",
    "it has no header": b"",
    "not ML-Agents' protobuf: Error parsing": messages.write_report({KEY: b"\n\x7fP"}, b"", []),
    "holds something else": messages.write_report({KEY: b"\x10\x01"}, b"", []),
    "sensor 'state' of agent 1 of Cube: it holds 3 values": changed_sensor(
        lambda it: it.float_data.data.append(1)
    ),
    r"shape changed from \(2,\) to \(5,\)": report(spec=GameSpec("Cube", (Sensor("state", (5,)),))),
    "compression changed": changed_sensor(lambda sensor: setattr(sensor, "compression_type", 1)),
    "has 2 sensors, not 1": report(spec=GameSpec("Cube", SPEC.sensors * 2)),
    "masks 2 actions, not 3": report({"id": 1, "action_mask": [True, False]}),
    "never declared": report(
        key="New?team=0", change=lambda output: output.ClearField("rl_initialization_output")
    ),
    "not of the form Name": report(key="Cube"),
    "its own Behavior Name": report(key="Cube?team=1", spec=GameSpec("Cube", SPEC.sensors, branches=(4,))),
    "side-channel data is malformed": with_side_channel(write_stats([("Score", 1)])[:-2]),
}


@pytest.mark.parametrize("words", MALFORMED)
def test_a_malformed_message_is_refused(words):
    with pytest.raises(DojoError, match=f"The Editor sent .*{words}"):
        play(report(), MALFORMED[words])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"shape": [84, 84, 3], "dimension_properties": [2, 2, 1]}, "height, width, channels.*Upgrade"),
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
        play(changed_sensor(lambda sensor: sensor.CopyFrom(type(sensor)(name="camera", **fields))))


def test_a_message_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(messages, "MESSAGE_LIMIT_BYTES", 2**20)
    with pytest.raises(DojoError, match="it has 5 MiB, and the limit is 1 MiB"):
        play(with_side_channel(bytes(5 * 2**20)))


@pytest.mark.parametrize(
    ("opening", "words"),
    [
        (messages.write_greeting("9.0.0").replace(b"1.5.0", b"2.0.0"), "API 2.0.0"),
        (report(), "skipped the handshake"),
    ],
    ids=["version", "none"],
)
def test_a_wrong_handshake_is_refused(opening, words):
    with pytest.raises(DojoError, match=words), connected() as client:
        client.send(opening)


@pytest.mark.parametrize(
    ("version", "channels", "warned"),
    [("3.0.0", 3, True), ("4.0.0", 2, True), ("4.0.0", 1, False), ("4.0.1", 3, False)],
)
def test_packages_that_scramble_channels_are_warned_of(caplog, version, channels, warned):
    play(report(spec=GameSpec("Cube", (Sensor("grid", (channels, 2, 2)),), 1)), package_version=version)
    assert ("scrambled channels" in caplog.text) == warned


@pytest.mark.parametrize(("version", "warned"), [("2.0.1", True), ("3.0.0", False)])
def test_packages_that_use_barracuda_are_warned_of(caplog, version, warned):
    play(report(spec=GameSpec("Cube", (Sensor("vector", (2,)),), 1)), package_version=version)
    assert ("Barracuda" in caplog.text) == warned
