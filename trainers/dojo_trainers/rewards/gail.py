"""Adversarial imitation (Ho and Ermon 2016): a step pays by how much it looks like a demonstrated one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.networks.dense import Linear
from dojo_trainers.networks.visual import as_floats
from dojo_trainers.rewards.settings import GailSettings
from dojo_trainers.rewards.signal import RewardSignal, StateEncoder
from dojo_trainers.storage.transitions import Steps, Transitions

LARGEST_REWARD = 16.0  # where the discriminator leaves a doubt of 1e-7
PENALTY_WEIGHT = 10.0
CODE_SIZE, CODE_INFORMATION, BETA_RATE = 128, 0.5, 5e-4


class Bottleneck(nn.Module):
    """VAIL (Peng et al. 2019): a noisy code that holds little keeps the discriminator from winning."""

    beta: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.mean = Linear(inputs, CODE_SIZE, gain=0.1)
        self.spread = nn.Parameter(torch.ones(CODE_SIZE))
        self.register_buffer("beta", torch.zeros(()))

    def loss(self, agent_means: Tensor, expert_means: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Also moves beta, the price of information, towards where the codes hold `CODE_INFORMATION`."""
        variance = self.spread.square()
        squares = 0.5 * (agent_means.square() + expert_means.square())
        divergence = (squares + variance - variance.log() - 1).sum(-1).mean()
        excess = divergence - CODE_INFORMATION
        loss = self.beta.clone() * excess
        self.beta.add_(excess.detach(), alpha=BETA_RATE).clamp_(min=0)
        return loss, {"Policy/GAIL Beta": self.beta.clone(), "Losses/GAIL KL Loss": divergence}


class Gail(RewardSignal):
    """Call `imitate` before it learns."""

    def __init__(self, spec: BehaviorSpec, settings: GailSettings) -> None:
        super().__init__(spec, settings)
        self._use_actions = settings.use_actions
        self._sensor_count = len(spec.sensors)
        self.encoder = StateEncoder(spec, settings.network, (self.action_size + 1) * settings.use_actions)
        self.bottleneck = Bottleneck(self.encoder.size) if settings.use_vail else None
        self.verdict = Linear(CODE_SIZE if settings.use_vail else self.encoder.size, 1, gain=0.3)

    def imitate(self, demonstrations: Steps) -> None:
        self._demonstrations = demonstrations
        if all(moments.count == 1 for moments in self.normaliser.by_sensor.values()):  # not at a resume
            super().observe(demonstrations)

    def observe(self, steps: Steps) -> None:
        """Observations are normalised by the demonstrations alone."""

    def draw(self, count: int, random: np.random.Generator) -> Sequence[Transitions]:
        return [self._demonstrations.take(random.integers(len(self._demonstrations), size=count))]

    def rewards(self, steps: Transitions) -> Tensor:
        """-log(1 - D), where D is the probability that a step is a demonstrated one."""
        logits, _ = self._discriminate(self._inputs(steps), noisy=False)
        return softplus(logits).clamp(max=LARGEST_REWARD)

    def loss(self, steps: Transitions, *others: Transitions) -> tuple[Tensor, dict[str, Tensor]]:
        agent, expert = map(self._inputs, (steps, *others))
        agent_logits, agent_codes = self._discriminate(agent, noisy=True)
        expert_logits, expert_codes = self._discriminate(expert, noisy=True)
        cross_entropy = (softplus(agent_logits) + softplus(-expert_logits)).mean()
        penalty = PENALTY_WEIGHT * self._gradient_penalty(agent, expert)

        loss = cross_entropy + penalty
        statistics = {
            "Losses/GAIL Loss": cross_entropy,
            "Policy/GAIL Grad Mag Loss": penalty,
            "Policy/GAIL Policy Estimate": agent_logits.sigmoid().mean(),
            "Policy/GAIL Expert Estimate": expert_logits.sigmoid().mean(),
        }
        if self.bottleneck is None:
            return loss, statistics
        information_loss, more = self.bottleneck.loss(agent_codes, expert_codes)
        return loss + information_loss, statistics | more

    def _inputs(self, steps: Transitions) -> list[Tensor]:
        """Each sensor but a memory's traces, and with `use_actions` the actions and whether it ended."""
        inputs = [as_floats(observation) for observation in steps.observations[: self._sensor_count]]
        if self._use_actions:
            inputs.append(torch.cat([self.actions(steps), steps.ended.float().unsqueeze(-1)], dim=-1))
        return inputs

    def _discriminate(self, inputs: Sequence[Tensor], noisy: bool) -> tuple[Tensor, Tensor]:
        """The logit of D, and the code that it is read from, without its noise."""
        observations, extras = inputs[: self._sensor_count], inputs[self._sensor_count :]
        code = seen = self.encoder(self.normaliser(observations), *extras)
        if self.bottleneck is not None:
            code = self.bottleneck.mean(code)
            seen = code.addcmul(torch.randn_like(code), self.bottleneck.spread) if noisy else code
        return self.verdict(seen).squeeze(-1), code

    def _gradient_penalty(self, agent: Sequence[Tensor], expert: Sequence[Tensor]) -> Tensor:
        """Holds the slope of D near 1 between the two, so that it shows the way (Gulrajani et al. 2017).

        Actions are left out: a slope that was forced on them would pay for one regardless of the state.
        """
        pairs = zip(agent, expert, strict=True)
        between = [own.lerp(shown, torch.rand_like(own)) for own, shown in pairs]
        observations = [each.requires_grad_() for each in between[: self._sensor_count]]
        logits, _ = self._discriminate(between, noisy=True)
        slopes = torch.autograd.grad(logits.sigmoid().sum(), observations, create_graph=True)
        squares = torch.stack([slope.square().flatten(1).sum(-1) for slope in slopes]).sum(0)
        return ((squares + 1e-7).sqrt() - 1).square().mean()
