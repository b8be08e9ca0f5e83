"""The fast first convolution of the bfloat16 path is the ordinary one."""

import pytest
import torch

from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.networks.visual import VisualEncoder, convolve_tiles
from dojo_trainers.spec import SensorSpec


@pytest.mark.parametrize("shape", [(4, 84, 84), (3, 20, 36), (1, 8, 8)])
def test_tiles_give_the_values_and_gradients_of_the_plain_convolution(shape):
    torch.manual_seed(0)
    first = torch.nn.Conv2d(shape[0], 16, 8, 4)
    pictures = torch.randint(256, (3, *shape), dtype=torch.uint8)
    plain, tiled = first(pictures / 255), convolve_tiles(first, pictures, torch.float32)
    torch.testing.assert_close(tiled, plain)

    emphasis = torch.randn_like(plain)
    expected, found = (torch.autograd.grad(result, first.weight, emphasis) for result in (plain, tiled))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("kind", ["simple", "nature_cnn", "match3"])
@pytest.mark.parametrize("shape", [(4, 36, 40), (3, 37, 42)])
def test_bfloat16_encodes_as_float32_does(kind, shape):
    torch.manual_seed(0)
    encoder = VisualEncoder(
        SensorSpec("Screen", shape), NetworkSettings(vis_encode_type=kind, hidden_units=8)
    )
    pictures = torch.randint(256, (3, *shape), dtype=torch.uint8)
    exact = encoder(pictures)
    encoder.learn_in_bfloat16 = True
    torch.testing.assert_close(encoder(pictures), exact, atol=0.02 * exact.abs().max().item(), rtol=0)
