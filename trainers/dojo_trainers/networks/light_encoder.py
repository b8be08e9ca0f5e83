"""An image encoder for learners that replay each step many times, and so pay for it many times."""

import torch
from torch import Tensor, nn

from dojo_trainers.core.spec import Sensor
from dojo_trainers.networks.dense import Linear
from dojo_trainers.networks.settings import NetworkSettings

_BOARD_SIDE = 20  # below which every cell has its own meaning, and stock's default encoder gives up
_CAMERA_SIDE = 64  # from which an image is shrunk
_FILTERS = 16  # of the first two layers, which see the most positions. Later ones have twice as many.
_CONTRAST_GAIN, _MOTION_GAIN = 3.0, 8.0
_SHARPNESS = 4.0  # with which a new filter already settles on one thing
_EDGE = 3.0  # the coordinate of an image's edge
# At full size, the many outputs would drown a few values beside them: a vector, a goal or an action.
_PLACE_SCALE = 0.15
_FEATURE_SCALE = 0.0225  # less still, as a critic learns episodes by heart from these sooner than from places


def shrink_factor(sensor: Sensor) -> int:
    """By how much each side of a sensor is divided before it is stored."""
    side = min(sensor.shape[1:]) if sensor.visual else 0
    return max(side // _CAMERA_SIDE, 2) if side >= _CAMERA_SIDE else 1


class ContrastConvolution(nn.Conv2d):
    """Reads bytes or floats, and amplifies what differs within a patch and between stacked frames.

    Those differences are small beside a picture's brightness. The gains apply to the filters, so they cost
    nothing for each pixel.
    """

    frames = 1

    def forward(self, pictures: Tensor) -> Tensor:
        flat = self.weight.flatten(1)
        filters = flat + _CONTRAST_GAIN * (flat - flat.mean(1, keepdim=True))
        if self.frames > 1:
            by_frame = self.weight.view(self.out_channels, self.frames, -1)
            filters = filters + _MOTION_GAIN * (by_frame - by_frame.mean(1, keepdim=True)).flatten(1)
        if pictures.dtype == torch.uint8:
            pictures, filters = pictures.to(torch.float32, memory_format=torch.channels_last), filters / 255
        return self._conv_forward(pictures, filters.view_as(self.weight), self.bias)


class SpatialSoftmax(nn.Module):
    """Where each filter responds most (Levine et al. 2016): all their rows, and then their columns."""

    rows: Tensor
    columns: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        for name, shape in ("rows", (1, height, 1, 1)), ("columns", (1, 1, width, 1)):
            self.register_buffer(
                name, torch.linspace(-_EDGE, _EDGE, max(shape)).view(shape), persistent=False
            )

    def forward(self, maps: Tensor) -> Tensor:
        cells = maps.permute(0, 2, 3, 1)  # as they lie in memory, which the gradient then keeps to
        weights = (_SHARPNESS * (cells - cells.detach().amax((1, 2), keepdim=True))).exp()
        by_row, by_column = weights.sum(2, keepdim=True), weights.sum(1, keepdim=True)
        moments = (by_row * self.rows).sum(1, keepdim=True), (by_column * self.columns).sum(2, keepdim=True)
        total = by_row.sum(1, keepdim=True)
        return torch.cat([(moment / total).flatten(1) for moment in moments], dim=1)


class LightEncoder(nn.Module):
    """Gives the places of the things that stand out, and normalised features of the whole image."""

    def __init__(self, sensor: Sensor, settings: NetworkSettings) -> None:
        super().__init__()
        channels, height, width = sensor.shape
        layers: list[nn.Module] = [nn.ReLU()]
        if is_board := min(height, width) < _BOARD_SIDE:
            self.patches = ContrastConvolution(channels, _FILTERS, 3, padding=1)
            layers += [nn.Conv2d(_FILTERS, _FILTERS, 3, padding=1), nn.ReLU()]
        else:
            self.patches = ContrastConvolution(channels, _FILTERS, (2 + height % 2, 2 + width % 2), 2)
            height, width = height // 2, width // 2
        self.patches.frames, channels = sensor.stack_depth, _FILTERS
        self.places = SpatialSoftmax(height, width)
        while height * width > (64 if is_board else 16):
            # Windows overlap and end exactly at the edge. Barracuda needs one stride for both axes.
            rows, columns = (min(4 - side % 2, side) for side in (height, width))
            filters = _FILTERS if len(layers) == 1 else 2 * _FILTERS
            layers += [nn.Conv2d(channels, filters, (rows, columns), 2), nn.ReLU()]
            channels, height, width = filters, (height - rows) // 2 + 1, (width - columns) // 2 + 1
        self.convolutions = nn.Sequential(*layers)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)
        features = max(settings.hidden_units // 2, _FILTERS)
        self.dense = nn.Sequential(
            Linear(channels * height * width, features),
            nn.LayerNorm(features, elementwise_affine=False),
            nn.Tanh(),
        )
        self.size = 2 * _FILTERS + features

    def forward(self, pictures: Tensor) -> Tensor:
        maps = self.patches(pictures)
        features = self.dense(self.convolutions(maps).permute(0, 2, 3, 1).flatten(1))
        return torch.cat([_PLACE_SCALE * self.places(maps), _FEATURE_SCALE * features], dim=1)
