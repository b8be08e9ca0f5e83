"""The headless player, with mlagents' own UnityEnvironment as the trainer."""

from contextlib import closing

import numpy as np
import pytest
from mlagents_envs.base_env import ActionTuple, DimensionProperty, ObservationType
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfig, EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod, StatsSideChannel

from dojo_bridge.player.local_games import LocalGames
from dojo_bridge.wire.ticks import is_empty
from tests.ports import free_port
from tests.wire.games import Medley
from tests.wire.harness import PLAYER, ROOT, actions_by_id, assert_same, sim


@pytest.fixture(autouse=True)
def _players_find_the_test_games(monkeypatch):
    monkeypatch.chdir(ROOT)


def stock(folder, game, agents, **options):
    arguments = ["--sim", sim(game), "--agents", str(agents)]
    return closing(
        UnityEnvironment(
            PLAYER, base_port=free_port(), additional_args=arguments, log_folder=str(folder), **options
        )
    )


def test_mlagents_sees_the_game_as_it_is(tmp_path):
    games = LocalGames([Medley(4, seed=11)])
    ticks, only_endings = games.reset(), 0
    with stock(tmp_path, "Medley", 4, seed=11, no_graphics=True, side_channels=[StatsSideChannel()]) as unity:
        unity.reset()
        assert set(unity.behavior_specs) == {"Medley?team=0", "Medley?team=1"}
        sensors = {sensor.name: sensor for sensor in unity.behavior_specs["Medley?team=0"].observation_specs}
        assert sensors["goal"].observation_type == ObservationType.GOAL_SIGNAL
        assert sensors["entities"].dimension_property == (
            DimensionProperty.VARIABLE_SIZE,
            DimensionProperty.NONE,
        )
        assert sensors["camera"].dimension_property[1] == DimensionProperty.TRANSLATIONAL_EQUIVARIANCE
        for _ in range(60):
            answer = [actions_by_id(spec, tick.deciding.agents) for spec, _, tick in ticks]
            for (_, team, tick), actions in zip(ticks, answer, strict=True):
                assert not is_empty(tick)
                decisions, endings = unity.get_steps(f"Medley?team={team}")
                assert decisions.agent_id.tolist() == tick.deciding.agents.tolist()
                assert_same(decisions.obs[2], tick.deciding.observations[2])
                assert_same(decisions.group_reward, tick.deciding.group_rewards)
                assert list(decisions.group_id) == tick.deciding.groups.tolist()
                assert endings.interrupted.tolist() == (
                    [] if tick.ended is None else tick.ended.interrupted.tolist()
                )
                unity.set_actions(f"Medley?team={team}", ActionTuple(*actions))
            only_endings += not any(len(actions.discrete) for actions in answer)
            unity.step()
            ticks = games.step(answer)
            while not ticks:
                ticks = games.step([])
    assert only_endings
    assert "Medley with 4 agents" in (tmp_path / "Player-0.log").read_text()


def test_parameters_stats_areas_and_reset(tmp_path):
    parameters, stats, engine = (
        EnvironmentParametersChannel(),
        StatsSideChannel(),
        EngineConfigurationChannel(),
    )
    engine.set_configuration(EngineConfig.default_config())
    with stock(
        tmp_path, "Probe", 500, num_areas=4, seed=3, side_channels=[parameters, stats, engine]
    ) as unity:

        def observe(advance):
            advance()
            return unity.get_steps("Probe?team=0")[0].obs[0].T

        parameters.set_float_parameter("wind", 2.5)
        steps, seed, _, wind = observe(unity.reset)
        assert (len(wind), steps[0], seed[0], set(wind)) == (2000, 0, 3, {2.5})

        parameters.set_uniform_sampler_parameters("wind", 4, 6, seed=1)
        wind = observe(unity.step)[3]
        np.testing.assert_allclose(np.quantile(wind, [0, 0.5, 1]), [4, 5, 6], atol=0.06)

        parameters.set_gaussian_sampler_parameters("wind", -3, 2, seed=-1)
        wind = observe(unity.step)[3]
        np.testing.assert_allclose([wind.mean(), wind.std()], [-3, 2], atol=0.15)

        parameters.set_multirangeuniform_sampler_parameters("wind", [(0, 1), (10, 13)], seed=1)
        steps, _, _, wind = observe(unity.reset)
        np.testing.assert_allclose(np.histogram(wind, [0, 1, 10, 13])[0] / 2000, [0.25, 0, 0.75], atol=0.04)
        assert steps[0] == 0
    average = StatsAggregationMethod.AVERAGE
    assert stats.get_and_reset_stats() == {"Probe/Steps": [(1, average), (2, average)]}
    assert "Unknown side channel" not in (tmp_path / "Player-0.log").read_text()
