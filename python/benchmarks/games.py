"""Games with the sensors of Unity's heavier examples, for timing. Both can be learned."""

import numpy as np

from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Sensor, Tick
from dojo_sims.race import RaceVision
from dojo_sims.race.camera import Camera
from dojo_sims.race.cars import Pose
from dojo_sims.race.features import car_features
from dojo_sims.race.game import CAR

_CAMERA = Camera(rows=84, columns=84, focal=48, above=14, behind=0, pitch=np.radians(30))


class CameraRace(RaceVision):
    """The race, through a camera of Unity's default size."""

    spec = GameSpec("CameraRace", (Sensor("Camera", _CAMERA.shape, picture=True), CAR), continuous_size=2)

    def _observe(self, pose: Pose) -> list[np.ndarray]:
        return [_CAMERA.shoot(pose.circuit, pose.position, pose.facing), car_features(self.cars)]


_RAYS, _TAGS, _STACK, _SENSORS = 7, 6, 3, 3  # a ray gives its tag one-hot, a miss and a distance
_DECISION_PERIOD = 5
_EPISODE = 200


class Rays(Game):
    """Three stacked ray sensors. Each branch is paid for naming the tag that one ray sees, modulo 3.

    Each agent decides on a tick with a chance of one in five, so the size of a batch keeps changing.
    """

    spec = GameSpec(
        "Rays",
        tuple(
            Sensor(f"StackingSensor_size{_STACK}_Rays{index}", (_STACK * _RAYS * (_TAGS + 2),))
            for index in range(_SENSORS)
        ),
        branches=(3, 3),
    )

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self._seen = np.zeros((_SENSORS, agents, _STACK, _RAYS, _TAGS + 2), np.float32)
        self._answers = np.zeros((agents, 2), int)
        self._rewards = np.zeros(agents, np.float32)
        self._decisions = np.zeros(agents, int)
        self._asked = self.agents

    def reset(self) -> Tick:
        self._seen[:] = self._rewards[:] = self._decisions[:] = 0
        return self._ask(self.agents)

    def step(self, actions: Actions) -> Tick:
        self._rewards[self._asked] = (actions.discrete == self._answers[self._asked]).mean(axis=1) / _EPISODE
        self._decisions[self._asked] += 1
        return self._ask(np.flatnonzero(self.random.random(len(self.agents)) < 1 / _DECISION_PERIOD))

    def _ask(self, agents: np.ndarray) -> Tick:
        tags = self.random.integers(_TAGS, size=(_SENSORS, len(agents), _RAYS))
        hits = np.eye(_TAGS + 2, dtype=np.float32)[tags]
        hits[..., -1] = self.random.random(tags.shape)
        self._seen[:, agents] = np.concatenate([self._seen[:, agents, 1:], hits[:, :, None]], axis=2)
        self._answers[agents], self._asked = tags[:2, :, 0].T % 3, agents
        ended = None
        if len(done := agents[self._decisions[agents] == _EPISODE]):
            ended = Endings(done, self._observe(done), self._rewards[done], np.zeros(len(done), bool))
            self._rewards[done] = self._decisions[done] = 0
        return Tick(Decisions(agents, self._observe(agents), self._rewards[agents]), ended)

    def _observe(self, agents: np.ndarray) -> list[np.ndarray]:
        return list(self._seen[:, agents].reshape(_SENSORS, len(agents), *self.spec.sensors[0].shape))


class Entities(Game):
    """A buffer sensor of 20 entities. It pays for naming the sign of the first one's first value."""

    spec = GameSpec("Entities", (Sensor("BufferSensor", (20, 6), entities=True),), branches=(2,))

    def reset(self) -> Tick:
        return self._ask(np.zeros(len(self.agents), np.float32))

    def step(self, actions: Actions) -> Tick:
        return self._ask((actions.discrete[:, 0] == (self._seen[:, 0, 0] > 0)) / np.float32(_EPISODE))

    def _ask(self, rewards: np.ndarray) -> Tick:
        self._seen = self.random.standard_normal((len(self.agents), 20, 6), np.float32)
        self._seen[:, :, -1] = np.arange(20) == 0
        return Tick(Decisions(self.agents, [self._seen], rewards.astype(np.float32)))
