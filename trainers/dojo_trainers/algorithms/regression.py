"""Teaching an encoder to read labels from a picture: the first phase of Imamura et al. (2021)."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from dojo_trainers.algorithms.optimiser import Optimiser
from dojo_trainers.networks.embedding import EMBEDDING_SIZE, EmbeddingEncoder

BATCH_SIZE = 64
PEAK_LEARNING_RATE = 3e-3
WARM_UP = 0.03  # the share of the updates in which the learning rate rises; in the rest it falls to 0


class Regression:
    """Learns from the `rows` of `pictures` and `labels` under squared error, on the CPU.

    The head is linear, so that whatever it can read, the first layer of a policy can read too.
    """

    def __init__(
        self, pictures: np.ndarray, labels: np.ndarray, rows: np.ndarray, epochs: int, seed: int
    ) -> None:
        self._pictures, self._rows = pictures, rows
        self._random = np.random.default_rng(seed)
        # Standardised labels count alike, whatever their units.
        self.mean, self._spread = labels[rows].mean(0, float), labels[rows].std(0, float)
        self._targets = ((labels - self.mean) / np.where(self._spread, self._spread, 1)).astype(np.float32)
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            torch.manual_seed(seed)
            self.encoder = EmbeddingEncoder(pictures.shape[1:])
            self._head = nn.Linear(EMBEDDING_SIZE, labels.shape[1])
        self._optimiser = Optimiser([*self.encoder.parameters(), *self._head.parameters()], max_grad_norm=1)
        self._updates, self._all_updates = 0, epochs * math.ceil(len(rows) / BATCH_SIZE)

    def train_epoch(self) -> None:
        for rows in _batches(self._random.permutation(self._rows)):
            errors = self._read(rows) - torch.from_numpy(self._targets[rows])
            progress = (self._updates + 0.5) / self._all_updates
            share = min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
            self._optimiser.minimise(errors.square().mean(), share * PEAK_LEARNING_RATE)
            self._updates += 1

    @torch.no_grad()
    def predict(self, rows: np.ndarray) -> np.ndarray:
        """In the labels' own units."""
        standardised = torch.cat([self._read(batch) for batch in _batches(rows)])
        return self.mean + self._spread * standardised.numpy()

    def _read(self, rows: np.ndarray) -> Tensor:
        return self._head(self.encoder(torch.from_numpy(self._pictures[rows])))


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(BATCH_SIZE, len(rows), BATCH_SIZE))
