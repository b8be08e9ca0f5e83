"""Games with several discrete branches."""

import numpy as np

from dojo_sims.game import GameSpec, Sensor
from tests.tasks import Task, one_hot


class Pair(Task):
    """One step, which pays 1 if the two branches' actions add up to the parity shown. Chance: 0.5."""

    spec = GameSpec("Pair", (Sensor("kind", (2,)),), branches=(2, 2))

    def observe(self):
        return [one_hot(self.kinds, 2)]

    def play(self, actions):
        return actions.discrete.sum(axis=1) % 2 == self.kinds, True, False


class Climb(Pair):
    """One step. The pair that is shown pays 1, half of it pays -1, and any other pair 0.5.

    Against a random partner, each half of the best pair is its branch's worst action.
    """

    spec = GameSpec("Climb", Pair.spec.sensors, branches=(3, 3))

    def play(self, actions):
        right = (actions.discrete == np.stack([self.kinds, 2 - self.kinds], axis=1)).sum(axis=1)
        return np.array([0.5, -1, 1])[right], True, False


class MaskedClimb(Climb):
    """The second half of the best pair is masked for kind 1, so the first half is a trap. Best: 0.75."""

    def masks(self):
        masks = np.ones((len(self.agents), 6), dtype=bool)
        masks[:, 4] = self.kinds == 0
        return masks


class ManyBranches(Pair):
    """One step, which pays for the share of twelve branches that name their number. Chance: 0.2."""

    spec = GameSpec("ManyBranches", Pair.spec.sensors, branches=(5,) * 12)

    def play(self, actions):
        return (actions.discrete == (np.arange(12) + self.kinds[:, None]) % 5).mean(axis=1), True, False


class Forage(Task):
    """Walk, sidestep and turn in a walled square, to eat food that 11 rays see. Each piece pays 1."""

    LENGTH, FOOD, RADIUS, STRIDE, TURN = 100, 3, 0.15, 0.06, 0.3
    ANGLES = np.linspace(-1.3, 1.3, 11)
    spec = GameSpec("Forage", (Sensor("rays", (33,)),), branches=(3, 3, 3))

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.places, self.headings = np.zeros(agents, complex), np.zeros(agents)
        self.food, self.left = np.zeros((agents, self.FOOD), complex), np.ones((agents, self.FOOD), bool)

    def begin(self, agents):
        super().begin(agents)
        spots = self.random.uniform(-0.85, 0.85, (len(agents), 1 + self.FOOD, 2)) @ [1, 1j]
        self.places[agents], self.food[agents], self.left[agents] = spots[:, 0], spots[:, 1:], True
        self.headings[agents] = self.random.uniform(0, 2 * np.pi, len(agents))

    def observe(self):
        rays, places = np.exp(1j * (self.headings[:, None] + self.ANGLES)), self.places[:, None]
        wall = np.minimum(*((np.sign(part(rays)) - part(places)) / part(rays) for part in (np.real, np.imag)))
        seen = (self.food - places)[:, None] / rays[..., None]
        hit = self.left[:, None] & (seen.real > 0) & (abs(seen.imag) < self.RADIUS)
        food = np.where(hit, seen.real, np.inf).min(axis=2)
        return [np.float32(np.hstack([food < wall, food >= wall, np.minimum(food, wall) / 3]))]

    def play(self, actions):
        walk, sidestep, turn = np.array([0, 1, -1])[actions.discrete.T]
        self.headings += self.TURN * turn
        moved = self.places + self.STRIDE * (walk + 0.5j * sidestep) * np.exp(1j * self.headings)
        self.places = moved.real.clip(-0.95, 0.95) + 1j * moved.imag.clip(-0.95, 0.95)
        eaten = self.left & (abs(self.food - self.places[:, None]) < self.RADIUS)
        self.left &= ~eaten
        return eaten.sum(axis=1) - 0.001, ~self.left.any(axis=1), self.steps == self.LENGTH
