"""Custom encoders around one layer each, for the rules and rewrites of export."""

import torch
from torch import distributions, nn

from dojo_trainers.core.spec import BehaviorSpec, Sensor

IMAGE = Sensor("camera", (3, 8, 10))


class Function(nn.Module):
    def __init__(self, function, *modules):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(modules)

    def forward(self, features):
        return self.function(features, *self.parts)


def tokens(features):
    return features.flatten(2).transpose(1, 2)


# Each makes a layer for features of 4x6x8.
PORTABLE = {
    "Max": lambda: nn.MaxPool2d(2),
    "Average": lambda: nn.AvgPool2d(2),  # counts its padding in, but has none
    "PaddedAverage": lambda: nn.AvgPool2d(3, padding=1, count_include_pad=False),
    "GroupNorm": lambda: nn.GroupNorm(2, 4),
    "ChannelsLast": lambda: Function(
        lambda x, norm: norm(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), nn.LayerNorm(4)
    ),
    "Excitation": lambda: Function(lambda x: x * x.sum((3, 2)).sigmoid()[:, :, None, None]),
    "Gate": lambda: Function(lambda x: x.masked_fill(x[:, :1] >= 0, -1.0)),
    "Truth": lambda: Function(lambda x: x + x.relu().bool()),
    "Normal": lambda: Function(
        lambda x: distributions.Normal(x, torch.ones_like(x), validate_args=False).mean
    ),
    "Softmax": lambda: Function(
        lambda x: distributions.Categorical(logits=x.flatten(1), validate_args=False).logits
    ),
    "Attention": lambda: Function(
        lambda x, attend: attend(*[tokens(x)] * 3)[0], nn.MultiheadAttention(4, 2, batch_first=True)
    ),
}
# With the obstacle that export names.
NOT_FOR_BARRACUDA = {
    "Einsum": (lambda: Function(lambda x: torch.einsum("bchw,bdhw->bcd", x, x)), "Einsum"),
    "Rounding": (lambda: Function(lambda x: x + (4 * x).long()), "Cast from floats"),
    "Groups": (lambda: nn.Conv2d(4, 4, 3, groups=2), "Conv in groups"),
    "Strides": (lambda: nn.Conv2d(4, 4, 3, stride=(1, 2)), "Conv with unequal strides"),
    "Oblong": (lambda: nn.AdaptiveAvgPool2d(2), "AveragePool that is not square"),
    "Slopes": (lambda: nn.PReLU(4), "PRelu"),
    "Ones": (lambda: Function(lambda x: torch.cat([x, torch.ones(x.shape[0], 1, 6, 8)], 1)), "Shape"),
}
NOT_FOR_UNITY = {
    "List": lambda: Function(lambda x: x.repeat_interleave(torch.ones(x.shape[0], dtype=torch.long), 0)),
    "CeilMax": lambda: nn.MaxPool2d(2, ceil_mode=True),
    "CeilAverage": lambda: nn.AvgPool2d(2, ceil_mode=True),
    "DilatedMax": lambda: nn.MaxPool2d(2, dilation=2),
    "PaddingCounted": lambda: nn.AvgPool2d(3, padding=1),
    "DilatedTranspose": lambda: nn.ConvTranspose2d(4, 2, 2, dilation=2),
}


def _encoder(layer):
    class Encoder(nn.Sequential):
        def __init__(self, shape):
            super().__init__(nn.Conv2d(3, 4, 3), layer(), nn.Flatten())

    return Encoder


_LAYERS = PORTABLE | NOT_FOR_UNITY | {name: layer for name, (layer, _) in NOT_FOR_BARRACUDA.items()}
globals().update({name: _encoder(layer) for name, layer in _LAYERS.items()})


def around(name):
    """Trainer, behavior and settings."""
    return "fast_ppo", BehaviorSpec((IMAGE,), 2), {"custom_encoders": {IMAGE.name: f"{__name__}:{name}"}}
