"""Small actors and learners, and random things for them to see."""

import numpy as np
import torch

from dojo_trainers.acting.actions import act, preprocess
from dojo_trainers.acting.recorder import join_rows
from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.core.spec import Sensor
from dojo_trainers.experience import Ending, Experience
from dojo_trainers.run.start import Launch, build_learner
from tests.training import quick_entry

CPU = torch.device("cpu")
VECTOR = Sensor("vector", (5,))
GRID = Sensor("grid", (3, 4))
CAMERA = Sensor("camera", (3, 36, 50))
ENTITIES = Sensor("entities", (20, 23), entities=True)
GOAL = Sensor("goal", (2,), goal=True)
MEMORY = {"memory": {"memory_size": 8, "sequence_length": 4}}


def new_learner(trainer_type, spec, device="cpu", **keys):
    """`keys` are those of `quick_entry`."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    settings = parse_behavior("Test", quick_entry(trainer_type, **keys))
    return build_learner(spec, settings, Launch(device=device))


def new_actor(trainer_type, spec, **keys):
    """With weights and a normaliser far from their first values, as after training."""
    learner = new_learner(trainer_type, spec, **keys)
    weights = learner.optimiser.weights
    weights += 0.1 * torch.randn_like(weights)
    learner.actor.load_state_dict(learner.trained_actor.state_dict())  # auto's actor only follows them
    for moments in learner.actor.normaliser.moments:
        moments.update(2 + 0.5 * torch.randn(50, *moments.mean.shape))
    return learner.actor


def random_observations(spec, count, random):
    def observe(sensor):
        if sensor.visual:
            return random.integers(256, size=(count, *sensor.shape), dtype=np.uint8)
        values = 2 * random.standard_normal((count, *sensor.shape), np.float32)
        return values * (random.random((count, sensor.shape[0], 1)) < 0.5) if sensor.entities else values

    return [observe(sensor) for sensor in spec.sensors]


def random_masks(spec, count, random):
    """Each branch allows about half of its actions, and at least one."""
    draws = [random.random((count, size)) for size in spec.branches]
    allowed = [(draw > 0.5) | (draw == draw.max(axis=1, keepdims=True)) for draw in draws]
    return np.hstack([np.zeros((count, 0), bool), *allowed])


def decide(actor, observations, masks, memories=None, epsilon=None):
    """As a driver does. With no `epsilon`, the best action."""
    if memories is None:
        memories = np.zeros((len(masks), actor.memory_size), np.float32)
    device = next(actor.parameters()).device
    return act(actor, preprocess(actor, observations, device), masks, memories, device, epsilon)


def random_experience(actor, lengths, endings=Ending.TERMINAL):
    """Episodes of these lengths in which the actor answers random observations, for random rewards."""
    random, decisions = np.random.default_rng(0), []
    for length in lengths:
        memories = np.zeros((1, actor.memory_size), np.float32)
        for _ in range(length + 1):
            seen, masks = random_observations(actor.spec, 1, random), random_masks(actor.spec, 1, random)
            acted = decide(actor, seen, masks, memories, epsilon=0)
            reward = random.standard_normal(1, np.float32)
            preprocessed = preprocess(actor, seen, CPU)
            decisions.append(acted.rows(preprocessed, masks, memories, reward))
            memories = acted.memories
    rows = join_rows(decisions)
    return Experience(rows, np.array(lengths), np.full(len(lengths), endings), np.arange(len(lengths)))
