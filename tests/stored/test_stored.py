"""What release 0.1.0 wrote still opens. Never make these files again: add a folder for a later release.

Each config in 0.1.0/ made the run of its name, `reinforce` under mlagents-learn and the others in process.
Logs and timers were removed since, and the sweep's temporary paths shortened.
checkpoint_version_2.pt came of fast_ppo.yaml too, and is in the second lesson.
"""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from dojo_bridge.model_check.model import Model
from dojo_bridge.sweep.folder import SweepFolder
from dojo_bridge.sweep.plan import read_plan
from dojo_bridge.sweep.search import Search
from dojo_sims.catalog import make_game
from dojo_trainers.core.spec import Sensor
from dojo_trainers.networks.embedding import EmbeddingEncoder
from dojo_trainers.results.checkpoint import Checkpoint
from mlagents_dojo.cli import main
from tests.report.results import Page
from tests.runs.commands import DIRECT, LEARN, Project

STORED = Path(__file__).parent / "0.1.0"
RUNS = {
    "dqn": ("maze", "Maze"),
    "reinforce": ("maze", "Maze"),
    "fast_ppo": ("ball", "3DBall"),
    "fast_sac": ("ball", "3DBall"),
}


@pytest.fixture
def results(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "results"


def replay_steps(folder):
    with (folder / "replay.bin").open("rb") as file:
        return json.loads(file.readline())["counters"]["steps_added"]


@pytest.mark.parametrize("driver", [DIRECT, pytest.param(LEARN, marks=pytest.mark.plugin)])
@pytest.mark.parametrize("run", RUNS)
def test_a_run_resumes(run, driver, results):
    sim, behavior = RUNS[run]
    folder, config = results / run / behavior, yaml.safe_load(Path(f"{run}.yaml").read_text())
    before = Checkpoint.read(folder / "checkpoint.pt")
    entry = config["behaviors"][behavior]
    entry["max_steps"] += 2000 if run == "reinforce" else 600  # it learns from whole episodes only
    entry["hyperparameters"]["learning_rate"] = 1e-12  # so that the stored weights can be recognised
    if run == "fast_ppo":  # so that a run which fell back to the first lesson would stay there
        config["environment_parameters"]["scale"]["curriculum"][0]["completion_criteria"]["threshold"] = 1.0
    if driver == LEARN:
        with closing(Project(results.parent)) as project:
            project.train(LEARN, config, "--resume", games=[sim], agents=8, run_id=run)
    else:
        Path("config.yaml").write_text(yaml.safe_dump(config))
        assert main(["train", "config.yaml", "--run-id", run, "--sim", sim, "--seed", "2", "--resume"]) == 0

    after = Checkpoint.read(folder / "checkpoint.pt")
    assert after.step >= entry["max_steps"]
    assert after.progress["updates"] > before.progress["updates"]
    weights = [name for name in before.tensors if name.startswith("actor.network.")]
    assert weights
    for name in weights:
        torch.testing.assert_close(after.tensors[name], before.tensors[name], rtol=0, atol=1e-7)
    if run == "dqn":
        assert replay_steps(folder) > replay_steps(STORED / "results/dqn/Maze") + 400
    if run == "fast_ppo":
        status = json.loads((results / run / "run_logs/training_status.json").read_text())
        assert status["scale"]["lesson_num"] == 1
        assert Checkpoint.read(folder / "3DBall-best.pt").lessons == {"scale": 1}


def test_a_checkpoint_of_version_2_resumes_in_its_lesson_with_no_other_file(results, capsys):
    (path := results / "alone/3DBall/checkpoint.pt").parent.mkdir(parents=True)
    shutil.copy(STORED.with_name("checkpoint_version_2.pt"), path)
    assert torch.load(path, weights_only=True)["version"] == 2
    before = Checkpoint.read(path)
    config = Path("fast_ppo.yaml")  # with a first lesson that could not be left again
    config.write_text(config.read_text().replace("steps: 3000", "steps: 3600").replace("0.2}", "1.0}"))
    assert main(["train", str(config), "--run-id", "alone", "--sim", "ball", "--seed", "2", "--resume"]) == 0
    output, after = capsys.readouterr().out, Checkpoint.read(path)
    assert "Resuming from step 3000" in output
    assert "lesson 'Small'" not in output
    assert (after.step, after.lessons) == (3600, {"scale": 1})
    assert after.progress["updates"] > before.progress["updates"]


@pytest.mark.parametrize(
    ("run", "checkpoint", "model"),
    [
        *((run, "checkpoint.pt", f"{behavior}.onnx") for run, (_, behavior) in RUNS.items()),
        ("fast_ppo", "3DBall-best.pt", "3DBall-best.onnx"),
    ],
)
def test_a_checkpoint_exports_the_model_that_its_run_wrote(run, checkpoint, model, results):
    sim, behavior = RUNS[run]
    assert main(["export", str(results / run / behavior / checkpoint), "-o", "again.onnx"]) == 0
    [sensor] = make_game(sim).spec.sensors
    observations = [np.random.default_rng(0).normal(size=(200, *sensor.shape)).astype(np.float32)]
    stored, again = (
        np.hstack(Model(path).act(observations, deterministic=True))
        for path in (results / run / model, "again.onnx")
    )
    assert len(np.unique(stored)) > 1
    assert again == pytest.approx(stored, abs=1e-5)


def test_the_runs_and_the_sweep_are_reported(results):
    page = Page(results / "page.html", *(results / name for name in (*RUNS, "sweep")))
    header = next(row for row in page.rows if row[0] == "Run")
    at = header.index("Trainer")
    for run, steps in ("dqn", "400"), ("reinforce", "1,000"), ("fast_ppo", "3,000"), ("fast_sac", "400"):
        assert [run, run, steps] in [[row[0], *row[at : at + 2]] for row in page.rows]
    assert ["2", "2", "-0.200"] in [row[:3] for row in page.rows]
    assert "dqn (Maze.onnx): Q values" in page.texts
    assert not [text for text in page.texts if "is not shown" in text]


@pytest.mark.parametrize("model", ["3DBall.onnx", "3DBall-best.onnx", "3DBall/3DBall-3000.onnx"])
def test_eval_finds_the_lesson_of_a_model(model, results, capsys):
    assert main(["eval", str(results / "fast_ppo" / model), "--sim", "ball", "--episodes", "1"]) == 0
    assert "scale = 2\n" in capsys.readouterr().out


def test_the_best_model_keeps_its_own_lesson_when_the_run_goes_on(results, capsys):
    (results / "fast_ppo/run_logs/training_status.json").write_text('{"scale": {"lesson_num": 2}}')
    assert main(["eval", "results/fast_ppo/3DBall-best.onnx", "--sim", "ball", "--episodes", "1"]) == 0
    assert "scale = 2\n" in capsys.readouterr().out


def test_an_encoder_gives_the_numbers_that_it_gave(results):
    encoder = EmbeddingEncoder((1, 4, 4))
    encoder.load(results / "encoder.pt", Sensor("Eye", (1, 4, 4)))
    embedding = encoder(torch.arange(16.0).reshape(1, 1, 4, 4) / 16)[0, :4]
    assert embedding.tolist() == pytest.approx([-1.185704, -0.174482, -0.125538, -0.951512], abs=1e-4)


def test_a_finished_sweep_resumes_to_its_ranking(results):
    (best := results / "sweep/best.onnx").unlink()
    assert main(["sweep", "sweep.yaml", "--sim", "maze", "--resume"]) == 0
    assert best.read_bytes() == (STORED / "results/sweep/best.onnx").read_bytes()


def test_a_sweep_with_a_further_seed_keeps_its_scores_and_runs_only_the_new_trials(results):
    (file := Path("sweep.yaml")).write_text(file.read_text().replace("seeds: [0]", "seeds: [0, 1]"))
    with SweepFolder(results / "sweep").opened(read_plan(file, {"sim": "maze"}), True) as sweep:
        trials = [candidate.run_id(seed) for candidate, seed in iter(Search(sweep).next_trial, None)]
    assert trials == ["candidate1-seed1", "candidate2-seed1"]
    assert [candidate.scores for candidate in sweep.candidates] == [{0: pytest.approx(-0.2)}] * 2


def test_a_sweeps_record_cannot_bring_in_a_setting_that_was_not_searched(results, capsys):
    record = json.loads((path := results / "sweep/sweep.json").read_text())
    record["candidates"][0]["values"]["hyperparameters.custom_encoders"] = {"Eye": "strangers_code:Encoder"}
    path.write_text(json.dumps(record))
    assert main(["sweep", "sweep.yaml", "--sim", "maze", "--resume"]) == 1
    assert "candidate 1 is not of its search" in capsys.readouterr().err


def test_zeros_in_the_weights_of_a_stored_file_are_refused(results, capsys):
    path = results / "dqn/Maze/checkpoint.pt"
    weights = Checkpoint.read(path).tensors["actor.network.dense.layers.0.weight"].numpy().tobytes()
    path.write_bytes(path.read_bytes().replace(weights, bytes(len(weights))))
    assert main(["export", str(path)]) == 1
    assert "damaged" in capsys.readouterr().err
