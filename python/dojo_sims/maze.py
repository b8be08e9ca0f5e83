"""A 4x4 maze whose walls are action masks. Its twin is MazeRules.cs in the Unity project."""

import numpy as np

from dojo_sims.game import Actions, BoardGame, Decisions, Endings, GameSpec, Sensor, Tick

SIDE = 4
CELLS = SIDE * SIDE  # numbered row by row from the top left
START, GOAL = 0, CELLS - 1
DIRECTIONS = ("up", "right", "down", "left")  # the actions, in order
MOVES = np.array([-SIDE, 1, SIDE, -1])  # what each action adds to the cell's number
EXITS = (
    *("RD", "RDL", "L", "D"),
    *("UD", "URD", "RL", "UL"),
    *("UD", "UR", "RL", "DL"),
    *("UR", "RL", "L", "U"),
)
OPEN = np.array([[letter in exits for letter in "URDL"] for exits in EXITS])  # bool [cell, action]
NEXT_CELL = np.arange(CELLS)[:, None] + OPEN * MOVES  # [cell, action]; a wall stops the walker
ONE_HOT = np.eye(CELLS, dtype=np.float32)  # row c is the observation in cell c

STEP_REWARD = -0.01
GOAL_REWARD = 1.0
MAX_STEPS = 1000


def _best_actions() -> np.ndarray:
    steps_to_goal = np.full(CELLS, CELLS)
    for _ in range(CELLS):
        steps_to_goal[GOAL] = 0
        steps_to_goal = 1 + steps_to_goal[NEXT_CELL].min(axis=1)
    steps_to_goal[GOAL] = 0
    return steps_to_goal[NEXT_CELL].argmin(axis=1)


BEST_ACTIONS = _best_actions()  # by cell


def follow(actions: np.ndarray) -> list[int]:
    """The cells visited by taking `actions[cell]` from the start, up to the goal or the first repeat."""
    path = [START]
    while path[-1] != GOAL and path[-1] not in path[:-1]:
        path.append(int(NEXT_CELL[path[-1], actions[path[-1]]]))
    return path


class Maze(BoardGame):
    """Pays -0.01 a step and +1 at the goal; with `textbook_reward`, only 1/T at the goal after T steps."""

    spec = GameSpec("Maze", (Sensor(f"VectorSensor_size{CELLS}", (CELLS,)),), branches=(len(MOVES),))
    goal = GOAL

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.cells = np.full(agents, START)
        self.steps = np.zeros(agents, dtype=int)
        self.textbook = np.zeros(agents, dtype=bool)

    def reset(self) -> Tick:
        self._begin(self.agents)
        return Tick(self._decisions(np.zeros(len(self.agents), dtype=np.float32)))

    def step(self, actions: Actions) -> Tick:
        self.cells = NEXT_CELL[self.cells, actions.discrete[:, 0]]
        self.steps += 1
        arrived = self.cells == GOAL
        rewards = np.where(self.textbook, arrived / self.steps, STEP_REWARD + arrived * GOAL_REWARD)
        rewards = rewards.astype(np.float32)
        done = np.flatnonzero(arrived | (self.steps >= MAX_STEPS))
        if not len(done):
            return Tick(self._decisions(rewards))

        ended = Endings(done, [ONE_HOT[self.cells[done]]], rewards[done], ~arrived[done])
        self.stats += [("Maze/Steps to goal", float(steps)) for steps in self.steps[arrived]]
        rewards[done] = 0
        self._begin(done)
        return Tick(self._decisions(rewards), ended)

    def scripted_actions(self) -> Actions:
        return Actions(np.zeros((len(self.agents), 0), dtype=np.float32), BEST_ACTIONS[self.cells, None])

    def render(self, agent: int) -> np.ndarray:
        return self.draw(self.cells[agent])

    @staticmethod
    def cell(observations: list[np.ndarray]) -> int:
        return int(observations[0].argmax())

    @staticmethod
    def draw(cell: int) -> np.ndarray:
        # Cells lie on the odd rows and columns of a grid of tiles, and walls or doors between them.
        tiles = np.full((2 * SIDE + 1, 2 * SIDE + 1, 3), (52, 61, 82), dtype=np.uint8)
        floor = tiles[1::2, 1::2]
        floor[:] = floor_colour = (226, 230, 236)
        tiles[1::2, 2::2][OPEN[:, DIRECTIONS.index("right")].reshape(SIDE, SIDE)] = floor_colour
        tiles[2::2, 1::2][OPEN[:, DIRECTIONS.index("down")].reshape(SIDE, SIDE)] = floor_colour
        floor[divmod(GOAL, SIDE)] = (64, 184, 112)
        floor[divmod(cell, SIDE)] = (56, 132, 232)
        pixels = [6, 42] * SIDE + [6]
        return tiles.repeat(pixels, axis=0).repeat(pixels, axis=1)

    def _begin(self, agents: np.ndarray) -> None:
        self.cells[agents] = START
        self.steps[agents] = 0
        self.textbook[agents] = self.parameter("textbook_reward", 0, len(agents)) > 0.5

    def _decisions(self, rewards: np.ndarray) -> Decisions:
        return Decisions(self.agents, [ONE_HOT[self.cells]], rewards, OPEN[self.cells])
