"""Heuristic Only, without a trainer: keys move the agents, and the views show it."""

import json
import subprocess

import pytest

from dojo_sims import maze
from tests.unity.project import DOJO, scene_player


def poses_after(scene, keys):
    """Holds each key, or "" for none, for one tick. Returns the first area's transforms by name."""
    player = scene_player(DOJO / scene, views=True, heuristic=True)
    result = subprocess.run([player, "--keys", ",".join(keys)], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert "WARNING" not in result.stderr
    return json.loads(result.stdout)


def cell_under(position):
    return round(1.5 - position["z"]) * maze.SIDE + round(position["x"] + 1.5)


@pytest.mark.parametrize(
    ("keys", "cell"),
    [
        ([""] * 50, 0),
        (["UpArrow", "", "A"], 0),
        (["RightArrow", "", "S", "", "DownArrow", "", "D"], 10),
        (["DownArrow"] * 15, 4),
        (["DownArrow"] * 16, 8),
    ],
)
def test_a_press_takes_one_step_in_the_maze_and_a_held_key_repeats(keys, cell):
    assert cell_under(poses_after("Maze/Maze.unity", keys)["Walker"]["position"]) == cell


@pytest.mark.parametrize(("key", "axis", "sign"), [("RightArrow", "x", 1), ("S", "z", -1)])
def test_the_ball_rolls_the_way_of_the_key(key, axis, sign):
    def ball_after(ticks):
        return poses_after("Ball/3DBall.unity", [key] * ticks)["Ball"]["position"][axis]

    assert sign * (ball_after(35) - ball_after(1)) > 0.1
