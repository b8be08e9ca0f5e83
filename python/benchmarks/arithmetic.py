"""The most steps a second that one core could make, if training were nothing but its multiplications."""

import os
import time
from collections.abc import Mapping
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from dojo_sims.catalog import make_game
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.experience import Ending, Experience, Rows
from dojo_trainers.run.start import Launch, build_learner
from dojo_trainers.tape import SWITCH


@cache
def peak_flops() -> float:
    """The best of 20 large products in float32, on one thread."""
    torch.set_num_threads(1)
    matrix, seconds = torch.rand(1024, 1024), []
    for _ in range(20):
        started = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - started)
    return 2 * 1024**3 / min(seconds)


def most_steps_a_second(entry: Mapping[str, Any], sim: str) -> float:
    return peak_flops() / flops_a_step(entry, sim)


@patch.dict(os.environ, {SWITCH: "1"})  # PyTorch counts only what it runs itself
def flops_a_step(entry: Mapping[str, Any], sim: str) -> float:
    """In the products and convolutions of one decision, and of its share of the updates."""
    spec = make_game(sim, 1).spec
    learner = build_learner(spec, parse_behavior("Test", entry), Launch())
    steps = learner.settings.batch_size
    seen = [
        np.zeros((steps + 1, *each.shape), np.uint8 if each.visual else np.float32) for each in spec.sensors
    ]
    rows = Rows.without_actions(
        spec, seen, np.zeros((steps + 1, 0), np.float32), np.zeros(steps + 1, np.float32)
    )
    experience = Experience(rows, np.array([steps]), np.array([Ending.TERMINAL]), np.array([0]))
    with FlopCounterMode(display=False) as acting:
        learner.actor.forward(
            [torch.from_numpy(each[:1]) for each in seen], torch.from_numpy(rows.masks[:1]), torch.zeros(1, 0)
        )
    with FlopCounterMode(display=False) as learning:
        if isinstance(learner, OffPolicyLearner):
            learner.replay.add(experience)
            learner.update(next(learner.sampler.batches(1, steps)), 0)
            share = 1 / learner.settings.steps_per_update
        else:
            learner.learn(experience, 0)
            share = 1 / steps
    return acting.get_total_flops() + share * learning.get_total_flops()
