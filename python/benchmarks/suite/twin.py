"""What the twins of Unity's examples share: episodes, Max Step, stacked sensors and a little physics."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from benchmarks.suite.rays import Stack
from dojo_sims.game import Actions, Decisions, Endings, Game, Tick

TICK_SECONDS = 0.02
GRAVITY = 9.81
FRICTION = 0.6  # of a collider without a material
CONTACT_OFFSET = 0.01  # the gap that is left between colliders that touch


class Twin(Game):
    """A scene whose agents all decide on the same tick. An episode ends and begins at a decision."""

    agents_in_scene: ClassVar[int]
    max_decisions: ClassVar[int]  # Max Step over the decision period
    masks: np.ndarray | None = None  # for the next decision. `begin` and `play` replace it, if it is used

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.age = np.zeros(agents, int)  # in decisions
        self._stacks = [
            Stack(agents, sensor.size // sensor.stack_depth, sensor.stack_depth)
            for sensor in self.spec.sensors
        ]

    @abstractmethod
    def begin(self, agents: np.ndarray) -> None:
        """Sets these agents up for a new episode."""

    @abstractmethod
    def play(self, actions: Actions) -> tuple[np.ndarray, np.ndarray | bool]:
        """Plays one decision. Returns the rewards, and whose episode has ended for good."""

    @abstractmethod
    def sense(self) -> list[np.ndarray]:
        """Each sensor's newest observation."""

    def reset(self) -> Tick:
        observations = self._restart(self.agents)
        return Tick(Decisions(self.agents, observations, np.zeros(len(self.agents), np.float32), self.masks))

    def step(self, actions: Actions) -> Tick:
        rewards, over = self.play(actions)
        rewards = rewards.astype(np.float32)
        self.age += 1
        observations = [stack.push(new) for stack, new in zip(self._stacks, self.sense(), strict=True)]
        done = (over | (self.age >= self.max_decisions)).nonzero()[0]
        if not len(done):
            return Tick(Decisions(self.agents, observations, rewards, self.masks))
        interrupted = ~np.broadcast_to(over, len(self.agents))[done]
        ended = Endings(done, [each[done] for each in observations], rewards[done], interrupted)
        rewards[done] = 0
        return Tick(Decisions(self.agents, self._restart(done), rewards, self.masks), ended)

    def scatter(self, corner: complex, *shape: int) -> np.ndarray:
        """Places spread evenly over the rectangle from `-corner` to `corner`."""
        pairs = self.random.uniform(-1, 1, (*shape, 2)) * (corner.real, corner.imag)
        return pairs.astype(np.float32).view(np.complex64)[..., 0]

    def _restart(self, agents: np.ndarray) -> list[np.ndarray]:
        self.age[agents] = 0
        self.begin(agents)
        return [
            stack.restart(agents, new[agents]) for stack, new in zip(self._stacks, self.sense(), strict=True)
        ]


def within(values: np.ndarray, limit: float | np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(values, -limit), limit)  # `clip` takes ten times as long before NumPy 2


def floats(places: np.ndarray) -> np.ndarray:
    """A view with the x and z of each place side by side."""
    return places.view(np.float32)


def after_friction(velocities: np.ndarray, loss: float) -> np.ndarray:
    """The share of each velocity that is left when sliding has taken `loss` off its speed."""
    return 1 - loss / np.maximum(np.abs(velocities), loss)


def discrete(*branches: np.ndarray) -> Actions:
    return Actions(np.zeros((len(branches[0]), 0), np.float32), np.stack(branches, axis=1).astype(int))


def continuous(values: np.ndarray) -> Actions:
    return Actions(within(values, 1).astype(np.float32), np.zeros((len(values), 0), int))
