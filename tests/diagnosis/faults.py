"""A sound game, and the same with one fault planted in it or in its config."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.config.lessons import parse_parameter
from dojo_trainers.curriculum import Curricula
from tests.tasks import Task
from tests.training import play, quick_entry, start

VECTOR = Sensor("VectorSensor", (2,))


class Walk(Task):
    """Stand (0), or go left (1) or right (2) towards a target. Each of ten steps costs the distance left."""

    spec = GameSpec("Walk", (VECTOR,), branches=(3,))
    length = 10

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.places, self.targets = np.zeros((2, agents), np.float32)

    def begin(self, agents):
        super().begin(agents)
        self.places[agents], self.targets[agents] = self.random.uniform(-1, 1, (2, len(agents)))

    def observe(self):
        return [*self.other_sensors(), np.stack(self.vector(), axis=1)]

    def vector(self):
        return [self.places, self.targets]

    def other_sensors(self):
        return []

    def play(self, actions):
        self.places += 0.3 * self.moves(actions)
        return self.pay(np.abs(self.places - self.targets)), False, self.steps == self.length

    def moves(self, actions):
        return np.array([0, -1, 1])[actions.discrete[:, 0]]

    def pay(self, distances):
        return -0.1 * distances


class Glide(Walk):
    """The same with a continuous action."""

    spec = replace(Walk.spec, continuous_size=1, branches=())

    def moves(self, actions):
        return actions.continuous[:, 0]


def with_sensors(*sensors):
    return replace(Walk.spec, sensors=sensors)


class Unpaid(Walk):
    def pay(self, distances):
        return 0.0


class OnlyTimeCosts(Walk):
    def pay(self, distances):
        return -0.01


class NoMaxStep(Walk):
    length = None

    def play(self, actions):
        self.places = self.places.clip(-2, 2)
        return super().play(actions)


class NeverReset(Walk):
    """The agent is left where it fell, and so falls again."""

    def play(self, actions):
        return -1.0, True, False


class BlindRays(Walk):
    spec = with_sensors(Sensor("RayPerceptionSensor", (105,)), VECTOR)

    def other_sensors(self):
        return [np.tile(np.float32([0, 0, 0, 1, 1]), (len(self.agents), 21))]


class BlackCamera(Walk):
    spec = with_sensors(Sensor("CameraSensor", (1, 6, 6), picture=True), VECTOR)

    def other_sensors(self):
        return [np.zeros((len(self.agents), 1, 6, 6), np.uint8)]


class Padded(Walk):
    """Unity fills a Space Size that is too large with zeros."""

    spec = with_sensors(replace(VECTOR, shape=(12,)))

    def vector(self):
        return super().vector() + [0 * self.places] * 10


class FarFromOrigin(Walk):
    def vector(self):
        return [self.places + 24_000, self.targets]


class OffCentre(Glide):
    """Its inputs are too small to be named, and large enough to drive the action to its limit."""

    def vector(self):
        return [self.places + 80, self.targets + 80]


class UnscaledGrid(Walk):
    spec = with_sensors(Sensor("GridSensor", (1, 6, 6)), VECTOR)

    def other_sensors(self):
        return [self.random.integers(256, size=(len(self.agents), 1, 6, 6)).astype(np.float32)]


class CopiedLine(Walk):
    spec = with_sensors(replace(VECTOR, shape=(3,)))

    def vector(self):
        return [self.places, self.targets, self.places]


class SensorTwice(Walk):
    spec = with_sensors(replace(VECTOR, name="Copy"), VECTOR)

    def other_sensors(self):
        return [np.stack(self.vector(), axis=1)]


class PaidInPoints(Walk):
    def pay(self, distances):
        return -1000 * distances


class PaidInCrumbs(Walk):
    def pay(self, distances):
        return -1e-7 * distances


class NeverRight(Walk):
    def masks(self):
        return np.tile([True, True, False], (len(self.agents), 1))


class PaidLate(Walk):
    """Only the first of 100 steps moves, and only the last one pays."""

    length = 100

    def moves(self, actions):
        return super().moves(actions) * (self.steps == 1)

    def pay(self, distances):
        return -distances * (self.steps == self.length)


class UnseenLuck(Walk):
    """The pay depends on nothing that the agent sees or does."""

    def pay(self, distances):
        return self.random.normal(size=len(distances))


class Fault(NamedTuple):
    kind: str  # of the finding
    game: type
    keys: Mapping = MappingProxyType({})  # as `quick_entry` takes them
    parameters: Mapping = MappingProxyType({})
    agents: int = 32


SMALL_IMAGES = {"network": {"vis_encode_type": "fully_connected"}}
RECKLESS = {
    "learning_rate": 0.3,
    "beta": 0.0,
    "learning_rate_schedule": "constant",
    "network": {"num_layers": 3, "hidden_units": 32},
}
OUT_OF_REACH = {
    "curriculum": [
        {"name": "Near", "value": 1, "completion_criteria": {"behavior": "Walk", "threshold": 5}},
        {"name": "Far", "value": 2},
    ]
}

# Random play shows these.
IN_THE_SCENE = {
    "no reward": Fault("no-reward", Unpaid),
    "only a cost for time": Fault("same-reward", OnlyTimeCosts),
    "no Max Step": Fault("endless-episodes", NoMaxStep, {"max_steps": 5100}, agents=1),
    "no reset after a fall": Fault("instant-episodes", NeverReset),
    "105 blind rays": Fault("constant-input", BlindRays),
    "a black camera": Fault("constant-input", BlackCamera, SMALL_IMAGES),
    "too large a Space Size": Fault("constant-input", Padded),
    "an input of 24,000": Fault("huge-input", FarFromOrigin),
    "a grid of 0 to 255": Fault("huge-input", UnscaledGrid, SMALL_IMAGES),
    "a copied line": Fault("duplicate-input", CopiedLine),
    "a sensor twice": Fault("duplicate-input", SensorTwice),
    "rewards of 1,000": Fault("huge-reward", PaidInPoints),
    "rewards of 1e-7": Fault("tiny-reward", PaidInCrumbs),
    "an action always masked": Fault("masked-action", NeverRight),
}
IN_TRAINING = {
    "gamma 0.9 for 100 steps": Fault("short-gamma", PaidLate),
    "a reckless discrete policy": Fault("collapsed-entropy", Walk, RECKLESS),
    "inputs of 80 at a high rate": Fault("saturated-action", OffCentre, {"learning_rate": 0.05, "beta": 0.0}),
    "pay by unseen luck": Fault("useless-critic", UnseenLuck, {"gamma": 0.5}),
    "a threshold out of reach": Fault("stuck-lesson", Walk, parameters={"distance": OUT_OF_REACH}),
}
FAULTS = IN_THE_SCENE | IN_TRAINING


def train_with(fault, folder, trainer="fast_ppo", seed=0):
    """A finished run. Its findings are in `run.monitor.findings`."""
    game = fault.game(fault.agents, seed)
    parameters = {name: parse_parameter(name, each) for name, each in fault.parameters.items()}
    entry = quick_entry(trainer, **{"max_steps": 6000} | fault.keys)
    run = start(game, entry, folder, Curricula(parameters, seed), seed=seed)
    play(run, game)
    run.close()
    return run
