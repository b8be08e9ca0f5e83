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
