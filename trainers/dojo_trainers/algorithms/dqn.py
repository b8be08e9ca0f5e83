"""Deep Q-learning (Mnih et al. 2015), with Double, dueling, categorical values and more as settings."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.algorithms.cloning import MARGIN
from dojo_trainers.algorithms.learner import Statistics, Task
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.algorithms.optimiser import Optimiser, Target, trainable
from dojo_trainers.algorithms.settings import OffPolicyHyperparameters, Preset, SmoothnessSettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.experience import Experience
from dojo_trainers.maths.categorical import cross_entropy
from dojo_trainers.maths.discrete import scores_of
from dojo_trainers.maths.losses import td_loss
from dojo_trainers.maths.returns import targets_in_turn
from dojo_trainers.maths.schedules import Schedule, scheduled
from dojo_trainers.networks.actor import Actor, HeadKind, Inputs
from dojo_trainers.networks.critics import SignalQ
from dojo_trainers.networks.heads import CategoricalQHead, QValues, ValueHead
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.storage.sampler import Batch
from dojo_trainers.storage.transfer import to_device
from dojo_trainers.tape import taped
from dojo_trainers.validation import Count, Fraction, Positive, PositiveCount, PositiveFraction

DEFAULT_TAU = 0.02
DEFAULT_EXPLORATION_SHARE = 0.2  # of max_steps

SAMPLE_EFFICIENT: Preset = {
    "hyperparameters": {
        "categorical": True,
        "scale_rewards": True,
        "dueling": True,
        "layer_norm": True,
        "weight_decay": 0.3,
        "image_shift": 0.05,
        "light_encoder": True,
        "double": False,
        "batch_size": 32,
        "target_update_interval": 500,
        "exploration_steps": 10_000,
        "exploration_final_eps": 0.02,
    },
    "network_settings": {"normalize": True},
}


class DqnSettings(OffPolicyHyperparameters, SmoothnessSettings):
    STRUCTURAL = (*OffPolicyHyperparameters.STRUCTURAL, "dueling", "categorical", "optimizer")
    PRESETS: ClassVar[Mapping[str, Preset]] = {"sample_efficient": SAMPLE_EFFICIENT}

    buffer_size: PositiveCount = 100_000
    buffer_init_steps: Count = 1000
    steps_per_update: Positive = 4.0
    learning_rate: Positive = 1e-3
    learning_rate_schedule: Schedule = "linear"
    max_grad_norm: Positive | None = 10.0
    n_step: PositiveCount = 3

    tau: PositiveFraction | None = None
    target_update_interval: PositiveCount | None = None
    exploration_schedule: Schedule = "linear"
    exploration_initial_eps: Fraction = 1.0
    exploration_final_eps: Fraction = 0.05
    exploration_steps: PositiveCount | None = None
    export_epsilon: Fraction = 0.0
    double: bool = True
    dueling: bool = False
    categorical: bool = False
    prioritized_replay: bool = False
    priority_exponent: Fraction = 0.6
    importance_exponent: Fraction = 0.4
    error_clip: Positive | None = 1.0
    optimizer: Literal["adam", "rmsprop"] = "adam"
    rmsprop_decay: Fraction = 0.95
    rmsprop_epsilon: Positive = 0.01

    def fitted_defaults(self, sequence_length: int) -> dict[str, Any]:
        """A small `tau` once in the preset's long interval would all but freeze the target network."""
        interval = {} if self.tau is None else {"target_update_interval": None}
        return super().fitted_defaults(sequence_length) | interval

    @property
    def head(self) -> HeadKind:
        if self.categorical:
            return "dueling_categorical_q" if self.dueling else "categorical_q"
        return "dueling_q" if self.dueling else "q"

    def check(self) -> None:
        super().check()
        if self.categorical and not self.scale_rewards:
            raise DojoError("categorical needs scale_rewards: true, which keeps the values within its bins.")

    def idle_keys(self, network: NetworkSettings) -> dict[str, str]:
        idle = super().idle_keys(network)
        if self.categorical:
            idle["error_clip"] = "categorical is on"
        if not self.prioritized_replay:
            idle |= dict.fromkeys(["priority_exponent", "importance_exponent"], "prioritized_replay is off")
        if self.optimizer != "rmsprop":
            idle |= dict.fromkeys(["rmsprop_decay", "rmsprop_epsilon"], "the optimizer is adam")
        if self.exploration_schedule == "constant":
            idle |= dict.fromkeys(["exploration_final_eps", "exploration_steps"], "exploration is constant")
        return idle


class Dqn(OffPolicyLearner):
    """The actor's values are the sum over reward signals, so that its best action needs no other network.

    Each signal but the first has a head for its share of that sum, by which it gets its own discount.
    """

    Settings = DqnSettings
    settings: DqnSettings
    actor: Actor[QValues]
    takes_signals = takes_cloning = True

    def __init__(self, settings: DqnSettings, task: Task) -> None:
        if task.spec.continuous_size:
            raise DojoError(
                f"dqn takes only discrete actions, and this behavior has {task.spec.continuous_size} "
                "continuous. Use trainer_type: fast_sac or fast_ppo."
            )
        super().__init__(settings, task, settings.head, settings.export_epsilon, settings.prioritized_replay)
        _, *further_signals = self.signals.names
        self.shares = SignalQ(self.actor, further_signals) if further_signals else None
        self._place()
        self.target = Target(self.actor.network)
        self.target_shares = None if self.shares is None else Target(self.shares)
        # The paper sums its gradient over the batch, and ours is the mean.
        rmsprop = settings.rmsprop_decay, settings.rmsprop_epsilon / settings.batch_size**2
        self.optimiser = Optimiser(trainable(self), settings.optimizer, settings.max_grad_norm, *rmsprop)
        self.optimiser.decay(len(self.optimiser.weights), settings.weight_decay)
        interval = settings.target_update_interval
        self._updates_per_target_move = max(round(interval / settings.steps_per_update), 1) if interval else 1
        self._tau = settings.tau or (1.0 if interval else DEFAULT_TAU)

    def start_from(self, tensors: Mapping[str, Tensor]) -> None:
        super().start_from(tensors)
        self.target.follow(self.optimiser.weights[: len(self.target.weights)], 1)

    def update(self, batch: Batch, step: int) -> dict[str, Tensor]:
        prioritised = self.settings.prioritized_replay
        weights = self._importance_weights(batch, step) if prioritised else None
        rate = torch.scalar_tensor(self.learning_rate(step), device="cpu")
        rewards, discounts = self.returns(batch)
        errors, statistics = self._update(
            batch.now, batch.discrete, rewards, discounts, batch.later, weights, rate
        )
        if prioritised:
            self._prioritise(batch, errors.abs())
        if self.updates % self._updates_per_target_move == 0:
            size = len(self.target.weights)
            self.target.follow(self.optimiser.weights[:size], self._tau)
            if self.target_shares is not None:
                self.target_shares.follow(self.optimiser.weights[size:], self._tau)
        return statistics

    @taped
    def _update(
        self,
        now: Inputs,
        actions: Tensor,
        rewards: Tensor,
        discounts: Tensor,
        later: Inputs,
        weights: Tensor | None,
        learning_rate: Tensor,
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Returns each step's error, and the statistics."""
        settings, network = self.settings, self.actor.network
        with torch.no_grad():
            later_hidden = self.target.network.hidden(later)
            # Double DQN (van Hasselt et al. 2016): the online network picks, and the target scores.
            if settings.double:
                best = network.forward(later).best().discrete
                later_values = self.target.network.head.given(later_hidden, later.masks, best)
            else:
                later_values = self.target.network.head.forward(later_hidden, later.masks)
                best = later_values.best().discrete
            by_signal = later_values.of(best)[None]
            if self.target_shares is not None:
                shares = self.target_shares.network.forward(later_hidden, best)
                by_signal = torch.cat([by_signal - shares.sum(0), shares])
            signal_targets = rewards.addcmul(discounts, by_signal)
            targets = signal_targets.sum(0)

        hidden, head = network.hidden(now), network.head
        assert isinstance(head, ValueHead)
        values, outputs = head.in_turn(hidden, now.masks, actions)
        branch_targets = targets[:, None]
        margin = 0 if self.cloning is None else MARGIN
        if len(head.branches) > 1 or margin:
            branch_targets = targets_in_turn(targets, values.scores.detach(), actions, head.branches, margin)
        if isinstance(head, CategoricalQHead):
            log_probs, error_clip = head.log_probs_of(outputs, actions), None
            losses = cross_entropy(log_probs, branch_targets, head.places).mean(-1)
        else:
            taken, error_clip = scores_of(values.scores, actions, head.branches), settings.error_clip
            losses = td_loss(taken, branch_targets, error_clip).mean(-1)
        if self.shares is not None:
            shares = self.shares.forward(hidden, actions)
            losses = losses + td_loss(shares, signal_targets[1:], error_clip).sum(0)
        loss = (losses if weights is None else weights * losses).mean()
        self.optimiser.minimise(loss, learning_rate)
        statistics = {"Losses/Value Loss": loss.detach(), **self.signals.value_statistics(signal_targets.T)}
        return values.of(actions).detach() - targets, statistics

    def epsilon(self, step: int) -> float:
        settings = self.settings
        if step < settings.buffer_init_steps:
            return 1.0
        duration = settings.exploration_steps or DEFAULT_EXPLORATION_SHARE * self.task.max_steps
        progress = (step - settings.buffer_init_steps) / duration
        initial, final = settings.exploration_initial_eps, settings.exploration_final_eps
        return scheduled(settings.exploration_schedule, initial, final, progress)

    def _learn(self, experience: Experience, step: int) -> Statistics:
        statistics = super()._learn(experience, step)
        return {**statistics, "Policy/Epsilon": self.epsilon(step)}

    def _importance_weights(self, batch: Batch, step: int) -> Tensor:
        """Undoes the bias of prioritised draws, fully by the end (Schaul et al. 2016, section 3.4)."""
        assert self.replay.priorities is not None
        exponent = scheduled("linear", self.settings.importance_exponent, 1.0, step / self.task.max_steps)
        priorities = self.replay.priorities.leaves[batch.slots]
        return to_device(((priorities.min() / priorities) ** exponent).astype(np.float32), self.device)

    def _prioritise(self, batch: Batch, errors: Tensor) -> None:
        """A sequence takes the priority of its worst step, which sorting makes the last one written."""
        priorities = (errors + 1e-3).nan_to_num(nan=1.0).cpu().numpy() ** self.settings.priority_exponent
        order = priorities.argsort()
        self.replay.prioritise(batch.slots[order], priorities[order])
