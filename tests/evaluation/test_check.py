import os
import sys
from pathlib import Path

import numpy as np
import pytest

from dojo_bridge.model_check.model import Model
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.ports import free_port

DOJO = Path(__file__).parents[2] / "unity_project" / "Assets" / "Dojo"


def check(capsys, *arguments):
    status = main(["check", *map(str, arguments)])
    printed = capsys.readouterr()
    return status, printed.err + printed.out  # the log comes before the result


def changed(graph, change):
    change(graph)
    return graph


def float_indices(graph):
    graph.without("discrete_actions").nodes[:] = [n for n in graph.nodes if n.output != ["discrete_actions"]]
    graph.output("discrete_actions", graph.apply("ReduceMax", "action_masks", axes=[1]))


def pooled(graph):
    graph.apply("MaxPool", graph.input("obs_1", 1, 3, 3), kernel_shape=[2, 2], ceil_mode=1)


def equal_outputs(graph):
    [relu] = (node for node in graph.nodes if node.op_type == "Relu")
    relu.op_type = "Identity"


def one_row_only(graph):
    graph.without("continuous_actions").nodes[:] = [
        n for n in graph.nodes if n.output != ["continuous_actions"]
    ]
    graph.constant_output("continuous_actions", [[0]])


@pytest.mark.parametrize(
    ("graph", "fault"),
    [
        (models.echo(1).without("version_number"), "'version_number' is missing"),
        (models.echo(1).without("memory_size"), "'memory_size' is missing"),
        (models.echo(1).without("continuous_actions"), "'continuous_actions' is missing, so Unity throws"),
        (
            models.echo(1).without("continuous_action_output_shape"),
            "'continuous_action_output_shape' is missing",
        ),
        (
            models.echo(1).without("continuous_actions", "deterministic_continuous_actions"),
            "no action output",
        ),
        (models.counter(version=4), "version_number is 4"),
        (models.counter(version=2), "version 2 models with memory"),
        (models.counter().without("recurrent_out"), "needs the output 'recurrent_out'"),
        (changed(models.echo(1), lambda graph: graph.input("state", 2)), "does not know the input 'state'"),
        (changed(models.echo(1), lambda graph: graph.input("obs_2", 2)), "obs_1 is missing"),
        (changed(models.echo(1), lambda graph: graph.input("obs_1", 2, batch=1)), "fixed batch of 1"),
        (changed(models.echo(1), lambda graph: graph.input("obs_1", "rows", 2)), "then fixed sizes"),
        (changed(models.echo(1), lambda graph: graph.input("obs_1", 2, kind=models.INT64)), "obs_1 is int64"),
        (changed(models.echo(1), lambda graph: graph.apply("EyeLike", "obs_0")), "no operator EyeLike"),
        (changed(models.echo(1), lambda graph: graph.apply("Constant", value_float=1.0)), "'value_float'"),
        (changed(models.echo(1), pooled), "ignores the ceil_mode of MaxPool"),
        (changed(models.counter(), equal_outputs), "are equal nodes"),
        (changed(models.echo(1), one_row_only), "For 3 agents continuous_actions is 1x1"),
        (changed(models.maze_solver(), float_indices), "Unity reads integer indices"),
        (models.maze_solver(confidence=np.nan), "hold NaN"),
    ],
)
def test_each_fault_is_named(graph, fault, tmp_path, capsys):
    status, printed = check(capsys, graph.save(tmp_path / "m.onnx"))
    assert status == 1
    assert fault in printed


@pytest.mark.parametrize(
    "graph", [models.echo(3, 4, 5), models.counter(), models.maze_solver(), models.legacy(4)]
)
def test_sound_models_pass(graph, tmp_path, capsys):
    status, printed = check(capsys, graph.save(tmp_path / "m.onnx"))
    assert (status, printed.splitlines()[-1]) == (0, "No faults.")


@pytest.mark.parametrize(
    ("opset", "status", "text"), [(17, 0, "needs Inference Engine 2.6"), (26, 1, "outside")]
)
def test_late_opsets(opset, status, text, tmp_path, capsys):
    found, printed = check(capsys, models.echo(1).save(tmp_path / "m.onnx", opset))
    assert (found, text in printed) == (status, True)


@pytest.mark.parametrize(("opset", "axis", "status"), [(9, 1, 1), (9, 2, 0), (13, 1, 0)])
def test_an_old_softmax_must_be_over_the_last_axis(opset, axis, status, tmp_path, capsys):
    graph = models.echo(2, 3)
    graph.apply("Softmax", "obs_0", axis=axis)
    assert check(capsys, graph.save(tmp_path / "m.onnx", opset))[0] == status


def test_external_weights_are_noted_and_missed(tmp_path, capsys):
    options = {"save_as_external_data": True, "location": "m.onnx.data", "size_threshold": 100}
    path = models.maze_solver().save(tmp_path / "m.onnx", **options)
    status, printed = check(capsys, path)
    assert (status, "Copy it too" in printed) == (0, True)
    (tmp_path / "m.onnx.data").unlink()
    status, printed = check(capsys, path)
    assert (status, "must lie beside the model" in printed) == (1, True)


@pytest.mark.parametrize(
    ("own", "other"),
    [
        (["--sim", "maze"], ["--sim", "ball"]),
        ([DOJO / "Maze" / "Maze.unity"], [DOJO / "Ball" / "BallArea.prefab"]),
    ],
)
def test_a_model_fits_its_own_game_and_no_other(own, other, tmp_path, capsys):
    path = models.maze_solver().save(tmp_path / "m.onnx")
    assert check(capsys, path, *own)[0] == 0
    status, printed = check(capsys, path, *other)
    assert status == 1
    assert "gives 8, but the model's obs_0 takes 16" in printed
    assert "has 2 continuous actions, but the model has 0" in printed
    assert "has discrete branches [], but the model has [4]" in printed


def test_a_built_player_is_asked_for_its_sensors(tmp_path, capsys):
    player = ["--env", Path(sys.executable).with_name("mlagents-dojo-player"), "--base-port", free_port()]
    status, printed = check(
        capsys, models.echo(2).save(tmp_path / "m.onnx"), *player, "--env-args", "--sim", "ball"
    )
    assert (status, printed.splitlines()[-1]) == (1, "1 fault.")
    assert "gives 8, but the model's obs_0 takes 2" in printed


@pytest.mark.skipif("DOJO_SAMPLES" not in os.environ, reason="DOJO_SAMPLES names no folder of others' models")
@pytest.mark.parametrize(
    ("name", "continuous_size", "branches", "memory_size"),
    [
        ("Basic", 0, (3,), 0),
        ("Sorter", 0, (3, 3, 3), 0),
        ("hybrid_lstm", 2, (2, 3), 128),
        ("user_1.1.0_selfplay_masks", 0, (3, 3, 2), 0),
    ],
)
def test_models_of_the_stock_trainers_pass_and_play(name, continuous_size, branches, memory_size, capsys):
    path = Path(os.environ["DOJO_SAMPLES"], "models", f"{name}.onnx")
    status, printed = check(capsys, path)
    assert (status, "Keep Deterministic Inference off" in printed) == (0, name == "hybrid_lstm")

    model = Model(path)
    observations = [np.ones((5, *shape)) for input, shape in model.inputs.items() if input.startswith("obs_")]
    only_last = np.concatenate([np.arange(size) == size - 1 for size in branches])
    choice = model.act(observations, np.tile(only_last, (5, 1)))
    assert (choice.continuous.shape, choice.memory.shape) == ((5, continuous_size), (5, memory_size))
    assert (choice.discrete == np.array(branches) - 1).all()
