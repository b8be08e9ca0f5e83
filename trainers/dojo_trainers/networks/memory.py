"""The LSTM, a step at a time for acting and over sequences for learning."""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

# The weights lie in the optimiser's one tensor. cuDNN would rather have them apart, and copies them.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")


class Sequences(NamedTuple):
    """How the rows of a batch line up in time."""

    grid: Tensor  # [sequences, steps] of row numbers; what pads a short sequence is never picked
    memories: Tensor  # [sequences, memory size], from before each first step
    picks: Tensor  # the places in the flattened grid whose output is wanted

    @classmethod
    def of(cls, present: np.ndarray, memories: Tensor, picks: np.ndarray) -> "Sequences":
        """For rows that fill the true places of `present` [sequences, steps], in reading order."""
        grid = np.cumsum(present).reshape(present.shape) - 1
        return cls(
            torch.as_tensor(grid, device=memories.device),
            memories,
            torch.as_tensor(picks, device=memories.device),
        )

    def pick_rows(self, rows: Tensor) -> Tensor:
        return rows[self.grid.flatten()[self.picks]]


class Memory(nn.Module):
    """A memory is the hidden state followed by the cell state, as in ML-Agents."""

    def __init__(self, inputs: int, memory_size: int) -> None:
        super().__init__()
        self.size = memory_size // 2
        self.lstm = nn.LSTM(inputs, self.size, batch_first=True)
        with torch.no_grad():  # start by remembering (Jozefowicz et al. 2015)
            self.lstm.get_parameter("bias_ih_l0")[self.size : 2 * self.size] += 1

    def forward(self, features: Tensor, sequences: Sequences) -> Tensor:
        state = tuple(half.contiguous() for half in sequences.memories.unsqueeze(0).split(self.size, dim=-1))
        outputs, _ = self.lstm(features[sequences.grid], state)
        return outputs.flatten(0, 1)[sequences.picks]

    def step(self, features: Tensor, memories: Tensor) -> tuple[Tensor, Tensor]:
        """The output and the next memories. Spelt out, which is quicker than one step of `nn.LSTM`."""
        (input_weight, hidden_weight, input_bias, hidden_bias), *_ = self.lstm.all_weights
        hidden, cell = memories.split(self.size, dim=-1)
        gates = linear(features, input_weight, input_bias) + linear(hidden, hidden_weight, hidden_bias)
        write, keep, candidate, read = gates.split(self.size, dim=-1)
        cell = keep.sigmoid() * cell + write.sigmoid() * candidate.tanh()
        hidden = read.sigmoid() * cell.tanh()
        return hidden, torch.cat([hidden, cell], dim=-1)
