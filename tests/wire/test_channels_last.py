"""Cameras and grids of package 2.x, which declares and sends height, width, channels."""

import sys
from contextlib import closing
from importlib import import_module
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from dojo_bridge.model_check.model import Model
from dojo_bridge.player import client
from dojo_bridge.wire import info_writer, messages
from dojo_bridge.wire.specs import describe_behavior, describe_sensor
from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.core.errors import DojoError
from dojo_trainers.demos import container, read_demo
from dojo_trainers.protocol import protos
from tests.runs.commands import DIRECT, LEARN, Project, expect_a_dead_worker
from tests.tasks import Cue
from tests.wire.harness import Recorder, connected

KEY = "Cube?team=0"
PARAMETERS = describe_behavior(KEY, GameSpec("Cube", (), branches=(2,)))


def numbered(channels, height=2, width=4):
    """Each value tells its channel, row and column."""
    return np.fromfunction(lambda c, h, w: 20 * c + 10 * h + w + 1, (channels, height, width), dtype=np.uint8)


def png(*planes):
    Image.fromarray(np.dstack(planes)).save(data := BytesIO(), "PNG")
    return data.getvalue()


def floats(image, properties=(2, 2, 1)):
    last = image.transpose(1, 2, 0)
    values = {"data": last.ravel().tolist()}
    return {"shape": last.shape, "float_data": values, "dimension_properties": properties}, np.float32(image)


def packed(image, data, mapping=(), name="eyes"):
    fields = {"compression_type": 1, "compressed_data": data, "compressed_channel_mapping": mapping}
    return {
        "name": name,
        "shape": image.transpose(1, 2, 0).shape,
        "dimension_properties": (2, 2, 1),
    } | fields, image


A, B, C, D, E = numbered(5)
BLACK = 0 * A
SENSORS = {
    "colour": packed(numbered(3), png(A, B, C)),
    "grey": packed(np.stack([B]), png(A, B, C)),
    "grid": packed(numbered(5), png(A, B, C) + png(D, E, C)),
    "mapped": packed(np.stack([C, A]), png(A, B, C), [1, -1, 0]),
    "grey stack": packed(np.stack([B, D]), png(A, B, C) + png(C, D, E), [0, 0, 0, 1, 1, 1]),
    "grid stack as an episode begins": packed(
        np.stack([BLACK] * 4 + [A, B, C, D]),
        png(BLACK, BLACK, BLACK) + png(A, B, C) + png(D, B, C),
        [0, 1, 2, 3, -1, -1, 4, 5, 6, 7, -1, -1],
        "StackingSensor_size2_GridSensor",
    ),
    "cube": packed(numbered(3, 3, 3), png(*numbered(3, 3, 3))),
    "floats": floats(numbered(3)),
    "cube of floats": floats(numbered(2, 2, 2)),
}


def received(sensors, version="2.0.1"):
    infos = protos.AgentInfoList(value=[{"id": agent, "observations": sensors} for agent in (1, 2)])
    with connected(controller := Recorder(10**9)) as editor:
        editor.shake_hands(version)
        editor.send(messages.write_report({KEY: infos.SerializeToString()}, b"", [PARAMETERS]))
    return controller.messages[0].ticks[0]


def assert_images(spec, observations, images):
    assert [sensor.shape for sensor in spec.sensors] == [image.shape for image in images]
    for batch, image in zip(observations, images, strict=True):
        assert batch.dtype == image.dtype
        np.testing.assert_array_equal(batch, [image, image])


@pytest.mark.parametrize("version", ["2.0.1", "2.3.0-exp.3"])
@pytest.mark.parametrize("kinds", [list(SENSORS), ["floats", "cube of floats"]], ids=["all", "in bulk"])
def test_every_kind_of_image_arrives_with_its_channels_first(kinds, version):
    sensors, images = zip(*map(SENSORS.get, kinds), strict=True)
    spec, _, tick = received(sensors, version)
    assert_images(spec, tick.deciding.observations, images)


def test_the_version_tells_the_order_of_a_custom_sensor_that_does_not():
    sensor, image = floats(numbered(3), properties=(1, 1, 1))
    spec, _, tick = received([sensor])
    assert_images(spec, tick.deciding.observations, [image])
    assert received([sensor], "4.0.3").spec.sensors[0].shape == (2, 4, 3)


def test_a_grid_that_is_not_square_is_refused():
    with pytest.raises(DojoError, match="Grid Sensor needs the same size in x and z"):
        received([packed(numbered(3), png(A.T, B.T, C.T))[0]])


def test_a_demonstration_holds_the_same_images(tmp_path):
    sensors, images = zip(*SENSORS.values(), strict=True)
    step = {"agent_info": {"observations": sensors}, "action_info": {"discrete_actions": [1]}}
    (tmp_path / "a.demo").write_bytes(
        container.encode("a", PARAMETERS, [protos.DemonstrationStep(**step)] * 2)
    )
    demo = read_demo(tmp_path / "a.demo")
    assert_images(demo.spec, demo.experience.rows.observations, images)


def describe_as_package_2(sensor):
    description = describe_sensor(sensor)
    description.shape[:], description.dimension_properties[:] = (
        (*sensor.shape[1:], sensor.shape[0]),
        (2, 2, 1),
    )
    return description


class Spot(Cue):
    """Makes its player speak as package 2.0.1. Read in the wrong order, kind 0 looks like kind 1."""

    spec = GameSpec("Spot", (Sensor("spot", (3, 2, 4)),), branches=(2,))

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        client.PACKAGE_VERSION, info_writer.describe_sensor = "2.0.1", describe_as_package_2

    @classmethod
    def images(cls, kinds):
        images = np.zeros((len(kinds), *cls.spec.sensors[0].shape), np.float32)
        images[kinds == 0, 0, 0, 1] = images[kinds == 1, 0, 0, 3] = 1
        return images

    def observe(self):
        images = self.images(self.kinds)
        if self.spec.sensors[0].picture:
            return [np.uint8(255 * images)]
        return [images.transpose(0, 2, 3, 1).reshape(images.shape)]


class PackedSpot(Spot):
    spec = GameSpec("Spot", (Sensor("spot", (3, 2, 4), picture=True),), branches=(2,))


class CubeSpot(Spot):
    spec = GameSpec("Spot", (Sensor("spot", (4, 4, 4), picture=True),), branches=(2,))


SETTINGS = {
    "trainer_type": "fast_ppo",
    "max_steps": 800,
    "hyperparameters": {"buffer_size": 128, "batch_size": 64, "learning_rate": 0.01},
    "network_settings": {"vis_encode_type": "fully_connected", "hidden_units": 16, "num_layers": 1},
}
CONFIG = {"behaviors": {"Spot": SETTINGS}}


@pytest.fixture
def project(tmp_path):
    with closing(Project(tmp_path)) as project:
        yield project


@pytest.mark.parametrize(
    ("driver", "game"), [(DIRECT, PackedSpot), pytest.param(LEARN, Spot, marks=pytest.mark.plugin)]
)
def test_the_model_knows_the_picture_with_its_channels_first(project, driver, game):
    project.train(driver, CONFIG, games=[game], wire=True)
    model = Model(project.results(game).model)
    chosen = model.read("deterministic_discrete_actions", [game.images(np.arange(2))], None)
    assert chosen.tolist() == [[0], [1]]


def end_as_an_interpreter_does():
    """It keeps an uncaught error in `sys.last_value`, which a process of `multiprocessing` does not."""
    expect_a_dead_worker()
    learn = import_module("mlagents.trainers.learn")

    def main(main=learn.main):
        try:
            main()
        except Exception as error:
            sys.last_value = error
            raise

    learn.main = main


@pytest.mark.plugin
def test_mlagents_learn_cannot_read_the_pngs_and_the_way_out_is_named(project):
    command = project.start(LEARN, CONFIG, games=[PackedSpot], prepare=end_as_an_interpreter_does)
    assert command.exit_code() == 1
    assert "Train with mlagents-dojo train" in command.output


@pytest.mark.plugin
def test_a_cube_is_refused_under_mlagents_learn(project):
    assert "as many channels as rows" in project.refusal(LEARN, CONFIG, games=[CubeSpot])
