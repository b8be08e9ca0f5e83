"""An encoder for small grids, to be named under `custom_encoders`."""

from torch import nn


class OneConvolution(nn.Sequential):
    """The convolution of MinAtar's DQN (Young and Tian 2019): 16 filters of 3x3."""

    def __init__(self, shape: tuple[int, int, int]) -> None:
        super().__init__(nn.Conv2d(shape[0], 16, kernel_size=3), nn.ReLU(), nn.Flatten())
