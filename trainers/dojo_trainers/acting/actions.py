"""An actor behind NumPy arrays, as drivers need it."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.acting.exploration import Hold, begin_holds
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.experience import Rows
from dojo_trainers.maths.discrete import epsilon_greedy
from dojo_trainers.networks.actor import Actor
from dojo_trainers.storage.pictures import compact, shrunk
from dojo_trainers.storage.transfer import to_device
from dojo_trainers.tape import taped_by_rows

_SURE_LOG_PROB = math.log(0.9)


class Acted(NamedTuple):
    continuous: np.ndarray  # as the game takes them
    discrete: np.ndarray
    sampled: np.ndarray  # the continuous actions before clipping or squashing
    log_probs: np.ndarray
    exploratory: np.ndarray
    memories: np.ndarray  # for the next decision

    def rows(
        self, preprocessed: list[np.ndarray], masks: np.ndarray, memories: np.ndarray, rewards: np.ndarray
    ) -> Rows:
        """These decisions as a run records them. `memories` are those from before."""
        chosen, stale = (self.sampled, self.discrete, self.log_probs), np.zeros(len(rewards), bool)
        return Rows(preprocessed, masks, memories, *chosen, rewards, self.exploratory, stale)


def preprocess(actor: Actor, observations: Sequence[np.ndarray], device: torch.device) -> list[np.ndarray]:
    """Observations as they are acted on and stored."""
    preprocessor = actor.preprocessor
    embeddings = {}
    for index, encoder in zip(preprocessor.embedded_at, preprocessor.encoders, strict=True):
        with torch.inference_mode():
            embeddings[index] = encoder(to_device(observations[index], device)).cpu().numpy()
    return [
        embeddings[index] if index in embeddings else as_stored(actor, index, observations[index])
        for index in preprocessor.stored_at
    ]


def as_stored(actor: Actor, index: int, observations: np.ndarray) -> np.ndarray:
    """A batch from the scene's sensor at `index`, which has no pretrained encoder."""
    return shrunk(compact(observations), actor.preprocessor.shrink_factors.get(index, 1))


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


def act_and_remember(
    actor: Actor,
    preprocessed: Sequence[np.ndarray],
    masks: np.ndarray,
    slots: AgentSlots,
    at: np.ndarray,
    device: torch.device,
    epsilon: float | None,
) -> tuple[Acted, np.ndarray]:
    """Acts for the agents in the slots `at`, and moves their memories on. Also gives those from before."""
    memories = slots.memories[at]
    if epsilon and actor.config.holds_random_actions:
        acted = act(actor, preprocessed, masks, memories, device, 0.0)
        begin_holds(slots.holds, at, actor.spec, epsilon)
        _play_holds(acted, slots.holds, at, masks)
    else:
        acted = act(actor, preprocessed, masks, memories, device, epsilon)
    if actor.memory_size:
        slots.memories[at] = acted.memories
    return acted, memories


def _play_holds(acted: Acted, holds: dict[int, Hold], at: np.ndarray, masks: np.ndarray) -> None:
    """Writes them over a squashed policy's actions. Only they count as exploratory."""
    acted.exploratory[:] = False
    for row, slot in enumerate(at.tolist() if holds else ()):
        if (hold := holds.get(slot)) is not None:
            acted.continuous[row], acted.sampled[row] = hold.continuous, np.arctanh(hold.continuous)
            acted.discrete[row], acted.exploratory[row] = hold.discrete(masks[row]), True
            hold.decisions -= 1
            if not hold.decisions:
                del holds[slot]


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
    if choices.branches:
        exploratory = log_probs[:, sampled.shape[1] :].amin(-1) < _SURE_LOG_PROB
    else:
        exploratory = sampled.new_zeros(len(sampled), dtype=torch.bool)
    if epsilon is not None:
        discrete, swapped = epsilon_greedy(discrete, masks, choices.branches, epsilon)
        exploratory = exploratory.masked_fill(swapped[:, 0], True)
    return actor.network.head.to_game(sampled), discrete, sampled, log_probs, exploratory, remembered
