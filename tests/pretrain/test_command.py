"""`mlagents-dojo pretrain`, from each kind of source."""

import re

import pytest

from dojo_sims.race import FEATURE_NAMES
from dojo_trainers.networks.embedding import ENCODER_FORMAT
from mlagents_dojo.cli import main
from tests.ports import free_port
from tests.pretrain.games import SPOT, RawSpot, record
from tests.runs.commands import ROOT
from tests.wire.harness import PLAYER


@pytest.fixture
def encoder(tmp_path):
    return tmp_path / "encoder.pt"


@pytest.fixture
def pretrain(encoder, capsys):
    def run(*flags, code=0):
        returned = main(["pretrain", str(encoder), "--threads=1", *map(str, flags)])
        printed = capsys.readouterr()
        assert returned == code, printed
        return printed.err if code else printed.out

    return run


def errors(output):
    """By feature: the encoder's error, and that of guessing the mean."""
    rows = re.findall(r"^(.+?) +([\d.e-]+) +([\d.e-]+) +(?:[\d.]+%|fixed)$", output, re.MULTILINE)
    return {name: (float(error), float(guess)) for name, error, guess in rows}


def assert_it_finds_the_spot(output):
    table = errors(output)
    assert table["Truth[2]"] == (0, 0)
    for error, guess in (table["Truth[0]"], table["Truth[1]"]):
        assert guess == pytest.approx(6.92, rel=0.25)  # the deviation of 24 equally likely places
        assert error < 0.4 * guess


def test_race_vision_needs_no_sensor_names(pretrain, encoder):
    output = pretrain("--sim=race-vision", "--pictures=3200", "--agents=64", "--epochs=3")
    assert "from the built-in player" in output
    assert "(whole episodes)" in output
    assert tuple(errors(output)) == FEATURE_NAMES
    error, guess = errors(output)["lateral error"]
    assert error < 0.6 * guess
    assert ENCODER_FORMAT.read(encoder)["shape"] == [3, 48, 64]


def test_from_a_built_player(pretrain, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    player = [f"--base-port={free_port()}", "--env", PLAYER, "--env-args", "--sim", SPOT]
    output = pretrain("--picture=Eye", "--labels=Truth", "--pictures=800", "--epochs=8", *player)
    assert "from random play" in output
    assert 'hidden_sensors: ["Truth"]' in output
    assert_it_finds_the_spot(output)


def test_from_a_demo_of_uncompressed_pictures(pretrain, tmp_path):
    record(tmp_path / "play.demo", RawSpot(1, 0), 800)
    assert_it_finds_the_spot(pretrain("--labels=Truth", "--epochs=8", "--demos", tmp_path / "play.demo"))


def test_a_seed_gives_the_same_encoder_and_only_force_replaces_it(pretrain, encoder):
    flags = "--sim", SPOT, "--labels=Truth", "--pictures=100", "--epochs=1"
    pretrain(*flags)
    first = encoder.read_bytes()
    assert "--force" in pretrain(*flags, "--seed=1", code=1)
    assert encoder.read_bytes() == first
    pretrain(*flags, "--force", "--seed=1")
    assert encoder.read_bytes() != first
    pretrain(*flags, "--force")
    assert encoder.read_bytes() == first


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--sim", SPOT], "Name a vector sensor with --labels. The sensors of Spot are 'Eye' (3x36x36), 'Tr"),
        (["--sim", SPOT, "--labels=truth"], "Did you mean 'Truth'?"),
        (["--sim", SPOT, "--labels=Eye"], "there is no vector sensor 'Eye'"),
        (["--sim=maze"], "Name a picture sensor"),
        (["--sim=race-vision", "--pictures=100000000"], "Lower --pictures"),
        (
            ["--sim=race-vision", "--model", ROOT / "unity_project/Assets/Dojo/Maze/Models/Maze.onnx"],
            "not fit",
        ),
        (["--demos=missing.demo"], "There is no .demo file"),
        (["--demos=any.demo", "--disturbance=0"], "--disturbance has no use"),
        (["--demos=any.demo", "--set=circuit=1"], "--set has no use"),
        (["--sim=race-vision", "--set=circuits=1"], "Did you mean 'circuit'?"),
        (["--sim=race-vision", "--set=circuit=0.5"], "circuit must be a whole number"),  # it reached the game
        (["--agents=4"], "--agents needs --sim"),
    ],
)
def test_refusals_write_nothing(pretrain, encoder, flags, words):
    assert words in pretrain(*flags, code=1)
    assert not encoder.exists()
