"""An image is the same in training as in Unity's inference, whatever order the package sends."""

from contextlib import closing

import numpy as np
import pytest
from torch import nn

from dojo_bridge.model_check.model import as_floats
from tests.runs.commands import DIRECT, LEARN, Project
from tests.unity.packages import ML_AGENTS_2, ML_AGENTS_4, each_package
from tests.unity.players import lamp_player, open_player, play_models
from tests.unity.test_training import train


@each_package
@pytest.mark.parametrize(("stacks", "png"), [(1, False), (2, False), (1, True)])
def test_the_image_arrives_as_the_sensor_wrote_it(tmp_path, stacks, png, package):
    with open_player(lamp_player(8, stacks, png=png, package=package), tmp_path) as environment:
        [images] = environment.reset()[0].ticks[0].tick.deciding.observations
    assert images.shape == (8, 3 * stacks, 2, 4)
    for image in as_floats(images):
        [lit] = np.flatnonzero(image.any(axis=(1, 2)))
        assert lit >= 3 * (stacks - 1)
        np.testing.assert_allclose(8 * image[lit], [[1, 2, 3, 4], [5, 6, 7, 8]], atol=0.02 * png)


@pytest.mark.parametrize(
    ("package", "driver", "png"),
    [
        pytest.param(ML_AGENTS_4, DIRECT, False, id="4.0.0"),
        pytest.param(ML_AGENTS_2, DIRECT, True, id="2.0.1, as a camera"),
        pytest.param(ML_AGENTS_2, LEARN, False, id="2.0.1, mlagents-learn", marks=pytest.mark.plugin),
    ],
)
def test_a_model_trained_on_it_plays_as_well_in_the_model_slot(tmp_path, package, driver, png):
    settings = {
        "trainer_type": "dqn",
        "max_steps": 2000,
        "hyperparameters": {"buffer_init_steps": 200},
        "network_settings": {"vis_encode_type": "fully_connected"},
    }
    train(driver, lamp_player(8, png=png, package=package), "Lamp", settings, tmp_path)
    agents = play_models(lamp_player(24, model=tmp_path / "results/run/Lamp.onnx", png=png, package=package))
    assert {reward for agent in agents for reward in agent["episodeRewards"]} == {1}
    assert {agent["decisions"][0]["discrete"][0] for agent in agents} == {0, 1, 2}


class Slopes(nn.Sequential):
    def __init__(self, shape):
        super().__init__(nn.PReLU(shape[0]), nn.Flatten())


@pytest.mark.parametrize("driver", [DIRECT, pytest.param(LEARN, marks=pytest.mark.plugin)])
def test_an_encoder_that_barracuda_cannot_run_is_refused_when_package_2_connects(tmp_path, driver):
    encoders = {"custom_encoders": {"Lamp": f"{__name__}:Slopes"}}
    config = {"behaviors": {"Lamp": {"trainer_type": "dqn", "max_steps": 100, "hyperparameters": encoders}}}
    player = lamp_player(2, package=ML_AGENTS_2)
    with closing(Project(tmp_path)) as project:
        message = project.refusal(driver, config, f"--env={player}", wire=True)
    assert "Barracuda (ML-Agents 2.x) cannot run this model's PRelu" in message
