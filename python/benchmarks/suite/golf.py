"""Minigolf on a walled green with a pond, which a putt must go round and a chip may fly over.

Users' habits: hybrid actions, decisions on demand, raw positions, Max Step 0, and a reward only for success.
A coroutine looks every two seconds whether the ball has stopped, and then asks for the next stroke. Places
are complex numbers, x + iz, from the green's corner.
"""

import numpy as np

from benchmarks.suite.scene import Scene, vector, within
from dojo_sims.game import Actions, Decisions, Endings, GameSpec, Sensor, Tick

GREEN = 8 + 16j  # the far corner
STROKES = 6  # after which the episode ends
HOLE_RADIUS = 0.5
DROP_DISTANCE = 3.0  # a ball that would roll on for more than this is too fast to drop
POND_RADIUS = 1.25
# The lowest and the highest x and z of the tee, the pond and the hole.
LAYOUT = np.array([[(1, 1), (2, 6), (1, 11)], [(7, 3), (6, 9), (7, 15)]])

CLUB_RANGES = np.array([6, 12], dtype=np.float32)  # of a putt and a chip, for each unit of force
CLUB_FLIGHTS = np.array([0, 0.7], dtype=np.float32)  # the share of the way that is spent in the air
LONG_STROKE = 6.0  # after which the ball still rolls at the first look

HOLED_REWARD = 1.0

_SHARES = np.linspace(0, 1, 49, dtype=np.float32)[1:, None]  # of a stroke, at which the ball is tested


def _rebounded(along: np.ndarray, side: float) -> np.ndarray:
    """Where a ball is that has gone this far between two walls. They are too high to fly over."""
    return abs(along - 2 * side * np.rint(along / (2 * side)))


class Golf(Scene):
    """Sees the ball's position, the pond's, the hole's, and its strokes so far.

    The continuous actions are the force along x and z, and the branch putts or chips.
    """

    spec = GameSpec("Golf", (Sensor("VectorSensor_size7", (7,)),), continuous_size=2, branches=(2,))
    agents_in_scene = 32
    longest_episode = 2 * STROKES

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.ball, self.pond, self.hole = np.zeros((3, agents), dtype=np.complex64)
        self.strokes = np.zeros(agents, dtype=int)
        self.asking = self.agents

    def reset(self) -> Tick:
        self.asking = self.agents
        return super().reset()

    def step(self, actions: Actions) -> Tick:
        players, club = self.asking, actions.discrete[:, 0]
        x, z = within(actions.continuous, 1.0).T * CLUB_RANGES[club]
        start, length = self.ball[players], np.hypot(x, z)
        path = _rebounded(start.real + _SHARES * x, GREEN.real)
        path = path + 1j * _rebounded(start.imag + _SHARES * z, GREEN.imag)  # [share, player]
        rolling, slow = CLUB_FLIGHTS[club] <= _SHARES, (1 - _SHARES) * length < DROP_DISTANCE
        drops = rolling & slow & (abs(path - self.hole[players]) < HOLE_RADIUS)
        stops = drops | (rolling & (abs(path - self.pond[players]) < POND_RADIUS))
        sunk = stops.any(axis=0)
        last = np.where(sunk, stops.argmax(axis=0), -1), np.arange(len(players))
        self.ball[players] = path[last]
        self.strokes[players] += 1

        over, ended = sunk | (self.strokes[players] == STROKES), None
        if len(done := players[over]):
            rewards = (HOLED_REWARD * drops[last][over]).astype(np.float32)
            ended = Endings(done, self._observe(done), rewards, np.zeros(len(done), dtype=bool))
            self._begin(done)
        ready = np.ones(len(self.agents), dtype=bool)
        ready[players] = over | (length < LONG_STROKE)
        # Unity sends nothing while every ball is rolling.
        asking = self.asking = ready.nonzero()[0] if ready.any() else self.agents
        return Tick(Decisions(asking, self._observe(asking), np.zeros(len(asking), dtype=np.float32)), ended)

    def _begin(self, agents: np.ndarray) -> None:
        x, z = self.random.uniform(LAYOUT[0], LAYOUT[1], (len(agents), 3, 2)).T
        self.ball[agents], self.pond[agents], self.hole[agents] = x + 1j * z
        self.strokes[agents] = 0

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        ball, pond, hole = self.ball[agents], self.pond[agents], self.hole[agents]
        return [
            vector(ball.real, ball.imag, pond.real, pond.imag, hole.real, hole.imag, self.strokes[agents])
        ]
