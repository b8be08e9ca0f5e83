"""An actor behind NumPy arrays, as drivers need it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from dojo_trainers.maths.discrete import epsilon_greedy
from dojo_trainers.networks.actor import Actor
from dojo_trainers.storage.pictures import compact
from dojo_trainers.storage.transfer import to_device


class Acted(NamedTuple):
    continuous: np.ndarray  # as the game takes them
    discrete: np.ndarray
    sampled: np.ndarray  # the continuous actions before clipping or squashing
    log_probs: np.ndarray
    memories: np.ndarray  # for the next decision


@torch.inference_mode()
def perceive(actor: Actor, observations: Sequence[np.ndarray], device: torch.device) -> list[np.ndarray]:
    """Observations as they are acted on and stored."""
    perception = actor.perception
    if perception.embedded_at:
        perceived = perception([to_device(observation, device) for observation in observations])
        return [compact(observation.cpu().numpy()) for observation in perceived]
    return [compact(observations[index]) for index in perception.shown_at]


@torch.inference_mode()
def act(
    actor: Actor,
    perceived: Sequence[np.ndarray],
    masks: np.ndarray,
    memories: np.ndarray,
    device: torch.device,
    epsilon: float | None,
) -> Acted:
    """`epsilon` is the share of agents that act at random. With None, all take their best action."""
    allowed = to_device(masks, device)
    observations = [to_device(observation, device) for observation in perceived]
    choices, remembered = actor.forward(observations, allowed, to_device(memories, device))
    sampled, discrete, log_probs = choices.best() if epsilon is None else choices.sample()
    if epsilon:
        discrete = epsilon_greedy(discrete, allowed, choices.branches, epsilon)
    results = actor.network.head.to_game(sampled), discrete, sampled, log_probs, remembered
    return Acted(*[result.cpu().numpy() for result in results])
