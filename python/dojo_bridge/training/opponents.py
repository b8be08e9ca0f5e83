"""Acting for the teams that do not learn. It knows nothing of ratings, or of where weights come from."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy

import numpy as np
import torch

from dojo_bridge.envs.interface import Message
from dojo_bridge.training.behavior import masks_of, no_actions
from dojo_sims.game import Actions, Tick
from dojo_trainers.networks.actor import Actor
from dojo_trainers.run.acting import act, preprocess
from dojo_trainers.run.self_play.games import Side
from dojo_trainers.run.self_play.lineup import FrozenPolicy, Lineup, Weights
from dojo_trainers.run.slots import AgentSlots
from dojo_trainers.storage.pictures import concatenate

Answer = Callable[[Sequence[Message]], list[list[Actions]]]


class Opponents:
    def __init__(self) -> None:
        self._models: dict[str, tuple[Actor, torch.device]] = {}
        self._opponents: dict[Side, _Opponent] = {}

    def add_behavior(self, name: str, actor: Actor, device: torch.device) -> None:
        """Its opponents are copies of `actor`, with other weights."""
        self._models[name] = actor, device

    def answer(self, messages: Sequence[Message], lineup: Lineup, learners: Answer) -> list[list[Actions]]:
        """Each side of the lineup gets one forward pass. `learners` gets the messages without those sides."""
        requests: dict[Side, list[tuple[int, Tick]]] = defaultdict(list)
        left = []
        for message in messages:
            if message.fresh:
                for opponent in self._opponents.values():
                    opponent.forget(message.player)
            left.append(message._replace(ticks=[]))
            for team_tick in message.ticks:
                if (side := Side(team_tick.spec.behavior, team_tick.team)) in lineup:
                    requests[side].append((message.player, team_tick.tick))
                else:
                    left[-1].ticks.append(team_tick)

        frozen = {
            side: iter(self._find(side).answer(ticks, lineup[side])) for side, ticks in requests.items()
        }
        return [
            [next(frozen.get(Side(spec.behavior, team), learned)) for spec, team, _ in message.ticks]
            for message, learned in zip(messages, map(iter, learners(left)), strict=True)
        ]

    def _find(self, side: Side) -> "_Opponent":
        if side not in self._opponents:
            self._opponents[side] = _Opponent(*self._models[side.behavior])
        return self._opponents[side]


class _Opponent:
    """Weights are loaded in place, so the actor's tapes outlast every swap."""

    def __init__(self, actor: Actor, device: torch.device) -> None:
        self._actor = deepcopy(actor)
        self._device = device
        self._weights: Weights | None = None
        self._slots: dict[int, AgentSlots] = defaultdict(lambda: AgentSlots(actor.memory_size))  # by player

    def forget(self, player: int) -> None:
        self._slots.pop(player, None)

    def answer(self, ticks: Sequence[tuple[int, Tick]], policy: FrozenPolicy) -> list[Actions]:
        """`ticks` come with their players."""
        actor, device = self._actor, self._device
        if policy.weights is not self._weights:
            actor.load_state_dict(policy.weights)
            self._weights = policy.weights
        batches = [tick.deciding for _, tick in ticks]
        bounds = np.cumsum([0, *(len(batch.agents) for batch in batches)]).tolist()
        parts = list(map(slice, bounds, bounds[1:]))

        memories = np.zeros((bounds[-1], actor.memory_size), np.float32)
        if actor.memory_size:
            slots = [self._enter(player, tick) for player, tick in ticks]
            for (player, _), rows, part in zip(ticks, slots, parts, strict=True):
                memories[part] = self._slots[player].memories[rows]
        if not bounds[-1]:
            return [no_actions(actor.spec, 0)] * len(ticks)

        asking = [batch for batch in batches if len(batch.agents)]
        sensors = [concatenate(sensor) for sensor in zip(*(b.observations for b in asking), strict=True)]
        masks = np.concatenate([masks_of(batch, actor.spec.branches) for batch in asking])
        acted = act(actor, preprocess(actor, sensors, device), masks, memories, device, policy.epsilon)
        if actor.memory_size:
            for (player, _), rows, part in zip(ticks, slots, parts, strict=True):
                self._slots[player].memories[rows] = acted.memories[part]
        return [Actions(acted.continuous[part], acted.discrete[part]) for part in parts]

    def _enter(self, player: int, tick: Tick) -> np.ndarray:
        if tick.ended is not None:
            self._slots[player].leave(tick.ended.agents.tolist())
        return self._slots[player].enter(tick.deciding.agents.tolist())
