"""All the reward signals of a behavior: what each pays, how far each looks ahead, and their training."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from dojo_trainers.algorithms.optimiser import Optimiser, trainable
from dojo_trainers.experience import Ending, Experience
from dojo_trainers.maths.discrete import join
from dojo_trainers.networks.actor import Actor
from dojo_trainers.networks.heads import Head
from dojo_trainers.rewards import SIGNALS
from dojo_trainers.rewards.settings import LearnedSettings, RewardSignals
from dojo_trainers.rewards.signal import RewardSignal
from dojo_trainers.storage.budget import observation_bytes
from dojo_trainers.storage.sampler import Batch, Paths
from dojo_trainers.storage.transfer import to_device
from dojo_trainers.storage.transitions import Steps, Transitions
from dojo_trainers.tape import taped

_STEPS_AT_ONCE = 1024
_BYTES_AT_ONCE = 1 << 23


class LearnedReward(nn.Module):
    """One signal with its optimiser."""

    def __init__(self, signal: RewardSignal, settings: LearnedSettings, device: torch.device) -> None:
        super().__init__()
        self.signal, self.settings = signal.to(device), settings
        self.optimiser = Optimiser(trainable(signal))

    @taped
    def rewards(self, steps: Transitions) -> Tensor:
        with torch.no_grad():
            return self.settings.strength * self.signal.rewards(steps)

    @taped
    def update(self, *batches: Transitions) -> dict[str, Tensor]:
        loss, statistics = self.signal.loss(*batches)
        self.optimiser.minimise(loss, self.settings.learning_rate)
        return {name: value.detach() for name, value in statistics.items()}


class Signals(nn.Module):
    """Results have a column for each of `names`. The game's reward, if it is used, comes first."""

    _head: Head

    def __init__(self, settings: RewardSignals, actor: Actor, device: torch.device) -> None:
        super().__init__()
        spec = replace(actor.spec, sensors=actor.preprocessor.stored_sensors)
        self.learned: dict[str, LearnedReward] = {}
        for name, keys in settings.learned.items():
            self.learned[name] = LearnedReward(SIGNALS[name](spec, keys), keys, device)  # type: ignore[arg-type]
            self.add_module(name, self.learned[name])
        self._extrinsic = settings.uses_extrinsic
        self.names = ("extrinsic",) * self._extrinsic + tuple(self.learned)

        gammas = [dict(settings)[name].gamma for name in self.names]
        endless = [False] * self._extrinsic + [each.signal.endless for each in self.learned.values()]
        self._gammas = torch.tensor(gammas, device=device)
        self._endless = torch.tensor(endless, device=device)
        self._device = device
        vars(self)["_head"] = actor.network.head  # as a submodule, it would be in checkpoints twice
        self._steps_at_once = min(_BYTES_AT_ONCE // observation_bytes(spec.sensors) + 1, _STEPS_AT_ONCE)
        self._open_totals: dict[int, np.ndarray] = {}
        self._ended_totals: list[np.ndarray] = []

    def rewards(self, experience: Experience) -> Tensor:
        """[steps, signals], times their strength. Call it once for each experience."""
        columns = [to_device(experience.step_rewards, self._device)[:, None]] * self._extrinsic
        if self.learned:
            steps = Steps(experience, self._device, self._head)
            for each in self.learned.values():
                each.signal.observe(steps)
            parts = np.split(
                np.arange(len(steps)), range(self._steps_at_once, len(steps), self._steps_at_once)
            )
            columns.append(torch.cat([self._learned_rewards(steps.take(part)) for part in parts]))
            self._add_to_episodes(experience, columns[-1].cpu().numpy())
        return join(columns)

    def discounts(self, terminal: Tensor) -> Tensor:
        """[steps, signals]: each signal's gamma, or 0 where its value stops at a real end."""
        return self._gammas * (self._endless | ~terminal[:, None])

    def n_step_returns(self, batch: Batch, paths: Paths) -> tuple[Tensor, Tensor]:
        """A replayed batch's rewards and discounts [batch, signals], by what the signals say today."""
        hops = torch.arange(len(paths.taken), device=self._device)[:, None, None]
        gammas = self._gammas[self._extrinsic :]
        each_hop = self._learned_rewards(paths.steps).unflatten(0, paths.taken.shape)
        learned = (each_hop * paths.taken[..., None] * gammas**hops).sum(0)
        discounts = self.discounts(paths.terminal) ** paths.taken.sum(0)[:, None]
        return join([batch.rewards[:, None]] * self._extrinsic + [learned]), discounts

    def update(self, steps: Transitions, random: np.random.Generator) -> dict[str, Tensor]:
        """One gradient step for each learned signal."""
        statistics: dict[str, Tensor] = {}
        for each in self.learned.values():
            statistics |= each.update(steps, *each.signal.draw(len(steps.ended), random))
        return statistics

    def shuffled(
        self, experience: Experience, epochs: int, size: int, random: np.random.Generator
    ) -> Iterable[Transitions]:
        """Batches to `update` from. Each epoch leaves out the few steps that would not fill one."""
        steps = Steps(experience, self._device, self._head)
        size = min(size, len(steps))
        for _ in range(epochs):
            order = random.permutation(len(steps))[: len(steps) - len(steps) % size]
            yield from map(steps.take, order.reshape(-1, size))

    def value_statistics(self, values: Tensor, kind: str = "Value") -> dict[str, Tensor]:
        """Of values [steps, signals]."""
        pairs = zip(self.names, values.mean(0), strict=True)
        return {f"Policy/{name.capitalize()} {kind} Estimate": mean for name, mean in pairs}

    def take_episode_statistics(self) -> dict[str, float]:
        """What each learned signal paid in an episode, on average over those that have ended since."""
        totals, self._ended_totals = self._ended_totals, []
        means = zip(self.learned, np.mean(totals, axis=0), strict=True) if totals else ()
        return {f"Policy/{name.capitalize()} Reward": mean for name, mean in means}

    def _learned_rewards(self, steps: Transitions) -> Tensor:
        return torch.stack([each.rewards(steps) for each in self.learned.values()], dim=-1)

    def _add_to_episodes(self, experience: Experience, rewards: np.ndarray) -> None:
        earlier, self._open_totals = self._open_totals, {}
        stretches = np.split(rewards, np.cumsum(experience.lengths)[:-1])
        for episode, ending, own in zip(experience.episodes, experience.endings, stretches, strict=True):
            total = own.sum(0) + earlier.get(episode, 0)
            if ending == Ending.OPEN:
                self._open_totals[episode] = total
            else:
                self._ended_totals.append(total)
