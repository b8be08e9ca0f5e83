"""Unity's FoodCollector, with rays and hybrid actions: five cubes to a court eat good food and shun bad.

It keeps the 7 sphere casts and 4 numbers, the 3 continuous actions and the laser that freezes a rival for 4
seconds, the rewards of 1 and -1, Max Step 5000, the decision period of 5, and the scene's sizes, speeds and
25 pieces of each food, which come back elsewhere when eaten. Only the sign of the turning action counts,
because Unity's script passes it as the length of an axis. The last court holds the agents that are left over.

It simplifies: food lies still, where in Unity it rolls on once bumped; a cube meets food and rays as a disc,
and passes through other cubes; and meals, lasers and walls, which have no friction, take effect at the end of
a decision. It reads no parameters.
"""

import numpy as np

from benchmarks.suite.rays import MISS, Rays, to_discs, to_walls
from benchmarks.suite.twin import FRICTION, GRAVITY, TICK_SECONDS, Twin, after_friction, floats, within
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

DECISION_PERIOD = 5
MAX_TICKS = 5000

AGENTS_IN_COURT = 5
PIECES = 25  # of each food
COURT = 50.0  # half of each side
START_SPREAD = 45.0
CUBE_RADIUS = 2 / np.pi  # half of a unit square's mean width
FOOD_RADIUS = 0.75
CAST_RADIUS = 0.5

PUSH = 2.0  # the speed gained in a tick
TURN = float(np.radians(6))  # in a tick
DRAG = 0.5
BRAKING_SPEED = 5.0  # above which a cube loses a further 5% a tick
AFTER_MEAL = 7 / 9  # the mean share of its speed that a cube keeps on hitting half its mass
LASER_RADIUS = 2.0
LASER_LENGTH = 25.0
FROZEN_DECISIONS = 40

_SPINS = np.exp(1j * TURN * np.arange(DECISION_PERIOD + 1)[:, None] * [0, 1, -1]).astype(np.complex64)
_WORTH = np.repeat([1.0, -1.0], PIECES)
_RAYS = Rays(per_side=3, degrees=70, length=50, tags=5)  # food, agent, wall, bad food, frozen agent


class FoodCollector(Twin):
    spec = GameSpec(
        "FoodCollector",
        (Sensor("RayPerceptionSensor", (_RAYS.size,)), Sensor("VectorSensor_size4", (4,))),
        continuous_size=3,
        branches=(2,),
    )
    agents_in_scene = 20
    max_decisions = MAX_TICKS // DECISION_PERIOD

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.places, self.velocities, self.headings = (np.zeros(agents, np.complex64) for _ in range(3))
        self.frozen_for = np.zeros(agents, int)  # decisions
        self.shooting = np.zeros(agents, bool)
        self.courts, seats = np.divmod(self.agents, AGENTS_IN_COURT)
        self.food = np.zeros((2 * PIECES, self.courts[-1] + 1), np.complex64)  # the good, then the bad
        rivals = self.agents - seats + (seats + np.arange(1, AGENTS_IN_COURT)[:, None]) % AGENTS_IN_COURT
        # An empty seat counts as the agent itself, which no cast hits because it starts inside.
        self._rivals = np.where(rivals < agents, rivals, self.agents)

    def reset(self) -> Tick:
        self.food = self.scatter(START_SPREAD * (1 + 1j), *self.food.shape)
        return super().reset()

    def begin(self, agents: np.ndarray) -> None:
        self.places[agents] = self.scatter(START_SPREAD * (1 + 1j), len(agents))
        self.headings[agents] = np.exp(2j * np.pi * self.random.random(len(agents)))
        self.velocities[agents] = self.frozen_for[agents] = self.shooting[agents] = 0

    def play(self, actions: Actions) -> tuple[np.ndarray, bool]:
        free = self.frozen_for <= 0
        self.frozen_for -= 1
        self.shooting = (actions.discrete[:, 0] > 0) & free
        forwards, right, turn = within(actions.continuous.T.astype(np.float32, order="C"), 1) * free
        # Before each tick, and after the last. `take` keeps the rows contiguous: NumPy 1 rounds the products
        # of strided complex rows by where they lie in memory, and a seed would not repeat.
        headings = self.headings * _SPINS.take(np.sign(turn).astype(int), axis=1)
        self.headings = headings[-1] / np.abs(headings[-1])
        starts = self.places
        self._move(headings[:-1] * ((forwards - 1j * right) * (PUSH - self.shooting * np.float32(PUSH / 2))))
        rewards = self._eat(starts)
        if np.count_nonzero(self.shooting):
            self._shoot(headings[1:])
        return rewards, False

    def sense(self) -> list[np.ndarray]:
        directions, frozen = _RAYS.aim(self.headings), self.frozen_for > 0
        food = to_discs(self._to_food(self.places), FOOD_RADIUS + CAST_RADIUS, directions)
        rivals = to_discs(self.places[self._rivals] - self.places, CUBE_RADIUS + CAST_RADIUS, directions)
        icy = frozen[self._rivals][:, None]
        distances = np.empty((5, *directions.shape), np.float32)
        distances[::3] = food.reshape(2, PIECES, *directions.shape).min(axis=1)
        distances[1] = np.where(icy, MISS, rivals).min(axis=0)
        distances[2] = to_walls(self.places, (COURT - CAST_RADIUS) * (1 + 1j), directions)
        distances[4] = np.where(icy, rivals, MISS).min(axis=0)
        own = self.velocities * self.headings.conj()
        return [
            _RAYS.read(distances),
            np.array([-own.imag, own.real, frozen, self.shooting], np.float32).T.copy(),
        ]

    def scripted_actions(self) -> Actions:
        """Makes for the nearest good food, and never shoots."""
        offsets = self._to_food(self.places)[:PIECES]
        nearest = offsets[np.abs(offsets).argmin(axis=0), self.agents]
        wanted = (nearest - 0.2 * self.velocities) * self.headings.conj()
        wanted /= np.maximum(np.abs(wanted), 1)
        moves = np.stack([wanted.real, -wanted.imag, np.zeros_like(wanted.real)], axis=1)
        return Actions(moves, np.zeros((len(moves), 1), int))

    def _to_food(self, places: np.ndarray) -> np.ndarray:
        return self.food.take(self.courts, axis=1) - places

    def _move(self, pushes: np.ndarray) -> None:
        velocities, travel = self.velocities, np.zeros_like(self.places)
        slow = 1 - self.shooting * np.float32(0.25)
        fast, braking_speed = slow * 0.95, BRAKING_SPEED / slow
        for push in pushes:
            velocities = velocities * np.where(np.abs(velocities) > braking_speed, fast, slow) + push
            velocities *= after_friction(velocities, FRICTION * GRAVITY * TICK_SECONDS) * (
                1 - DRAG * TICK_SECONDS
            )
            travel += velocities
        unhindered = floats(self.places + travel * TICK_SECONDS)
        inside = within(unhindered, COURT - CUBE_RADIUS)
        floats(velocities)[inside != unhindered] = 0
        self.places, self.velocities = inside.view(np.complex64), velocities

    def _eat(self, starts: np.ndarray) -> np.ndarray:
        paths = self.places - starts + 1e-9
        lengths = np.abs(paths)
        seen = self._to_food(starts) * (paths.conj() / lengths)
        beyond = seen.real - np.minimum(np.maximum(seen.real, 0), lengths)
        met = beyond * beyond + seen.imag * seen.imag < (CUBE_RADIUS + FOOD_RADIUS) ** 2
        rewards, eaten = np.zeros(len(starts)), set()
        for place in sorted(np.flatnonzero(met).tolist(), key=seen.real.item):  # the nearer cube comes first
            piece, agent = divmod(place, len(starts))
            if (key := (piece, self.courts[agent])) not in eaten:
                eaten.add(key)
                rewards[agent] += _WORTH[piece]
                self.velocities[agent] *= AFTER_MEAL
                self.food[key] = complex(*self.random.uniform(-START_SPREAD, START_SPREAD, 2))
        return rewards

    def _shoot(self, headings: np.ndarray) -> None:
        """Casts along each tick's heading. The first thing in the way stops the beam."""
        rivals = to_discs(self.places[self._rivals] - self.places, CUBE_RADIUS + LASER_RADIUS, headings)
        nearest = rivals.min(axis=0)
        ticks, shooters = ((nearest < LASER_LENGTH) & self.shooting).nonzero()
        if len(shooters):
            offsets = self.food[:, self.courts[shooters]] - self.places[shooters]
            food = to_discs(offsets, FOOD_RADIUS + LASER_RADIUS, headings[None, ticks, shooters])
            victims = self._rivals[rivals[:, ticks, shooters].argmin(axis=0), shooters]
            hit = (nearest[ticks, shooters] < food.min(axis=0)[0]) & (self.frozen_for[victims] <= 0)
            self.frozen_for[victims[hit]] = FROZEN_DECISIONS
