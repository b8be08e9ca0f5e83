"""Scenes in which every number says where it came from."""

import os
from typing import ClassVar

import numpy as np

from dojo_sims.game import Decisions, Endings, Game, GameSpec, Sensor, Tick
from dojo_sims.side_channel import OutgoingMessage, SideChannel
from tests.ports import free_port
from tests.wire.harness import PLAYER

CHANNEL = "0c1e7f0e-6f0b-4c54-9a53-3d5c0b1f7a11"
AGENT, SEED, EPISODE, STEP, ACTION, WIND, PROCESS = range(7)


def sim(game):
    return f"{game.__module__}:{game.__name__}"


def over_the_wire(game, agents):
    """The keywords that start our player with this game."""
    name = game if isinstance(game, str) else sim(game)
    return {"env": PLAYER, "env_args": ["--sim", name, "--agents", str(agents)], "base_port": free_port(2)}


class Counting(Game):
    """An episode of agent `a` lasts 2 + a + seed % 2 steps, and ends for good if `a` is even.

    A step pays its action, and the last one 10 more. As in Unity, an ending comes in a message of its own,
    and the next decision carries a reward that no action earned. The order of the agents keeps changing.
    """

    spec = GameSpec("Counting", (Sensor("state", (7,)),), continuous_size=1)

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.ids = self.agents.copy()
        self.state = np.zeros((agents, 7), np.float32)
        self.state[:, AGENT], self.state[:, SEED], self.state[:, PROCESS] = self.agents, seed, os.getpid()
        self.lengths = 2 + self.agents + seed % 2
        self.rewards = np.zeros(agents, np.float32)
        self.ticks = 0

    def reset(self):
        self.ticks = 0
        self.begin(self.agents)
        return self.ask(self.due())

    def step(self, actions):
        acted = self.asking
        self.state[acted, STEP] += 1
        self.state[acted, ACTION] = self.rewards[acted] = actions.continuous[:, 0]
        done = acted[self.state[acted, STEP] >= self.lengths[acted]]
        if not len(done):
            self.ticks += 1
            return self.ask(self.due())
        ended = Endings(self.ids[done], [self.state[done]], self.rewards[done] + 10, done % 2 == 1)
        self.stats += [("Counting/Ended", float(agent)) for agent in done]
        self.begin(done)
        return Tick(self.ask(done[:0]).deciding, ended)

    def due(self):
        return np.roll(self.agents, self.ticks)

    def begin(self, agents):
        self.state[agents, EPISODE] += 1
        self.state[agents, STEP] = self.state[agents, ACTION] = 0
        self.state[agents, WIND] = self.parameter("wind", -1, len(agents))
        self.rewards[agents] = 1000

    def ask(self, agents):
        self.asking = agents
        return Tick(Decisions(self.ids[agents], [self.state[agents]], self.rewards[agents]))


class Respawning(Counting):
    """Each episode has a new id, as when an agent is disabled and enabled."""

    def begin(self, agents):
        super().begin(agents)
        self.ids[agents] = self.ids.max() + 1 + np.arange(len(agents))


class TakingTurns(Counting):
    def due(self):
        return self.agents[[self.ticks % len(self.agents)]]


class Crashing(Counting):
    def step(self, actions):
        if (actions.continuous == -1).any():
            os._exit(1)
        return super().step(actions)


class Mirror(SideChannel):
    def __init__(self):
        super().__init__(CHANNEL)

    def on_message_received(self, message):
        reply = OutgoingMessage()
        reply.set_raw_bytes(message.get_raw_bytes())
        self.queue_message_to_send(reply)


class Echoing(Counting):
    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.side_channels.append(Mirror())


class Sensing(Game):
    """Every kind of sensor and action, for agents of two teams. `echo` holds the last action."""

    spec = GameSpec(
        "Sensing",
        (
            Sensor("camera", (3, 6, 4), picture=True),
            Sensor("echo", (4,)),
            Sensor("things", (3, 2), entities=True),
        ),
        continuous_size=2,
        branches=(3, 2),
    )
    ALLOWED: ClassVar = [False, True, True, True, False]

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.teams = self.agents % 2

    def reset(self):
        return self.tick(np.zeros((len(self.agents), 4)))

    def step(self, actions):
        return self.tick(np.concatenate(actions, axis=1))

    def tick(self, echo):
        count = len(self.agents)
        camera = self.random.integers(0, 256, (count, 3, 6, 4), np.uint8)
        observations = [camera, echo.astype(np.float32), self.random.random((count, 3, 2), np.float32)]
        own, shared = np.ones(count, np.float32), np.float32(10 * self.teams)
        masks = np.tile(self.ALLOWED, (count, 1))
        return Tick(Decisions(self.agents, observations, own, masks, shared, 1 + self.teams))
