"""Unity's Bouncer: a cube leaps at a floating target, and asks for a decision only when it lands.

It keeps the 6 raw coordinates stacked 3 deep, the 3 actions, the rewards (1 for a catch, -1 for leaving the
floor, and a small cost of effort), the end at the twentieth landing, Max Step 0, and the scene's sizes,
gravity and spinning target. Agents land at different times, so most ticks hold one agent, and some hold only
an ending.

It simplifies: a cube lands exactly on the floor, where in Unity it may be seen a little sunk into it. It
reads no parameters.
"""

import math
from typing import ClassVar

import numpy as np

from benchmarks.suite.rays import stacked
from benchmarks.suite.twin import TICK_SECONDS, continuous, within
from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Tick

LANDINGS = 20
EFFORT_COST = 0.05  # of the mean squared action

GRAVITY = 19.6
LEAP_SPEED = 10.0  # sideways at most, and upwards from once to twice this
REST_HEIGHT = 1.0  # of the cube's centre
START_HEIGHT = 2.0
START_SPREAD = 5.0
BOUND = 19.0
CUBE = 0.5  # half of each side, as is the next
TARGET = 1.0
TARGET_TURN = math.radians(0.5)  # about x, in a tick

_TICKS = np.arange(1, 111)  # more than the longest flight
_SECONDS = _TICKS * TICK_SECONDS
_DROPS = GRAVITY / 2 * _SECONDS * (_SECONDS + TICK_SECONDS)


class Bouncer(Game):
    """Plays a whole flight as it begins, and holds the outcome back until the tick at which it ends."""

    spec = GameSpec("Bouncer", (stacked("VectorSensor_size6", 6, 3),), continuous_size=3)
    agents_in_scene: ClassVar[int] = 18

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.places, self.targets = np.zeros((agents, 3)), np.zeros((agents, 3))
        self.landings = np.zeros(agents, int)
        self.due = np.zeros(agents, int)  # the tick at which each flight ends
        self.deciding = self.agents
        self._over = np.zeros(agents, bool)
        self._rewards = np.zeros(agents, np.float32)
        self._stacks = np.zeros((agents, 18), np.float32)

    def reset(self) -> Tick:
        self.due[:] = 0
        for agent in self.agents.tolist():
            self._begin(agent)
        return self._next_tick()

    def step(self, actions: Actions) -> Tick:
        for agent, (x, y, z) in zip(
            self.deciding.tolist(), within(actions.continuous, 1).tolist(), strict=True
        ):
            effort = EFFORT_COST * (x * x + y * y + z * z) / 3
            self._rewards[agent] = (
                self._fly(agent, LEAP_SPEED * x, LEAP_SPEED * (y + 3) / 2, LEAP_SPEED * z) - effort
            )
        return self._next_tick()

    def scripted_actions(self) -> Actions:
        """Leaps so as to meet the target on the way down, or near the top of the arc."""
        gaps = (self.targets - self.places)[self.deciding]
        upwards = np.sqrt(2 * GRAVITY * (gaps[:, 1] + 1)).clip(LEAP_SPEED, 2 * LEAP_SPEED)
        seconds = (upwards + np.sqrt(upwards**2 - 2 * GRAVITY * gaps[:, 1])) / GRAVITY
        leaps = gaps / seconds[:, None] / LEAP_SPEED
        leaps[:, 1] = 2 * upwards / LEAP_SPEED - 3
        return continuous(leaps)

    def _next_tick(self) -> Tick:
        due = (self.due == self.due.min()).nonzero()[0]
        over, ended = self._over[due], None
        if np.count_nonzero(over):
            done, due = due[over], due[~over]
            ended = Endings(done, [self._stacks[done]], self._rewards[done], np.zeros(len(done), bool))
            for agent in done.tolist():
                self._begin(agent)
        self.deciding = due
        return Tick(Decisions(due, [self._stacks.take(due, axis=0)], self._rewards[due]), ended)

    def _begin(self, agent: int) -> None:
        x, z = self.random.uniform(-START_SPREAD, START_SPREAD, 2)
        self.places[agent] = x, START_HEIGHT, z
        self._move_target(agent)
        self._stacks[agent] = self.landings[agent] = 0
        self._rewards[agent] = self._fly(agent, 0, 0, 0)

    def _move_target(self, agent: int) -> None:
        x, y, z = self.random.random(3).tolist()
        self.targets[agent] = START_SPREAD * (2 * x - 1), 2 + 5 * y, START_SPREAD * (2 * z - 1)

    def _fly(self, agent: int, along_x: float, upwards: float, along_z: float) -> float:
        """Takes the agent to where it lands or leaves the floor. Returns what it earns on the way."""
        x, y, z = self.places[agent].tolist()
        heights = y + upwards * _SECONDS - _DROPS
        landing = int((heights <= REST_HEIGHT + 0.01).argmax()) + 1
        leaving = min(_ticks_to_bound(x, along_x), _ticks_to_bound(z, along_z))
        ticks, left = int(min(landing, leaving)), leaving <= landing
        path = x + along_x * _SECONDS[:ticks], heights[:ticks], z + along_z * _SECONDS[:ticks]
        catches = self._catch(agent, *path)

        self.places[agent] = path[0][-1], max(path[1][-1], REST_HEIGHT), path[2][-1]
        self.due[agent] += ticks
        self.landings[agent] += 1
        self._over[agent] = left or self.landings[agent] == LANDINGS
        self._stacks[agent] = np.concatenate(
            (self._stacks[agent, 6:], self.places[agent], self.targets[agent])
        )
        return catches - left

    def _catch(self, agent: int, xs: np.ndarray, ys: np.ndarray, zs: np.ndarray) -> int:
        """A target that is caught moves at once, and may be caught again in the same flight."""
        catches, last = 0, -2
        while True:
            x, y, z = self.targets[agent].tolist()
            # Only the few ticks within the target's farthest reach need the exact test.
            near = np.maximum(abs(xs - x) * 1.3, np.maximum(abs(ys - y), abs(zs - z))) < 1.3 * (TARGET + CUBE)
            for tick in near.nonzero()[0].tolist():
                turn = TARGET_TURN * (self.due.item(agent) + tick)
                if tick >= last and _touches(ys.item(tick) - y, zs.item(tick) - z, turn):
                    if tick > last + 1:
                        break
                    last = tick  # a target that appears round the cube is not entered
            else:
                return catches
            catches, last = catches + 1, tick
            self._move_target(agent)


def _ticks_to_bound(place: float, speed: float) -> float:
    return (math.copysign(BOUND, speed) - place) // (speed * TICK_SECONDS) + 1 if speed else math.inf


def _touches(y: float, z: float, turn: float) -> bool:
    """Whether the cube, this far from the turned target, overlaps it as seen along x."""
    cosine, sine = math.cos(turn), math.sin(turn)
    widening = abs(cosine) + abs(sine)
    turned = max(abs(y * cosine + z * sine), abs(z * cosine - y * sine))
    return max(abs(y), abs(z)) < CUBE + TARGET * widening and turned < TARGET + CUBE * widening
