"""The bulk readers and writers, held against the protobuf library and mlagents' own decoder."""

import numpy as np
import pytest
from google.protobuf.message import DecodeError
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.communicator_objects.unity_rl_input_pb2 import UnityRLInputProto
from mlagents_envs.communicator_objects.unity_rl_output_pb2 import UnityRLOutputProto
from mlagents_envs.rpc_utils import behavior_spec_from_proto, steps_from_proto

from dojo_bridge.wire import messages
from dojo_bridge.wire.actions import ActionCodec
from dojo_bridge.wire.info_reader import InfoReader, parse_infos
from dojo_bridge.wire.info_writer import InfoWriter
from dojo_bridge.wire.specs import describe_behavior, describe_sensor, read_key, read_spec
from dojo_bridge.wire.ticks import check_finite
from dojo_sims.game import Actions, Decisions, Endings, GameSpec, Sensor, Tick
from dojo_trainers.errors import DojoError
from tests.wire.games import Medley
from tests.wire.harness import assert_same

InfoList = UnityRLOutputProto.ListAgentInfoProto
ActionList = UnityRLInputProto.ListAgentActionProto

seeded = settings(
    derandomize=True, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)

# Some of these floats are made of the very bytes that the reader looks for.
DECOYS = np.frombuffer(b"\n\n\n\n=P@j\x01H\x01@\0\0\0\0}pZ=", "<f4").tolist()
floats = st.sampled_from(DECOYS) | st.floats(-1e6, 1e6, width=32).map(lambda value: value + 0.0)
ids = st.sampled_from([0, 1, 10, 127, 128, 16_383, 16_384, 2**31 - 2]) | st.integers(0, 300)
sensors = st.builds(
    Sensor,
    name=st.text("aZ.*(\\ é", min_size=1, max_size=6),
    shape=st.lists(st.integers(1, 4), min_size=1, max_size=3).map(tuple),
    goal=st.booleans(),
)
specs = st.builds(
    GameSpec,
    behavior=st.just("Test"),
    sensors=st.lists(sensors, min_size=1, max_size=3).map(tuple),
    continuous_size=st.sampled_from([0, 1, 2, 40]),
    branches=st.lists(st.sampled_from([1, 3, 128, 210]), max_size=2).map(tuple),
).filter(lambda spec: spec.continuous_size or spec.branches)


@st.composite
def info_lists(draw):
    """A spec and infos of it, built by the library with every optional field drawn for each agent."""
    spec, infos = draw(specs), InfoList()
    random = np.random.default_rng(draw(st.integers(0, 999)))
    for _ in range(draw(st.integers(1, 6))):
        info = infos.value.add(id=draw(ids), reward=draw(floats), done=draw(st.booleans()))
        info.max_step_reached = info.done and draw(st.booleans())
        if draw(st.booleans()):
            info.group_id, info.group_reward = draw(ids), draw(floats)
        if draw(st.booleans()):
            info.action_mask.extend((random.random(sum(spec.branches)) < 0.5).tolist())
        for sensor in spec.sensors:
            info.observations.append(describe_sensor(sensor))
            values = random.choice([*DECOYS, 1.5, -3e5], np.prod(sensor.shape))
            info.observations[-1].float_data.data.extend(values)
    return spec, infos


def reader_of(spec):
    return InfoReader(spec, [describe_sensor(sensor) for sensor in spec.sensors])


def assert_stock_reads_the_same(tick, spec, infos):
    stock_spec = behavior_spec_from_proto(describe_behavior("Test?team=0", spec), infos[0])
    decisions, endings = steps_from_proto(infos, stock_spec)
    for ours, stock in (tick.deciding, decisions), (tick.ended, endings):
        if ours is None:
            assert len(stock) == 0
            continue
        assert ours.agents.tolist() == stock.agent_id.tolist()
        assert_same(ours.rewards, stock.reward)
        group_rewards = np.zeros_like(ours.rewards) if ours.group_rewards is None else ours.group_rewards
        assert_same(group_rewards, stock.group_reward)
        for sensor, batch, stock_batch in zip(spec.sensors, ours.observations, stock.obs, strict=True):
            assert_same(batch, np.rint(stock_batch * 255).astype(np.uint8) if sensor.picture else stock_batch)
            assert batch.flags.writeable
            assert batch.flags.c_contiguous
    if tick.ended is not None:
        assert_same(tick.ended.interrupted, endings.interrupted)
    if spec.branches and len(decisions):
        allowed = ~np.concatenate(decisions.action_mask, axis=1)
        assert_same(np.ones_like(allowed) if tick.deciding.masks is None else tick.deciding.masks, allowed)


@seeded
@given(info_lists())
def test_both_readers_agree_with_mlagents(case):
    spec, infos = case
    data, reader = infos.SerializeToString(), reader_of(spec)
    assert_stock_reads_the_same(reader.read(memoryview(data)), spec, infos.value)
    assert_same(reader.read_in_bulk(data), reader.read_one_by_one(data))


@seeded
@given(info_lists(), st.integers(0, 999))
def test_the_bulk_reader_accepts_no_damage_that_the_library_would_read_otherwise(case, seed):
    spec, infos = case
    reader, random = reader_of(spec), np.random.default_rng(seed)
    for _ in range(30):
        data = bytearray(infos.SerializeToString())
        place = random.integers(min(len(data), random.choice([12, 10**6])))
        data[place : place + random.integers(3)] = random.bytes(random.integers(2))
        if (bulk := reader.read_in_bulk(bytes(data))) is not None:
            assert_same(bulk, reader.read_one_by_one(bytes(data)))


@pytest.mark.parametrize("oddity", [{"id": -5}, {"max_step_reached": True}, b"\xf8\x07\x01", b"\x50\x09"])
def test_valid_but_unusual_encodings_are_read_by_the_library(oddity):
    spec = GameSpec("Test", (Sensor("state", (2,)),), continuous_size=1)
    infos = InfoList(value=[{"id": 3, "observations": [describe_sensor(spec.sensors[0])]}])
    info = infos.value[0]
    info.observations[0].float_data.data.extend([1, 2])
    body = info.SerializeToString() + (
        oddity if isinstance(oddity, bytes) else type(info)(**oddity).SerializeToString()
    )
    data = bytes([10, len(body)]) + body
    assert reader_of(spec).read_in_bulk(data) is None
    assert_stock_reads_the_same(reader_of(spec).read(data), spec, parse_infos(data))


@seeded
@given(info_lists())
def test_the_writer_gives_the_bytes_of_the_library(case):
    spec, infos = case
    tick = reader_of(spec).read(infos.SerializeToString())
    data = InfoWriter(spec).write(tick)
    written = InfoList.FromString(data)
    assert written.SerializeToString() == data
    assert_stock_reads_the_same(tick, spec, written.value)
    done = [info.done for info in written.value]
    assert done == sorted(done, reverse=True)


def test_pictures_and_their_descriptions_survive_the_wire():
    tick, spec = Medley(3, seed=0).reset(), Medley.spec
    data = InfoWriter(spec).write(tick)
    infos = parse_infos(data)
    assert read_spec("Medley", describe_behavior("Medley?team=0", spec), infos[0].observations) == spec
    assert_same(reader_of(spec).read(data), tick)
    assert_stock_reads_the_same(tick, spec, infos)


@seeded
@given(specs, st.integers(1, 5), st.integers(0, 999))
def test_actions_match_the_library_in_both_directions(spec, agents, seed):
    random, codec = np.random.default_rng(seed), ActionCodec(spec)
    actions = Actions(
        random.normal(size=(agents, spec.continuous_size)).astype(np.float32),
        random.integers(0, np.array(spec.branches, int), (agents, len(spec.branches))),
    )
    expected = ActionList()
    for continuous, discrete in zip(*actions, strict=True):
        expected.value.add(continuous_actions=continuous, discrete_actions=discrete)
    assert codec.write(actions) == expected.SerializeToString()
    assert_same(codec.read(expected.SerializeToString(), agents), actions)
    for value in expected.value:  # as mlagents-learn sends them
        value.vector_actions_deprecated.extend([*value.continuous_actions, *value.discrete_actions])
    assert_same(codec.read(expected.SerializeToString(), agents), actions)
    with pytest.raises(DojoError, match="do not fit"):
        codec.read(expected.SerializeToString(), agents + 1)


def test_a_report_leaves_out_the_empty_lists_that_unity_keeps():
    infos = {"Idle?team=0": InfoList(), "Bäll?team=1": InfoList(value=[{"id": 4}])}
    output = {"rl_output": {"agentInfos": infos, "side_channel": b"stats"}}
    data = UnityMessageProto(header={"status": 200}, unity_output=output).SerializeToString()
    report = messages.read_report(data)
    assert (report.infos, report.side_channel) == ({"Bäll?team=1": b"\n\x02P\x04"}, b"stats")
    with pytest.raises(DecodeError):
        messages.read_report(data[:-1])


@pytest.mark.parametrize(
    ("key", "parts"), [("Ball?team=0", ("Ball", 0)), ("Why? me?team=-12", ("Why? me", -12))]
)
def test_keys_name_behavior_and_team(key, parts):
    assert read_key(key) == parts


@pytest.mark.parametrize(
    ("field", "place", "value", "words"),
    [
        ("grid", (1, 0, 2), np.nan, "agent 9, sent NaN at index 0, 2 of sensor 'grid'"),
        ("grid", (0, 1, 1), -np.inf, "agent 4, sent -inf at index 1, 1 of sensor 'grid'"),
        ("rewards", 1, np.inf, "agent 9, sent inf as its reward"),
        ("group_rewards", 0, np.nan, "agent 4, sent NaN as its group reward"),
    ],
)
@pytest.mark.parametrize("ending", [False, True])
def test_numbers_that_are_not_finite_are_located(field, place, value, words, ending):
    spec = GameSpec("Test", (Sensor("grid", (2, 3)),), continuous_size=1)
    values = {
        "grid": np.full((2, 2, 3), 3e38, np.float32),
        "rewards": np.ones(2),
        "group_rewards": np.ones(2),
    }
    part = np.array([4, 9]), [values["grid"]], values["rewards"], np.ones(2, bool), values["group_rewards"]
    nobody = Decisions(np.zeros(0, int), [np.zeros((0, 2, 3))], np.zeros(0))
    tick = Tick(nobody, Endings(*part)) if ending else Tick(Decisions(*part))
    check_finite(spec, tick)
    values[field][place] = value
    with pytest.raises(DojoError, match=f"Behavior 'Test', {words}"):
        check_finite(spec, tick)
