"""What the plugin does for the connection of `mlagents-learn`."""

import os
from contextlib import closing

import pytest
from mlagents.trainers import cli_utils
from mlagents.trainers.settings import RunOptions, TrainerSettings

from dojo_trainers.plugin import host
from tests.runs.commands import LEARN, Project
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
