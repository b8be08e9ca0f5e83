"""Games with known answers."""

import numpy as np

from dojo_sims.game import Decisions, Endings, Game, GameSpec, Sensor, Tick


class Uneven(Game):
    """Agent 0's episodes last 1 step and the others' 10. Each step pays the action."""

    spec = GameSpec("Uneven", (Sensor("one", (1,)),), continuous_size=1)
    long_episode = 10

    def reset(self):
        self.steps = np.zeros(len(self.agents), int)
        self.level = self.parameter("level", 1.0, len(self.agents)).astype(np.float32)[:, None]
        return Tick(Decisions(self.agents, [self.level], np.zeros(len(self.agents), np.float32)))

    def step(self, actions):
        self.steps += 1
        done = self.steps >= np.where(self.agents == 0, 1, self.long_episode)
        self.steps[done] = 0
        self.stats += [("Ends", 1.0)] * int(done.sum())
        paid = actions.continuous[:, 0]
        ended = Endings(self.agents[done], [self.level[done]], paid[done], np.zeros(done.sum(), bool))
        return Tick(Decisions(self.agents, [self.level], np.where(done, 0, paid)), ended)


class Endless(Uneven):
    long_episode = np.inf


class Follow(Game):
    """Eight steps, each of which pays 1 for naming the lamp that is lit. One of the others is masked.

    Another lamp is lit after every second step. `noise` is the deviation of a further reward for each step.
    """

    spec = GameSpec("Follow", (Sensor("lamps", (4,)),), branches=(4,))

    def reset(self):
        self.steps, self.lit = 0, self.random.integers(4, size=len(self.agents))
        self.noise = self.parameter("noise", 0.0, len(self.agents))
        return Tick(self._decisions(np.zeros(len(self.agents), np.float32)))

    def step(self, actions):
        count, chosen = len(self.agents), actions.discrete[:, 0]
        assert self.masks[self.agents, chosen].all()
        paid = ((chosen == self.lit) + self.noise * self.random.normal(size=count)).astype(np.float32)
        self.steps += 1
        if self.steps % 2 == 0:
            self.lit = (self.lit + self.random.integers(1, 4, count)) % 4
        if self.steps % 8:
            return Tick(self._decisions(paid))
        deciding = self._decisions(0 * paid)
        return Tick(deciding, Endings(self.agents, deciding.observations, paid, np.zeros(count, bool)))

    def _decisions(self, rewards):
        self.masks = np.arange(4) != (self.lit + self.random.integers(1, 4, len(self.lit)))[:, None] % 4
        return Decisions(self.agents, [np.eye(4, dtype=np.float32)[self.lit]], rewards, self.masks)


class Lottery(Follow):
    """Episodes of one step, of which 3% pay 1."""

    def step(self, actions):
        count = len(self.agents)
        paid = (self.random.random(count) < 0.03).astype(np.float32)
        deciding = self._decisions(0 * paid)
        return Tick(deciding, Endings(self.agents, deciding.observations, paid, np.zeros(count, bool)))
