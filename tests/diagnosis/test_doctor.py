import subprocess
import sys

import numpy as np
import pytest

import mlagents_dojo as dojo
from dojo_sims.catalog import GAMES, make_game
from dojo_sims.game import Sensor
from dojo_trainers.config.run_config import read_config
from dojo_trainers.run.start import Launch, build_learner
from mlagents_dojo.cli import main
from tests.diagnosis import faults
from tests.ports import free_port
from tests.runs.commands import SCRIPTS, sim

PATIENT = 600  # seconds, so that a busy machine plays as many steps


@pytest.fixture(autouse=True)
def _short_play(monkeypatch):
    monkeypatch.setattr("dojo_bridge.doctor.random_play.ENOUGH_STEPS", 2000)


def examine(game, **keywords):
    return dojo.doctor(sim=sim(game), seconds=PATIENT, **{"agents": 32} | keywords)


def kinds(diagnosis):
    return [finding.kind for found in diagnosis.findings.values() for finding in found]


def settings_for(game, diagnosis, folder):
    """The starting config is read as a user's, and its learner is built for the game."""
    (path := folder / "start.yaml").write_text(diagnosis.config)
    spec = make_game(sim(game)).spec
    settings = read_config(path).behavior(spec.behavior)
    build_learner(spec, settings, Launch())
    return settings


@pytest.mark.parametrize("name", faults.IN_THE_SCENE)
def test_each_planted_fault_is_named_and_nothing_else(name):
    fault = faults.IN_THE_SCENE[name]
    assert kinds(examine(fault.game, agents=fault.agents)) == [fault.kind]


# The games with images are played by `python -m benchmarks.findings`.
@pytest.mark.parametrize("game", [name for name in GAMES if name not in ("arcade", "race-vision")])
def test_a_sample_game_has_no_false_finding_and_gets_a_config_that_fits(tmp_path, game):
    diagnosis = examine(game, agents=24)
    assert kinds(diagnosis) == (["no-reward"] if game == "keydoor" else [])  # which is what it is for
    settings = settings_for(game, diagnosis, tmp_path)
    assert settings.trainer_type == "auto"
    assert settings.self_play is None  # auto finds the teams itself


def test_the_text_gives_the_facts_and_then_the_findings(capsys):
    assert main(["doctor", "--sim", sim(faults.OnlyTimeCosts), "--agents", "100", "--seconds", "600"]) == 0
    facts, speed, findings = capsys.readouterr().out.split("\n\n")
    title, sensor, *others = facts.splitlines()
    assert title == "Walk: 100 agents, 2,000 steps of random play"
    assert sensor.startswith("  Sensor    'VectorSensor' (2): -")
    assert others == [
        "  Actions   discrete branches [3]",
        "  Rewards   -0.01, in 95% of the steps",  # the last 100 have no outcome yet
        "  Episodes  100 ended, 100 of them by a time limit",
        "  Length    always 10 decisions",
        "  Earned    always -0.1 in an episode",
    ]
    assert speed.endswith("steps a second.")
    assert findings.startswith("1 finding:\n- Walk: All 100 episodes have earned -0.1")


class PaidMuchLater(faults.PaidLate):
    length = 500


def test_the_starting_config_holds_the_cures(tmp_path):
    def cured(game):
        return settings_for(game, examine(game), tmp_path)

    assert cured(faults.Unpaid).reward_signals.curiosity is None  # auto seeks new states itself
    assert cured(PaidMuchLater).reward_signals.extrinsic.gamma == 0.998
    assert cured(faults.PaidInPoints).reward_signals.extrinsic.strength == 1  # auto scales them


@pytest.mark.parametrize("side", [4, 20])
def test_the_starting_config_has_an_encoder_for_any_image(tmp_path, monkeypatch, side):
    camera = Sensor("Camera", (1, side, side), picture=True)
    monkeypatch.setattr(faults.Walk, "spec", faults.with_sensors(camera, faults.VECTOR))
    monkeypatch.setattr(faults.Walk, "other_sensors", lambda _: [np.zeros((32, *camera.shape), np.uint8)])
    assert settings_for(faults.Walk, examine(faults.Walk), tmp_path).network_settings.has_light_encoder


def test_parameters_reach_the_game_and_the_written_config(tmp_path):
    path = tmp_path / "maze.yaml"
    diagnosis = examine("maze", parameters={"textbook_reward": 1}, write=path)
    assert "-0.01" not in str(diagnosis)
    assert list(read_config(path).environment_parameters) == ["textbook_reward"]


def test_too_short_a_play_says_so():
    assert "Raise --seconds" in str(dojo.doctor(sim="maze", seconds=1e-9))


def test_a_slow_player_is_named_with_its_flags(monkeypatch):
    monkeypatch.setattr("dojo_bridge.doctor.examine.SLOW_SCENE", 1e9)
    diagnosis = dojo.doctor(
        env=SCRIPTS / "mlagents-dojo-player",
        env_args=["--sim=soccer", "--sim=ball"],
        base_port=free_port(),
        behavior="Soccer",
        seconds=PATIENT,
    )
    [finding] = diagnosis.findings["Soccer"]
    assert (finding.kind, "--no-graphics" in finding.cure) == ("slow-game", True)
    assert str(diagnosis).startswith("Soccer: 32 agents in groups on 2 teams")
    assert "3DBall" not in str(diagnosis)


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"write": "mine.yaml"}, "is there already"),
        ({"write": "mine.txt"}, "must name a .yaml"),
        ({"seconds": 0}, "seconds"),
        ({"behavior": "Mace"}, "is 'Maze', not 'Mace'"),
        ({"parameters": {"gravity": 1}}, "reads no environment parameter 'gravity'"),
        ({"time_scale": 5}, "needs --env or the Editor"),
    ],
    ids=str,
)
def test_bad_input_is_refused_and_changes_nothing(tmp_path, monkeypatch, keywords, complaint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("mine")
    with pytest.raises(dojo.DojoError, match=complaint):
        dojo.doctor(sim="maze", **keywords)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_playing_a_scene_needs_no_pytorch():
    code = "import sys, mlagents_dojo as d; d.doctor(sim='maze', seconds=0.1); exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
