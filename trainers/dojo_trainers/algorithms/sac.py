"""Soft actor-critic (Haarnoja et al. 2018), with exact sums over discrete actions (Christodoulou 2019)."""

import logging
import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from dojo_trainers.algorithms.learner import Task
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.algorithms.optimiser import Optimiser, Target, trainable
from dojo_trainers.algorithms.settings import (
    CloningSettings,
    OffPolicyHyperparameters,
    Preset,
    SmoothnessSettings,
)
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.core.statistics import ENTROPY
from dojo_trainers.maths import discrete, gaussian
from dojo_trainers.maths.schedules import scheduled
from dojo_trainers.networks.actor import Actor, HeadKind, Inputs
from dojo_trainers.networks.critics import ActorAndCritics, TwinQ, policy_at
from dojo_trainers.networks.heads import ActionDistribution
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.storage.sampler import Batch
from dojo_trainers.tape import taped
from dojo_trainers.validation import Count, Number, Positive, PositiveCount, PositiveFraction

logger = logging.getLogger(__name__)

CRITIC_WARM_UP_UPDATES = 5000
TRAINED_ENTCOEF = 0.01  # a beginner's coefficient would undo a trained policy, and tuning raises this one
TRAINED_SCALED_ENTCOEF = 0.001  # with scale_rewards, where values lie near 1
DISCRETE_ENTROPY_SHARE = 0.2  # of the most that the allowed actions can have

Entropy = Annotated[Number, Field(lt=math.log(2))]  # an even spread over -1..1 has log 2


class SacSettings(OffPolicyHyperparameters, SmoothnessSettings):
    STRUCTURAL = (*OffPolicyHyperparameters.STRUCTURAL, "critic_layer_sizes", "critic_layer_norm")
    PRESETS: ClassVar[Mapping[str, Preset]] = {
        "sample_efficient": {
            "hyperparameters": {
                "batch_size": 128,
                "buffer_size": 100_000,
                "buffer_init_steps": 1000,
                "steps_per_update": 0.5,
                "learning_rate": 2e-3,
                "learning_rate_schedule": "linear",
                "weight_decay": 0.1,
                "n_step": 5,
                "tau": 0.05,
                "scale_rewards": True,
                "init_entcoef": 0.05,
                "final_target_entropy": -3,
                "policy_critic": "mean",
                "critic_layer_sizes": [128, 128],
                "critic_layer_norm": True,
                "activation": "relu",
                "bfloat16": False,
                "light_encoder": True,
                "image_shift": 0.05,
            },
            "network_settings": {"normalize": True},
        }
    }

    tau: PositiveFraction = 0.005
    init_entcoef: Positive = 1.0
    tune_entcoef: bool = True
    target_entropy: Entropy = -1.0
    final_target_entropy: Entropy | None = None
    policy_critic: Literal["lower", "mean"] = "lower"
    critic_layer_sizes: Annotated[list[PositiveCount], Field(min_length=1)] | None = None
    critic_layer_norm: bool = False
    critic_warm_up_steps: Count | None = None

    def idle_keys(self, network: NetworkSettings) -> dict[str, str]:
        idle = super().idle_keys(network)
        if network.layer_norm:
            idle["critic_layer_norm"] = "layer_norm is on"
        if not self.tune_entcoef:
            idle |= dict.fromkeys(["target_entropy", "final_target_entropy"], "tune_entcoef is off")
        return idle


class Sac(OffPolicyLearner):
    """The critics read the actor's observation encoder, and alone train it (Yarats et al. 2019)."""

    Settings = SacSettings
    policy_head: ClassVar[HeadKind] = "squashed_policy"
    settings: SacSettings
    actor: Actor[ActionDistribution]
    takes_signals = takes_cloning = takes_critic_sensors = True

    def __init__(self, settings: SacSettings, task: Task) -> None:
        super().__init__(settings, task, self.policy_head)
        self.critics = TwinQ(
            self.actor, self.signals.names, settings.critic_layer_sizes, settings.critic_layer_norm
        )
        # One coefficient for all continuous actions, then one for each branch.
        kinds = bool(task.spec.continuous_size) + len(task.spec.branches)
        self.log_coefficients = nn.Parameter(torch.full([kinds], math.log(settings.init_entcoef)))
        self._place()
        followed = ActorAndCritics(self.actor.network, self.critics)
        self.target = Target(followed)
        self.optimiser = Optimiser(
            [*trainable(followed), self.log_coefficients], "adam", settings.max_grad_norm
        )
        self._followed_weights = self.optimiser.weights[: len(self.target.weights)]
        self.optimiser.decay(len(self.target.weights), settings.weight_decay)  # not the coefficients
        self._critic_weights = trainable(self.critics)
        self.usual_critic_warm_up = round(CRITIC_WARM_UP_UPDATES * settings.steps_per_update)
        self.given_critic_warm_up = settings.critic_warm_up_steps
        _warn_of_keys_for_other_actions(settings, task.spec)

    def start_from(self, tensors: Mapping[str, Tensor]) -> None:
        super().start_from(tensors)
        self.target.follow(self._followed_weights, 1)
        self._lower_coefficients("is trained")

    def add_cloning(self, settings: CloningSettings) -> None:
        super().add_cloning(settings)
        if settings.strength and not self.settings.is_users_choice("init_entcoef"):
            self._lower_coefficients("imitates")

    def _lower_coefficients(self, reason: str) -> None:
        trained = TRAINED_SCALED_ENTCOEF if self.settings.scale_rewards else TRAINED_ENTCOEF
        if self.settings.tune_entcoef and self.settings.init_entcoef > trained:
            logger.info("As the policy %s, the entropy coefficient starts at %g.", reason, trained)
            self.log_coefficients.detach().fill_(math.log(trained))

    def target_entropy(self, step: int) -> float:
        """For each continuous action."""
        first, last = self.settings.target_entropy, self.settings.final_target_entropy
        return first if last is None else scheduled("linear", first, last, step / self.task.max_steps)

    def update(self, batch: Batch, step: int) -> dict[str, Tensor]:
        rewards, discounts = self.returns(batch)
        rate = torch.scalar_tensor(self.learning_rate(step), device="cpu")
        entropy = torch.scalar_tensor(self.target_entropy(step), device="cpu")
        return self._update(
            batch.now, batch.continuous, batch.discrete, rewards, discounts, batch.later, rate, entropy
        )

    @taped
    def _update(
        self,
        now: Inputs,
        continuous: Tensor,
        chosen: Tensor,
        rewards: Tensor,
        discounts: Tensor,
        later: Inputs,
        learning_rate: Tensor,
        target_entropy: Tensor,
    ) -> dict[str, Tensor]:
        network, branches = self.actor.network, self.task.spec.branches
        target_network, target_critics = self.target.network.actor, self.target.network.critics
        coefficients = self.log_coefficients.detach().exp()
        if not self.settings.tune_entcoef:  # whatever a checkpoint brought
            coefficients.fill_(self.settings.init_entcoef)

        with torch.no_grad():
            states = target_critics.states(target_network, later)
            later_values, _ = self._soft_values(network.forward(later), target_critics, states, coefficients)
            targets = rewards.addcmul(discounts, later_values.amin(0))

        states = self.critics.states(network, now)
        values = self.critics.forward(states, continuous.tanh())
        values = (discrete.scores_of(values, chosen, branches) if branches else values).mean(-1)
        critic_losses = 0.5 * (values - targets).square().flatten(1).mean(-1)

        self._train_critics(False)  # the policy climbs the critics without bending them
        soft_values, entropies = self._soft_values(
            policy_at(network, now, states), self.critics, states.detach(), coefficients
        )
        self._train_critics(True)
        # The lower critic shuns the actions that the two disagree on, which are those least tried.
        cautious = self.settings.policy_critic == "lower"
        policy_loss = -(soft_values.amin(0) if cautious else soft_values).mean()

        loss = critic_losses.sum() + policy_loss
        entropies = entropies.detach().mean(0)
        if self.settings.tune_entcoef:
            wanted = self._target_entropies(target_entropy, now.masks)
            loss = loss + self.log_coefficients.dot(entropies - wanted)

        self.optimiser.minimise(loss, learning_rate)
        self.target.follow(self._followed_weights, self.settings.tau)

        first_loss, second_loss = critic_losses.detach()
        return {
            "Losses/Policy Loss": policy_loss.detach(),
            ENTROPY: entropies.sum(),
            "Losses/Q1 Loss": first_loss,
            "Losses/Q2 Loss": second_loss,
            **self.signals.value_statistics(targets.T),
            **(
                {"Policy/Continuous Entropy Coeff": coefficients[0]} if self.task.spec.continuous_size else {}
            ),
            **({"Policy/Discrete Entropy Coeff": coefficients[-len(branches) :].mean()} if branches else {}),
        }

    def _soft_values(
        self, policy: ActionDistribution, critics: TwinQ, states: Tensor, coefficients: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each critic's value of the policy plus its entropy bonus, and the entropies [batch, kinds].

        The values are [2, signals, batch]. As in stock SAC, each signal's value holds the whole bonus, and
        values and bonuses are averaged over branches. Only that mean is trained, so the critics' values for
        one branch cannot be compared.
        """
        entropies, bonuses = [], []
        continuous = policy.mean
        if self.task.spec.continuous_size:
            noise = torch.randn_like(policy.mean)
            unsquashed = policy.mean.addcmul(noise, policy.log_std.exp())
            continuous = unsquashed.tanh()
            log_probs = gaussian.log_density(noise, policy.log_std) - gaussian.log_tanh_slope(unsquashed)
            entropies.append(-log_probs.sum(-1, keepdim=True))
            bonuses.append(entropies[-1])
        values = critics.forward(states, continuous)
        if policy.branches:
            values = values * policy.scores.exp() / len(policy.branches)
            entropies.append(discrete.entropies(policy.scores, policy.branches))
            bonuses.append(entropies[-1] / len(policy.branches))
        bonus = (discrete.join(bonuses) * coefficients).sum(-1)
        return values.sum(-1) + bonus, discrete.join(entropies)

    def _target_entropies(self, continuous: Tensor, masks: Tensor) -> Tensor:
        """Counting only allowed actions keeps the target in reach, and so the coefficient bounded."""
        spec = self.task.spec
        targets = []
        if spec.continuous_size:
            targets.append(self.log_coefficients.new_full([1], spec.continuous_size) * continuous)
        if spec.branches:
            allowed = discrete.branch_sums(masks.float(), spec.branches).clamp(min=1)
            targets.append(DISCRETE_ENTROPY_SHARE * allowed.log().mean(0))
        return discrete.join(targets)

    def _train_critics(self, enabled: bool) -> None:
        for parameter in self._critic_weights:
            parameter.requires_grad_(enabled)


def _warn_of_keys_for_other_actions(settings: SacSettings, spec: BehaviorSpec) -> None:
    for key, kind, present in (
        ("target_entropy", "continuous", spec.continuous_size),
        ("final_target_entropy", "continuous", spec.continuous_size),
        ("n_step_correction", "discrete", spec.branches),
    ):
        if not present and settings.is_users_choice(key):
            logger.warning("%s has no effect, as the behavior has no %s actions.", key, kind)
