"""Replays and samplers for a `Crowd`."""

import numpy as np
import torch

from dojo_trainers.core.spec import Sensor
from dojo_trainers.networks.normaliser import Normaliser
from dojo_trainers.storage.replay import Replay
from dojo_trainers.storage.sampler import ReplaySampler
from tests.storage.crowd import MEMORY_SIZE, NUMBER, SPEC

GAMMA = 0.5
DEPTH = 4
STACK = Sensor(f"StackingSensor_size{DEPTH}_camera", (DEPTH, 2, 3))


def new_replay(capacity, camera=None, sequence_length=None, prioritised=False):
    sensors = [NUMBER, camera] if camera else [NUMBER]
    memory_size = MEMORY_SIZE if sequence_length else 0
    return Replay(SPEC, sensors, capacity, memory_size, sequence_length or 1, prioritised)


def add(replay, experience):
    """Leaves out the memories that this replay has no room for."""
    rows = experience.rows._replace(memories=experience.rows.memories[:, : replay.memories.shape[1]])
    replay.add(type(experience)(rows, experience.lengths, experience.endings, experience.episodes))


def batches(replay, size=64, n_step=1, count=1, seed=0):
    if not replay.start_count:
        return []
    normaliser, random = Normaliser([], enabled=False), np.random.default_rng(seed)
    return list(
        ReplaySampler(replay, normaliser, n_step, GAMMA, random, torch.device("cpu")).batches(count, size)
    )


class Camera:
    """Stacks frames oldest first. `start` is what becomes of the stack between episodes."""

    STARTS = ("cleared", "uncleared", "repeated", "unrelated")

    def __init__(self, seed, start, shape=STACK.shape, black_share=0.0):
        self._random = np.random.default_rng(seed)
        self._start, self._shape, self._black_share = start, shape, black_share
        self._stacks = {}

    def __call__(self, agent, starts_episode):
        stack = self._stacks.get(agent, np.zeros(self._shape, np.float32))
        channels = len(stack) // DEPTH
        frame = self._frames(channels)
        if self._start == "unrelated":  # as when a scene stacks at every physics step but decides less often
            stack = self._frames(len(stack))
        elif starts_episode and self._start == "cleared":
            stack = np.zeros_like(stack)
        elif starts_episode and self._start == "repeated":
            stack = np.tile(frame, (DEPTH, 1, 1))
        self._stacks[agent] = np.concatenate([stack[channels:], frame])
        return self._stacks[agent]

    def _frames(self, channels):
        """Grey made from colour, which lies between bytes."""
        greys = self._random.integers(766, size=(channels, *self._shape[1:])) / 765
        return greys.astype(np.float32) * (self._random.random() >= self._black_share)
