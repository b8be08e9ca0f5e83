"""The cars' physics, in metres, seconds and radians. RaceCar.cs does the same."""

from typing import NamedTuple

import numpy as np

from dojo_sims.race.circuits import HALF_WIDTH, bend_at, centre_at

TICK = 0.02
GRIP = 12.0  # the most that the tyres can accelerate the car, in all directions together
TRACTION = 7.0  # the engine's push at low speed
POWER = 170.0  # watts a kilogram, which limit it above that
DRAG = 0.0012
FULL_LOCK_CURVATURE = np.tan(np.pi / 6) / 2.6  # 30 degrees on a wheelbase of 2.6 m
FULL_LOCK_GRIP = 1.1 * GRIP  # at speed the lock shrinks until it asks for just too much
YAW_RESPONSE = 0.25  # share of the way to the steered yaw rate, each tick
SLIDE_DAMPING = 10.0  # sideways acceleration for each m/s of slide
OFFSET_LIMIT = HALF_WIDTH - 1.0  # the car is 2 m wide
WALL_SCRAPE = 0.01  # share of the speed lost in each tick of contact
WALL_FRICTION = 0.5  # speed lost along the wall for each m/s into it
WALL_TURN = 0.1  # how fast a wall turns the nose back along the track


class Pose(NamedTuple):
    """Where cars are, against the track and in the world."""

    circuit: np.ndarray
    distance: np.ndarray
    offset: np.ndarray
    angle: np.ndarray  # against the centreline
    position: np.ndarray  # complex
    facing: np.ndarray  # complex, of length 1


class Cars:
    """Cars that never meet. Their places are kept against the centreline, which saves searching for it."""

    def __init__(self, count: int) -> None:
        self.circuit = np.zeros(count, dtype=int)
        self.distance = np.zeros(count)  # along the centreline, growing from lap to lap
        self.offset = np.zeros(count)  # to the left of it
        self.heading = np.zeros(count)  # in the world
        self.velocity = np.zeros(count, dtype=complex)  # forward + i leftward
        self.acceleration = np.zeros(count, dtype=complex)  # likewise, from the tyres and the air
        self.yaw_rate = np.zeros(count)
        self.steering = np.zeros(count)  # -1 is full left
        self.touched_wall = np.zeros(count, dtype=bool)  # since whoever reads it last cleared it

    @property
    def speed(self) -> np.ndarray:
        return np.abs(self.velocity)

    def place(
        self, cars: np.ndarray, circuit: np.ndarray, distance: np.ndarray, offset: np.ndarray, speed: float
    ) -> None:
        self.circuit[cars], self.distance[cars], self.offset[cars] = circuit, distance, offset
        self.velocity[cars] = speed
        self.heading[cars], _ = bend_at(self.circuit[cars], self.distance[cars])
        for state in (self.acceleration, self.yaw_rate, self.steering, self.touched_wall):
            state[cars] = 0

    def pose(self) -> Pose:
        circuit, distance, offset = self.circuit.copy(), self.distance.copy(), self.offset.copy()
        track_heading, _ = bend_at(circuit, distance)
        position = centre_at(circuit, distance) + 1j * offset * np.exp(1j * track_heading)
        return Pose(
            circuit, distance, offset, self.heading - track_heading, position, np.exp(1j * self.heading)
        )

    def drive(self, steering: np.ndarray, pedal: np.ndarray) -> None:
        """One tick, with both controls in -1 to 1."""
        self.steering = steering
        forward = self.velocity.real
        self.yaw_rate += YAW_RESPONSE * (-steering * forward * tightest_curvature(forward) - self.yaw_rate)

        engine = POWER / np.maximum(forward, POWER / TRACTION)
        brakes = np.minimum(forward / TICK, GRIP)  # they stop the car and never reverse it
        wanted = pedal * np.where(pedal > 0, engine, brakes) - 1j * SLIDE_DAMPING * self.velocity.imag
        tyres = wanted * (GRIP / np.maximum(np.abs(wanted), GRIP))
        self.acceleration = tyres - DRAG * self.speed * self.velocity
        self.velocity = self.velocity + TICK * self.acceleration

        track_heading, curvature = bend_at(self.circuit, self.distance)
        along_track = self.velocity * np.exp(1j * (self.heading - track_heading))
        self.distance += TICK * along_track.real / (1 - curvature * self.offset)
        self.offset += TICK * along_track.imag
        turn = TICK * self.yaw_rate
        self.heading += turn
        self.velocity *= np.exp(-1j * turn)  # the body turns, and the motion does not

        touching = (np.abs(self.offset) > OFFSET_LIMIT).nonzero()[0]
        if touching.size:
            self._meet_wall(touching, track_heading[touching])

    def _meet_wall(self, cars: np.ndarray, track_heading: np.ndarray) -> None:
        side, angle = np.sign(self.offset[cars]), self.heading[cars] - track_heading
        velocity = self.velocity[cars] * np.exp(1j * angle)
        impact = np.maximum(side * velocity.imag, 0)
        along = np.maximum((1 - WALL_SCRAPE) * np.abs(velocity.real) - WALL_FRICTION * impact, 0)
        velocity = np.copysign(along, velocity.real) + 1j * (velocity.imag - side * impact)
        # There is no reverse gear, so the wall must free a car that drives into it.
        angle = angle - WALL_TURN * side * np.maximum(side * np.sin(angle), 0)
        self.offset[cars], self.heading[cars] = side * OFFSET_LIMIT, track_heading + angle
        self.velocity[cars] = velocity * np.exp(-1j * angle)
        self.touched_wall[cars] = True


def tightest_curvature(speed: np.ndarray) -> np.ndarray:
    """The bend that full lock asks for."""
    return FULL_LOCK_GRIP / np.maximum(speed * speed, FULL_LOCK_GRIP / FULL_LOCK_CURVATURE)
