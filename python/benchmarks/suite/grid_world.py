"""Unity's GridWorld: seen from above, walk to the plus or the cross, whichever the goal signal names."""

import numpy as np

from benchmarks.suite.twin import discrete
from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Sensor, Tick

SIDE = 5  # cells
HEIGHT, WIDTH = 64, 84
MOVES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])  # none, up, down, left, right
STEP_REWARD = -0.01
FLOOR, WALL, OUTSIDE = (200, 200, 200), (90, 90, 90), (40, 40, 40)
COLOURS = (33, 150, 243), (130, 200, 70), (240, 70, 50)  # of the agent, the plus and the cross


def _pictures() -> tuple[np.ndarray, np.ndarray]:
    """The empty board, and what each of the three things adds to it in each cell.

    The camera is orthographic and as high as the board, so a cell has 12.8 pixels.
    """
    y, x = ((np.arange(pixels) + 0.5 - pixels / 2) * SIDE / HEIGHT for pixels in (HEIGHT, WIDTH))
    board = np.select([np.abs(x)[:, None] < SIDE / 2 + wall for wall in (0, 1)], [FLOOR, WALL], OUTSIDE)
    centres = np.arange(SIDE) - SIDE // 2
    down, across = np.abs(y - centres[:, None])[:, None, :, None], np.abs(x - centres[:, None])[:, None, :]
    near, far = np.minimum(down, across), np.maximum(down, across)
    shapes = np.stack([far < 0.4, (near < 0.12) & (far < 0.4), (far - near < 0.17) & (far + near < 0.66)])
    tints = (np.array(COLOURS) - FLOOR).astype(np.uint8)  # they wrap round, and so do the sums
    added = shapes[:, :, :, None] * tints[:, None, None, :, None, None]
    return board.T[:, None].repeat(HEIGHT, axis=1).astype(np.uint8), added


class GridWorld(Game):
    """The rules are Unity's. The picture has flat colours, and none of its lighting."""

    spec = GameSpec(
        "GridWorld",
        (Sensor("CameraSensor", (3, HEIGHT, WIDTH), picture=True), Sensor("GoalSensor", (2,), goal=True)),
        branches=(len(MOVES),),
    )
    agents_in_scene = 9
    max_decisions = 100

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.cells = np.zeros((agents, 3, 2), int)  # the row and column of the agent, the plus and the cross
        self.goals, self.age = np.zeros((2, agents), int)
        self._board, self._things = _pictures()

    def reset(self) -> Tick:
        self._begin(self.agents)
        return Tick(self._decisions(np.zeros(len(self.agents), np.float32)))

    def step(self, actions: Actions) -> Tick:
        self.cells[:, 0] = (self.cells[:, 0] + MOVES[actions.discrete[:, 0]]).clip(0, SIDE - 1)
        self.age += 1
        reached = (self.cells[:, 1:] == self.cells[:, :1]).all(-1)
        over = reached.any(-1)
        rewards = np.select([reached[self.agents, self.goals], over], [1, -1], STEP_REWARD).astype(np.float32)
        ended = None
        if len(done := (over | (self.age >= self.max_decisions)).nonzero()[0]):
            ended = Endings(done, self._observe(done), rewards[done], ~over[done])
            rewards[done] = 0
            self._begin(done)
        return Tick(self._decisions(rewards), ended)

    def scripted_actions(self) -> Actions:
        """Steps towards the goal and never onto the other thing, passing that on the side when it must."""
        after = self.cells[:, :1] + MOVES
        goal, other = (self.cells[self.agents, 1 + each, None] for each in (self.goals, 1 - self.goals))
        between = ((other - after) * (goal - other) >= 0).all(-1) & (after == goal).any(-1)
        costs = (
            np.abs(goal - after).sum(-1) + 2.5 * between + 100 * ((after == other).all(-1) | ~self._masks())
        )
        return discrete(1 + costs[:, 1:].argmin(-1))

    def _begin(self, agents: np.ndarray) -> None:
        places = self.random.random((len(agents), SIDE**2)).argsort(-1)[:, :3]
        self.cells[agents] = np.stack(np.divmod(places, SIDE), axis=-1)
        self.goals[agents], self.age[agents] = self.random.integers(2, size=len(agents)), 0

    def _masks(self) -> np.ndarray:
        after = self.cells[:, :1] + MOVES
        return ((after >= 0) & (after < SIDE)).all(-1)

    def _decisions(self, rewards: np.ndarray) -> Decisions:
        return Decisions(self.agents, self._observe(self.agents), rewards, self._masks())

    def _observe(self, agents: np.ndarray) -> list[np.ndarray]:
        cells = self.cells[agents]
        agent, *things = (self._things[at, cells[:, at, 0], cells[:, at, 1]] for at in range(3))
        pictures = self._board + np.where(agent, agent, things[0] + things[1])
        return [pictures, np.eye(2, dtype=np.float32)[self.goals[agents]]]
