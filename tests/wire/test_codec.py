"""The bulk readers and writers, held against the protobuf library."""

import numpy as np
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given
from hypothesis import strategies as st

from dojo_bridge.wire import messages
from dojo_bridge.wire.actions import ActionCodec
from dojo_bridge.wire.info_reader import parse_infos
from dojo_bridge.wire.info_writer import InfoWriter
from dojo_bridge.wire.specs import describe_behavior, describe_sensor, read_key
from dojo_bridge.wire.ticks import check_finite
from dojo_sims.game import Actions, Decisions, Endings, GameSpec, Sensor, Tick
from dojo_trainers.core.errors import DojoError
from dojo_trainers.protocol.descriptions import read_behavior
from dojo_trainers.protocol.protos import AgentActionList, AgentInfoList
from tests.wire.games import Medley
from tests.wire.harness import assert_same
from tests.wire.strategies import info_lists, reader_of, seeded, specs


@seeded
@given(info_lists())
def test_both_readers_agree(case):
    spec, infos = case
    data, reader = infos.SerializeToString(), reader_of(spec)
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


@pytest.mark.parametrize(
    ("oddity", "agent"),
    [({"id": -5}, -5), ({"max_step_reached": True}, 3), (b"\xf8\x07\x01", 3), (b"\x50\x09", 9)],
)
def test_valid_but_unusual_encodings_are_read_by_the_library(oddity, agent):
    spec = GameSpec("Test", (Sensor("state", (2,)),), continuous_size=1)
    infos = AgentInfoList(value=[{"id": 3, "observations": [describe_sensor(spec.sensors[0])]}])
    info = infos.value[0]
    info.observations[0].float_data.data.extend([1, 2])
    body = info.SerializeToString() + (
        oddity if isinstance(oddity, bytes) else type(info)(**oddity).SerializeToString()
    )
    data = bytes([10, len(body)]) + body
    assert reader_of(spec).read_in_bulk(data) is None
    deciding, ended = reader_of(spec).read(data)
    assert (deciding.agents.tolist(), deciding.observations[0].tolist(), ended) == ([agent], [[1, 2]], None)


@seeded
@given(info_lists())
def test_the_writer_gives_the_bytes_of_the_library(case):
    spec, infos = case
    tick = reader_of(spec).read(infos.SerializeToString())
    data = InfoWriter(spec).write(tick)
    written = AgentInfoList.FromString(data)
    assert written.SerializeToString() == data
    assert_same(reader_of(spec).read(data).ended, tick.ended)
    assert_same(reader_of(spec).read(data).deciding[:3], tick.deciding[:3])
    done = [info.done for info in written.value]
    assert done == sorted(done, reverse=True)


def test_pictures_and_their_descriptions_survive_the_wire():
    tick, spec = Medley(3, seed=0).reset(), Medley.spec
    data = InfoWriter(spec).write(tick)
    infos = parse_infos(data)
    assert read_behavior("Medley", describe_behavior("Medley?team=0", spec), infos[0].observations) == spec
    assert_same(reader_of(spec).read(data), tick)


@seeded
@given(specs, st.integers(1, 5), st.integers(0, 999))
def test_actions_match_the_library_in_both_directions(spec, agents, seed):
    random, codec = np.random.default_rng(seed), ActionCodec(spec)
    actions = Actions(
        random.normal(size=(agents, spec.continuous_size)).astype(np.float32),
        random.integers(0, np.array(spec.branches, int), (agents, len(spec.branches))),
    )
    expected = AgentActionList()
    for continuous, discrete in zip(*actions, strict=True):
        expected.value.add(continuous_actions=continuous.tolist(), discrete_actions=discrete.tolist())
    assert codec.write(actions) == expected.SerializeToString()
    assert_same(codec.read(expected.SerializeToString(), agents), actions)
    for value in expected.value:  # as mlagents-learn sends them
        value.vector_actions_deprecated.extend([*value.continuous_actions, *value.discrete_actions])
    assert_same(codec.read(expected.SerializeToString(), agents), actions)
    with pytest.raises(DojoError, match="do not fit"):
        codec.read(expected.SerializeToString(), agents + 1)


def test_a_report_leaves_out_the_empty_lists_that_unity_keeps():
    data = messages.write_report({"Idle?team=0": b"", "Bäll?team=1": b"\n\x02P\x04"}, b"stats", [])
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
