"""Unity's 3DBallHard: 3DBall without the ball's velocity, which must be read from a stack of observations.

It keeps the 5 numbers stacked 9 deep, the 2 actions, the rewards of 0.1 and -1, Max Step 5000 and the
decision period of 5. The physics, and what it simplifies, is that of `dojo_sims.ball`.
"""

from typing import ClassVar

from benchmarks.suite.rays import Stack, stacked
from dojo_sims.ball import Ball
from dojo_sims.game import Actions, GameSpec, Tick

SEEN = 5  # the first of 3DBall's observations: the cube's turn and the ball's position
DEPTH = 9


class BallHard(Ball):
    spec = GameSpec("3DBallHard", (stacked("VectorSensor_size5", SEEN, DEPTH),), continuous_size=2)
    agents_in_scene: ClassVar[int] = 12

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self._stack = Stack(agents, SEEN, DEPTH)

    def reset(self) -> Tick:
        deciding = super().reset().deciding
        stacks = self._stack.restart(self.agents, deciding.observations[0][:, :SEEN])
        return Tick(deciding._replace(observations=[stacks]))

    def step(self, actions: Actions) -> Tick:
        deciding, ended = super().step(actions)
        newest = deciding.observations[0][:, :SEEN]
        if ended is None:
            return Tick(deciding._replace(observations=[self._stack.push(newest)]))
        first = newest[ended.agents]
        newest[ended.agents] = ended.observations[0][:, :SEEN]
        ended = ended._replace(observations=[self._stack.push(newest)[ended.agents]])
        return Tick(deciding._replace(observations=[self._stack.restart(ended.agents, first)]), ended)
