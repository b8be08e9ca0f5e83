"""The scene is described in one file, whose flags reach every command and function."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def reached(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new_flag")
    program = [sys.executable, str(Path(__file__).with_name("new_flag.py"))]
    done = subprocess.run(program, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "reached.json").read_text())


@pytest.mark.parametrize("name", ["train", "eval", "check", "doctor", "pretrain", "sweep"])
def test_a_flag_that_is_added_to_one_file_reaches_every_command(reached, name):
    assert reached[f"mlagents-dojo {name}"] == 7


@pytest.mark.parametrize(
    "name", ["train", "evaluate", "check", "doctor", "gym_env", "vector_env", "parallel_env"]
)
def test_it_reaches_every_function(reached, name):
    assert reached[name] == 7


@pytest.mark.parametrize("name", ["worker", "a trial's training", "a trial's score"])
def test_it_reaches_those_who_get_the_scene_from_another_process(reached, name):
    assert reached[name] == 7
