"""What the plugin does for the connection of `mlagents-learn`."""

import os
import subprocess
from contextlib import closing
from functools import partial

import pytest
from mlagents.trainers import cli_utils
from mlagents.trainers.settings import RunOptions, TrainerSettings
from mlagents_envs.environment import UnityEnvironment

from dojo_trainers.plugin import host
from tests.ports import free_port
from tests.runs.commands import LEARN, ROOT, SCRIPTS, Project, sim
from tests.runs.games import Side
from tests.runs.setups import side_config
from tests.wire.games import Crashing


@pytest.fixture(autouse=True)
def _no_flags(monkeypatch):
    monkeypatch.setattr(cli_utils.DetectDefault, "non_default_args", set())


def prepared(trainer_type, **env_settings):
    options = RunOptions()
    options.behaviors = {"Cube": TrainerSettings(trainer_type, hyperparameters=None)}
    vars(options.env_settings).update(env_settings)
    assert host.prepare(options) == []
    return options.env_settings


@pytest.mark.parametrize(
    ("trainer_type", "settings", "seconds"),
    [("dqn", {}, 3600), ("dqn", {"timeout_wait": 5}, 5), ("dqn", {"env_path": "Game"}, 60), ("ppo", {}, 60)],
)
def test_the_editor_may_pause_for_an_hour(trainer_type, settings, seconds):
    assert prepared(trainer_type, **settings).timeout_wait == seconds


def test_built_players_inherit_a_way_round_the_proxy(monkeypatch):
    monkeypatch.setattr(os, "environ", {"http_proxy": "http://127.0.0.1:9"})
    prepared("dqn", env_path="Game")
    assert os.environ["no_proxy"] == "localhost"


def test_the_log_of_each_crash_is_kept(tmp_path):
    config = {"behaviors": {"Probe": {"trainer_type": "fast_ppo"}}}
    with closing(Project(tmp_path)) as project:
        command = project.start(
            LEARN, config, "--restarts-rate-limit-period-s=600", games=[Crashing], agents=1
        )
        command.exit_code()
    logs = (tmp_path / "results/run/run_logs").glob("Player-0-crash-*.log")
    assert ["fell through the floor" in log.read_text() for log in logs] == [True, True], command.output


def test_stop_in_the_editor_saves_and_another_play_goes_on(tmp_path):
    port, config = free_port(), side_config(max_steps=10**9, checkpoint_interval=10**9, summary_freq=640)
    play = [SCRIPTS / "mlagents-dojo-player", f"--sim={sim(Side)}", "--agents=32", f"--mlagents-port={port}"]
    with closing(Project(tmp_path)) as project:
        prepare = partial(setattr, UnityEnvironment, "DEFAULT_EDITOR_PORT", port)
        command, results = project.start(LEARN, config, prepare=prepare), project.results(Side)
        command.wait_for("Listening on port")
        with subprocess.Popen(play, cwd=ROOT) as editor:
            try:
                command.wait_for("Step: 640")
            finally:
                editor.terminate()
        command.wait_for("The Editor stopped, and the run is saved.")
        saved = results.checkpoint.step
        assert saved >= 640
        assert results.model.exists()

        command.wait_until(lambda: command.output.count("Listening on port") == 2)
        with subprocess.Popen(play, cwd=ROOT) as editor:
            try:
                command.wait_for(f"Step: {saved // 640 * 640 + 640}")
                command.press_ctrl_c()
                command.exit_code()
            finally:
                editor.terminate()
    assert results.checkpoint.step > saved
