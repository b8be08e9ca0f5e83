"""Drawing slots in proportion to their priority (Schaul et al. 2016)."""

import numpy as np

_FAN_OUT = 32  # wide and shallow, since each level costs a few NumPy calls whatever its width


class Priorities:
    """A sum tree. Sums are recomputed rather than adjusted, so rounding never builds up."""

    def __init__(self, capacity: int) -> None:
        self._levels: list[np.ndarray] = []  # leaves first, each [nodes above, _FAN_OUT]
        while not self._levels or capacity > 1:
            capacity = -(-capacity // _FAN_OUT)
            self._levels.append(np.zeros((capacity, _FAN_OUT)))
        self.leaves = self._levels[0].reshape(-1)

    def set(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        for level in self._levels:
            level.reshape(-1)[slots] = priorities
            slots = slots // _FAN_OUT
            priorities = level[slots].sum(axis=1)

    def rebuild(self) -> None:
        """After `leaves` was written to."""
        for below, above in zip(self._levels, self._levels[1:], strict=False):
            above.reshape(-1)[: len(below)] = below.sum(axis=1)

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        nodes = np.zeros(count, dtype=np.int64)
        for level in reversed(self._levels):
            sums = level[nodes].cumsum(axis=1)
            nodes = nodes * _FAN_OUT + (sums <= random.random((count, 1)) * sums[:, -1:]).sum(axis=1)
        return nodes
