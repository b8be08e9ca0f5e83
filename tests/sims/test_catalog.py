import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dojo_sims.catalog import GAME_OF_BEHAVIOR, GAMES, find_board, make_game
from dojo_sims.game import Actions, GameError, Sensor


@pytest.mark.parametrize("name", GAMES)
def test_every_built_in_game_reports_what_its_spec_says(name):
    game = make_game(name, 12)
    game.reset()
    observations = game.step(game.scripted_actions()).deciding.observations
    expected = [
        ((12, *sensor.shape), "uint8" if sensor.picture else "float32") for sensor in game.spec.sensors
    ]
    assert [(observation.shape, observation.dtype) for observation in observations] == expected


def test_ball_has_the_twelve_agents_of_unitys_scene():
    assert len(make_game("ball").agents) == 12


def test_the_manuals_own_game_is_found_in_the_current_directory_and_plays(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/reference/games.md").read_text(encoding="utf-8")
    (tmp_path / "guess.py").write_text(manual.split("```python")[-1].split("```")[0])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    game = make_game("guess:Guess", 2)
    right, wrong = game.reset().deciding.observations[0].argmax(axis=1)
    tick = game.step(Actions(np.zeros((2, 0)), np.array([[right], [(wrong + 1) % 4]])))
    assert tick.ended.rewards.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mase", "Did you mean 'maze'"),
        ("3DBall", "Did you mean 'ball'"),
        ("no_such_module:Game", "No module named 'no_such_module'"),
        ("dojo_sims.maze:Labyrinth", "no subclass of dojo_sims.game.Game named 'Labyrinth'"),
        ("pathlib:Path", "no subclass"),
        ("./game.py:Game", "not of the form package.module:Class"),
    ],
)
def test_a_wrong_name_is_explained(name, message):
    with pytest.raises(GameError, match=message):
        make_game(name)


def test_no_agents_is_refused():
    with pytest.raises(GameError, match="at least one agent"):
        make_game("maze", 0)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("gym:CartPole-v1", "gymnasium", "gym"),
        ("gym:ALE/Pong-v5", "gymnasium", "atari"),
        ("gym:ALE/Pong-v5", "ale_py", "atari"),
    ],
)
def test_a_missing_package_names_its_extra(monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    if module == "gymnasium":
        monkeypatch.delitem(sys.modules, "dojo_sims.gym", raising=False)
    with pytest.raises(GameError, match=rf"mlagents-dojo\[{extra}\]"):
        make_game(name)


def test_the_catalog_has_each_games_behavior():
    assert {make_game(name, 12).spec.behavior: name for name in GAMES} == GAME_OF_BEHAVIOR


def test_a_board_is_known_by_its_behavior_and_sizes():
    spec = make_game("maze").spec
    assert find_board(replace(spec, sensors=(Sensor("Other name", (16,)),))).goal == 15
    for other in replace(spec, branches=(5,)), replace(spec, behavior="Mine"), make_game("ball").spec:
        assert find_board(other) is None
