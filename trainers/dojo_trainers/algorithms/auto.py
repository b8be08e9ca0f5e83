"""An actor-critic that needs no tuning, as it measures every quantity against the game's own scale."""

import logging
import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.algorithms import auto_schedules as schedules
from dojo_trainers.algorithms.auto_recipes import VECTORS, recipe_for
from dojo_trainers.algorithms.learner import Statistics, Task
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.algorithms.optimiser import Optimiser, Target, flatten, trainable
from dojo_trainers.algorithms.settings import ImageShift, OffPolicyHyperparameters, SmoothnessSettings
from dojo_trainers.core.statistics import ENTROPY, EXTRINSIC_REWARD
from dojo_trainers.experience import Ending, Experience
from dojo_trainers.maths import discrete, gaussian
from dojo_trainers.maths.novelty import novelty
from dojo_trainers.maths.returns import allowed_advantages, in_own_units, in_usual_sizes, trusted_values
from dojo_trainers.networks.actor import Actor, HeadKind, Inputs
from dojo_trainers.networks.critics import TwinQ, policy_at
from dojo_trainers.networks.dense import Linear
from dojo_trainers.networks.heads import ActionDistribution
from dojo_trainers.storage.budget import observation_bytes
from dojo_trainers.storage.groups import Carry, credit
from dojo_trainers.storage.sampler import Batch
from dojo_trainers.tape import CALLS_BEFORE_TAPING, repeated, taped
from dojo_trainers.tape.picks import joined
from dojo_trainers.validation import Count, Fraction, Positive, PositiveCount

logger = logging.getLogger(__name__)

CRITIC_LAYERS = [128, 128]
LARGEST_VALUE = 27.0  # in usual returns
REWARD_WEIGHT = 5.0  # of its forecast, which is small beside a value
USUAL_STEPS = 100_000
REPLAY_BYTES = 1e9  # fixed, so that a saved replay fits on any machine
SMALLEST_REPLAY = 20_000
TURNS_SHARPNESS = 30.0  # of the exported model, which would otherwise blunder as often as training does


class _Rates(NamedTuple):
    learning: Tensor
    temperature: Tensor
    blur: Tensor
    actor_tau: Tensor
    novelty: Tensor
    own_share: Tensor


class AutoSettings(OffPolicyHyperparameters, SmoothnessSettings):
    batch_size: PositiveCount = 128
    buffer_size: PositiveCount = 200_000
    buffer_init_steps: Count = 256
    steps_per_update: Positive = 2.0  # until the run has measured its pace
    learning_rate: Positive = 2e-3
    weight_decay: Fraction = 0.02
    n_step: PositiveCount = 3
    image_shift: ImageShift = 0.05
    scale_rewards: bool = True

    updates_per_step: Positive | None = None


class Auto(OffPolicyLearner):
    """Gradients move `policy`. The actor, which plays and is exported, is its running average."""

    Settings = AutoSettings
    policy_head: ClassVar[HeadKind] = "squashed_policy"
    settings: AutoSettings
    actor: Actor[ActionDistribution]
    usual_slope: Tensor  # of the critics, by the continuous actions
    takes_signals = takes_cloning = takes_critic_sensors = holds_random_actions = uses_groups = True
    takes_tuning = False
    usual_critic_warm_up = 5000

    def __init__(self, settings: AutoSettings, task: Task) -> None:
        super().__init__(settings, task, self.policy_head)
        settings = self.settings
        config = self.actor.config
        self.actor.config = config.replace(export_noise=config.export_noise * self.recipe.export_noise)
        self.critics = TwinQ(self.actor, self.signals.names, CRITIC_LAYERS, True, self.recipe.cross_fits)
        self.critics.advantage_share = self.recipe.advantage_share
        self.fewest_updates = self.recipe.fewest_updates
        forecast = self.critics.dense.size, self.critics.state_size
        self.forecast = Linear(*forecast, gain=0.1, copies=2) if self.recipe.forecast_weight else None
        self.register_buffer("usual_slope", torch.zeros(()), persistent=self.recipe.soft_values)
        self._place()
        shared = {id(part): part for part in (self.actor.preprocessor, self.actor.normaliser)}
        vars(self)["_trained_actor"] = trained = deepcopy(self.actor, shared)
        self.policy, self.target = trained.network, Target(self.critics)
        weights = [
            each for part in (self.policy, self.critics, self.forecast) if part for each in trainable(part)
        ]
        self.optimiser = Optimiser(weights, "adam", settings.max_grad_norm)
        self.optimiser.decay(len(self.optimiser.weights), settings.weight_decay)
        self._actor_weights = flatten(trainable(self.actor))
        self._events, self._carry = 0, Carry()
        self._updates_owed = CALLS_BEFORE_TAPING  # so that the update is compiled during the random steps

    def _fit_settings(self) -> None:
        settings, sensors = self.settings, self.actor.stored_sensors
        self.recipe = recipe_for(sensors, self.task.spec)
        if self.recipe is not VECTORS:
            keys = self.recipe.open_keys(settings, self.actor.network.memory is not None)
            listed = "".join(f", {key}={value}" for key, value in keys.items())
            logger.info("auto takes its settings for %s%s.", self.recipe.name, listed)
            settings = settings.replace(**keys)
        if self.actor.traces:
            logger.info("auto remembers by traces of what it saw. For an LSTM, set memory_traces: false.")
        fitting = max(int(REPLAY_BYTES / observation_bytes(sensors)), SMALLEST_REPLAY)
        batch_size = max(settings.batch_size, self.actor.config.network.sequence_length)
        self.settings = settings.replace(
            buffer_size=min(settings.buffer_size, fitting), batch_size=batch_size
        )

    @property
    def trained_actor(self) -> Actor:
        return vars(self)["_trained_actor"]

    @property
    def usual_steps(self) -> int:
        return min(self.task.max_steps, USUAL_STEPS)

    @property
    def _guidance(self) -> float:
        """The events that have been seen, unless the user's signals or demonstrations show the way."""
        return math.inf if self.signals.learned or self.cloning else self._events

    @property
    def in_turns(self) -> bool:
        return self.actor.config.export_sharpness != 1

    def meet_opponents(self) -> None:
        super().meet_opponents()
        self.recipe = self.recipe.against_opponents(self.task.spec)

    def take_turns(self) -> None:
        """For opponents who move in turns. It then plays widely, and learns and exports the best moves."""
        if not (self.in_turns or self.task.spec.continuous_size):
            logger.info("auto takes its settings for a game of turns.")
            self.recipe = self.recipe.in_turns()
            self.actor.config = self.actor.config.replace(export_sharpness=TURNS_SHARPNESS)

    def start_from(self, tensors: Mapping[str, Tensor]) -> None:
        super().start_from(tensors)
        self.policy.load_state_dict(self.actor.network.state_dict())
        self.target.network.load_state_dict(self.critics.state_dict())

    def progress(self) -> dict[str, Any]:
        return super().progress() | {"events": self._events, "in_turns": self.in_turns}

    def restore_progress(self, progress: Mapping[str, Any]) -> None:
        super().restore_progress(progress)
        self._events = progress["events"]
        if progress.get("in_turns"):
            self.take_turns()

    def learning_rate(self, step: int) -> float:
        share = schedules.rate_share(self.replay.steps_added, self.recipe.lowest_rate)
        return share * super().learning_rate(step)

    def epsilon(self, step: int) -> float:
        if self.critic_warm_up_left:
            return schedules.TRAINED_EPSILON
        return schedules.epsilon(self.replay.steps_added, self._guidance, self.recipe.exploration_steps)

    def update(self, batch: Batch, step: int) -> dict[str, Tensor]:
        return self._whole_update(batch, self._rates, bool(self._rates.novelty), self.in_turns)

    def make_updates(self, count: int, step: int) -> dict[str, Tensor]:
        """Where no update needs Python, one call of a tape makes many, and leaves the GIL to acting."""
        size, rates = self.settings.batch_size, self._rates
        if self.sampler.batches_at_once(size) == 1 or self.signals.learned or self.cloning:
            return super().make_updates(count, step)
        self.updates += count
        blocks, modes = self.sampler.picked_batches(count, size), (bool(rates.novelty), self.in_turns)
        statistics = [repeated(self._taped_whole_update, each, rates, *modes) for each in blocks]
        return {name: values.mean() for name, values in joined(statistics).items()}

    def _whole_update(
        self, batch: Batch, rates: _Rates, seeks_novelty: bool, in_turns: bool
    ) -> dict[str, Tensor]:
        assert batch.folds is not None
        rewards, discounts = self.returns(batch)
        if seeks_novelty:
            rewards = self._with_novelty(rewards, batch.later, rates.novelty)
        steps = batch.now, batch.continuous, batch.discrete, rewards, discounts, batch.later, batch.folds
        return self._update(*steps, rates, in_turns)

    _taped_whole_update = taped(_whole_update)

    def _learn(self, experience: Experience, step: int) -> Statistics:
        strength = self.task.signals.extrinsic.strength
        experience, episode_rewards, self._carry = credit(experience, self._carry, strength)
        self._events += count_events(experience.step_rewards, experience.step_endings)
        age, gamma, recipe = self.replay.steps_added, self.task.signals.extrinsic.gamma, self.recipe
        self.sampler.gamma = np.float32(
            schedules.discount(max(step, self.updates), recipe.first_horizon, gamma)
        )
        values = sum(self.actor.stored_sensors[index].size for index in self.actor.normaliser.vectors_at)
        if age < recipe.single_steps:
            experience.rows.exploratory[:] = True  # so no return runs through a move that was only tried
        rates = (
            self.learning_rate(step),
            max(schedules.temperature(age, *recipe.temperatures), recipe.least_temperature),
            recipe.most_blur * schedules.blur(age, values),
            schedules.actor_tau(self.updates, recipe.averaged_share),
            schedules.novelty(self._guidance, float(self.sampler.gamma)),
            recipe.own_share,
        )
        self.replay.favours_recent, self.replay.favours_early = recipe.favours_recent, recipe.favours_early
        self._rates = _Rates(*(torch.scalar_tensor(rate, device="cpu") for rate in rates))
        statistics = {**super()._learn(experience, step), "Policy/Epsilon": self.epsilon(step)}
        if self.task.signals.uses_extrinsic and len(episode_rewards):
            statistics[EXTRINSIC_REWARD] = episode_rewards.mean()
        return statistics

    @taped
    def _update(
        self,
        now: Inputs,
        continuous: Tensor,
        chosen: Tensor,
        rewards: Tensor,
        discounts: Tensor,
        later: Inputs,
        folds: Tensor,
        rates: _Rates,
        in_turns: bool,
    ) -> dict[str, Tensor]:
        spec, recipe, critics = self.task.spec, self.recipe, self.critics
        with torch.no_grad():
            # The critics know an LSTM by the policy's features, which the actor's lag far behind.
            from_actor = recipe.targets_from_actor and self.policy.memory is None
            network = self.actor.network if from_actor else self.policy
            later_states = self.target.network.states(network, later)
            policy = policy_at(network, later, later_states)
            drawn = policy.sample()
            values = self.target.network.forward(later_states, drawn.continuous.tanh())
            if in_turns:  # the values are those of the exported model
                sharp = discrete.log_softmax(TURNS_SHARPNESS * policy.scores, spec.branches)
                policy = policy._replace(scores=sharp)
            twins = _expected(values, policy)
            if recipe.soft_values:
                surprises = (
                    gaussian.log_tanh_slope(drawn.continuous) - drawn.log_probs[:, : spec.continuous_size]
                )
                twins = twins + rates.temperature * self.usual_slope * surprises.sum(-1)
            if not recipe.cross_fits:  # else each keeps its own target, or they would agree on its errors
                # The lower critic alone would drown a far reward, and their mean would chase their errors.
                twins = twins.amin(0, keepdim=True).lerp(twins.mean(0, keepdim=True), recipe.optimism)
            targets = rewards.addcmul(discounts, twins).clamp(-LARGEST_VALUE, LARGEST_VALUE)

        states = critics.states(self.policy, self._blurred(now, later, rates.blur))
        hidden = critics.hidden(states, continuous.tanh())
        values = critics.of_hidden(hidden)
        errors = (_taken(values, chosen, spec.branches) - targets).square()
        if recipe.cross_fits:
            paid = critics.paid(hidden)
            misses = _taken(paid, chosen, spec.branches) - rewards.reshape(-1, len(folds)).sum(0)
            errors = 2 * torch.stack([folds, 1 - folds]) * (errors.mean(1) + REWARD_WEIGHT * misses.square())
        value_loss = 0.5 * errors.mean()
        if self.forecast:  # it shows what each joint does, where a reward is one number for all
            changes = in_usual_sizes(later_states - states.detach())
            misses = self.forecast.forward(hidden) - changes
            value_loss = value_loss + recipe.forecast_weight * misses.square().mean()

        # The policy climbs the critics' slopes and advantages, whose size says nothing of their worth.
        policy, gains, entropies = policy_at(self.policy, now, states), [], []
        if spec.continuous_size:
            noise = torch.randn_like(policy.mean)
            unsquashed = policy.mean.addcmul(noise, policy.log_std.exp())
            actions = unsquashed.tanh()
            tried = actions.detach().requires_grad_()
            values = critics.forward(states.detach(), tried)
            (slopes,) = torch.autograd.grad(_expected(values, policy).sum(), tried)
            if recipe.soft_values:
                self.usual_slope.lerp_(slopes.square().mean(-1).sqrt().mean() / 2, 0.01)  # of one critic
            entropies.append(
                gaussian.log_tanh_slope(unsquashed) - gaussian.log_density(noise, policy.log_std)
            )
            gains.append(in_own_units(slopes, rates.own_share) * actions + rates.temperature * entropies[-1])
        if spec.branches:
            twins = values.detach().sum(1)
            if recipe.cross_fits:
                worth = trusted_values(paid.detach(), twins - paid.detach(), now.masks, spec.branches)
            else:
                worth = twins.sum(0)
            branches = zip(*(discrete.split(each, spec.branches) for each in (worth, now.masks)), strict=True)
            advantages = [in_own_units(allowed_advantages(*each), rates.own_share) for each in branches]
            entropies.append(discrete.entropies(policy.scores, spec.branches))
            if in_turns:
                # The same optimum by cross-entropy, whose gradient lasts where the policy is sure and wrong.
                wanted = discrete.masked(discrete.join(advantages) / rates.temperature, now.masks)
                gains.append(discrete.log_softmax(wanted, spec.branches).exp() * policy.scores)
            else:
                gains += [policy.scores.exp() * discrete.join(advantages), rates.temperature * entropies[-1]]
        policy_loss = -discrete.join(gains).sum(-1).mean()

        self.optimiser.minimise(value_loss + policy_loss, rates.learning)
        sizes = [len(self._actor_weights), len(self.target.weights)]
        of_policy, of_critics = self.optimiser.weights[: sum(sizes)].split(sizes)
        self._actor_weights.lerp_(of_policy, rates.actor_tau)
        self.target.follow(of_critics, recipe.critic_tau)
        return {
            "Losses/Policy Loss": policy_loss.detach(),
            "Losses/Value Loss": value_loss.detach(),
            ENTROPY: discrete.join(entropies).detach().sum(-1).mean(),
            **self.signals.value_statistics(targets[0].T),
        }

    @taped
    def _with_novelty(self, rewards: Tensor, later: Inputs, weight: Tensor) -> Tensor:
        with torch.no_grad():
            return rewards + weight * novelty(self.critics.states(self.policy, later))

    def _blurred(self, now: Inputs, later: Inputs, blur: Tensor) -> Inputs:
        """Noise keeps a small replay from being learned by heart. Values that move smoothly get little."""
        observations = list(now.observations)
        for index in self.actor.normaliser.vectors_at if now.sequences is None else ():
            change = (later.observations[index] - observations[index]).square().mean(0).sqrt()
            observations[index] = observations[index] + blur * change * torch.randn_like(observations[index])
        return now._replace(observations=observations)


def count_events(rewards: np.ndarray, endings: np.ndarray) -> int:
    """The steps that tell good play from bad: an unusual reward, or an end to a reward for every step."""
    if not len(rewards):
        return 0
    usual = np.median(rewards)
    unusual = ~np.isclose(rewards, usual, rtol=1e-3, atol=0)
    return int(np.count_nonzero(unusual | ((endings == Ending.TERMINAL) & (usual != 0))))


def _taken(values: Tensor, chosen: Tensor, branches: Sequence[int]) -> Tensor:
    """The mean over branches of what the chosen discrete actions are worth."""
    return (discrete.scores_of(values, chosen, branches) if branches else values).mean(-1)


def _expected(values: Tensor, policy: ActionDistribution) -> Tensor:
    """The mean over branches of what the policy's discrete actions are worth."""
    if policy.branches:
        values = values * policy.scores.detach().exp() / len(policy.branches)
    return values.sum(-1)
