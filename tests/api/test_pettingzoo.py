"""`parallel_env`."""

import numpy as np
import pytest

import mlagents_dojo as dojo
from tests.api.games import (
    ACTION,
    EPISODE,
    STEP,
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


def check(env, cycles=300):
    from pettingzoo import ParallelEnv
    from pettingzoo.test import parallel_api_test

    assert isinstance(env, ParallelEnv)
    with env:
        parallel_api_test(env, cycles)


@pytest.mark.current_python
@pytest.mark.filterwarnings("error::UserWarning")
class TestPettingZooAccepts:
    @pytest.mark.parametrize(
        "games", [["maze", "ball"], "soccer", "escape", sim(Sensing), sim(TakingTurns), sim(Respawning)]
    )
    def test_games_in_process(self, games):
        check(dojo.parallel_env(sim=games, agents=12), cycles=100)

    def test_our_player(self):
        check(dojo.parallel_env(**over_the_wire("soccer", agents=4)))

    def test_unitys_own_client_whose_behaviors_decide_at_different_rates(self, tmp_path):
        player = probe_player("Line", "Choice", agents=2)
        check(dojo.parallel_env(player, base_port=free_port(), log_folder=tmp_path))
        assert complaints(tmp_path) == []


def play(env, **reset):
    """For each agent, the reward of each decision and how its episode ended."""
    observations, infos = env.reset(**reset)
    rewards, endings = {name: [] for name in env.possible_agents}, {}
    while env.agents:
        actions = {name: [0.25] for name in env.agents if infos[name]["deciding"]}
        for name in actions:
            rewards[name].append(0)
        observations, earned, terminated, truncated, infos = env.step(actions)
        for name, reward in earned.items():
            assert observations[name] in env.observation_space(name)
            if rewards[name]:
                rewards[name][-1] += reward
            else:
                assert reward == 0
            if terminated[name] or truncated[name]:
                endings[name] = truncated[name], *observations[name][[STEP, ACTION]]
    return rewards, endings


@pytest.mark.parametrize("game", [Counting, TakingTurns, Respawning])
def test_an_episode_lasts_until_each_agent_has_ended_once(game):
    with dojo.parallel_env(sim=sim(game), agents=3, seed=0) as env:
        names = ["Counting_0", "Counting_1", "Counting_2"]
        assert env.possible_agents == names
        for reset in {}, {}, {"seed": 2}:
            rewards, endings = play(env, **reset)
            assert sorted(rewards.values(), key=len) == [[0.25] * steps + [10.25] for steps in (1, 2, 3)]
            assert sorted(endings.values(), key=lambda end: end[1]) == [
                (0, 2, 0.25),
                (1, 3, 0.25),
                (0, 4, 0.25),
            ]
        assert env.possible_agents == names


def test_a_reset_takes_the_episode_that_has_begun_only_if_nobody_stood_idle_in_it():
    for agents, episodes_begun in (1, 1), (2, 2):
        with dojo.parallel_env(sim=sim(Counting), agents=agents, seed=0) as env:
            last = env.possible_agents[-1]
            before = env.reset()[0][last][EPISODE]
            while env.agents:
                env.step(dict.fromkeys(env.agents, (0,)))
            observations, _ = env.reset()
        assert observations[last][EPISODE] - before == episodes_begun
        assert [each[STEP] for each in observations.values()] == [0] * agents


def test_a_seed_repeats_the_game_whenever_it_is_given():
    with dojo.parallel_env(sim="ball", agents=2, seed=3) as env:
        first, other, again = (env.reset(seed=seed)[0]["3DBall_1"].tolist() for seed in (3, 4, 3))
    assert first == again != other


def test_infos_give_teams_groups_and_masks_that_the_spaces_can_sample_with():
    with dojo.parallel_env(sim=[sim(Sensing), "maze"], agents=2, behavior="Sensing") as env:
        _, infos = env.reset()
        actions = {name: env.action_space(name).sample(infos[name]["action_mask"]) for name in env.agents}
        observations, rewards, _, _, infos = env.step(actions)
    assert rewards == {"Sensing_0": 1, "Sensing_1": 11}
    assert [infos["Sensing_1"][key] for key in ("team", "group", "group_reward")] == [1, 2, 10]
    for name, action in actions.items():
        assert observations[name]["echo"].tolist() == np.r_[action["continuous"], action["discrete"]].tolist()
        assert action["discrete"].tolist() in ([1, 0], [2, 0])


def test_a_crash_truncates_the_episode():
    with dojo.parallel_env(**over_the_wire(Crashing, agents=2), seed=0) as env:
        env.reset()
        _, _, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, (-1,)))
        assert (env.agents, [*terminated.values()], [*truncated.values()]) == ([], [False] * 2, [True] * 2)
        assert len(play(env)[1]) == 2


def test_missing_and_unknown_agents_are_named():
    with dojo.parallel_env(sim="maze", agents=2) as env:
        with pytest.raises(dojo.DojoError, match=r"Call reset\(\)"):
            env.step({})
        env.reset()
        with pytest.raises(dojo.DojoError, match="Maze_1 is deciding"):
            env.step({"Maze_0": 1})
        with pytest.raises(dojo.DojoError, match="no agent 'Maze_2'"):
            env.step({"Maze_0": 1, "Maze_1": 1, "Maze_2": 1})
        assert env.step({"Maze_0": 1, "Maze_1": 2})[0]["Maze_1"].argmax() == 4


def test_it_counts_its_agents_on_every_python():
    with dojo.parallel_env(sim="soccer", agents=4) as env:
        assert (env.num_agents, env.max_num_agents, env.unwrapped) == (0, 4, env)
        env.reset()
        assert env.num_agents == 4
