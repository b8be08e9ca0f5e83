"""`train`, called by a program."""

import csv
import logging
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import mlagents_dojo as dojo
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.results.checkpoint import Checkpoint
from tests.api.games import over_the_wire
from tests.runs.commands import same_tensors, sim
from tests.runs.games import Side
from tests.runs.setups import side_config

REWARD = "Environment/Cumulative Reward"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(max_steps=640, **keywords):
    config = side_config(max_steps=max_steps, summary_freq=128, save_replay_buffer=True)
    return dojo.train(config, **{"sim": sim(Side), "agents": 32, "seed": 1, "verbose": False} | keywords)


def rows_of(result, name=REWARD):
    with (result.folder / "Side" / "statistics.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["statistic"] == name]
    return [(int(row["step"]), float(row["value"])) for row in rows]


def test_it_returns_the_models_and_the_curves_that_the_csv_file_holds_too(capsys):
    heard = []
    result = train(run_id="first", callbacks=[heard.append], verbose=True)
    assert result.models == {"Side": result.folder / "Side.onnx"}
    assert (result.folder.as_posix(), result.seed, result.steps) == ("results/first", 1, {"Side": 640})
    assert dojo.check(result.best_models["Side"], sim=sim(Side)).faults == []
    assert dojo.export(result.checkpoints["Side"], "Again.onnx").is_file()
    steps, rewards = result.curves["Side"][REWARD]
    assert steps.tolist() == [128, 256, 384, 512, 640]
    assert rows_of(result) == list(zip(steps, rewards, strict=True)) == [(s.step, s.reward) for s in heard]
    assert capsys.readouterr().out.count("Step: 640") == 1
    assert logging.getLogger("dojo_trainers").handlers == []

    with pytest.raises(dojo.DojoError, match="holds an earlier run"):
        train(run_id="first")
    assert [step for step, _ in rows_of(train(256, run_id="first", force=True))] == [128, 256]
    assert capsys.readouterr().out == ""


def test_a_callback_ends_the_run_by_returning_true_or_raising_and_it_resumes_with_one_curve():
    result = train(callbacks=[lambda summary: summary, lambda summary: summary.step == 256])
    assert result.steps == {"Side": 256} == {"Side": Checkpoint.read(result.checkpoints["Side"]).step}
    with pytest.raises(ZeroDivisionError):
        train(resume=True, callbacks=[lambda summary: 1 / 0])
    assert Checkpoint.read(result.checkpoints["Side"]).step == 384

    with (result.folder / "Side" / "statistics.csv").open("a") as file:  # as a run that is killed leaves it
        file.write(f"512,0,{REWARD},99\n640,0,Envi")
    rows = rows_of(train(resume=True))
    assert (
        [step for step, reward in rows if reward != 99]
        == [step for step, _ in rows]
        == [128, 256, 384, 512, 640]
    )


def test_ctrl_c_saves_the_run_and_then_interrupts_the_program():
    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt) as caught:
        train(callbacks=[lambda summary: summary.step == 256 and signal.raise_signal(signal.SIGINT)])
    assert Checkpoint.read(caught.value.result.checkpoints["Side"]).step == 256
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_seed_means_the_same_beside_another_run_and_leaves_the_programs_numbers_alone():
    def weights(result):
        return Checkpoint.read(result.checkpoints["Side"])

    state = torch.get_rng_state()
    alone = train(run_id="alone")
    assert torch.equal(state, torch.get_rng_state())

    both = threading.Barrier(2, timeout=120)  # neither gets a summary ahead

    def meet(_):
        both.wait()

    wire = over_the_wire(Side, agents=32) | {"sim": None, "agents": None}
    with ThreadPoolExecutor(2) as pool:
        same = pool.submit(train, run_id="same", callbacks=[meet])
        other = pool.submit(train, run_id="other", seed=2, callbacks=[meet], **wire)
    assert same_tensors(weights(same.result()), weights(alone))
    assert not same_tensors(weights(other.result()), weights(alone))
    assert torch.equal(state, torch.get_rng_state())
    drawing = train(run_id="drawing", callbacks=[lambda _: torch.rand(9)])
    assert same_tensors(weights(drawing), weights(alone))


def test_a_config_and_the_keywords_may_hold_numpy_values_and_paths(tmp_path):
    entry = {"trainer_type": "dqn", "max_steps": np.int64(64)}
    entry["hyperparameters"] = {"learning_rate": np.logspace(-3, -2, 2)[1]}
    config = {"default_settings": entry, "checkpoint_settings": {"results_dir": tmp_path / "elsewhere"}}
    [result] = dojo.train(config, sim="maze", seeds=np.arange(3, 4), verbose=False)
    written = read_yaml(result.folder / "configuration.yaml")
    assert result.folder == tmp_path / "elsewhere/ppo/seed3"
    assert written["behaviors"]["Maze"]["hyperparameters"]["learning_rate"] == 0.01


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"runid": "x"}, "Did you mean 'run_id'"),
        ({"seed": "many"}, "seed: should be a valid integer"),
        ({"callbacks": print}, "a list of functions"),
        ({"loggers": "a:B"}, "a list of LogOutput"),
        ({"loggers": ["nowhere:Logger"]}, "Cannot import the logger 'nowhere:Logger'"),
        ({"loggers": ["pathlib:Path"]}, "is no logger"),
    ],
)
def test_wrong_keywords_raise(keywords, complaint):
    with pytest.raises(dojo.DojoError, match=complaint):
        train(**keywords)


@pytest.mark.parametrize(
    ("trainer_type", "complaint"),
    [
        ("nowhere:Learner", "Cannot import the learner 'nowhere:Learner': No module"),
        ("pathlib:Path", "is no learner"),
        ("dojo_trainers.algorithms.on_policy:OnPolicyLearner", "is no learner"),
    ],
)
def test_a_trainer_type_that_names_no_learner_is_refused(trainer_type, complaint):
    with pytest.raises(dojo.DojoError, match=complaint):
        dojo.train({"behaviors": {"Maze": {"trainer_type": trainer_type}}}, sim="maze")


def test_every_public_name_exists_and_has_a_docstring():
    assert [name for name in dojo.__all__ if not getattr(dojo, name).__doc__] == []


def test_evaluate_asks_for_one_of_a_results_models():
    with pytest.raises(dojo.DojoError, match=r"Choose it from \['Maze'\]"):
        dojo.evaluate({"Maze": "results/x/Maze.onnx"}, sim="maze")
