"""`check --project`."""

import onnx
import pytest

import mlagents_dojo as dojo
from dojo_trainers.export.metadata import stamp
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.evaluation.test_unity_agents import rays
from tests.project.projects import agent


def stamped(graph, path, **metadata):
    path.write_bytes(stamp(onnx.load(graph.save(path)), **metadata))
    return path


def test_each_scene_is_compared_and_a_fault_names_its_file(project, tmp_path, capsys):
    model = models.echo(1).save(tmp_path / "m.onnx")
    assert dojo.check(model, project=project.path).faults == []
    scene = project.save("Main.unity", agent(), agent(20, size=9, active=0))
    assert dojo.check(model, project=project.path).faults == dojo.check(model, scene).faults == []
    project.save("Old.unity", agent(size=4))
    assert main(["check", str(model), "--project", str(project.path)]) == 1
    printed = capsys.readouterr().out
    assert "FAULT: Assets/Old.unity: Sensor 'VectorSensor_size4' gives 4" in printed
    assert printed.endswith("1 fault.\n")


def test_the_behavior_comes_from_the_flag_the_metadata_the_name_or_the_slot(project, tmp_path):
    project.save("Main.unity", agent(), agent(20, name="Wide", size=4, model="a.onnx"))

    def compared(path, **keywords):
        path = path if path.exists() else models.echo(1).save(path)
        return "Behavior 'Wide'" in str(dojo.check(path, project=project.path, **keywords))

    with pytest.raises(dojo.DojoError, match="Choose one with --behavior"):
        compared(tmp_path / "m.onnx")
    assert compared(tmp_path / "Walker.onnx", behavior="Wide")
    assert compared(stamped(models.echo(1), tmp_path / "Walker-1.onnx", behavior="Wide"))
    assert compared(tmp_path / "Wide-4999.onnx")
    assert compared(project.imported("a.onnx"))
    assert not compared(tmp_path / "Walker.onnx")


def test_a_renaming_that_swaps_two_sensors_of_one_size_is_a_fault(project, tmp_path):
    graph = models.Graph()
    graph.input("obs_0", 28)
    graph.input("obs_1", 28)
    action = graph.apply("ReduceMean", graph.apply("Add", "obs_0", "obs_1"), axes=[1])
    model = stamped(graph.continuous(action, action, 1), tmp_path / "m.onnx", sensors=["Back", "Front"])
    for other, swapped in ("Behind", False), ("Rear", True):
        project.save("Main.unity", agent(size=0), rays(30, 10, "Front"), rays(31, 10, other))
        faults = dojo.check(model, project=project.path).faults
        assert any("'Front' fed obs_1 in training, and now feeds obs_0" in each for each in faults) == swapped


def test_an_empty_project_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(dojo.DojoError, match="no Unity project"):
        dojo.check(models.echo(1).save(tmp_path / "m.onnx"), project="")


def test_a_scene_that_cannot_be_read_is_named(project, tmp_path, caplog):
    project.save("Merged.unity", agent(size=4), "<<<<<<< HEAD\n")
    assert dojo.check(models.echo(1).save(tmp_path / "m.onnx"), project=project.path).faults == []
    assert "Merged.unity is damaged" in caplog.text
