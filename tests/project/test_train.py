"""`train --project` keeps the best model in Assets, and touches nothing else."""

import logging
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

import mlagents_dojo as dojo
from dojo_bridge.training.project_models import ProjectModels
from dojo_bridge.training.result import TrainingResult
from dojo_trainers.config.sections import CheckpointSettings
from dojo_trainers.core import files
from dojo_trainers.export.metadata import stamp
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.layout import RunLayout
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.ports import free_port
from tests.project.projects import agent, instance
from tests.runs.commands import sim
from tests.runs.games import Side
from tests.runs.setups import side_config
from tests.wire.harness import PLAYER

KEPT = "DojoModels/Side.onnx"
EMPTY = Checkpoint("Side", "dqn", 1, {}, {}, {}, {"updates": 1})


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "dojo_bridge")


def test_a_slot_that_was_filled_once_plays_each_new_run(project, caplog):
    def train(**keywords):
        config = side_config(max_steps=384, summary_freq=128)
        return dojo.train(config, sim=sim(Side), project=project.path, verbose=False, threads=1, **keywords)

    project.save("Bot.prefab", agent(name="Side"))
    project.save("Main.unity", instance(64, "Bot.prefab", (10, "m_Name", "Bot (1)")))
    before, first = project.files(), train(seed=1)
    assert first.project_models == {"Side": (kept := project.assets / KEPT)}
    assert project.files() == before | {kept: (earlier := first.best_models["Side"].read_bytes())}
    assert caplog.messages[-2].startswith(f"Assets/{KEPT} is the best model of Side, from step ")
    assert caplog.messages[-1].endswith("Behavior Parameters of 'Bot', in Assets/Bot.prefab.")

    project.imported(KEPT)
    project.save("Bot.prefab", agent(name="Side", model=KEPT))
    before, second = project.files(), train(seed=2, force=True)
    [copy] = (project.assets / "DojoModels/Earlier~").iterdir()
    assert project.files() == before | {kept: second.best_models["Side"].read_bytes(), copy: earlier}
    assert kept.read_bytes() != earlier
    assert caplog.messages[-1] == "It is in the Model slot already: press Play."


def test_without_a_project_a_run_in_a_build_says_what_to_copy(caplog, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    scene = {"env": PLAYER, "env_args": ["--sim", sim(Side)], "base_port": free_port()}
    result = dojo.train(side_config(max_steps=384), verbose=False, threads=1, **scene)
    assert caplog.messages[-1].startswith(f"To use {result.best_models['Side']}, copy it into Assets")


def test_a_wrong_project_is_refused_before_training(project, capsys):
    for words in ["--project=nowhere"], [f"--project={project.path}", "--inference"]:
        assert main(["train", "--sim=maze", *words]) == 1
        assert "--project" in capsys.readouterr().err
    assert not Path("results").exists()


class Command:
    """What `train` does with its keeper, on saves that are planted."""

    def __init__(self, project):
        self.keeper = ProjectModels(project.path, CheckpointSettings())

    def start(self, run):
        self.run, self.best = RunLayout(Path("results", run)), {}
        self.keeper.follow(self.run.path)
        return self

    def save(self, score, name="Side", step=1):
        folder = self.run.behavior(name)
        folder.path.mkdir(parents=True, exist_ok=True)
        graph = onnx.load(models.echo(1).save(folder.best_model))
        folder.best_model.write_bytes(content := stamp(graph, behavior=name, run=self.run.run_id, step=step))
        folder.best_checkpoint.write_bytes(replace(EMPTY, score=score).encode())
        self.best[name] = folder.best_model
        self.keeper.flush()
        return content

    def finish(self):
        kept = self.keeper.finish(TrainingResult(self.run.path, 0, {}, {}, self.best, {}, {}))
        self.keeper.say_what_to_drag()
        return kept


def test_each_behavior_is_kept_while_the_run_goes_on(project):
    command = Command(project).start("a")
    contents = {name: command.save(1, name) for name in ("Side", "Goalie")}
    assert {path.stem: path.read_bytes() for path in (project.assets / "DojoModels").iterdir()} == contents


def test_the_best_seed_wins(project):
    command, contents = Command(project), []
    for seed, score in enumerate([0.2, 0.9, 0.5]):
        contents.append(command.start(f"a/seed{seed}").save(score))
        command.finish()
    assert [path.read_bytes() for path in project.assets.glob("DojoModels/**/*.onnx")] == [contents[1]]


@pytest.mark.parametrize("score", [0.1, 0.95])
def test_a_later_run_takes_the_place_and_says_if_it_scored_less(project, caplog, score):
    Command(project).start("a").save(0.9)
    content = (command := Command(project).start("a")).save(score, step=2)
    assert command.finish()["Side"].read_bytes() == content
    assert ("It scored 0.9 in its training" in caplog.text) == (score < 0.9)


def test_a_run_that_learned_nothing_copies_nothing_of_the_run_that_it_replaces(project, caplog):
    Command(project).start("a").save(1)
    (project.assets / KEPT).unlink()
    (command := Command(project).start("a")).keeper.flush()
    assert (command.finish(), (project.assets / KEPT).exists()) == ({}, False)
    assert "no model was put" in caplog.messages[-1]


@pytest.mark.parametrize("kind", ["stock", "edited", "level"])
def test_a_users_file_of_that_name_stays(project, kind):
    (path := project.assets / KEPT).parent.mkdir()
    graph = onnx.load(models.echo(1).save(path))
    if kind != "stock":
        content = stamp(graph, behavior="Side", derived="level" * (kind == "level"))
        path.write_bytes(content.replace(b"obs_0", b"obs_1") if kind == "edited" else content)
    theirs = path.read_bytes()
    for run in "ab":
        content = (command := Command(project).start(run)).save(1)
        assert command.finish() == {"Side": path.with_name("Side 2.onnx")}
        assert (path.read_bytes(), path.with_name("Side 2.onnx").read_bytes()) == (theirs, content)


def test_a_file_that_unity_holds_is_tried_again_and_no_half_is_ever_visible(project, monkeypatch, caplog):
    command, visible = Command(project).start("a"), []
    first = command.save(1)

    def refuse(source, target):
        visible.extend(path.name for path in target.parent.iterdir() if not path.name.startswith("."))
        raise PermissionError(13, "In use")

    with monkeypatch.context() as held:
        held.setattr(files, "move", refuse)
        second = command.save(2, step=2)
    assert (visible, (project.assets / KEPT).read_bytes()) == (["Side.onnx"], first)
    assert "does not have the best model of Side" in caplog.messages[-1]
    command.keeper.flush()
    assert [path.read_bytes() for path in (project.assets / "DojoModels").iterdir()] == [second]
