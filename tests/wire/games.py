"""Small games that put the wire to the test. Players load them as `tests.wire.games:Name`."""

import os
import time
from io import BytesIO

import numpy as np
from PIL import Image

from dojo_sims.game import Decisions, Endings, Game, GameSpec, Sensor, Tick


class Medley(Game):
    """Every kind of sensor and action, two teams, and agents that come and go at random.

    The `echo` sensor holds the agent's id and the last action that the game received for it.
    """

    spec = GameSpec(
        "Medley",
        (
            Sensor("StackingSensor_size2_grey", (2, 5, 7), picture=True),
            Sensor("camera", (3, 6, 4), picture=True),
            Sensor("echo", (5,)),
            Sensor("entities", (3, 2), entities=True),
            Sensor("goal", (2,), goal=True),
            Sensor("grid", (5, 3, 3), picture=True),
            Sensor("heights", (2, 3, 4)),
        ),
        continuous_size=2,
        branches=(3, 2),
    )

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.teams = self.agents % 2
        self.echo = np.zeros((agents, 5), np.float32)
        self.echo[:, 0] = self.agents

    def reset(self):
        return Tick(self._decide(self.agents))

    def step(self, actions):
        self.echo[self.asking, 1:] = np.concatenate(actions, axis=1)
        done = self._some(0.15)
        self.stats += [("Medley/Ended", float(agent)) for agent in done]
        cut = self.random.random(len(done)) < 0.5
        ended = Endings(done, self._observe(done), self._rewards(done), cut, *self._grouped(done))
        return Tick(self._decide(self._some(0.3)), ended if len(done) else None)

    def _decide(self, agents):
        self.asking = agents
        masks = self.random.random((len(agents), 5)) < 0.7
        return Decisions(agents, self._observe(agents), self._rewards(agents), masks, *self._grouped(agents))

    def _grouped(self, agents):
        return self._rewards(agents) + 2, 1 + agents % 4

    def _some(self, share):
        return self.agents[self.random.random(len(self.agents)) < share]

    def _rewards(self, agents):
        return self.random.integers(-1, 2, len(agents)).astype(np.float32)

    def _observe(self, agents):
        return [
            self.echo[agents] if sensor.name == "echo" else random_values(self.random, sensor, len(agents))
            for sensor in self.spec.sensors
        ]


def random_values(random, sensor, agents):
    if sensor.picture:
        return random.integers(0, 256, (agents, *sensor.shape), np.uint8)
    return random.normal(0, 100, (agents, *sensor.shape)).astype(np.float32)


def pngs(count, height=5, width=7, mode="RGB"):
    """Written by Pillow, so with row filters as in Unity's."""
    data = BytesIO()
    for pixels in np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8):
        Image.fromarray(pixels).convert(mode).save(data, "PNG")
    return data.getvalue()


class Probe(Game):
    """Observes the steps since the reset, its seed, its process and a draw of the parameter `wind`."""

    spec = GameSpec("Probe", (Sensor("state", (4,)),), continuous_size=1)

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.seed = seed

    def reset(self):
        self.steps = 0
        return self._tick()

    def step(self, actions):
        self.steps += 1
        self.stats.append(("Probe/Steps", self.steps))
        return self._tick()

    def _tick(self):
        state = np.empty((len(self.agents), 4), np.float32)
        state[:, :3] = self.steps, self.seed, os.getpid()
        state[:, 3] = self.parameter("wind", -1, len(self.agents))
        return Tick(Decisions(self.agents, [state], np.zeros(len(self.agents), np.float32)))


class Poisoned(Probe):
    def step(self, actions):
        tick = super().step(actions)
        tick.deciding.observations[0][2, 3] = np.nan
        return tick


class Crashing(Probe):
    def step(self, actions):
        if self.steps == 2:
            raise ZeroDivisionError("the ball fell through the floor")
        return super().step(actions)


class Stuck(Probe):
    """With seed 0 it hangs in its third step."""

    def step(self, actions):
        if self.seed == 0 and self.steps == 2:
            time.sleep(600)
        return super().step(actions)


class Mute(Probe):
    """Like agents with a MaxStep but no Decision Requester: episodes end, and nobody decides."""

    def _tick(self):
        agents, observations, rewards, *_ = super()._tick().deciding
        time.sleep(0.01)
        nobody = Decisions(agents[:0], [observations[0][:0]], rewards[:0])
        return Tick(nobody, Endings(agents, observations, rewards, np.ones(len(agents), bool)))


class Misshapen(Probe):
    spec = GameSpec("Misshapen", (Sensor("state", (5,)),), continuous_size=1)


class Cameras(Game):
    """Noise does not compress, so 220 agents pass 4 MiB."""

    spec = GameSpec("Cameras", (Sensor("camera", (3, 84, 84), picture=True),), branches=(2,))

    def reset(self):
        pictures = random_values(self.random, self.spec.sensors[0], len(self.agents))
        return Tick(Decisions(self.agents, [pictures], np.zeros(len(self.agents), np.float32)))

    def step(self, actions):
        return self.reset()


class Unlit(Game):
    """A camera as Unity gives it with no graphics, in a stack whose older frame is still empty."""

    spec = GameSpec("Unlit", (Sensor("StackingSensor_size2_CameraSensor", (6, 20, 20), True),), branches=(2,))

    def reset(self):
        pictures = np.zeros((len(self.agents), 6, 20, 20), np.uint8)
        pictures[:, 3:] = 205
        return Tick(Decisions(self.agents, [pictures], np.zeros(len(self.agents), np.float32)))

    def step(self, actions):
        return self.reset()


class Scrambled(Game):
    """Red above blue, uncompressed and in the order of ML-Agents 4.0.0."""

    spec = GameSpec("Scrambled", (Sensor("Eyes", (3, 20, 20)),), branches=(2,))

    def reset(self):
        pictures = np.zeros((len(self.agents), 20, 20, 3), np.float32)
        pictures[:, :10, :, 0] = pictures[:, 10:, :, 2] = 1
        rewards = np.zeros(len(self.agents), np.float32)
        return Tick(Decisions(self.agents, [pictures.reshape(-1, 3, 20, 20)], rewards))

    def step(self, actions):
        return self.reset()
