"""Episodes without exploration, played by the scene's own agents in between their training episodes."""

import logging
from collections.abc import Callable, Hashable, Sequence

import numpy as np
import torch

from dojo_trainers.aggregation import Aggregation
from dojo_trainers.algorithms.settings import Hyperparameters
from dojo_trainers.run.acting import Acted, act
from dojo_trainers.run.best_model import BestModelTracker
from dojo_trainers.run.checkpoint import Checkpoint
from dojo_trainers.run.logger import Logger
from dojo_trainers.run.scores import plain_score
from dojo_trainers.run.slots import AgentSlots

logger = logging.getLogger(__name__)

LONGEST_EPISODE = 10_000  # decisions; a policy without exploration can get stuck for ever


class Evaluation:
    """The next episodes to *begin* are the ones that count, so short ones are not over-counted."""

    def __init__(self, model: Checkpoint, episodes: int, device: torch.device) -> None:
        self.model, self.episodes = model, episodes
        self.rewards: list[float] = []
        self.cut_rewards: list[float] = []  # of the episodes that passed the longest
        self._actor = model.actor().to(device)
        self.slots = AgentSlots(self._actor.memory_size)
        self._device = device

    @property
    def missing(self) -> int:
        return self.episodes - len(self.rewards) - len(self.cut_rewards)

    def claim(self, agents: Sequence[Hashable], training: AgentSlots) -> np.ndarray:
        """Which of the agents that ask for a decision play for the evaluation."""
        slots = self.slots
        for agent in agents:
            if agent in slots.by_agent and slots.decisions[slots.by_agent[agent]] >= LONGEST_EPISODE:
                self.cut_rewards.append(slots.rewards[slots.by_agent[agent]])
                slots.leave([agent])
                (slot,) = training.enter([agent])  # in mid-episode, so no evaluation may take it again
                training.rewards[slot] = self.cut_rewards[-1]
        idle = [agent for agent in agents if agent not in training.by_agent and agent not in slots.by_agent]
        slots.enter(idle[: self.missing - len(slots.by_agent)])
        return np.array([agent in slots.by_agent for agent in agents])

    def decide(
        self,
        agents: Sequence[Hashable],
        preprocessed: list[np.ndarray],
        masks: np.ndarray,
        rewards: np.ndarray,
    ) -> Acted:
        slots, rows = self.slots, self.slots.enter(agents)
        acted = act(self._actor, preprocessed, masks, slots.memories[rows], self._device, epsilon=None)
        slots.memories[rows] = acted.memories
        slots.rewards[rows] += rewards * (slots.decisions[rows] > 0)
        slots.decisions[rows] += 1
        return acted

    def end(self, agents: Sequence[Hashable], last_rewards: np.ndarray) -> None:
        for agent, reward in zip(agents, last_rewards, strict=True):
            if agent in self.slots.by_agent:
                self.rewards.append(self.slots.rewards[self.slots.by_agent[agent]] + reward)
                self.slots.leave([agent])

    def __str__(self) -> str:
        parts = [f"The model of step {self.model.step} was evaluated."]
        if self.rewards:
            parts.append(f"It scores {np.mean(self.rewards):.3f} over {len(self.rewards)} whole episodes.")
        if self.cut_rewards:
            parts.append(
                f"{len(self.cut_rewards)} episodes had not ended after {LONGEST_EPISODE:,} decisions, "
                f"and had earned {np.mean(self.cut_rewards):.3f} by then."
            )
        return " ".join(parts)


class PeriodicEvaluation:
    """An evaluation every `eval_interval` steps, and one of the last model."""

    def __init__(
        self,
        tracker: BestModelTracker,
        statistics: Logger,
        settings: Hyperparameters,
        device: torch.device,
        step: int,
    ) -> None:
        assert settings.eval_interval is not None
        self.current: Evaluation | None = None
        self._tracker = tracker
        self._statistics = statistics
        self._interval, self._episodes = settings.eval_interval, settings.judge_episodes
        self._device = device
        self._next_step = step + self._interval
        self._evaluated_updates: int | None = None

    def advance(self, step: int, snapshot: Callable[[], Checkpoint]) -> None:
        self._collect(step)
        if self.current is None and step >= self._next_step:
            self._start(snapshot())

    def advance_last(self, model: Checkpoint, training: AgentSlots) -> bool:
        """Returns whether the run's last model has its score, or will never get one."""
        self._collect(model.step)
        if self.current is None and self._evaluated_updates != model.progress["updates"]:
            self._start(model)
        if self.current is not None and not self.current.slots.by_agent:
            return bool(training.decisions.max(initial=0) > LONGEST_EPISODE)  # no agent comes free
        return self.current is None

    def best(self, newest: Checkpoint) -> Checkpoint | None:
        return newest if newest.trained and self._tracker.is_beaten_by(None) else self._tracker.best

    def _start(self, model: Checkpoint) -> None:
        self.current = Evaluation(model, self._episodes, self._device)
        self._evaluated_updates = model.progress["updates"]

    def _collect(self, step: int) -> None:
        if (evaluation := self.current) is None or evaluation.missing > 0:
            return
        logger.info("%s: %s", evaluation.model.behavior, evaluation)
        if evaluation.rewards:
            mean = float(np.mean(evaluation.rewards))
            self._statistics.add("Evaluation/Cumulative Reward", mean, Aggregation.MOST_RECENT)
        # Leaving out the long episodes would hide both a model that gets stuck and one that never fails.
        rewards = np.array(evaluation.rewards + evaluation.cut_rewards)
        self._tracker.add_result(evaluation.model, plain_score(rewards), rewards, step)
        self.current, self._next_step = None, step + self._interval
