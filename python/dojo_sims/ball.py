"""Unity's 3DBall on closed-form physics. Its twin is BallRules.cs in the Unity project.

A ball drops on to the top of a tilting cube, then rolls without slipping until it passes an edge. The C#
rules take one physics tick at a time. Here the five ticks of a decision are one more array axis, which
works because the ball's sideways push depends on the tilt and not on where the ball lies.
"""

import numpy as np

from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Sensor, Tick

TICK_SECONDS = 0.02
DECISION_PERIOD = 5
MAX_TICKS = 5000

HALF_SIDE = 2.5  # of the cube, which turns about its centre, the origin
BOUND = 3.0  # the ball is off once its centre is this far out along x or z
DROP_HEIGHT = 3.5  # of the ball's underside
START_SPREAD = 1.5
START_TILT = float(np.radians(10))
TILT_PER_TICK = float(np.radians(2))
MAX_TILT = float(2 * np.arcsin(0.25))
ROLLING_SHARE = 5 / 7  # the rest of a push spins a solid ball

BALANCED_REWARD = 0.1
DROPPED_REWARD = -1.0
FEATURES = ("tilt z", "tilt x", *(f"{name} {axis}" for name in ("ball", "velocity") for axis in "xyz"))

_TICKS = np.arange(1, DECISION_PERIOD + 1, dtype=np.float32)[:, None]
# A product with this is a running sum over the ticks, several times as fast as np.cumsum on that axis.
_RUNNING_SUM = np.tri(DECISION_PERIOD, dtype=np.float32)


def _normal(tilt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The top face's normal as its (x, z) and y parts, given the turns about (z, x) on the first axis."""
    sideways, cosine = np.sin(tilt), np.cos(tilt)
    sideways[0] *= -1
    sideways[1] *= cosine[0]
    return sideways, cosine[0] * cosine[1]


def _within(values: np.ndarray, limit: float) -> np.ndarray:
    return np.minimum(np.maximum(values, -limit), limit)  # `clip` takes ten times as long before NumPy 2


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    products = first * second
    return products[0] + products[1]


class Ball(Game):
    """Reads the parameters `gravity` and `scale`. As in Unity's scene, `mass` cancels out of the motion."""

    spec = GameSpec(
        "3DBall", (Sensor("VectorSensor_size8", (8,), feature_names=FEATURES),), continuous_size=2
    )

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.tilt = np.zeros((2, agents), dtype=np.float32)  # radians about z and x
        self.position = np.zeros((2, agents), dtype=np.float32)  # x and z
        self.velocity = np.zeros((2, agents), dtype=np.float32)
        self.age = np.zeros(agents, dtype=np.float32)  # in ticks
        self.landed = np.zeros(agents, dtype=bool)
        self.radius = np.zeros(agents, dtype=np.float32)
        self.gravity = np.zeros(agents, dtype=np.float32)

    def reset(self) -> Tick:
        self._begin(self.agents)
        return Tick(Decisions(self.agents, [self._observe()], np.zeros(len(self.agents), dtype=np.float32)))

    def step(self, actions: Actions) -> Tick:
        # The plural names are [tick, agent] or [2, tick, agent].
        turn = _within(actions.continuous.T.astype(np.float32, order="C"), 1.0) * TILT_PER_TICK
        tilts = _within(self.tilt[:, None] + turn[:, None] * _TICKS, MAX_TILT)
        ages = self.age + _TICKS
        sideways, upwards = _normal(tilts)
        pushes = sideways * (upwards * (self.gravity * (ROLLING_SHARE * TICK_SECONDS)))
        if np.count_nonzero(self.landed) < len(self.landed):
            pushes *= self._land(sideways, upwards, ages)
        velocities = self.velocity[:, None] + _RUNNING_SUM @ pushes
        positions = self.position[:, None] + _RUNNING_SUM @ velocities * TICK_SECONDS

        self.tilt, self.position, self.velocity = tilts[:, -1], positions[:, -1], velocities[:, -1]
        self.age = ages[-1]
        rewards = np.full(len(self.agents), BALANCED_REWARD, dtype=np.float32)
        distances = np.abs(positions)
        if distances.max() <= BOUND and self.age.max() < MAX_TICKS:
            return Tick(Decisions(self.agents, [self._observe((sideways[:, -1], upwards[-1]))], rewards))

        off = np.maximum(distances[0], distances[1]) > BOUND
        over = off | (ages >= MAX_TICKS)
        done = np.flatnonzero(over.any(axis=0))
        last = over[:, done].argmax(axis=0)
        for state, history in (self.tilt, tilts), (self.position, positions), (self.velocity, velocities):
            state[:, done] = history[:, last, done]
        dropped = off[last, done]
        final_rewards = np.where(dropped, np.float32(DROPPED_REWARD), np.float32(BALANCED_REWARD))
        ended = Endings(done, [self._observe()[done]], final_rewards, ~dropped)
        self.stats += [("3DBall/Dropped", float(value)) for value in dropped.tolist()]

        # Unity plays out the period with zero actions, in which the new ball only begins to fall.
        ticks_left = DECISION_PERIOD - 1 - last
        self._begin(done)
        self.age[done] = ticks_left
        rewards[done] *= ticks_left > 0
        return Tick(Decisions(self.agents, [self._observe()], rewards), ended)

    def scripted_actions(self) -> Actions:
        """Tilts against the ball's offset and speed."""
        wanted = (0.15 * self.position + 0.25 * self.velocity) * np.array([[1], [-1]], dtype=np.float32)
        turn = (wanted - self.tilt) / (TILT_PER_TICK * DECISION_PERIOD)
        return Actions(turn.T.clip(-1, 1), np.zeros((len(self.agents), 0), dtype=int))

    def render(self, agent: int) -> np.ndarray:
        """Two side views: along z, then along x."""
        up, across = np.mgrid[6:-4:160j, -5:5:160j]
        x, height, z = self._observe()[agent, 2:5]
        views = []
        for offset, angle in (x, self.tilt[0, agent]), (z, -self.tilt[1, agent]):
            along_top = across * np.cos(angle) + up * np.sin(angle)
            along_normal = up * np.cos(angle) - across * np.sin(angle)
            view = np.full((*up.shape, 3), (226, 230, 236), dtype=np.uint8)
            view[np.maximum(abs(along_top), abs(along_normal)) < HALF_SIDE] = (56, 132, 232)
            view[np.hypot(across - offset, up - height) < self.radius[agent]] = (240, 140, 48)
            views.append(view)
        return np.hstack(views)

    def _begin(self, agents: np.ndarray) -> None:
        spread = 2 * self.random.random((len(agents), 4)).T - 1
        self.tilt[:, agents] = spread[:2] * START_TILT
        self.position[:, agents] = spread[2:] * START_SPREAD
        self.velocity[:, agents] = 0
        self.age[agents] = 0
        self.landed[agents] = False
        self.radius[agents] = self.parameter("scale", 1, len(agents)) / 2
        self.gravity[agents] = self.parameter("gravity", 9.81, len(agents))

    def _land(self, sideways: np.ndarray, upwards: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """Lands the balls that touch down. Returns how many ticks' worth of gravity each tick passes on."""
        resting_heights = (HALF_SIDE + self.radius - _dot(sideways, self.position[:, None])) / upwards
        touching = self.landed | (_falling_height(self.radius, self.gravity, ages) <= resting_heights)
        contacts = _RUNNING_SUM @ touching.astype(np.float32)
        # The first contact takes up the speed of the whole fall.
        first = touching & (contacts == 1) & ~self.landed
        self.landed = contacts[-1] > 0
        return np.where(first, ages, contacts > 0)

    def _observe(self, normal: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
        """The cube's quaternion z and x, the ball's position and its velocity."""
        position, velocity, radius = self.position, self.velocity, self.radius
        sideways, upwards = normal or _normal(self.tilt)
        half_tilt = self.tilt / 2
        columns = np.empty((8, len(radius)), dtype=np.float32)
        columns[0:2] = np.sin(half_tilt) * np.cos(half_tilt)[::-1]
        columns[2:5:2] = position
        columns[3] = (HALF_SIDE + radius - _dot(sideways, position)) / upwards
        columns[5:8:2] = velocity
        columns[6] = -_dot(sideways, velocity) / upwards
        if len(falling := (~self.landed).nonzero()[0]):
            columns[3][falling] = _falling_height(radius, self.gravity, self.age)[falling]
            columns[6][falling] = (self.gravity * self.age * -TICK_SECONDS)[falling]
        return columns.T.copy()


def _falling_height(radius: np.ndarray, gravity: np.ndarray, age: np.ndarray) -> np.ndarray:
    return (DROP_HEIGHT + radius) - gravity * (TICK_SECONDS**2 / 2) * age * age
