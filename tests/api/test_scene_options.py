"""`SceneOptions`: its keywords, its flags and its conflicts."""

import pickle
from pathlib import Path

import pytest

from dojo_bridge.envs.options import SceneOptions, SingleSceneOptions
from dojo_bridge.envs.probing import find_spec
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.errors import DojoError
from mlagents_dojo.cli import main


def test_options_come_back_from_json_and_from_a_pickle():
    options = SceneOptions.of({"env": Path("Game"), "env_args": ["-x"], "time_scale": 3, "agents": None})
    assert SceneOptions.model_validate_json(options.model_dump_json()) == options
    assert pickle.loads(pickle.dumps(options)) == options
    assert (options.env_path, options.time_scale) == ("Game", 3)


def test_keywords_win_over_the_config():
    config = read_config({"env_settings": {"num_areas": 2, "seed": 5}, "engine_settings": {"width": 9}})
    options = SceneOptions.of({"sim": ["maze", "ball"], "agents": 3, "seed": 6}, config)
    assert (options.num_areas, options.seed, options.width) == (2, 6, 9)
    assert options.own_flags == ["--sim=maze", "--sim=ball", "--agents=3"]


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"env": "Game", "num_envs": 2}, "unknown key 'num_envs'"),
        ({"no_graphics": True}, r"--no-graphics needs --env\."),
        ({"sim": "maze", "base_port": 6000}, "--base-port needs --env or the Editor"),
        ({"sim": ["maze", "ball"]}, "sim: should be a valid string"),
        ({"time_scale": 0}, "time_scale: should be greater"),
        ({"parameters": {"wind": "nan"}}, "parameters.wind"),
    ],
)
def test_what_one_copy_of_a_scene_cannot_do_is_refused(keywords, complaint):
    with pytest.raises(DojoError, match=complaint):
        SingleSceneOptions.of(keywords)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--set", "gravity=1", "--set", "gravity=2"], "--set names gravity twice"),
        (["--set", "gravity"], "is not of the form NAME=VALUE"),
        (["--agents", "many"], "invalid int value"),
        (["--agents", "0"], "agents: should be greater"),
    ],
)
def test_a_bad_flag_is_an_error_like_any_other(capsys, flags, complaint):
    assert main(["doctor", "--sim", "ball", *flags]) == 1
    assert complaint in capsys.readouterr().err


def test_a_behavior_is_found_by_playing():
    scene = SceneOptions(sim=["maze", "ball"])
    assert find_spec(scene.open(), "3DBall").continuous_size == 2
    with pytest.raises(DojoError, match=r"\['3DBall', 'Maze'\]. Choose one with --behavior"):
        find_spec(scene.open(), None)
