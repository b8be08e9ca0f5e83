"""An uncompressed image is the same in training as in Unity's inference, whatever order the package sends."""

import json
import subprocess

import numpy as np
import pytest

from tests.runs.commands import DIRECT
from tests.unity.players import lamp_player, open_player
from tests.unity.test_training import train


@pytest.mark.parametrize("stacks", [1, 2])
def test_the_image_arrives_as_the_sensor_wrote_it(tmp_path, stacks):
    with open_player(lamp_player(8, stacks), tmp_path) as environment:
        [images] = environment.reset()[0].ticks[0].tick.deciding.observations
    assert images.shape == (8, 3 * stacks, 2, 4)
    for image in images:
        [lit] = np.flatnonzero(image.any(axis=(1, 2)))
        assert lit >= 3 * (stacks - 1)
        assert (8 * image[lit]).tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]


def test_a_model_trained_on_it_plays_as_well_in_the_model_slot(tmp_path):
    settings = {
        "trainer_type": "dqn",
        "max_steps": 2000,
        "hyperparameters": {"buffer_init_steps": 200},
        "network_settings": {"vis_encode_type": "fully_connected"},
    }
    train(DIRECT, lamp_player(8), "Lamp", settings, tmp_path)
    player = lamp_player(24, model=tmp_path / "results/run/Lamp.onnx")
    played = subprocess.run([player, "--models"], capture_output=True, text=True, timeout=500, check=True)
    agents = json.loads(played.stdout)
    assert {reward for agent in agents for reward in agent["episodeRewards"]} == {1}
    assert {agent["decisions"][0]["discrete"][0] for agent in agents} == {0, 1, 2}
