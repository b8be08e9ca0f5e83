"""A kart that drives one lap of a walled track, through its checkpoints in order.

Users' habits: rays, a shaped reward, Max Step 0, and a leftover branch of size 1 beside the continuous
actions. Places are complex numbers, x + iz.
"""

import numpy as np

from benchmarks.suite.rays import Rays, to_segments
from benchmarks.suite.scene import TICK_SECONDS, Scene, vector, within
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SECONDS = 5 * TICK_SECONDS  # between decisions
CHECKPOINTS = 24
WIDTH = 10.0  # of the track
RADIUS = 1.0  # of the kart
START_SPREAD = 2.0

ACCELERATION = 10.0
DRAG = 0.6  # a second
TURN_SPEED = float(np.radians(90))
FULL_TURN_SPEED = 5.0  # below which it turns more slowly

CHECKPOINT_REWARD = 1.0
METRE_REWARD = 0.02  # for coming closer to the next checkpoint
CRASH_REWARD = -1.0
STEP_REWARD = -0.005

RAYS = Rays(per_side=4, degrees=80, length=30, tags=1)  # walls
_BEARINGS = np.arange(CHECKPOINTS) * 2 * np.pi / CHECKPOINTS
_REACHES = 42 + 10 * np.cos(2 * _BEARINGS) + 7 * np.sin(3 * _BEARINGS)
GATES = (_REACHES * np.exp(1j * _BEARINGS)).astype(np.complex64)  # the centres of the checkpoints
_CHORDS = np.roll(GATES, -1) - np.roll(GATES, 1)
FORWARDS = _CHORDS / abs(_CHORDS)
_POSTS = GATES + FORWARDS * np.array([[0.5j], [-0.5j]], dtype=np.complex64) * WIDTH
_WALL_STARTS, _WALL_SPANS = _POSTS.reshape(-1, 1), (np.roll(_POSTS, -1, axis=1) - _POSTS).reshape(-1, 1)


class Kart(Scene):
    """Sees its speed, the way to the next checkpoint, and how well it faces through it.

    Steers right, and accelerates.
    """

    spec = GameSpec(
        "Kart",
        (Sensor("RayPerceptionSensor", (RAYS.size,)), Sensor("VectorSensor_size4", (4,))),
        continuous_size=2,
        branches=(1,),
    )
    agents_in_scene = 32
    longest_episode = 600

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.position, self.heading = np.zeros((2, agents), dtype=np.complex64)
        self.speed = np.zeros(agents, dtype=np.float32)
        self.passed = np.zeros(agents, dtype=int)  # checkpoints

    def step(self, actions: Actions) -> Tick:
        steering, throttle = within(actions.continuous, 1.0).T
        self.speed += (ACCELERATION * throttle - DRAG * self.speed) * SECONDS
        turn = steering * within(self.speed / FULL_TURN_SPEED, 1.0)
        self.heading *= np.exp(turn * (-1j * TURN_SPEED * SECONDS))
        gate = self._next_gate()
        before = abs(self.position - GATES[gate])
        self.position += self.heading * (self.speed * SECONDS)

        beyond = (self.position - GATES[gate]) * FORWARDS[gate].conj()
        through = (beyond.real > 0) & (abs(beyond) < WIDTH / 2)
        self.passed += through
        crashed = self._crashed()
        shaping = STEP_REWARD + METRE_REWARD * (before - abs(beyond))
        rewards = shaping + CHECKPOINT_REWARD * through + CRASH_REWARD * crashed
        return self._report(rewards, crashed | (self.passed == CHECKPOINTS))

    def _next_gate(self, agents: np.ndarray | slice = slice(None)) -> np.ndarray:
        return (self.passed[agents] + 1) % CHECKPOINTS

    def _crashed(self) -> np.ndarray:
        offsets = self.position - _WALL_STARTS
        shares = np.minimum(np.maximum((offsets * (1 / _WALL_SPANS)).real, 0), 1)
        gaps = offsets - shares * _WALL_SPANS
        return (gaps * gaps.conj()).real.min(axis=0) < RADIUS**2

    def _begin(self, agents: np.ndarray) -> None:
        along, across = self.random.uniform(-START_SPREAD, START_SPREAD, (2, len(agents)))
        self.position[agents] = GATES[0] + FORWARDS[0] * (along + 1j * across)
        self.heading[agents] = FORWARDS[0]
        self.speed[agents] = self.passed[agents] = 0

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        place, heading, gate = self.position[agents], self.heading[agents], self._next_gate(agents)
        walls = to_segments(_WALL_STARTS - place, _WALL_SPANS, RAYS.aim(heading)).min(axis=0, keepdims=True)
        way, facing = GATES[gate] - place, (heading * FORWARDS[gate].conj()).real
        return [RAYS.read(walls), vector(self.speed[agents], way.real, way.imag, facing)]
