"""Encoders as a user might write them, good and bad."""

import math

import torch
from torch import nn


class Small(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.layer = nn.Linear(math.prod(shape), 6)

    def forward(self, observations):
        return self.layer(observations.view(observations.shape[0], -1)).tanh()


class WithSpareParts(Small):
    """As a pretrained backbone has: a frozen layer, running statistics, and a head that nothing calls."""

    def __init__(self, shape):
        super().__init__(shape)
        self.frozen = nn.Sequential(nn.Linear(6, 6), nn.BatchNorm1d(6), nn.Dropout()).requires_grad_(False)
        self.head = nn.Linear(6, 1)

    def forward(self, observations):
        return self.frozen(super().forward(observations))


class Determinant(Small):
    def forward(self, observations):
        return torch.det(super().forward(observations)[:, :4].reshape(-1, 2, 2)).unsqueeze(1)


class Fourier(Small):
    def forward(self, observations):
        return torch.fft.rfft(super().forward(observations)).abs()


class FixedBatch(Small):
    def forward(self, observations):
        return torch.stack([super(FixedBatch, self).forward(row[None])[0] for row in observations])


class ThroughNumpy(Small):
    """The tracer sees the NumPy part as a constant."""

    def forward(self, observations):
        return super().forward(observations) + torch.tensor(10 * observations.numpy().flat[0])


class Blind(Small):
    def forward(self, observations):
        return torch.ones(len(observations), 3)


class Unflattened(Small):
    def forward(self, observations):
        return super().forward(observations).unsqueeze(1)
