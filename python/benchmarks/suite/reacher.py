"""Unity's Reacher: an arm of two rods keeps its hand in a goal that circles the shoulder.

It keeps the 33 observations, the 4 torques about the world's x and z, the reward of 0.01 for each tick in the
goal, Max Step 4000, the decision period of 4, and the scene's lengths, masses, universal joints and limit on
spin. As in Unity's engine, each tick first pushes the rods as free bodies, and then takes away what motion
the joints forbid.

It simplifies: the joints are exact, where the engine's stretch a little, and the forearm passes through the
shoulder. It reads no parameters.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from benchmarks.suite.twin import GRAVITY, TICK_SECONDS, Twin, continuous, within
from dojo_sims.game import Actions, GameSpec, Sensor

DECISION_PERIOD = 4
MAX_TICKS = 4000
TICK_REWARD = 0.01

TORQUE = 150.0
MAX_SPIN = 7.0  # radians a second
ANGULAR_DRAG = 0.05
GOAL_ORBIT = 8.0
REACH = 2.5 + 1.0  # the radii of the goal and the hand

# Down the upper arm from the shoulder, and down the forearm from the elbow.
UPPER_CENTRE, ELBOW = 4.0, 7.0
FOREARM_CENTRE, FOREARM_MASS_CENTRE, HAND = 3.0, 4.455, 6.0
# Each rod has a mass of 1, spread evenly through its colliders. Its own y axis runs along it.
_INERTIA = np.array([2.75, 0.122, 2.75, 3.86, 0.257, 3.86], np.float32)

# A motion is 12 numbers: both rods' velocities, then their spins in their own axes.
_MASSES = np.concatenate([np.ones(6, np.float32), _INERTIA])[:, None]
_FALL = np.array([0, -GRAVITY * TICK_SECONDS, 0] * 2, np.float32)[:, None]
_SAME_ROD = np.kron(np.eye(2), np.ones((3, 3))).astype(np.float32)


def _terms(angles: np.ndarray) -> np.ndarray:
    """[agents, 81]: every product of one of 1, cosine and sine for each of the angles, [4, agents]."""
    factors = np.ones((3, *angles.shape), angles.dtype)
    factors[1], factors[2] = np.cos(angles), np.sin(angles)
    pairs = (factors[:, None, :2] * factors[:, 2:]).reshape(9, 2, -1)
    return (pairs[:, None, 0] * pairs[:, 1]).reshape(81, -1).T


def _tabulate(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The matrix that turns `_terms` into this function's values.

    A chain of turns is linear in those terms, so one product gives every arm's geometry exactly.
    """
    poses = np.array(list(product(np.radians([0, 120, 240]), repeat=4)))
    table = np.linalg.solve(_terms(poses.T), [function(pose) for pose in poses])
    return table.round(9).astype(np.float32)


def _turn(angle: float, axis: int) -> np.ndarray:
    cross = np.cross(np.eye(3), np.eye(3)[axis])
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def _geometry(angles: np.ndarray) -> np.ndarray:
    """The motion for each joint's rate (12 x 4), the rods' axes (6 x 6), their centres, and the hand."""
    upper = _turn(angles[0], 0) @ _turn(angles[1], 2)
    forearm = upper @ _turn(angles[2], 0) @ _turn(angles[3], 2)
    joints = np.array([[1, 0, 0], upper[:, 2], upper[:, 0], forearm[:, 2]])
    at_shoulder = np.array([[1], [1], [0], [0]])
    centre, elbow, down = -UPPER_CENTRE * upper[:, 1], -ELBOW * upper[:, 1], -forearm[:, 1]
    motions = np.hstack(
        [
            np.cross(joints, centre) * at_shoulder,
            np.cross(joints, elbow * at_shoulder + FOREARM_MASS_CENTRE * down),
            joints @ upper * at_shoulder,
            joints @ forearm,
        ]
    )
    axes = np.block([[upper.T, np.zeros((3, 3))], [np.zeros((3, 3)), forearm.T]])
    return np.hstack(
        [motions.T.ravel(), axes.ravel(), centre, elbow + FOREARM_CENTRE * down, elbow + HAND * down]
    )


def _quaternions(halves: np.ndarray) -> np.ndarray:
    """The x, y, z and w of both rods, from half of each angle. The scene hangs them upside down."""
    one, i, k = np.eye(2), np.diag([1j, -1j]), np.array([[0, 1j], [1j, 0]])  # quaternions as matrices
    turns = [
        np.cos(half) * one + np.sin(half) * axis for half, axis in zip(halves, (i, k, i, k), strict=True)
    ]
    upper = turns[0] @ turns[1]
    rows = (upper @ i)[0], (upper @ turns[2] @ turns[3] @ i)[0]
    return np.hstack([(wx.imag, yz.real, yz.imag, wx.real) for wx, yz in rows])


_GEOMETRY, _QUATERNIONS = _tabulate(_geometry), _tabulate(_quaternions)


class Reacher(Twin):
    spec = GameSpec("Reacher", (Sensor("VectorSensor_size33", (33,)),), continuous_size=4)
    agents_in_scene = 20
    max_decisions = MAX_TICKS // DECISION_PERIOD

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.angles = np.zeros((4, agents), np.float32)  # about x and then z, at the shoulder and the elbow
        self.motions = np.zeros((agents, 12, 1), np.float32)
        self.goal_degrees = np.zeros(agents)
        self.goal_speeds = np.zeros(agents)  # degrees a tick

    def begin(self, agents: np.ndarray) -> None:
        self.angles[:, agents] = self.motions[agents] = 0
        self.goal_degrees[agents] = self.random.integers(360, size=len(agents))
        self.goal_speeds[agents] = self.random.uniform(-1, 1, len(agents))
        self._pose()

    def play(self, actions: Actions) -> tuple[np.ndarray, bool]:
        impulses = np.zeros((len(self.agents), 6, 1), np.float32)
        impulses[:, [0, 2, 3, 5], 0] = within(actions.continuous, 1) * (TORQUE * TICK_SECONDS)
        hands = []
        for _ in range(DECISION_PERIOD):
            self.motions[:, :6] += _FALL
            spins = (self.motions[:, 6:] + self._axes @ impulses / _MASSES[6:])[..., 0]
            spins *= 1 - ANGULAR_DRAG * TICK_SECONDS
            self.motions[:, 6:, 0] = (
                spins * MAX_SPIN / np.maximum(np.sqrt(spins * spins @ _SAME_ROD), MAX_SPIN)
            )
            momenta = (self._allowed * _MASSES).swapaxes(1, 2)
            rates = np.linalg.solve(momenta @ self._allowed, momenta @ self.motions)
            self.motions = self._allowed @ rates
            self.angles += rates[..., 0].T * TICK_SECONDS
            self._pose()
            hands.append(self.hands)
        gaps = self._goals(np.arange(1, DECISION_PERIOD + 1)[:, None]) - np.array(hands)
        self.goal_degrees += DECISION_PERIOD * self.goal_speeds
        return TICK_REWARD * ((gaps * gaps).sum(axis=2) < REACH**2).sum(axis=0), False

    def sense(self) -> list[np.ndarray]:
        count = len(self.agents)
        rods = (
            self._centres,
            _terms(self.angles / 2) @ _QUATERNIONS,
            self._axes.swapaxes(1, 2) @ self.motions[:, 6:],
            self.motions[:, :6],
        )
        seen = np.zeros((count, 33), np.float32)
        seen[:, :26] = np.concatenate([each.reshape(count, 2, -1) for each in rods], axis=2).reshape(
            count, 26
        )
        seen[:, 26:29] = self._goals(0)
        seen[:, 30] = 1  # the hand's place on its own rod, which never changes
        seen[:, 32] = self.goal_speeds
        return [seen]

    def scripted_actions(self) -> Actions:
        """The least torques that give the forearm the push of a spring from the hand to the goal."""
        momenta = (self._allowed * _MASSES).swapaxes(1, 2)
        yielding = self._allowed[:, 3:6] @ np.linalg.inv(momenta @ self._allowed)
        effects = yielding @ self._allowed[:, 6:].swapaxes(1, 2) @ self._axes[..., [0, 2, 3, 5]] * TORQUE
        falling = yielding @ momenta[..., :6] @ _FALL / TICK_SECONDS
        wanted = 6 * (self._goals(20) - self.hands)[..., None] - 4 * self.motions[:, 3:6] - falling
        transposed = effects.swapaxes(1, 2)
        return continuous(np.linalg.solve(transposed @ effects + 10 * np.eye(4), transposed @ wanted)[..., 0])

    def _pose(self) -> None:
        geometry = _terms(self.angles) @ _GEOMETRY
        self._allowed, self._axes = geometry[:, :48].reshape(-1, 12, 4), geometry[:, 48:84].reshape(-1, 6, 6)
        self._centres, self.hands = geometry[:, 84:90], geometry[:, 90:]

    def _goals(self, ticks: int | np.ndarray) -> np.ndarray:
        """Where the goals will be in that many ticks."""
        angles = np.radians(self.goal_degrees + ticks * self.goal_speeds)
        goals = np.zeros((*angles.shape, 3), np.float32)
        goals[..., 0], goals[..., 2] = np.sin(angles), np.cos(angles)
        return goals * GOAL_ORBIT
