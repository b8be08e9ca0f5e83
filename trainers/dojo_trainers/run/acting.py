"""An actor behind NumPy arrays, as drivers need it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.maths.discrete import epsilon_greedy
from dojo_trainers.networks.actor import Actor
from dojo_trainers.storage.pictures import compact
from dojo_trainers.storage.transfer import to_device
from dojo_trainers.tape import taped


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
    observations = [to_device(observation, device) for observation in perceived]
    share = torch.scalar_tensor(epsilon, device=device) if epsilon else None
    results = _decide(
        actor, observations, to_device(masks, device), to_device(memories, device), epsilon is None, share
    )
    return Acted(*[result.cpu().numpy() for result in results])


@taped
def _decide(
    actor: Actor,
    observations: list[Tensor],
    masks: Tensor,
    memories: Tensor,
    greedy: bool,
    epsilon: Tensor | None,
) -> Sequence[Tensor]:
    choices, remembered = actor.forward(observations, masks, memories)
    sampled, discrete, log_probs = choices.best() if greedy else choices.sample()
    if epsilon is not None:
        discrete = epsilon_greedy(discrete, masks, choices.branches, epsilon)
    return actor.network.head.to_game(sampled), discrete, sampled, log_probs, remembered
