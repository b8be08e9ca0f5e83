"""`gym_env` and `vector_env`."""

import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

import mlagents_dojo as dojo
from dojo_bridge.player.client import Connection, TrainerLeftError, play
from dojo_bridge.player.local_games import LocalGames
from dojo_sims.maze import BEST_ACTIONS, GOAL, OPEN, Maze
from tests.api.games import (
    ACTION,
    AGENT,
    EPISODE,
    PROCESS,
    SEED,
    STEP,
    WIND,
    Counting,
    Crashing,
    Respawning,
    Sensing,
    TakingTurns,
    over_the_wire,
    sim,
)
from tests.ports import free_port
from tests.unity.players import complaints, probe_player
from tests.wire.harness import is_alive

pytestmark = pytest.mark.filterwarnings("ignore:.*A Box observation space m..imum value is")
STILL = np.zeros(1, np.float32)


def check(env):
    env.spec = EnvSpec("Dojo-v0")  # only with a spec does it compare the observations of equal seeds
    with env:
        check_env(env, skip_render_check=True, skip_close_check=True)


@pytest.mark.parametrize("game", ["maze", "ball", "arcade", sim(Sensing)])
def test_gymnasium_accepts_a_game_in_process(game):
    check(dojo.gym_env(sim=game))


def test_gymnasium_accepts_our_player():
    check(dojo.gym_env(**over_the_wire("ball", agents=1)))


def test_gymnasium_accepts_unitys_own_client(tmp_path):
    check(dojo.gym_env(probe_player("Choice", agents=1), base_port=free_port(), log_folder=tmp_path))
    assert complaints(tmp_path) == []


def test_the_best_path_through_the_maze_with_its_masks_statistics_and_picture():
    with dojo.gym_env(sim="maze", render_mode="rgb_array") as env:
        assert env.action_space == spaces.Discrete(4)
        (observation, info), rewards, terminated = env.reset(), [], False
        while not terminated:
            assert (
                info["action_mask"].tolist()
                == env.action_masks().tolist()
                == OPEN[observation.argmax()].tolist()
            )
            observation, reward, terminated, truncated, info = env.step(BEST_ACTIONS[observation.argmax()])
            rewards.append(reward)
        assert (observation.argmax(), truncated) == (GOAL, False)
        assert rewards == pytest.approx([-0.01] * 5 + [0.99])
        assert env.stats == {"Maze/Steps to goal": [6]}
        np.testing.assert_array_equal(env.render(), Maze.draw(GOAL))
        with pytest.raises(dojo.DojoError, match=r"Call reset\(\)"):
            env.step(0)


def test_a_reset_after_an_ending_takes_the_episode_that_has_begun_unless_a_parameter_waits():
    with dojo.gym_env(sim=sim(Counting), seed=0) as env:
        episodes = [env.reset()[0][EPISODE]]
        for options in None, {"parameters": {"wind": 3}}:
            assert [env.step(STILL)[2] for _ in range(2)] == [False, True]
            observation, _ = env.reset(options=options)
            episodes.append(observation[EPISODE])
        assert (episodes, observation[WIND]) == ([1, 2, 4], 3)


def test_a_sampled_parameter_is_drawn_anew_at_each_reset_and_repeats_with_the_seed():
    wind = {"sampler_type": "uniform", "sampler_parameters": {"min_value": 5, "max_value": 6}}
    with dojo.gym_env(sim=sim(Counting), parameters={"wind": wind}) as env:
        first, again, other = ([env.reset(seed=s)[0][WIND] for s in (seed, None, None)] for seed in (1, 1, 2))
    assert first == again
    assert len({*first, *other}) == 6
    assert all(5 <= value <= 6 for value in first)


def test_a_seed_repeats_the_game_though_it_was_stepped_before_its_first_reset():
    with dojo.vector_env(sim="ball", seed=3) as envs:
        envs.step(envs.action_space.sample())
        assert envs.reset(seed=3)[0].tolist() == envs.reset(seed=3)[0].tolist()


def follow_counting(envs):
    """Checks every number of 12 steps against the rules of the game."""
    observations, _ = envs.reset()
    agents, seeds = observations[:, AGENT].astype(int), observations[:, SEED].astype(int)
    lengths = 2 + agents + seeds % 2
    for step in range(1, 13):
        actions = np.float32((np.arange(envs.num_envs) + step) / 32)
        observations, rewards, terminated, truncated, info = envs.step(actions[:, None])
        ended = step % lengths == 0
        assert observations in envs.observation_space
        assert observations[:, [AGENT, SEED, STEP]].tolist() == np.c_[agents, seeds, step % lengths].tolist()
        assert observations[:, ACTION].tolist() == (actions * ~ended).tolist()
        assert rewards.tolist() == (actions + 10 * ended).tolist()
        assert terminated.tolist() == (ended & (agents % 2 == 0)).tolist()
        assert truncated.tolist() == (ended & (agents % 2 == 1)).tolist()
        assert sorted(envs.stats.get("Counting/Ended", [])) == sorted(agents[ended])
        assert info.get("_final_obs", ended & False).tolist() == ended.tolist()
        for row in np.flatnonzero(ended):
            assert info["final_obs"][row][[AGENT, STEP, ACTION]].tolist() == [
                agents[row],
                lengths[row],
                actions[row],
            ]
    return observations


@pytest.mark.parametrize("game", [Counting, Respawning])
def test_each_agent_keeps_its_row(game):
    with dojo.vector_env(sim=sim(game), agents=3, seed=0) as envs:
        follow_counting(envs)
        follow_counting(envs)


def test_players_whose_episodes_end_at_different_times_stay_in_step_and_end_with_the_view():
    with dojo.vector_env(**over_the_wire(Counting, agents=3), num_envs=2, seed=4) as envs:
        observations = follow_counting(envs)
    assert observations[:, SEED].tolist() == [4, 4, 4, 5, 5, 5]
    assert not any(map(is_alive, observations[:, PROCESS]))
    with pytest.raises(dojo.DojoError, match="is closed"):
        envs.reset()


def test_a_player_that_crashes_truncates_its_rows_and_is_restarted():
    with dojo.vector_env(**over_the_wire(Crashing, agents=2), seed=0) as envs:
        before, _ = envs.reset()
        after, rewards, terminated, truncated, info = envs.step([[-1], [0]])
    assert (rewards.tolist(), terminated.any(), truncated.all()) == ([0, 0], False, True)
    np.testing.assert_array_equal(np.stack(info["final_obs"]), before)
    assert after[0, PROCESS] != before[0, PROCESS]


def test_unitys_agents_end_between_decisions_and_gymnasiums_wrapper_counts_their_episodes(tmp_path):
    player = probe_player("Line", "Choice", agents=4)
    with dojo.vector_env(player, behavior="Line", base_port=free_port(), log_folder=tmp_path) as view:
        envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(view)
        observations, _ = envs.reset()
        for _ in range(8):  # 19 ticks reach the goal, at 5 a decision; row 0 stands still
            observations, *_ = envs.step(observations[:, 1:] * [[0], [1], [1], [1]])
        assert list(envs.length_queue) == [4] * 6
        assert list(envs.return_queue) == pytest.approx([0.82] * 6, abs=0.03)
        endings = [envs.step(np.zeros((4, 1)))[2:4] for _ in range(32)]
    assert [(terminated[0], truncated[0]) for terminated, truncated in endings[-2:]] == [(0, 0), (0, 1)]
    assert complaints(tmp_path) == []


def test_every_kind_of_sensor_and_action_has_its_space_and_teams_are_rows_too():
    with dojo.vector_env(sim=sim(Sensing), agents=4, render_mode="rgb_array") as envs:
        assert envs.single_observation_space == spaces.Dict(
            camera=spaces.Box(0, 255, (3, 6, 4), np.uint8),
            echo=spaces.Box(-np.inf, np.inf, (4,)),
            things=spaces.Box(-np.inf, np.inf, (3, 2)),
        )
        assert envs.single_action_space == spaces.Dict(
            continuous=spaces.Box(-1, 1, (2,)), discrete=spaces.MultiDiscrete([3, 2])
        )
        envs.reset()
        actions = envs.action_space.sample()
        actions["continuous"][0] = 7, -np.inf
        observations, rewards, _, _, info = envs.step(actions)
        sent = np.c_[actions["continuous"].clip(-1, 1), actions["discrete"]]
        assert observations["echo"].tolist() == sent.tolist()
        assert (envs.teams.tolist(), rewards.tolist()) == ([0, 0, 1, 1], [1, 1, 11, 11])
        assert info["action_mask"].tolist() == envs.action_masks().tolist() == [Sensing.ALLOWED] * 4
        np.testing.assert_array_equal(envs.render(), observations["camera"].transpose(0, 2, 3, 1))


def test_the_editor_is_met_on_its_port_and_says_that_it_cannot_be_seeded_again(caplog, capsys):
    def press_play():
        with pytest.raises(TrainerLeftError), Connection(port) as connection:  # noqa: PT012
            seed, _ = connection.greet(30)
            play(LocalGames([Counting(2, seed)]), connection)

    port = free_port()
    with ThreadPoolExecutor(1) as pool:
        editor = pool.submit(press_play)
        with dojo.vector_env(base_port=port, seed=6) as envs:
            assert envs.reset(seed=6)[0][:, SEED].tolist() == [6, 6]
            assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
            assert envs.reset(seed=7)[0][:, SEED].tolist() == [6, 6]
            follow_counting(envs)
        editor.result()
    assert "Press Play" in capsys.readouterr().err
    assert "only when Play is pressed" in caplog.text


@pytest.mark.parametrize(
    ("function", "keywords", "complaint"),
    [
        (dojo.gym_env, {"sim": "maze", "agents": 3}, "Maze has 3. vector_env makes each a row"),
        (dojo.vector_env, {"sim": ["maze", "ball"]}, "behavior=, or steer them all with parallel_env"),
        (dojo.vector_env, {"sim": "maze", "behavior": "maze"}, "Did you mean 'Maze'"),
        (dojo.vector_env, {"sim": "maze", "time_scal": 1}, "Did you mean 'time_scale'"),
        (dojo.vector_env, {"sim": "maze", "num_envs": 2}, "num_envs must be 1 without"),
        (dojo.vector_env, {"sim": "maze", "parameters": {"wind": "much"}}, "parameters.wind"),
        (dojo.gym_env, {"sim": "maze", "render_mode": "human"}, "'rgb_array' or None"),
        (dojo.gym_env, {"sim": sim(Counting), "render_mode": "rgb_array"}, "no camera sensor"),
        (dojo.gym_env, {"env": "nowhere/Game"}, "is not a player"),
        (dojo.gym_env, {"env": "maze"}, "For the built-in game, use --sim"),
    ],
)
def test_what_does_not_fit_is_refused_as_it_opens(function, keywords, complaint):
    with pytest.raises(dojo.DojoError, match=complaint):
        function(**keywords)


def test_agents_that_take_turns_are_sent_to_parallel_env_and_their_player_is_ended():
    envs = dojo.vector_env(**over_the_wire(TakingTurns, agents=2))
    observations, _ = envs.reset()
    with pytest.raises(dojo.DojoError, match=r"decide on different ticks.*parallel_env"):
        envs.step([[0]])
    assert not is_alive(observations[0, PROCESS])
    envs.close()


@pytest.mark.parametrize(
    ("game", "actions", "complaint"),
    [
        ("ball", np.zeros((2, 3)), r"shape \(3, 2\) as actions, not float64 of shape \(2, 3\)"),
        ("ball", np.full((3, 2), np.nan), "is NaN"),
        ("maze", [0.5, 1, 1], "takes integers"),
        ("maze", [0, 1, 4], "outside its branches"),
        (sim(Sensing), np.zeros((3, 4)), "a dict with 'continuous' and 'discrete'"),
    ],
)
def test_wrong_actions_are_refused_and_the_scene_plays_on(game, actions, complaint):
    with dojo.vector_env(sim=game, agents=3) as envs:
        envs.reset()
        with pytest.raises(dojo.DojoError, match=complaint):
            envs.step(actions)
        assert envs.step(envs.action_space.sample())[0] in envs.observation_space


def test_an_environment_that_is_dropped_ends_its_player():
    env = dojo.gym_env(**over_the_wire(Counting, agents=1))
    player = env.reset()[0][PROCESS]
    del env
    assert not is_alive(player)


def test_a_misspelt_parameter_is_named_once(caplog):
    with dojo.vector_env(sim="ball", seed=0, parameters={"gravty": 2, "scale": 1}) as envs:
        for _ in range(60):
            envs.step(np.ones((envs.num_envs, 2)))
    assert caplog.messages == ["The game has not read the parameter 'gravty'. Did you mean 'gravity'?"]


def test_a_program_needs_no_pytorch_and_leaves_no_player_behind_when_it_fails():
    keywords = over_the_wire(Counting, agents=1) | {"base_port": None}
    program = f"""
import sys
import mlagents_dojo as dojo
assert not {{"torch", "onnx", "grpc", "pydantic", "gymnasium"}} & sys.modules.keys()
envs = [dojo.gym_env(**{keywords}), dojo.parallel_env(**{keywords})]  # each finds a port of its own
print(envs[0].reset()[0][{PROCESS}], envs[1].reset()[0]["Counting_0"][{PROCESS}], "torch" in sys.modules)
raise ZeroDivisionError
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert ended.stderr.endswith("ZeroDivisionError\n")
    first, second, loaded_torch = ended.stdout.split()
    assert (is_alive(float(first)), is_alive(float(second)), loaded_torch) == (False, False, "False")
