"""Games that put a run, rather than a learner, to the test."""

import signal
from dataclasses import replace

import numpy as np

from dojo_sims.game import GameSpec, Sensor
from tests.tasks import Churn, FewLegal, OneLegal, Recall, Task, one_hot


def renamed(game, behavior):
    """The same game under another behavior name, which `--sim` finds in this module."""
    copy = type(behavior, (game,), {"spec": replace(game.spec, behavior=behavior), "__module__": __name__})
    return globals().setdefault(behavior, copy)


def copies(game, trainers=("dqn", "reinforce", "fast_ppo", "fast_sac")):
    """One for each trainer type, so that a single run can hold them all."""
    return {trainer: renamed(game, f"{game.__name__}_{trainer}") for trainer in trainers}


class Side(Task):
    """One step, in which naming the side that is shown earns the parameter `pay`. Chance: half of it."""

    spec = GameSpec("Side", (Sensor("side", (2,)),), branches=(2,))
    ticks = 0

    def observe(self):
        return [one_hot(self.kinds, 2)]

    def play(self, actions):
        self.ticks += 1
        return self.earn(actions.discrete[:, 0] == self.kinds), True, False

    def earn(self, right):
        pay = self.parameter("pay", 1.0, len(right))
        self.stats.append(("Side/Pay", float(pay.mean())))
        return pay * right


SIDES, STOCK_SIDES = copies(Side), copies(Side, ("ppo", "sac", "poca"))
RECALLS, FEW_LEGALS, ONE_LEGALS = copies(Recall), copies(FewLegal), copies(OneLegal)


class WiderSide(Side):
    spec = replace(Side.spec, sensors=(Sensor("side", (3,)),))

    def observe(self):
        return [one_hot(self.kinds, 3)]


class Shared(Side):
    """Pays only the group."""

    def step(self, actions):
        tick = super().step(actions)
        rewards = tick.ended.rewards
        return tick._replace(ended=tick.ended._replace(rewards=0 * rewards, group_rewards=rewards))


class Duel(Side):
    """Neighbours are on opposite teams. Whoever alone names the side wins 1 from the other."""

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.teams = self.agents % 2

    def earn(self, right):
        return 1.0 * right - right[self.agents ^ 1]


DUELS = copies(Duel)


class Glitch(Side):
    """At tick 20, agent 2 observes NaN at index 1."""

    def observe(self):
        [sides] = super().observe()
        if self.ticks == 20:
            sides[2, 1] = np.nan
        return [sides]


class GridGlitch(Glitch):
    """The same in a grid, which mlagents does not check. The episode's last observation has it first."""

    spec = replace(Side.spec, sensors=(Sensor("grid", (1, 1, 2)),))

    def observe(self):
        return [super().observe()[0].reshape(-1, 1, 1, 2)]


class Outlier(Side):
    """At tick 20, agent 2 gets the parameter `reward`, or observes the parameter `observation` at index 1."""

    def observe(self):
        [sides] = super().observe()
        if self.ticks == 20:
            sides[2, 1] = self.parameter("observation", 0.0, 1)[0]
        return [sides]

    def earn(self, right):
        rewards = super().earn(right)
        if self.ticks == 20:
            rewards[2] = self.parameter("reward", 0.0, 1)[0]
        return rewards


class EarlyGlitch(Side):
    """Fails after its second tick, before any update."""

    def observe(self):
        return [super().observe()[0] * np.float32(np.nan if self.ticks == 2 else 1)]


class Tightrope(Side):
    """Each right side earns 1, and the first wrong one ends the episode. Good play never ends."""

    def play(self, actions):
        right = actions.discrete[:, 0] == self.kinds
        self.kinds = self.random.integers(2, size=len(right))
        return 1.0 * right, ~right, False


class Doubles(Side):
    """Makes the likeliest slip of someone who writes a game."""

    def observe(self):
        return [np.eye(2)[self.kinds]]


class Noisy(Side):
    """The side is the brighter half of a picture of noise, which takes 20 KB as a PNG."""

    spec = replace(Side.spec, sensors=(Sensor("camera", (3, 84, 84), picture=True),))

    def observe(self):
        pictures = self.random.integers(128, size=(len(self.agents), 3, 2, 42, 84), dtype=np.uint8)
        pictures[self.agents, :, self.kinds] += 127
        return [pictures.reshape(-1, 3, 84, 84)]


class Busy(Churn):
    """`Churn` with both kinds of action, masks that change, and every other episode cut off."""

    spec = GameSpec("Busy", Churn.spec.sensors, continuous_size=1, branches=(2, 4))

    def step(self, actions):
        tick = super().step(actions)
        if tick.ended is None:
            return tick
        episodes = np.rint(1000 * tick.ended.observations[0][:, 1])
        return tick._replace(ended=tick.ended._replace(interrupted=episodes % 2 == 1))

    def _ask(self, places):
        masks = np.ones((len(places), 6), dtype=bool)
        masks[np.arange(len(places)), 2 + self.steps[places]] = False
        return super()._ask(places)._replace(masks=masks)


class StandIn(Task):
    """For configs that would train for days: a camera and a vector, and Ctrl+C after `LAST_TICK` ticks."""

    LAST_TICK = 17
    spec = GameSpec("StandIn", (Sensor("camera", (1, 20, 20), picture=True), Sensor("side", (2,))), 0, (2,))
    ticks = 0

    def observe(self):
        return [np.zeros((len(self.agents), 1, 20, 20), np.uint8), one_hot(self.kinds, 2)]

    def play(self, actions):
        self.ticks += 1
        if self.ticks == self.LAST_TICK:
            signal.raise_signal(signal.SIGINT)
        return actions.discrete[:, 0] == self.kinds, self.steps == 4, False


def __getattr__(name):
    """`StandIn_Hallway` is the stand-in under the behavior name Hallway."""
    if name.startswith("StandIn_"):
        return renamed(StandIn, name.removeprefix("StandIn_"))
    raise AttributeError(name)
