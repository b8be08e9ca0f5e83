"""A user's own encoder for a sensor."""

from collections.abc import Iterator
from copy import deepcopy

import torch
from torch import Tensor, nn

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.extensions import resolve
from dojo_trainers.core.spec import Sensor
from dojo_trainers.networks.visual import as_floats

_PROBE_ROWS = 16


class CustomEncoder(nn.Module):
    """A user's module, made from the sensor's shape, that maps [batch, *shape] to [batch, features]."""

    def __init__(self, sensor: Sensor, import_path: str) -> None:
        super().__init__()
        self.sensor, self.import_path = sensor, import_path
        try:
            encoder_class = resolve(import_path)
            if not (isinstance(encoder_class, type) and issubclass(encoder_class, nn.Module)):
                raise TypeError("it is not a subclass of torch.nn.Module")
            self.module = encoder_class(sensor.shape).eval()
            shape = tuple(self.module(torch.zeros(2, *sensor.shape)).shape)
            if len(shape) != 2 or shape[0] != 2:
                raise ValueError(f"a batch of 2 should give [2, features], not {list(shape)}")
        except Exception as error:  # the user's code may raise anything
            raise DojoError(f"custom_encoders: '{import_path}' cannot encode {sensor}: {error}.") from error
        self.size = shape[1]

    def forward(self, observation: Tensor) -> Tensor:
        return self.module(as_floats(observation).contiguous())


def refuse_idle_layers(network: nn.Module) -> None:
    """For a new run: no custom encoder may count on training mode, as dropout and batch statistics do.

    An encoder stays in evaluation mode, so that an update judges the very policy that played.
    """
    for encoder in (each for each in network.modules() if isinstance(each, CustomEncoder)):
        if idle := sorted(set(_idle_layers(encoder))):
            raise DojoError(
                f"custom_encoders: {', '.join(idle)} in '{encoder.import_path}' would do nothing, as "
                "encoders always run in evaluation mode. Remove dropout, and replace BatchNorm by LayerNorm "
                "or GroupNorm. Freeze a pretrained part that has them with requires_grad_(False)."
            )


def _idle_layers(encoder: CustomEncoder) -> Iterator[str]:
    """The kinds of layers whose training mode changes the output."""
    module = deepcopy(encoder.module).cpu()
    with torch.random.fork_rng(devices=[]), torch.device("cpu"), torch.enable_grad():
        probe = torch.rand(_PROBE_ROWS, *encoder.sensor.shape)
        for layer in _learning_layers(module):
            before = module(probe)
            layer.training = True
            after = module(probe)
            layer.training = False
            if not torch.allclose(before, after, rtol=1e-4, atol=1e-6):
                yield type(layer).__name__


def _learning_layers(module: nn.Module) -> Iterator[nn.Module]:
    """Without the parts that are frozen, and the batch statistics that came with pretrained weights."""
    learns = [weights.requires_grad for weights in module.parameters()]
    if (any(learns) or not learns) and not getattr(module, "num_batches_tracked", 0):
        yield module
        for child in module.children():
            yield from _learning_layers(child)
