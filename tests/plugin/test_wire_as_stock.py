"""Our messages, side channels and ways to start a player, held against those of mlagents."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from mlagents.trainers import settings as stock_settings
from mlagents_envs import env_utils
from mlagents_envs.communicator_objects.agent_info_action_pair_pb2 import AgentInfoActionPairProto
from mlagents_envs.communicator_objects.command_pb2 import RESET
from mlagents_envs.communicator_objects.demonstration_meta_pb2 import DemonstrationMetaProto
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.communicator_objects.unity_rl_input_pb2 import UnityRLInputProto
from mlagents_envs.communicator_objects.unity_rl_output_pb2 import UnityRLOutputProto
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.rpc_utils import behavior_spec_from_proto, process_pixels, steps_from_proto
from mlagents_envs.side_channel import OutgoingMessage
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfig, EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.side_channel_manager import SideChannelManager
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod, StatsSideChannel

from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.envs.pending import write_parameter
from dojo_bridge.envs.unity.launcher import Launcher, find_player
from dojo_bridge.wire import messages
from dojo_bridge.wire.info_writer import InfoWriter
from dojo_bridge.wire.side_channels import ChannelReader, write_engine, write_stats
from dojo_bridge.wire.specs import describe_behavior
from dojo_trainers.config.samplers import ConstantSampler, GaussianSampler, MultiRangeSampler, UniformSampler
from dojo_trainers.config.sections import EngineSettings
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.protocol import protos
from dojo_trainers.protocol.png import read_picture
from tests.wire.games import Medley, pngs
from tests.wire.harness import assert_same
from tests.wire.strategies import info_lists, reader_of, seeded

STOCK = UnityMessageProto()


def assert_same_fields(ours, stock):
    for field in ours.fields:
        twin = stock.fields_by_name[field.name]
        kind = twin.TYPE_INT32 if twin.type == twin.TYPE_ENUM else twin.type
        assert (field.number, field.label, field.type) == (twin.number, twin.label, kind)
        if field.message_type:
            assert_same_fields(field.message_type, twin.message_type)


@pytest.mark.parametrize(
    ("ours", "stock"),
    [
        (protos.Header, STOCK.header),
        (protos.InitializationOutput, STOCK.unity_output.rl_initialization_output),
        (protos.InitializationInput, STOCK.unity_input.rl_initialization_input),
        (protos.AgentInfoList, UnityRLOutputProto.ListAgentInfoProto),
        (protos.AgentActionList, UnityRLInputProto.ListAgentActionProto),
        (protos.DemonstrationMeta, DemonstrationMetaProto),
        (protos.DemonstrationStep, AgentInfoActionPairProto),
    ],
)
def test_fields_have_the_same_numbers_and_types(ours, stock):
    assert_same_fields(ours.DESCRIPTOR, stock.DESCRIPTOR)


def stock_message(**fields):
    return UnityMessageProto(header={"status": 200}, **fields).SerializeToString()


def test_the_trainer_writes_the_same_envelopes():
    welcome = {
        "seed": -3,
        "num_areas": 2,
        "communication_version": UnityEnvironment.API_VERSION,
        "package_version": "1.1.0",
        "capabilities": UnityEnvironment._get_capabilities_proto(),
    }
    assert messages.write_welcome(-3, 2) == stock_message(unity_input={"rl_initialization_input": welcome})
    actions = UnityRLInputProto.ListAgentActionProto(value=[{"discrete_actions": [2]}])
    step = {"agent_actions": {"Ball?team=0": actions}, "command": RESET, "side_channel": b"frames"}
    reply = messages.write_reply({"Ball?team=0": actions.SerializeToString()}, b"frames", reset=True)
    assert reply == stock_message(unity_input={"rl_input": step})
    assert messages.write_farewell() == UnityMessageProto(header={"status": 400}).SerializeToString()


def test_the_player_writes_the_same_envelope():
    infos = UnityRLOutputProto.ListAgentInfoProto(value=[{"id": 4}])
    step = {"agentInfos": {"Bäll?team=1": infos}, "side_channel": b"frames"}
    report = messages.write_report({"Bäll?team=1": infos.SerializeToString()}, b"frames", [])
    assert report == stock_message(unity_output={"rl_output": step})


def assert_stock_reads_the_same(tick, spec, data):
    infos = UnityRLOutputProto.ListAgentInfoProto.FromString(data).value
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
        assert list(stock.group_id) == ([0] * len(stock) if ours.groups is None else ours.groups.tolist())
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
def test_agents_are_read_and_written_alike(case):
    spec, infos = case
    tick = reader_of(spec).read(memoryview(infos.SerializeToString()))
    assert_stock_reads_the_same(tick, spec, infos.SerializeToString())
    assert_stock_reads_the_same(tick, spec, InfoWriter(spec).write(tick))


def test_every_kind_of_sensor_is_written_as_mlagents_reads_it():
    tick = Medley(3, seed=0).reset()
    assert_stock_reads_the_same(tick, Medley.spec, InfoWriter(Medley.spec).write(tick))


@pytest.mark.parametrize(
    ("images", "channels", "mapping"),
    [(1, 3, []), (1, 1, []), (2, 5, []), (2, 2, [0, 0, 0, 1, 1, 1]), (2, 4, [3, -1, 1, 2, 0, -1])],
)
def test_pictures_are_those_of_mlagents_rounded_to_bytes(images, channels, mapping):
    expected = np.rint(process_pixels(pngs(images), channels, mapping) * 255)
    picture = np.empty((channels, 5, 7), np.uint8)
    read_picture(pngs(images), mapping, picture)
    np.testing.assert_array_equal(picture, expected)


def queued(channel):
    return bytes(SideChannelManager([channel]).generate_side_channel_messages())


@pytest.mark.parametrize(
    ("ours", "stock", "values"),
    [
        (ConstantSampler, stock_settings.ConstantSettings, {"value": 0.1}),
        (UniformSampler, stock_settings.UniformSettings, {"seed": 7, "min_value": -1.5, "max_value": 3}),
        (GaussianSampler, stock_settings.GaussianSettings, {"mean": 1e20, "st_dev": 0.3}),
        (MultiRangeSampler, stock_settings.MultiRangeUniformSettings, {"intervals": [(0, 1), (2.5, 9)]}),
    ],
)
def test_parameters_are_the_same_bytes(ours, stock, values):
    channel = EnvironmentParametersChannel()
    stock(**values).apply("wind speed", channel)
    assert write_parameter("wind speed", ours(**values)) == queued(channel)


def test_engine_settings_are_the_same_bytes():
    config, channel = EngineConfig(640, 480, 2, 0.7, -1, 30), EngineConfigurationChannel()
    channel.set_configuration(config)
    assert write_engine(EngineSettings(**config._asdict())) == queued(channel)


@pytest.mark.parametrize("method", StatsAggregationMethod)
def test_statistics_are_the_same_bytes(method):
    channel, message = StatsSideChannel(), OutgoingMessage()
    message.write_string("Game/Score")
    message.write_float32(2.5)
    message.write_int32(method.value)
    channel.queue_message_to_send(message)
    data = queued(channel)
    assert ChannelReader().read_stats(data * 2) == {"Game/Score": [(2.5, Aggregation[method.name])] * 2}
    assert (write_stats([("Game/Score", 2.5)]) == data) == (method is StatsAggregationMethod.AVERAGE)


BUILDS = [
    "Builds/Game.x86_64",
    "Builds/Game.x86",
    "Builds/Game.exe",
    "Builds/Game.app/Contents/MacOS/Game",
    "Builds/Game.app/Contents/MacOS/Another",
    "Builds/Old.x86",
    "Builds/Renamed.app/Contents/MacOS/UnityEnvironment",
    "Builds/Folder/UnityCrashHandler64.exe",
    "Builds/Folder/UnityEnvironment.exe",
    "Builds/Version 1.2.x86_64",
]


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_the_same_player_is_found(tmp_path, monkeypatch, platform):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(env_utils, "get_platform", lambda: platform)
    for build in BUILDS:
        (tmp_path / build).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / build).touch()
    names = [
        "Game",
        "Game.x86",
        "Game.x86_64",
        "Game.exe",
        "Game.app",
        "Old",
        "Renamed",
        "Renamed.app",
        "Folder",
        "Folder/",
        "None",
    ]
    paths = [f"Builds/{name}" for name in names] + ["Builds/Version 1.2", f" {tmp_path}/Builds/Game "]
    expected = [env_utils.validate_environment_path(path) for path in paths]
    assert [str(find_player(path, platform)) for path in paths] == list(map(str, expected))
    assert len(set(expected)) > 2


@pytest.mark.parametrize("no_graphics", [False, True])
@pytest.mark.parametrize("extra", [[], ["-level", "2"], ["-LOGFILE", "mine.log"]])
def test_players_get_the_same_arguments(tmp_path, no_graphics, extra):
    stock = SimpleNamespace(
        _no_graphics=no_graphics, _port=6001, _worker_id=1, _additional_args=extra, _log_folder=str(tmp_path)
    )
    options = SceneOptions(env_path="game", env_args=extra, no_graphics=no_graphics)
    with closing(Launcher(tmp_path / "game", options, tmp_path)) as launcher:
        assert launcher._arguments(1, 6001) == UnityEnvironment._executable_args(stock)
