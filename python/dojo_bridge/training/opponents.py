"""Acting for a team that does not learn. It knows nothing of ratings, or of where weights come from."""

from collections.abc import Sequence
from copy import deepcopy

import torch

from dojo_bridge.training.behavior import Request, agent_keys, join_requests, of_player, split_actions
from dojo_sims.game import Actions, Endings
from dojo_trainers.acting.actions import act_and_remember, preprocess
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.networks.actor import Actor
from dojo_trainers.self_play.lineup import FrozenPolicy, Weights


class Opponent:
    """Answers one side's agents as a `Behavior` does, with a copy of `actor`, and records nothing."""

    def __init__(self, actor: Actor, device: torch.device) -> None:
        self._actor, self._device = deepcopy(actor), device
        self._slots = AgentSlots(actor.memory_size)
        self._weights: Weights | None = None
        self._epsilon: float | None = None

    def follow(self, policy: FrozenPolicy) -> None:
        """Weights are loaded in place, so the actor's tapes outlast every swap."""
        if policy.weights is not self._weights:
            self._actor.load_state_dict(policy.weights)
        self._weights, self._epsilon = policy.weights, policy.epsilon

    def forget(self, player: int) -> None:
        self._slots.leave(of_player(self._slots.by_agent, player))

    def end(self, player: int, team: int, ended: Endings) -> None:
        self._slots.leave(agent_keys(player, ended.agents))

    def decide(self, requests: Sequence[Request]) -> list[Actions]:
        actor, slots, device = self._actor, self._slots, self._device
        agents, observations, masks = join_requests(requests, actor.spec)
        seen = preprocess(actor, observations, device)
        acted, _ = act_and_remember(actor, seen, masks, slots, slots.enter(agents), device, self._epsilon)
        return split_actions(acted, requests)
