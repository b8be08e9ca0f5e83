"""What release 0.2.0 wrote still opens. Never make these files again: add a folder for a later release.

Each config in 0.2.0/ made the run of its name, with 8 agents. ball.demo is the scripted player's.
Logs, timers and some copies of checkpoints were removed since, and the sweep's temporary paths shortened.
checkpoint_version_3.pt came of base.yaml with faster learning, and rollout_version_1.npz of fast_ppo.
sweep_version_2.json is the record of the sweep here, in that version.
"""

import json
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from dojo_bridge.model_check.model import Model
from dojo_bridge.report.page import Picture
from dojo_sims.catalog import make_game
from dojo_trainers.acting.rollout_file import load_rollout
from dojo_trainers.results.checkpoint import Checkpoint
from mlagents_dojo.cli import main
from tests.report.results import Page
from tests.training import start

STORED = Path(__file__).parent / "0.2.0"
LAMPS = "stored_games:Lamps"
RUNS = {
    "self_play": ("soccer", "Soccer"),
    "signals": ("ball", "3DBall"),
    "dqn_preset": (LAMPS, "Lamps"),
    "sac_preset": ("ball", "3DBall"),
    "compressed": ("stored_games:Photo", "Photo"),
}
STILL = 1e-12  # a learning rate at which the stored weights can be recognised


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return Path("results")


def train_on(config_name, sim, run_id, *flags, **keys):
    """For 400 more steps than the config has, without changing the weights."""
    config = yaml.safe_load(Path(f"{config_name}.yaml").read_text())
    [entry] = config["behaviors"].values()
    entry.update(keys, max_steps=entry["max_steps"] + 400)
    entry["hyperparameters"]["learning_rate"] = STILL
    for name, signal in entry.get("reward_signals", {}).items():
        signal.update({} if name == "extrinsic" else {"learning_rate": STILL})
    Path("config.yaml").write_text(yaml.safe_dump(config))
    assert main(["train", "config.yaml", "--run-id", run_id, "--sim", sim, "--agents=8", *flags]) == 0


def assert_trained_on(before, after):
    assert after.step >= before.step + 400
    assert after.progress["updates"] > before.progress["updates"]
    weights = [name for name in before.tensors if name.endswith(("weight", "bias"))]
    assert any(name.startswith("actor.") for name in weights)
    for name in weights:
        if "target" not in name:  # which follow the others
            torch.testing.assert_close(after.tensors[name], before.tensors[name], rtol=0, atol=1e-7)


@pytest.mark.parametrize("run", RUNS)
def test_a_run_resumes_with_its_weights(run, results, capsys):
    sim, behavior = RUNS[run]
    folder = results / run / behavior
    before = Checkpoint.read(folder / "checkpoint.pt")
    train_on(run, sim, run, "--resume")
    assert_trained_on(before, Checkpoint.read(folder / "checkpoint.pt"))
    assert "anew" not in (output := capsys.readouterr().out)
    if run == "signals":
        assert {name.split(".")[1] for name in before.tensors if name.startswith("signals.")} == {
            "curiosity",
            "rnd",
            "gail",
        }
    if run == "compressed":
        with (folder / "replay.bin").open("rb") as file:
            header = json.loads(file.readline())
        assert header["stores"][0]["compressed"]
        assert header["counters"]["steps_added"] > 400, output
    if run == "self_play":
        stored, now = (torch.load(each / "snapshots.pt")["snapshots"] for each in (STORED / folder, folder))
        [kept] = (each for each in now if each["step"] == stored[-1]["step"])
        torch.testing.assert_close(kept["weights"], stored[-1]["weights"])


@pytest.mark.parametrize(
    ("sim", "checkpoint", "model"),
    [
        *((sim, f"{run}/{name}/checkpoint.pt", f"{run}/{name}.onnx") for run, (sim, name) in RUNS.items()),
        ("soccer", "self_play/Soccer/Soccer-best.pt", "self_play/Soccer-best.onnx"),
        ("ball", "clone.pt", "clone.onnx"),
        (LAMPS, "sweep/candidate2-seed0/Lamps/checkpoint.pt", "sweep/best.onnx"),
    ],
)
def test_a_checkpoint_exports_the_model_that_was_stored(sim, checkpoint, model, results):
    assert main(["export", str(results / checkpoint), "-o", "again.onnx"]) == 0
    [sensor] = make_game(sim).spec.sensors
    observations = [np.random.default_rng(0).normal(0, 5, (200, *sensor.shape)).astype(np.float32)]
    stored, again = (
        np.hstack(Model(path).act(observations, deterministic=True))
        for path in (results / model, "again.onnx")
    )
    assert len(np.unique(stored, axis=0)) > 1
    assert again == pytest.approx(stored, abs=1e-5)


def test_a_run_starts_from_the_clone(results):
    train_on("clone", "ball", "next", init_path="results/clone.pt")
    assert_trained_on(*map(Checkpoint.read, (results / "clone.pt", results / "next/3DBall/checkpoint.pt")))


@pytest.mark.parametrize("version", [1, 2])
def test_the_sweep_resumes_to_its_ranking(results, version):
    if version == 2:
        shutil.copy(STORED.with_name("sweep_version_2.json"), results / "sweep/sweep.json")
    assert json.loads((results / "sweep/sweep.json").read_text()).get("version", 1) == version
    (best := results / "sweep/best.onnx").unlink()
    assert main(["sweep", "sweep.yaml", "--sim", LAMPS, "--resume"]) == 0
    assert best.read_bytes() == (STORED / best).read_bytes()


def test_the_runs_and_the_sweep_are_reported(results, monkeypatch):
    monkeypatch.setattr(
        "dojo_bridge.report.training.line_chart", lambda caption, *_, **__: Picture(caption, "")
    )
    page = Page(results / "page.html", *(results / name for name in (*RUNS, "sweep")), "--curves-only")
    for run in RUNS:
        [entry] = yaml.safe_load(Path(f"{run}.yaml").read_text())["behaviors"].values()
        row = next(row for row in page.rows if row[0] == run)
        assert row[-4:-2] == [entry["trainer_type"], f"{entry['max_steps']:,}"]
    assert [row[:3] for row in page.rows if row[0].isdigit()] == [["1", "2", "2.000"], ["2", "1", "1.500"]]


def test_a_checkpoint_of_version_3_resumes_with_its_branches_coupled(results):
    (path := results / "alone/Lamps/checkpoint.pt").parent.mkdir(parents=True)
    shutil.copy(STORED.with_name("checkpoint_version_3.pt"), path)
    assert torch.load(path, weights_only=True)["version"] == 3
    before = Checkpoint.read(path)
    assert any(".coupling." in name and tensor.any() for name, tensor in before.tensors.items())
    train_on("base", LAMPS, "alone", "--resume")
    assert_trained_on(before, Checkpoint.read(path))
    actions = Model(results / "alone/Lamps.onnx").act([np.eye(2, dtype=np.float32)], deterministic=True)
    assert actions.discrete.tolist() == [[0, 0], [1, 1]]


def test_a_rollout_of_version_1_gives_its_steps(results):
    run = start(import_module("stored_games").Lamps(4, seed=0), {"trainer_type": "fast_ppo"}, results / "new")
    load_rollout(run.recorder, 0, STORED.with_name("rollout_version_1.npz"))
    assert run.recorder.take().step_rewards.tolist() == [
        1,
        0,
        1,
        1,
        0,
        0,
        0,
        1,
        2,
        1,
        1,
        1,
        0,
        1,
        1,
        1,
        1,
        2,
        1,
        1,
    ]
