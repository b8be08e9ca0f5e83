"""The files that a run leaves, and the commands that need no game."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from dojo_trainers.core.errors import DojoError
from dojo_trainers.results.checkpoint import Checkpoint
from mlagents_dojo.cli import main
from tests.runs.commands import ROOT
from tests.runs.games import Side
from tests.training import play, quick_entry, score, start, train

# Written by release 0.1.0, after 256 steps of Side with `version_1_entry`. Never make them again.
VERSION_1 = Path(__file__).parent / "version_1"


def version_1_entry(max_steps=256):
    keys = {"batch_size": 16, "buffer_size": 64, "buffer_init_steps": 32, "steps_per_update": 2}
    network = {"hidden_units": 4, "num_layers": 1, "normalize": True}
    return quick_entry("dqn", network=network, max_steps=max_steps, save_replay_buffer=True, **keys)


@pytest.fixture
def checkpoint(tmp_path):
    shutil.copytree(VERSION_1, tmp_path / "Side")
    return tmp_path / "Side/checkpoint.pt"


def resume(checkpoint, game):
    return start(game, version_1_entry(max_steps=320), checkpoint.parents[1], resume=True)


def test_a_checkpoint_and_replay_of_version_1_resume(checkpoint):
    game = Side(8, seed=0)
    run = resume(checkpoint, game)
    assert run.step == 256
    assert run.learner.replay.start_count > 0
    [batch] = run.learner.sampler.batches(1, 64)
    shown = batch.now.observations[0].argmax(1)
    assert np.array_equal(batch.rewards, shown == batch.discrete[:, 0])
    play(run, game)
    assert score(run.folder.model, Side) == 1


def test_a_damaged_checkpoint_with_no_other_beside_it_is_refused(checkpoint):
    checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    with pytest.raises(DojoError, match=r"checkpoint\.pt is cut off"):
        resume(checkpoint, Side(8, seed=0))


def test_export_makes_the_model_of_a_checkpoint(checkpoint, capsys):
    model = checkpoint.with_suffix(".onnx")
    assert main(["export", str(checkpoint)]) == 0
    assert capsys.readouterr().out == f"{model}\n"
    assert score(model, Side) == 1


@pytest.mark.parametrize("trainer", ["dqn", "reinforce", "fast_ppo", "fast_sac"])
def test_export_gives_the_model_that_the_run_wrote(tmp_path, trainer):
    folder = train(Side, quick_entry(trainer, max_steps=200), tmp_path).folder
    assert main(["export", str(folder.checkpoint), "-o", str(tmp_path / "new/again.onnx")]) == 0
    assert (tmp_path / "new/again.onnx").read_bytes() == folder.model.read_bytes()


def test_export_replaces_a_file_only_with_force(checkpoint, capsys):
    model = checkpoint.with_suffix(".onnx")
    model.write_text("mine")
    assert main(["export", str(checkpoint)]) == 1
    assert "--force" in capsys.readouterr().err
    assert model.read_text() == "mine"
    assert main(["export", str(checkpoint), "--force"]) == 0
    assert score(model, Side) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.pt"], "There is no checkpoint at missing.pt"),
        (["replay.bin"], "no checkpoint of ours"),
        (["checkpoint.pt", "-o", "checkpoint.pt", "--force"], "end in .onnx"),
    ],
)
def test_export_refuses_in_one_line(checkpoint, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(checkpoint.parent)
    assert main(["export", *arguments]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert words in line


def test_ctrl_c_in_a_command_shows_no_traceback(monkeypatch, capsys):
    monkeypatch.setattr("mlagents_dojo.commands.export.run", Mock(side_effect=KeyboardInterrupt))
    assert main(["export", "checkpoint.pt"]) == 130
    assert capsys.readouterr().err == "Interrupted.\n"


class Touches:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_runs_no_pickled_code(checkpoint, tmp_path):
    torch.save(torch.load(checkpoint) | {"progress": Touches(tmp_path / "ran")}, checkpoint)
    with pytest.raises(DojoError, match="no checkpoint of ours"):
        Checkpoint.read(checkpoint)
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_that_lacks_a_part_is_refused(checkpoint):
    content = torch.load(checkpoint)
    del content["tensors"]
    torch.save(content, checkpoint)
    with pytest.raises(DojoError, match="is damaged"):
        Checkpoint.read(checkpoint)


def test_files_of_a_later_version_are_refused(checkpoint):
    replay = checkpoint.with_name("replay.bin")
    header, _, arrays = replay.read_bytes().partition(b"\n")
    replay.write_bytes(json.dumps(json.loads(header) | {"version": 99}).encode() + b"\n" + arrays)
    with pytest.raises(DojoError, match=r"replay\.bin has format version 99.*Upgrade"):
        resume(checkpoint, Side(8, seed=0))

    torch.save(torch.load(checkpoint) | {"version": 99}, checkpoint)
    with pytest.raises(DojoError, match=r"checkpoint\.pt has format version 99.*Upgrade"):
        resume(checkpoint, Side(8, seed=0))


def test_configs_copies_the_examples_and_keeps_what_the_user_changed(tmp_path, capsys):
    (tmp_path / "dqn.yaml").write_text("mine")
    assert main(["configs", str(tmp_path)]) == 0
    assert "dqn.yaml is there already" in capsys.readouterr().out
    assert (tmp_path / "dqn.yaml").read_text() == "mine"
    assert (tmp_path / "ppo.yaml").read_bytes() == (ROOT / "config/ppo.yaml").read_bytes()
    assert len(list(tmp_path.rglob("*.yaml"))) == len(list(ROOT.glob("config/**/*.yaml")))
