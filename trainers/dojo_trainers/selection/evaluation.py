"""Episodes of a frozen model, played by the scene's own agents in between their training episodes."""

import math
from collections.abc import Container, Hashable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from dojo_trainers.acting.actions import Acted, act_and_remember
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.maths.estimates import FEWEST_EPISODES
from dojo_trainers.networks.actor import Actor
from dojo_trainers.results.checkpoint import Checkpoint

LONGEST_EPISODE = 10_000  # decisions; a policy without exploration can get stuck for ever
LONGEST_SILENCE = 2000  # messages; an agent can stop asking for decisions without ending its episode


class EvaluationPlan(NamedTuple):
    model: Checkpoint
    episodes: int
    epsilon: float | None  # as `act` takes it
    longest: int  # decisions, after which an episode is cut off
    budget: float = math.inf  # decisions, after which no more than the fewest episodes begin
    together: bool = False  # agents that come free at once all take part, so that a group plays one model


class Evaluation:
    """The next episodes to *begin* are the ones that count, so short ones are not over-counted."""

    def __init__(self, plan: EvaluationPlan, device: torch.device, actor: Actor | None = None) -> None:
        """`actor` is that of an earlier evaluation, to be used again."""
        self.plan, self.episodes = plan, plan.episodes
        self.rewards: list[float] = []
        self.cut_rewards: list[float] = []  # of the episodes that passed the longest
        self.decisions = self._messages = 0
        self._decided: set[Hashable] = set()  # since the last look for silent agents
        self.actor = plan.model.actor().to(device) if actor is None else actor
        self.actor.load_state_dict(plan.model.actor_tensors)
        self.slots = AgentSlots(self.actor.memory_size)
        self._device = device

    @property
    def missing(self) -> int:
        return self.episodes - len(self.rewards) - len(self.cut_rewards)

    def claim(
        self, agents: Sequence[Hashable], training: AgentSlots, busy: Container[Hashable] = ()
    ) -> np.ndarray:
        """Which of the agents that ask for a decision play for the evaluation.

        `busy` are those in a training episode of which `training` has not heard yet.
        """
        slots, plan = self.slots, self.plan
        for agent in agents:
            if agent in slots.by_agent and slots.decisions[slots.by_agent[agent]] >= plan.longest:
                self.cut_rewards.append(slots.rewards[slots.by_agent[agent]])
                slots.leave([agent])
                (slot,) = training.enter([agent])  # in mid-episode, so no evaluation may take it again
                training.rewards[slot] = self.cut_rewards[-1]
        self._messages += 1
        if self._messages % LONGEST_SILENCE == 0:
            silent = slots.by_agent.keys() - self._decided
            self.cut_rewards += [slots.rewards[slots.by_agent[agent]] for agent in silent]
            slots.leave(silent)
            self._decided.clear()
        room = self.missing - len(slots.by_agent)
        if self.decisions >= plan.budget and self.episodes - room >= min(FEWEST_EPISODES, plan.episodes):
            self.episodes -= room
        elif room > 0:
            playing = training.by_agent, slots.by_agent, busy
            idle = [agent for agent in agents if not any(agent in each for each in playing)]
            slots.enter(idle if plan.together else idle[:room])
            self.episodes += max(len(idle) - room, 0) * plan.together
        return np.array([agent in slots.by_agent for agent in agents])

    def decide(
        self,
        agents: Sequence[Hashable],
        preprocessed: list[np.ndarray],
        masks: np.ndarray,
        rewards: np.ndarray,
    ) -> Acted:
        slots, rows = self.slots, self.slots.enter(agents)
        acted, _ = act_and_remember(
            self.actor, preprocessed, masks, slots, rows, self._device, self.plan.epsilon
        )
        slots.rewards[rows] += rewards * (slots.decisions[rows] > 0)
        slots.decisions[rows] += 1
        self.decisions += len(rows)
        self._decided.update(agents)
        return acted

    def end(self, agents: Sequence[Hashable], last_rewards: np.ndarray) -> None:
        for agent, reward in zip(agents, last_rewards, strict=True):
            if agent in self.slots.by_agent:
                self.rewards.append(self.slots.rewards[self.slots.by_agent[agent]] + reward)
                self.slots.leave([agent])

    def __str__(self) -> str:
        parts = [f"The model of step {self.plan.model.step} was evaluated."]
        if self.rewards:
            parts.append(f"It scores {np.mean(self.rewards):.3f} over {len(self.rewards)} whole episodes.")
        if self.cut_rewards:
            parts.append(
                f"{len(self.cut_rewards)} episodes had not ended after {self.plan.longest:,} decisions, "
                f"and had earned {np.mean(self.cut_rewards):.3f} by then."
            )
        return " ".join(parts)
