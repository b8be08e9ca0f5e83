"""An actor behind NumPy arrays, as drivers need it."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.maths.discrete import explore
from dojo_trainers.networks.actor import Actor
from dojo_trainers.storage.pictures import compact
from dojo_trainers.storage.transfer import to_device
from dojo_trainers.tape import taped_by_rows


class Acted(NamedTuple):
    continuous: np.ndarray  # as the game takes them
    discrete: np.ndarray
    sampled: np.ndarray  # the continuous actions before clipping or squashing
    log_probs: np.ndarray
    memories: np.ndarray  # for the next decision


def preprocess(actor: Actor, observations: Sequence[np.ndarray], device: torch.device) -> list[np.ndarray]:
    """Observations as they are acted on and stored."""
    preprocessor = actor.preprocessor
    if preprocessor.embedded_at:
        with torch.inference_mode():
            preprocessed = preprocessor([to_device(observation, device) for observation in observations])
        return [compact(observation.cpu().numpy()) for observation in preprocessed]
    return [compact(observations[index]) for index in preprocessor.shown_at]


def act(
    actor: Actor,
    preprocessed: Sequence[np.ndarray],
    masks: np.ndarray,
    memories: np.ndarray,
    device: torch.device,
    epsilon: float | None,
) -> Acted:
    """`epsilon` is the share of agents that act at random. With None, all take their best action."""
    share = np.array(epsilon, dtype=np.float32) if epsilon else None
    to_tensor = partial(to_device, device=device)
    return Acted(*_decide(actor, to_tensor, preprocessed, masks, memories, epsilon is None, share))


@taped_by_rows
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
        discrete, log_probs = explore(discrete, log_probs, masks, choices.branches, epsilon)
    return actor.network.head.to_game(sampled), discrete, sampled, log_probs, remembered
