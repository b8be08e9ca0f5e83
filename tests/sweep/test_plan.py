from pathlib import Path

import pytest

from dojo_bridge.sweep.plan import read_plan
from dojo_bridge.sweep.record import Span
from dojo_trainers.core.errors import DojoError
from tests.evaluation import models
from tests.runs.commands import SCRIPTS, sim
from tests.runs.games import Duel, Side
from tests.runs.setups import config_of
from tests.sweep.sweeps import MAZE, RATE, make_plan, write_sweep
from tests.training import quick_entry

UNIFORM = {"sampler_type": "uniform", "sampler_parameters": {"min_value": 0, "max_value": 1}}


def test_the_example_is_accepted():
    plan = read_plan(Path(__file__).parents[2] / "config" / "sweep.yaml", {"sim": "maze"})
    assert plan.search[RATE] == Span(low=1e-5, high=1e-2, log=True, whole=False)
    assert plan.evaluation.parameters == {}  # its base config also holds one that only Arcade reads


def test_a_file_as_people_save_it_gives_the_same_plan(tmp_path):
    clean = make_plan(tmp_path, search={RATE: [0.0003, 0.001], "max_steps": [1000]})
    text = "\ufeffconfig: base.yaml\r\nseeds: [0, 1]\r\nsearch:\r\n"
    text += f"  {RATE}: [3e-4, 1e-3]\r\n  max_steps: [1e3]\r\n"
    (tmp_path / "saved.yaml").write_bytes(text.encode())
    assert read_plan(tmp_path / "saved.yaml", {"sim": "maze"}) == clean


def test_the_setting_decides_whether_a_range_is_whole(tmp_path):
    search = {
        "reward_signals.extrinsic.gamma": {"low": 0, "high": 1},
        "hyperparameters.buffer_size": {"low": 1e3, "high": 1e5},
    }
    plan = make_plan(tmp_path, search=search, candidates=3)
    assert [span.whole for span in plan.search.values()] == [False, True]


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"hyperparameters.learning_rat": [1, 2]}, "Did you mean 'learning_rate'"),
        ({"learning_rate": [1, 2]}, "unknown key 'learning_rate'"),
        ({"hyperparameters": {"learning_rate": [1]}}, "hyperparameters.learning_rate"),
        ({"behaviors.Maze.max_steps": [1, 2]}, "inside the behavior"),
        ({RATE: {"low": 1, "high": 0.1}}, "should be below high"),
        ({RATE: {"low": 0, "high": 1, "log": True}}, "above 0"),
        ({RATE: {"low": 0, "high": 1}}, "greater than 0"),
        ({RATE: {"low": 0.1, "hihg": 1}}, "Did you mean 'high'"),
        ({RATE: []}, "list of 1 to"),
        ({RATE: 0.1}, "list of 1 to"),
        ({RATE: [0.1, 0.1]}, "given twice"),
        ({RATE: [0.1, "fast"]}, "should be a number"),
        ({"reward_signals.extrinsic.gamma": {"low": 0.9, "high": 1.1}}, "less than or equal to 1"),
        ({"hyperparameters.n_step": {"low": 1, "high": 2.5}}, "valid integer"),
        ({"hyperparameters.double": {"low": 0, "high": 1}}, "takes a list"),
        ({"hyperparameters.beta": [0.1, 0.2]}, "dqn has no use for it"),
        ({"time_horizon": [8, 16]}, "dqn joins the steps"),
        ({"hyperparameters.priority_exponent": [0.1, 0.2]}, "prioritized_replay is off"),
        ({"network_settings.memory": [{"sequence_length": 4}, {"sequence_length": 32}]}, "above batch_size"),
        ({"summary_freq": [10, 20]}, "would not change"),
        ({"trainer_type": ["dqn", "fastppo"]}, "fast_ppo"),
        ({"environment_parameters.size": [1, 2]}, "not in the base config"),
        ({"hyperparameters": [{}], RATE: [0.1]}, "lies inside"),
        (
            {"hyperparameters.batch_size": [16, 512], "hyperparameters.buffer_size": [1000, 200]},
            "batch_size 512 is above buffer_size 200",
        ),
    ],
)
def test_a_senseless_search_is_refused(tmp_path, search, message):
    with pytest.raises(DojoError, match=message):
        make_plan(tmp_path, search=search, candidates=1)


def test_a_key_that_matters_to_some_candidates_is_accepted(tmp_path):
    search = {
        "hyperparameters.prioritized_replay": [False, True],
        "hyperparameters.priority_exponent": [0.4, 0.6],
    }
    assert make_plan(tmp_path, search=search).candidates == 4


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": 1}, "Did you mean 'seeds'"),
        ({"seeds": []}, "at least 1"),
        ({"seeds": [1, 1]}, "twice"),
        ({"config": "absent.yaml"}, "Cannot read"),
        ({"search": {RATE: {"low": 0.1, "high": 1}}}, "candidates: N"),
        ({"search": {RATE: [0.1, 0.2]}, "candidates": 3}, "only 2"),
        ({"search": {RATE: {"low": 0.1, "high": 1}}, "candidates": 1e9}, "the most is 10,000"),
        ({"stop_early": {"after_steps": 100}}, "waits for 4 candidates"),
        (
            {"search": {RATE: [0.1, 0.2]}, "stop_early": {"after_steps": 400, "after_candidates": 1}},
            "max_steps",
        ),
        ({"behavior": "Labyrinth"}, "is 'Maze'"),
        ({"base": {"checkpoint_settings": {"resume": True}}}, "from the start"),
        (
            {"base": {"environment_parameters": {"textbook_reward": UNIFORM}}},
            "evaluation.parameters.textbook",
        ),
        ({"evaluation": {"parameters": {"size": 1}}}, "Maze reads no environment parameter 'size'"),
        ({"scene": {}}, "either --sim or --env"),
        ({"scene": {"sim": "maze", "env_path": "player"}}, "Choose one"),
        ({"scene": {"sim": "ball"}}, "no behavior '3DBall'"),
        ({"scene": {"sim": "maze", "no_graphics": True}}, "needs --env"),
        ({"scene": {"env_path": "player", "agents": 2}}, "needs --sim"),
        (
            {"scene": {"env_path": "player"}, "base": {"behaviors": {"A": MAZE, "B": MAZE}}},
            "which behavior",
        ),
    ],
)
def test_a_senseless_sweep_is_refused(tmp_path, keys, message):
    with pytest.raises(DojoError, match=message):
        make_plan(tmp_path, **keys)


def test_a_value_reaches_only_the_searched_behavior(tmp_path):
    base = {"behaviors": {"Maze": MAZE, "Other": MAZE}}  # saved as an anchor and an alias
    behaviors = make_plan(tmp_path, base=base).config_with({RATE: 0.5})["behaviors"]
    assert behaviors["Maze"]["hyperparameters"] == {**MAZE["hyperparameters"], "learning_rate": 0.5}
    assert behaviors["Other"] == MAZE


def test_models_are_scored_at_the_base_value_of_a_searched_parameter(tmp_path):
    base, search = {"environment_parameters": {"size": 3}}, {"environment_parameters.size": [1, 2]}
    with pytest.raises(DojoError, match="Maze reads no environment parameter 'size'"):
        make_plan(tmp_path, base=base, search=search)
    plan = make_plan(tmp_path, {"env_path": "player"}, base=base, search=search)
    assert plan.config_with({"environment_parameters.size": 2})["environment_parameters"] == {"size": 2}
    assert plan.evaluation.parameters == {"size": 3}


def test_the_base_config_may_ask_for_several_players_of_the_flags_build(tmp_path):
    plan = make_plan(tmp_path, {"env_path": "player"}, base={"env_settings": {"num_envs": 3}})
    assert (plan.scene.env_path, plan.scene.num_envs) == (str(Path("player").absolute()), 3)


def self_play_plan(folder, scene=None, **keys):
    base = config_of({Duel: quick_entry("dqn", self_play={})})
    return make_plan(folder, scene or {"sim": sim(Duel)}, base=base, **keys)


@pytest.mark.parametrize(("game", "opponent"), [(Duel, "random"), (Side, None)])
def test_auto_is_scored_by_matches_if_the_game_has_teams(tmp_path, game, opponent):
    base = config_of({game: {"trainer_type": "auto", "max_steps": 1000}})
    assert make_plan(tmp_path, {"sim": sim(game)}, base=base).evaluation.opponent == opponent


@pytest.mark.parametrize(
    ("game", "behavior", "opponent"), [("soccer", "Soccer", "random"), ("maze", "Maze", None)]
)
def test_a_build_is_asked_for_its_teams_unless_it_is_on_a_cluster(
    tmp_path, monkeypatch, game, behavior, opponent
):
    monkeypatch.setenv("GRPC_DNS_RESOLVER", "native")  # gRPC's own may ask a name server about localhost
    file = write_sweep(tmp_path, {"behaviors": {behavior: {"trainer_type": "auto", "max_steps": 1000}}})
    build = {"env_path": SCRIPTS / "mlagents-dojo-player", "env_args": ["--sim", game]}
    assert read_plan(file, build).evaluation.opponent == opponent
    assert read_plan(file, {"env_path": "elsewhere"}, on_cluster=True).evaluation.opponent is None


def test_self_play_is_scored_against_random_play_or_a_file_whose_content_is_noted(tmp_path):
    assert self_play_plan(tmp_path, search={"self_play.window": [1, 5]}).evaluation.opponent == "random"
    plans = []
    for logit in 1, 2:
        models.table([[logit, 0], [0, 0]]).save(tmp_path / "rival.onnx")
        plans.append(self_play_plan(tmp_path, evaluation={"opponent": "rival.onnx"}))
    assert plans[0].evaluation.opponent == str(tmp_path / "rival.onnx")
    assert plans[0] != plans[1]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"stop_early": {"after_steps": 1}}, "in self_play rank nothing"),
        ({"evaluation": {"opponent": "absent.onnx"}}, "absent.onnx"),
        ({"evaluation": {"opponent": "maze.onnx"}}, "does not fit"),
        ({"scene": {"sim": sim(Side)}}, "need two teams"),
        ({"scene": {"env_path": "game"}, "evaluation": {"opponent": "scripted"}}, "needs --sim"),
    ],
)
def test_a_self_play_sweep_that_could_not_be_scored_is_refused(tmp_path, keys, words):
    models.maze_solver().save(tmp_path / "maze.onnx")
    with pytest.raises(DojoError, match=words):
        self_play_plan(tmp_path, **keys)
