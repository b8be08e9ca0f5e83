from pathlib import Path

import numpy as np
import pytest

from dojo_bridge.judging import Model
from dojo_trainers.core.errors import DojoError
from tests.evaluation import models


def test_pictures_are_scaled_and_other_sensors_are_not(tmp_path):
    model = Model(models.echo(1, 1, 3).save(tmp_path / "m.onnx"))
    values = np.array([[[[0, 51, 255]]]])
    assert model.act([values.astype(np.uint8)], deterministic=True).continuous[0] == pytest.approx(
        [0, 0.2, 1]
    )
    assert model.act([values.astype(np.float32)], deterministic=True).continuous.tolist() == [[0, 51, 255]]


def test_the_noise_input_is_standard_normal(tmp_path):
    actions = (
        Model(models.echo(1).save(tmp_path / "m.onnx")).act([np.zeros((4000, 1), np.float32)]).continuous
    )
    assert (actions.mean(), actions.std()) == pytest.approx((0, 1), abs=0.06)


@pytest.mark.parametrize("deterministic", [False, True])
def test_masked_actions_are_never_taken(tmp_path, deterministic):
    model = Model(models.table([[9, 0, 5]]).save(tmp_path / "m.onnx"))
    masks = np.tile([False, True, False], (50, 1))
    assert (model.act([np.ones((50, 1))], masks, deterministic=deterministic).discrete == 1).all()


def test_the_seed_decides_the_draws_inside_the_graph(tmp_path):
    path = models.table([[0, 0, 0]]).save(tmp_path / "m.onnx")
    first, other, again = Model(path, 1), Model(path, 2), Model(path, 1)
    draws = [model.act([np.ones((40, 1))]).discrete.tolist() for model in (first, other, again)]
    assert draws[0] == draws[2] != draws[1]


def test_a_model_stays_the_one_that_was_opened(tmp_path):
    model = Model(path := models.table([[30, 0]]).save(tmp_path / "m.onnx"))
    models.table([[0, 30]]).save(path)
    model.rewind()
    assert model.act([np.ones((1, 1))]).discrete.tolist() == [[0]]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"cut")])
def test_external_weights_that_are_lost_are_refused(tmp_path, damage):
    options = {"save_as_external_data": True, "location": "weights", "size_threshold": 100}
    Model(path := models.maze_solver().save(tmp_path / "m.onnx", **options))
    damage(tmp_path / "weights")
    with pytest.raises(DojoError, match=r"m\.onnx"):
        Model(path)


def test_a_legacy_model_gets_joined_vectors_and_its_logits_are_sampled(tmp_path):
    model = Model(models.legacy(5).save(tmp_path / "m.onnx"))
    logits = [np.tile(np.log([0.25, 0.75]), (4000, 1)), np.tile([-50.0, -50, 0], (4000, 1))]
    assert model.act(logits, branches=(2, 3)).discrete.mean(axis=0) == pytest.approx([0.75, 2], abs=0.03)


def test_actions_of_another_size_than_declared_are_refused(tmp_path):
    graph = models.Graph()
    graph.continuous(graph.input("obs_0", 2), "obs_0", size=3)
    with pytest.raises(DojoError, match="wrong shape"):
        Model(graph.save(tmp_path / "m.onnx")).act([np.ones((1, 2))])


@pytest.mark.parametrize("content", [b"", b"behaviors:\n  Maze: {}\n", b"PK\x03\x04" + bytes(range(256))])
def test_a_file_that_is_no_model_is_refused_in_one_line(tmp_path, content):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(DojoError, match=r"^[^\n]*is not an ONNX model[^\n]*$"):
        Model(tmp_path / "m.onnx")


def test_a_missing_model_is_refused_with_those_nearby(tmp_path):
    models.echo(1).save(tmp_path / "Maze.onnx")
    with pytest.raises(DojoError, match=r"no model file.*Maze\.onnx"):
        Model(tmp_path / "Mace.onnx")
