"""Image encoders in bfloat16."""

import pytest
import torch

from dojo_trainers.core.spec import Sensor
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.networks.visual import VisualEncoder


@pytest.mark.parametrize("kind", ["simple", "nature_cnn", "match3"])
@pytest.mark.parametrize("shape", [(4, 36, 40), (3, 37, 42)])
def test_bfloat16_encodes_as_float32_does(kind, shape):
    torch.manual_seed(0)
    encoder = VisualEncoder(Sensor("Screen", shape), NetworkSettings(vis_encode_type=kind, hidden_units=8))
    pictures = torch.randint(256, (3, *shape), dtype=torch.uint8)
    exact = encoder(pictures)
    encoder.learn_in_bfloat16 = True
    torch.testing.assert_close(encoder(pictures), exact, atol=0.02 * exact.abs().max().item(), rtol=0)
