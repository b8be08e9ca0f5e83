"""The pretrained encoder of Imamura et al. 2021, which turns a picture into 64 numbers."""

from pathlib import Path

import torch
from torch import Tensor, nn

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor
from dojo_trainers.formats import TorchFormat
from dojo_trainers.networks.visual import as_floats

EMBEDDING_SIZE = 64
ENCODER_FORMAT = TorchFormat("encoder", version=1)

_BLOCK = 4  # space-to-depth folds blocks of this side into channels
SMALLEST_SIDE = _BLOCK
_FILTERS = 32
_LARGEST_MAP = 64  # positions left for the dense layer


class EmbeddingEncoder(nn.Module):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = shape
        channels, height, width = shape
        # A convolution with its kernel as its stride is space-to-depth and a pointwise layer in one.
        layers = [nn.Conv2d(channels, _FILTERS, _BLOCK, _BLOCK), nn.ReLU()]
        height, width = height // _BLOCK, width // _BLOCK
        while height * width > _LARGEST_MAP:  # each depthwise separable convolution halves both sides
            depthwise = nn.Conv2d(_FILTERS, _FILTERS, 3, stride=2, padding=1, groups=_FILTERS)
            layers += [depthwise, nn.Conv2d(_FILTERS, _FILTERS, 1), nn.ReLU()]
            height, width = (height + 1) // 2, (width + 1) // 2
        self.convolutions = nn.Sequential(*layers)
        self.dense = nn.Sequential(
            nn.Linear(_FILTERS * height * width, 256),
            nn.ReLU(),
            nn.Linear(256, EMBEDDING_SIZE),
            nn.LayerNorm(EMBEDDING_SIZE, elementwise_affine=False),
        )

    def forward(self, pictures: Tensor) -> Tensor:
        return self.dense(self.convolutions(as_floats(pictures) - 0.5).permute(0, 2, 3, 1).flatten(1))

    def save(self, path: Path) -> None:
        weights = {name: tensor.to(torch.device("cpu")) for name, tensor in self.state_dict().items()}
        ENCODER_FORMAT.write(path, {"shape": list(self.shape), "weights": weights})

    def load(self, path: Path, sensor: Sensor) -> None:
        saved = ENCODER_FORMAT.read(path)
        if tuple(saved["shape"]) != sensor.shape:
            raise DojoError(
                f"The encoder {path} reads {'x'.join(map(str, saved['shape']))} pictures, which does not "
                f"fit sensor {sensor}. Pretrain an encoder on this sensor."
            )
        self.load_state_dict(saved["weights"])
