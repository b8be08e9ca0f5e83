import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mlagents_dojo as dojo
from dojo_bridge.evaluation.scorer import Moment
from dojo_bridge.evaluation.watchers import draw
from dojo_bridge.judging import play_sim
from dojo_sims.game import GameSpec, Sensor
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.ports import free_port
from tests.unity.scenes import SCENES

PLAYER = str(Path(sys.executable).with_name("mlagents-dojo-player"))
COMMAND = str(Path(sys.executable).with_name("mlagents-dojo"))


@pytest.fixture
def solver(tmp_path):
    return str(models.maze_solver().save(tmp_path / "Maze.onnx"))


def evaluate(capsys, *arguments):
    assert main(["eval", "--json", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_maze_shows_its_score_and_path(solver, capsys):
    assert main(["eval", solver, "--sim", "maze", "--deterministic"]) == 0
    printed = capsys.readouterr().out
    assert "0.940 to 0.940" in printed
    assert "0 -> 1 -> 5 -> 9 -> 10 -> 11 -> 15 (6 steps)" in printed


def test_a_model_as_good_as_the_script_scores_100(solver, capsys):
    result = evaluate(capsys, solver, "--sim", "maze", "--scripted", "--episodes", 12)
    assert result["mean_reward"] == pytest.approx(0.94)
    assert result["random"]["mean_reward"] < 0.7
    assert result["normalised_score"] == pytest.approx(100)
    assert result["stats"] == {"Maze/Steps to goal": 6}


def test_a_seed_repeats_and_a_parameter_arrives(solver, capsys):
    flags = solver, "--sim", "maze", "--epsilon", 0.5, "--set", "textbook_reward=1", "--seed"
    first, again, other = (evaluate(capsys, *flags, seed) for seed in (1, 1, 2))
    assert first["lengths"] == again["lengths"] != other["lengths"]
    assert first["rewards"] == pytest.approx(1 / np.array(first["lengths"]))


def test_the_video_has_a_frame_for_each_cell_of_the_path(solver, capsys, tmp_path):
    evaluate(capsys, solver, "--sim", "maze", "--video", tmp_path / "maze.gif", "--fps", 4)
    with Image.open(tmp_path / "maze.gif") as video:
        assert (video.n_frames, video.info["duration"]) == (7, 250)


@pytest.mark.parametrize(
    ("name", "channels", "shown"),
    [
        ("Camera", 3, [0, 1, 2]),
        ("StackingSensor_size2_Camera", 6, [3, 4, 5]),
        ("StackingSensor_size3_Grey", 3, [2, 2, 2]),
    ],
)
def test_a_scene_is_filmed_through_the_newest_frame_of_its_camera(name, channels, shown):
    spec = GameSpec("Any", (Sensor(name, (channels, 4, 5), picture=True),))
    observation = np.arange(channels, dtype=np.uint8)[:, None, None] * np.ones((4, 5), np.uint8)
    picture = draw(Moment(spec, 0, 0, 0, [observation], None, 0.0, False), game=None)
    assert (picture.shape, picture[3, 4].tolist()) == ((4, 5, 3), shown)


def test_one_behavior_of_a_built_player_beside_random_play(solver):
    flags = ["--json", "--random", "--episodes", "6", "--max-steps", "20", "--set", "textbook_reward=1"]
    scene = ["--behavior", "Maze", "--other", "3DBall=idle", "--env", PLAYER, "--base-port", str(free_port())]
    games = ["--env-args", "--sim", "ball", "--sim", "maze", "--agents", "2"]
    done = subprocess.run([COMMAND, "eval", solver, *flags, *scene, *games], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["rewards"] == pytest.approx([1 / 6] * 6)
    assert result["path"] == [0, 1, 5, 9, 10, 11, 15]
    assert result["random"]["episodes"] == 6
    assert result["random"]["cut_off"] > 0


def test_the_editor_is_awaited_and_the_output_stays_json(solver):
    port = str(free_port())
    with subprocess.Popen([PLAYER, "--sim", "maze", "--mlagents-port", port, "--wait", "120"]) as editor:
        done = subprocess.run(
            [COMMAND, "eval", solver, "--json", "--base-port", port], capture_output=True, text=True
        )
        editor.terminate()
    assert json.loads(done.stdout)["mean_reward"] == pytest.approx(0.94)
    assert "Press Play" in done.stderr


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--sim", "ball"], "does not fit '3DBall'"),
        (["--sim", "maze", "--behavior", "Mace"], "is 'Maze', not 'Mace'"),
        (["--sim", "maze", "--time-scale", "1"], "--time-scale needs --env or the Editor"),
        (["--sim", "maze", "--video", "film.mp4"], "film.gif"),
        (["--sim", "tests.evaluation.games:Uneven", "--scripted"], "no scripted player"),
        (["--agents", "3"], "--agents needs --sim"),
    ],
)
def test_what_cannot_be_done_is_refused(solver, capsys, flags, complaint):
    assert main(["eval", solver, *flags]) == 1
    printed = capsys.readouterr()
    assert complaint in printed.err
    assert not printed.out


@pytest.mark.parametrize("flag", ["--set", "--other"])
def test_a_name_that_is_given_twice_is_refused(solver, capsys, flag):
    assert main(["eval", solver, flag, "a=1", flag, "a=0"])
    assert f"{flag} names a twice" in capsys.readouterr().err


def test_no_model_is_a_refusal(tmp_path, capsys):
    assert main(["eval", str(tmp_path / "Maze.onnx"), "--sim", "maze"]) == 1
    assert "no model file" in capsys.readouterr().err


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.sim)
def test_every_built_in_game_is_filmed(scene, tmp_path):
    flags = ["--sim", scene.sim, "--episodes=1", "--max-steps=12", f"--video={tmp_path / 'game.gif'}"]
    assert main(["eval", str(scene.model), *flags]) == 0
    with Image.open(tmp_path / "game.gif") as video:
        assert video.n_frames > 1  # equal frames are merged


@pytest.mark.parametrize("command", [["eval", "--sim", "maze"], ["check"]])
def test_a_checkpoint_in_place_of_a_model_points_to_export(command, tmp_path, capsys):
    (checkpoint := tmp_path / "Maze-100.pt").write_bytes(b"PK")
    assert main([*command, str(checkpoint)]) == 1
    assert f"mlagents-dojo export {checkpoint}" in capsys.readouterr().err


UNIFORM = "{sampler_type: uniform, sampler_parameters: {min_value: 0, max_value: 0.5}}"
ENDS = "completion_criteria: {behavior: Maze}"
CURRICULUM = (
    f"{{curriculum: [{{name: a, value: 2, {ENDS}}}, {{name: b, value: 3, {ENDS}}}, {{name: c, value: 4}}]}}"
)


def write_run(folder, parameters):
    (folder / "configuration.yaml").write_text(f"environment_parameters: {parameters}")
    (folder / "run_logs").mkdir()
    (folder / "run_logs/training_status.json").write_text('{"level": {"lesson_num": 1}}')


@pytest.fixture
def echo(tmp_path):
    """It earns the parameter `level`."""
    return models.echo(1).save(tmp_path / "Uneven.onnx")


LEVEL = ["--sim", "tests.evaluation.games:Uneven", "--agents", 1, "--deterministic"]


@pytest.mark.parametrize(
    ("parameters", "flags", "level", "named"),
    [
        ("{level: 7, for_another_game: 5}", [], 7, {"level": "7"}),
        (f"{{level: {CURRICULUM}}}", [], 3, {"level": "3"}),
        ("{level: 7}", ["--set", "level=0"], 0, {}),
        ("{level: 7}", ["--default-parameters"], 1, {}),
        ("[", ["--default-parameters"], 1, {}),
        ("{for_another_game: 5}", [], 1, {}),
        ("null", [], 1, {}),
    ],
)
def test_a_model_plays_with_the_parameters_of_its_run(
    echo, parameters, flags, level, named, tmp_path, capsys
):
    write_run(tmp_path, parameters)
    result = evaluate(capsys, echo, *LEVEL, *flags)
    assert (result["mean_reward"], result["trained_with"]) == (level, named)


def test_a_sampler_draws_for_each_episode_and_the_same_for_each_model(echo, tmp_path):
    write_run(tmp_path, f"{{level: {UNIFORM}}}")
    twin = models.echo(1).save(tmp_path / "twin.onnx")
    result = dojo.evaluate([echo, twin], sim=LEVEL[1], agents=1, deterministic=True)
    first, second = (score.rewards for score in result.scores.values())
    assert first == second
    assert len(set(first)) == 30
    assert 0 < min(first) < 0.1 < 0.4 < max(first) < 0.5
    assert "level = Uniform sampler: min=0.0, max=0.5" in str(result)


def test_every_way_to_score_uses_the_parameters_of_the_run(solver, tmp_path):
    write_run(tmp_path, "{textbook_reward: 1}")
    assert dojo.evaluate(solver, sim="maze").mean == pytest.approx(1 / 6)
    assert play_sim(solver, "maze", episodes=3).mean == pytest.approx(1 / 6)


def test_a_run_whose_parameters_cannot_be_read_gets_no_score(solver, tmp_path):
    write_run(tmp_path, "[")
    with pytest.raises(
        dojo.DojoError, match=r"(?s)Cannot tell the environment parameters.*--default-parameters"
    ):
        dojo.evaluate(solver, sim="maze")


def test_a_life_ends_no_episode_in_a_score(tmp_path):
    (scene,) = (each for each in SCENES if each.sim == "arcade")
    (model := tmp_path / "Arcade.onnx").write_bytes(scene.model.read_bytes())
    keywords = {"episodes": 2, "agents": 2, "epsilon": 1}
    whole_games = play_sim(model, "arcade", **keywords).lengths
    write_run(tmp_path, "{life_ends_episode: 1}")
    assert play_sim(model, "arcade", **keywords).lengths == whole_games
    assert play_sim(model, "arcade", parameters={"life_ends_episode": 1}, **keywords).lengths < whole_games
