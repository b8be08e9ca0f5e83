"""An image encoder for learners that replay each step many times, and so pay for it many times."""

import torch
from torch import Tensor, nn

from dojo_trainers.core.spec import Sensor
from dojo_trainers.networks.dense import Linear
from dojo_trainers.networks.settings import NetworkSettings

_BOARD_SIDE = 20  # below which every cell has its own meaning, and stock's default encoder gives up
_CAMERA_SIDE = 64  # from which an image is shrunk
_FILTERS = 16  # of the early layers, which see the most positions
_PATTERNS = 64  # the filters of the last layer
# At full size, the many outputs would drown a few values beside them: a vector, a goal or an action.
_PATTERN_SCALE = 0.25
_LAYOUT_SCALE = 0.1  # less still, as a critic learns episodes by heart from where things are
_PLACE_SCALE = 0.45  # an image's edge lies this far from its middle


def shrink_factor(sensor: Sensor) -> int:
    """By how much each side of a sensor is divided before it is stored."""
    side = min(sensor.shape[1:])
    return max(side // _CAMERA_SIDE, 2) if side >= _CAMERA_SIDE else 1


def profiles(cells: Tensor) -> Tensor:
    """From [batch, rows, columns, filters], each filter's sum over each row, and then over each column."""
    return torch.cat([cells.sum(axis, keepdim=True).flatten(1) for axis in (2, 1)], dim=1)


class SpatialSoftmax(nn.Module):
    """Where each filter responds most (Levine et al. 2016), from -1 to 1: all rows, and then all columns."""

    rows: Tensor
    columns: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        for name, shape in ("rows", (1, height, 1, 1)), ("columns", (1, 1, width, 1)):
            self.register_buffer(name, torch.linspace(-1, 1, max(shape)).view(shape), persistent=False)

    def forward(self, cells: Tensor) -> Tensor:
        weights = (cells - cells.detach().amax((1, 2), keepdim=True)).exp()
        by_row, by_column = weights.sum(2, keepdim=True), weights.sum(1, keepdim=True)
        moments = (by_row * self.rows).sum(1, keepdim=True), (by_column * self.columns).sum(2, keepdim=True)
        total = by_row.sum(1, keepdim=True)
        return torch.cat([(moment / total).flatten(1) for moment in moments], dim=1)


class LightEncoder(nn.Module):
    """Reads a standardised image. Gives the patterns that it shows anywhere, its layout, and places.

    A pattern, such as a ball beside a paddle, is learned once for all places. Of two places, a linear layer
    can tell which lies to the left.
    """

    def __init__(self, sensor: Sensor, settings: NetworkSettings) -> None:
        super().__init__()
        channels, *sides = sensor.shape
        self.is_board = min(sides) < _BOARD_SIDE
        if self.is_board:
            self.patches = nn.Conv2d(channels, _FILTERS, 3, padding=1)
            layers: list[nn.Module] = [nn.Conv2d(_FILTERS, _PATTERNS, 3, padding=1)]
            spots, most_features = sides[0] * sides[1], 2 * sum(sides)
        else:
            self.patches, sides = _halving(channels, _FILTERS, sides)
            layers, left = [], sides
            while max(left) > 12:
                halving, left = _halving(_FILTERS, _FILTERS, left)
                layers += [halving, nn.ReLU()]
            layers.append(_halving(_FILTERS, _PATTERNS, left)[0])
            spots, most_features = sum(sides), 4 * min(sides) - 8  # or a narrow image's model is too large
        self.patterns = nn.Sequential(*layers)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)
        features = max(min(settings.hidden_units // 2, most_features), _FILTERS)
        self.layout = nn.Sequential(
            Linear(_FILTERS * spots, features),
            nn.LayerNorm(features, elementwise_affine=False),
            nn.Tanh(),
        )
        self.places = SpatialSoftmax(*sides)
        self.size = _PATTERNS + features + 2 * _FILTERS

    def forward(self, pictures: Tensor) -> Tensor:
        maps = self.patches(pictures.contiguous(memory_format=torch.channels_last)).relu()
        # As they lie in memory, which the gradient then keeps to.
        cells, matches = (each.permute(0, 2, 3, 1) for each in (maps, self.patterns(maps)))
        patterns = nn.functional.layer_norm(matches.amax((1, 2), keepdim=True).flatten(1).relu(), [_PATTERNS])
        layout = self.layout(cells.flatten(1) if self.is_board else profiles(cells))
        places = self.places(cells)
        return torch.cat([_PATTERN_SCALE * patterns, _LAYOUT_SCALE * layout, _PLACE_SCALE * places], dim=1)


def _halving(channels: int, filters: int, sides: list[int]) -> tuple[nn.Conv2d, list[int]]:
    """A layer whose windows overlap and end exactly at the edge, and the sides that it gives."""
    rows, columns = (min(4 - side % 2, side) for side in sides)
    layer = nn.Conv2d(channels, filters, (rows, columns), 2)  # Barracuda needs one stride for both axes
    return layer, [(side - window) // 2 + 1 for side, window in zip(sides, (rows, columns), strict=True)]
