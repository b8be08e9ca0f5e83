"""A run's folder has one owner, and stays as it was until there is something to save."""

import json
import shlex
import shutil
import socket
from dataclasses import replace

import pytest
import yaml

from dojo_trainers.core.errors import DojoError
from dojo_trainers.results.folder import RunFolder
from tests.runs.commands import DIRECT, expect_a_dead_worker, same_tensors
from tests.runs.games import EarlyGlitch, Side
from tests.runs.setups import curriculum, side_config

FOREVER = 10**9
LESSONS = curriculum(1.0, 2.0, 3.0, measure="progress", threshold=0.1)


@pytest.mark.parametrize("flag", ["--force", "--resume"])
def test_a_scene_that_dies_before_an_update_leaves_the_earlier_run_whole(project, trained, driver, flag):
    files = trained.all_files()
    command = project.start(
        driver, side_config(summary_freq=32), flag, games=[EarlyGlitch], prepare=expect_a_dead_worker
    )
    assert command.exit_code() == 1
    assert "NaN" in command.output
    assert trained.all_files() == files


def test_force_and_then_a_refusal_leaves_the_earlier_run_whole(project, trained, driver):
    files = trained.all_files()
    assert "no sensor 'eye'" in project.refusal(
        driver, side_config(hidden_sensors=["eye"]), "--force", games=[Side]
    )
    assert trained.all_files() == files


def test_force_and_then_a_taken_port_or_no_scene_leaves_the_earlier_run_whole(project, trained):
    files = trained.all_files()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = f"--base-port={taken.getsockname()[1]}"
        project.refusal(DIRECT, side_config(), "--force", port)
    project.refusal(DIRECT, side_config(), "--force", port, "--timeout-wait=1")
    assert trained.all_files() == files


def test_a_forced_run_keeps_its_curves_from_before_its_first_update_and_none_of_the_earlier(project, driver):
    project.train(DIRECT, side_config(max_steps=96, summary_freq=96, buffer_init_steps=0), games=[Side])
    project.train(driver, side_config(max_steps=256, summary_freq=64), "--force", games=[Side])
    assert list(project.results(Side).statistics()["Environment/Cumulative Reward"]) == [64, 128, 192, 256]


def test_a_run_that_never_trained_does_not_use_up_its_id(project, driver):
    project.refusal(driver, side_config(hidden_sensors=["eye"]), games=[Side])
    assert (
        project.start(driver, side_config(), games=[EarlyGlitch], prepare=expect_a_dead_worker).exit_code()
        == 1
    )
    project.train(driver, side_config(max_steps=256), games=[Side])
    assert project.results(Side).numbered_steps() == [256]
    assert "holds an earlier run" in project.refusal(driver, side_config(), games=[Side])


def test_a_second_command_on_a_run_id_is_refused_and_a_kill_frees_it(project, driver):
    config = side_config(max_steps=FOREVER, checkpoint_interval=256)
    first, results = project.start(driver, config, games=[Side]), project.results(Side)
    first.wait_until(results.checkpoint_file.exists)
    for second, flag in [(DIRECT, "--force"), (driver, "--resume")]:
        assert "Another command is training into" in project.refusal(second, config, flag, games=[Side])
    first.kill()
    project.train(DIRECT, side_config(max_steps=results.checkpoint.step + 32), "--resume", games=[Side])


def test_lessons_travel_in_the_checkpoint(project, driver):
    project.train(DIRECT, side_config(max_steps=256) | LESSONS, games=[Side])
    results = project.results(Side)
    assert results.checkpoint.lessons == {"pay": 2}
    results.status_file.write_text(json.dumps(results.status | {"pay": {"lesson_num": 0}}))
    config = side_config(max_steps=320, summary_freq=320) | LESSONS
    project.train(driver, config, "--resume", games=[Side])
    assert results.statistics()["Side/Pay"][320] == 3
    assert results.status["pay"] == {"lesson_num": 2}


def test_a_behavior_that_force_left_behind_has_no_say_in_the_lessons(trained):
    (earlier := trained.run_folder / "Renamed").mkdir()
    (earlier / "checkpoint.pt").write_bytes(replace(trained.checkpoint, lessons={"pay": 2}).encode())
    trained.checkpoint_file.write_bytes(replace(trained.checkpoint, lessons={"pay": 1}).encode())
    folder = RunFolder(trained.run_folder, resume=True)
    folder.read_status()
    assert folder.status.lessons == {"pay": 1}


@pytest.mark.parametrize("kind", ["file", "read-only folder"])
def test_a_run_that_could_never_save_is_refused_at_the_start(tmp_path, monkeypatch, kind):
    if kind == "file":
        (tmp_path / "run").touch()
    else:
        (tmp_path / "run").mkdir()
        monkeypatch.setattr("os.access", lambda *_: False)  # root may write anywhere
    with (
        pytest.raises(DojoError, match="written into"),
        RunFolder(tmp_path / "run", resume=False).takeover.held(),
    ):
        pass


@pytest.mark.parametrize(
    "content", ["[]", "{", '{"pay": 3}', '{"Side": {"checkpoints": [{}]}}', "[" * 10**5], ids=len
)
def test_a_damaged_status_file_is_named(project, trained, content):
    trained.status_file.write_text(content)
    assert "training_status.json is damaged" in project.refusal(
        DIRECT, side_config(), "--resume", games=[Side]
    )


@pytest.mark.plugin
def test_a_damaged_status_file_is_named_under_mlagents_learn_too(project, trained):
    trained.status_file.write_text("[]")
    refusal = project.refusal("mlagents-learn", side_config(), "--resume", games=[Side])
    assert "training_status.json is damaged" in refusal


def test_the_seed_that_was_drawn_is_on_record(project, driver):
    project.train(driver, side_config(max_steps=64), "--seed=-1", games=[Side])
    assert yaml.safe_load(project.results(Side).configuration_file.read_text())["env_settings"]["seed"] >= 0


def test_a_run_can_be_repeated_from_its_folder(project):
    project.train(DIRECT, side_config(max_steps=256), "--seed=-1", "--force", games=[Side], agents=16)
    first = project.results(Side)
    assert not yaml.safe_load(first.configuration_file.read_text())["checkpoint_settings"]["force"]
    program, train, file, *flags = shlex.split(
        first.configuration_file.read_text().split("\n")[0].split(": ")[1]
    )
    shutil.copy(first.configuration_file, project.folder / file)
    project.run(program, train, file, *flags).succeeds()
    assert first.checkpoint.trained
    assert same_tensors(first.checkpoint, project.results(Side, "NEW_ID").checkpoint)
