"""The games of the stored runs that no built-in game is small enough for."""

import numpy as np

from dojo_sims.game import Decisions, Endings, Game, GameSpec, Sensor, Tick


class Lamps(Game):
    """One step, in which each branch earns 1 for naming the lamp that is lit."""

    spec = GameSpec("Lamps", (Sensor("lamps", (2,)),), branches=(2, 3))

    def observe(self):
        return np.eye(2, dtype=np.float32)[self.lit]

    def reset(self):
        self.lit = self.random.integers(2, size=len(self.agents))
        return Tick(Decisions(self.agents, [self.observe()], np.zeros(len(self.agents), np.float32)))

    def step(self, actions):
        rewards = (actions.discrete == self.lit[:, None]).sum(axis=1).astype(np.float32)
        ended = Endings(self.agents, [self.observe()], rewards, np.zeros(len(self.agents), bool))
        return Tick(self.reset().deciding, ended)


class Photo(Lamps):
    """The smallest picture that a replay compresses."""

    spec = GameSpec("Photo", (Sensor("photo", (1, 32, 64), picture=True),), branches=(2,))

    def observe(self):
        pictures = np.zeros((len(self.agents), 1, 32, 64), np.uint8)
        pictures[self.agents, 0, self.lit] = 255
        return pictures
