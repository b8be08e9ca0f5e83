"""How many threads PyTorch uses during a run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def torch_threads(count: int | None) -> Iterator[None]:
    """By default half the cores and at most 4, as small networks lose by more."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or max(min((os.cpu_count() or 1) // 2, 4, before), 1))
    try:
        yield
    finally:
        torch.set_num_threads(before)
