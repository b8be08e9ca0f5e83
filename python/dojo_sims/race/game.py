"""The race as its agents meet it: ten decisions a second, paid for progress and fined for touching a wall."""

import numpy as np

from dojo_sims.game import Actions, Decisions, Endings, Game, GameError, GameSpec, Sensor, Tick
from dojo_sims.race.camera import FRONT_CAMERA, chase_view
from dojo_sims.race.cars import TICK, Cars, Pose
from dojo_sims.race.circuits import ALL_CIRCUITS, LENGTHS, TRAINING_CIRCUITS
from dojo_sims.race.driver import ScriptedDriver
from dojo_sims.race.features import CAR_FEATURES, FEATURE_NAMES, car_features, track_features

DECISION_TICKS = 5
DECISION_SECONDS = DECISION_TICKS * TICK
CAMERA_DELAY_TICKS = 4
EPISODE_DECISIONS = 1000
START_SPEED = 15.0  # as fast as a car can be dropped into the hairpin
START_OFFSET = 3.0
WALL_PENALTY = 0.003  # c_w of Fuchs et al. (2021), in metres for each (m/s)²
REWARD_PER_METRE = 0.1
RANDOM_CIRCUIT = -1  # as the parameter `circuit`: each episode draws one of the training circuits

CAMERA = Sensor("Camera", FRONT_CAMERA.shape, picture=True)
CAR = Sensor("Car", (CAR_FEATURES,))
TRACK = Sensor("Track", (len(FEATURE_NAMES),), feature_names=FEATURE_NAMES)


class Race(Game):
    """Observes the true features. Actions are steering (right is positive) and throttle or brake."""

    spec = GameSpec("Race", (CAR, TRACK), continuous_size=2)

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.cars = Cars(agents)
        self.driver = ScriptedDriver()
        self.lap_times = np.full(agents, np.nan)  # of the laps that the last step completed
        self._wall_penalty = np.zeros(agents)
        self._decisions = 0  # only time ends an episode, so all end together
        self._contacts = np.zeros(agents)
        self._next_line = np.zeros(agents)  # as a distance
        self._lap_start = np.full(agents, np.nan)  # in seconds of the episode

    def reset(self) -> Tick:
        return Tick(self._begin_episodes())

    def step(self, actions: Actions) -> Tick:
        cars = self.cars
        steering, pedal = actions.continuous.T.astype(float).clip(-1, 1)
        start, start_speed = cars.distance.copy(), cars.speed
        cars.touched_wall[:] = False
        for _ in range(DECISION_TICKS - CAMERA_DELAY_TICKS):
            cars.drive(steering, pedal)
        late = cars.pose() if CAMERA in self.spec.sensors else None
        for _ in range(CAMERA_DELAY_TICKS):
            cars.drive(steering, pedal)
        observations = self._observe(late or cars.pose())
        # A head-on crash leaves almost no speed, so a fine on what is left would make the wall a free brake.
        fines = self._wall_penalty * start_speed**2 * cars.touched_wall
        rewards = (REWARD_PER_METRE * (cars.distance - start - fines)).astype(np.float32)

        self._decisions += 1
        self._contacts += cars.touched_wall
        self._time_laps(start)
        if self._decisions < EPISODE_DECISIONS:
            return Tick(Decisions(self.agents, observations, rewards))
        self.stats += [("Race/Wall Contact", share) for share in (self._contacts / self._decisions).tolist()]
        endings = Endings(self.agents, observations, rewards, interrupted=np.ones(len(rewards), dtype=bool))
        return Tick(self._begin_episodes(), endings)

    def scripted_actions(self) -> Actions:
        return Actions(self.driver.controls(self.cars), np.zeros((len(self.agents), 0), dtype=int))

    def render(self, agent: int) -> np.ndarray:
        pose = self.cars.pose()
        return chase_view(pose.circuit[[agent]], pose.position[[agent]], pose.facing[[agent]])

    def _begin_episodes(self) -> Decisions:
        count = len(self.agents)
        circuits = self._choose_circuits(count)
        self._wall_penalty = self.parameter("wall_penalty", WALL_PENALTY, count)
        distances = self.random.random(count) * LENGTHS[circuits]
        offsets = self.random.uniform(-START_OFFSET, START_OFFSET, count)
        self.cars.place(self.agents, circuits, distances, offsets, START_SPEED)
        self._decisions = 0
        self._contacts[:] = 0
        self._next_line = LENGTHS[circuits]
        self._lap_start[:] = np.nan
        return Decisions(self.agents, self._observe(self.cars.pose()), np.zeros(count, dtype=np.float32))

    def _choose_circuits(self, count: int) -> np.ndarray:
        asked = self.parameter("circuit", 0, count)
        unknown = np.setdiff1d(asked, range(RANDOM_CIRCUIT, len(ALL_CIRCUITS)))
        if unknown.size:
            raise GameError(
                "The environment parameter circuit must be a whole number from 0 to "
                f"{len(ALL_CIRCUITS) - 1}, or {RANDOM_CIRCUIT} for a random one, not {unknown[0]:g}."
            )
        if RANDOM_CIRCUIT in asked:
            drawn = TRAINING_CIRCUITS.start + self.random.random(count) * len(TRAINING_CIRCUITS)
            asked = np.where(asked == RANDOM_CIRCUIT, drawn, asked)
        return asked.astype(int)

    def _observe(self, pose: Pose) -> list[np.ndarray]:
        return [car_features(self.cars), track_features(pose)]

    def _time_laps(self, start: np.ndarray) -> None:
        """Times each crossing of the line to a fraction of a decision."""
        self.lap_times = np.full(len(start), np.nan)
        for agent in (self.cars.distance >= self._next_line).nonzero()[0]:
            end = self.cars.distance[agent]
            now = DECISION_SECONDS * (self._decisions - (end - self._next_line[agent]) / (end - start[agent]))
            if not np.isnan(self._lap_start[agent]):
                self.lap_times[agent] = now - self._lap_start[agent]
                self.stats.append(("Race/Lap Time", float(self.lap_times[agent])))
            self._lap_start[agent] = now
            self._next_line[agent] += LENGTHS[self.cars.circuit[agent]]


class RaceVision(Race):
    """Observes a late camera picture and the car's own features, and nothing else of the track."""

    spec = GameSpec("RaceVision", (CAMERA, CAR), continuous_size=2)

    def _observe(self, pose: Pose) -> list[np.ndarray]:
        return [FRONT_CAMERA.shoot(pose.circuit, pose.position, pose.facing), car_features(self.cars)]


class RaceLabelled(RaceVision):
    """Also observes the true features at the moment of the picture, to teach an encoder."""

    spec = GameSpec("RaceVision", (CAMERA, CAR, TRACK), continuous_size=2)

    def _observe(self, pose: Pose) -> list[np.ndarray]:
        return [*super()._observe(pose), track_features(pose)]
