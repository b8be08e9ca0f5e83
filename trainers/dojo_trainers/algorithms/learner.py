"""What a run asks of an algorithm."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from dojo_trainers.algorithms.cloning import Cloning
from dojo_trainers.algorithms.optimiser import Optimiser, trainable
from dojo_trainers.algorithms.settings import CloningSettings, Hyperparameters, SmoothnessSettings
from dojo_trainers.algorithms.signals import Signals
from dojo_trainers.algorithms.smoothness import ChangePrice, export_noise
from dojo_trainers.core.errors import DivergedError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.experience import Experience
from dojo_trainers.maths.schedules import scheduled
from dojo_trainers.networks.actor import Actor, ActorConfig, HeadKind
from dojo_trainers.networks.precision import MixedPrecision, has_fast_bfloat16
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.rewards.settings import RewardSignals
from dojo_trainers.storage.network_budget import require_batch_memory
from dojo_trainers.storage.transfer import to_device

logger = logging.getLogger(__name__)

Statistics = Mapping[str, Tensor | float]

# Trained networks stay near 1. Adam keeps weights finite at any learning rate, so finite is not enough.
_LARGEST_WEIGHT_RMS = 100.0
_MOST_STALLS = 10


@dataclass(frozen=True)
class Task:
    """What a learner is told beside its hyperparameters."""

    spec: BehaviorSpec
    network: NetworkSettings
    signals: RewardSignals
    max_steps: int
    time_horizon: int
    threaded: bool
    seed: int
    device: str
    policy_lags: bool  # some steps of an experience were played before the last update


class Learner(nn.Module, ABC):
    """Subclasses build their networks on the CPU, so that a seed means the same on every device."""

    Settings: ClassVar[type[Hyperparameters]]
    policy_head: ClassVar[HeadKind | None] = None  # None for a learner of action values

    settings: Hyperparameters
    actor: Actor
    optimiser: Optimiser
    steps_wanted: int  # in each experience
    whole_episodes = False  # takes no episode before it has ended
    uses_groups = False  # its rows have `membership`
    uses_time_horizon = False
    takes_signals = False  # learns from all of `self.signals`, and not from the game's reward alone
    takes_cloning = False  # calls `_clone`
    takes_critic_sensors = False  # has a critic with a `PrivilegedEncoder`
    cloning: Cloning | None = None
    takes_tuning = True  # a config may set its learning rate and its sizes
    holds_random_actions = False  # see `acting.exploration`
    converged = False
    opposed = False  # it plays against other teams, which learn too
    reward_clip: float | None = None  # the largest reward that it learns from
    scales_rewards = False
    usual_critic_warm_up = 0  # steps that a new critic needs before a trained policy may follow it
    given_critic_warm_up: int | None = None  # the user's choice in the place of that
    critic_warm_up_left = 0  # steps for which the actor is still held

    def __init__(
        self, settings: Hyperparameters, task: Task, head: HeadKind, export_epsilon: float = 0.0
    ) -> None:
        super().__init__()
        settings.check()
        self.settings = settings
        self.task = task
        self.device = torch.device(task.device)
        # On a GPU, a decision would wait behind the kernels of the learner's thread.
        self.acting_device = torch.device("cpu") if task.threaded else self.device
        self.random = np.random.default_rng(task.seed)
        self.updates = 0
        self._stalls = 0
        smoothness = settings.smoothness if isinstance(settings, SmoothnessSettings) else 0
        config = ActorConfig(
            spec=task.spec,
            network=task.network,
            head=head,
            export_epsilon=export_epsilon,
            export_noise=export_noise(smoothness),
            holds_random_actions=self.holds_random_actions,
        )
        self.actor = Actor(config)
        self.signals = Signals(task.signals, self.actor, self.device)
        self.change_price = ChangePrice(smoothness) if smoothness else None

    @abstractmethod
    def _learn(self, experience: Experience, step: int) -> Statistics: ...

    def learn(self, experience: Experience, step: int) -> dict[str, float]:
        """Updates from an experience that ends at `step`, and returns statistics by their logged name."""
        experience.rows.rewards[:] *= self.task.signals.extrinsic.strength
        if self.actor.traces:
            experience = self.actor.traces.as_sensors(experience)
        # Adam's averages for dead units decay into denormal numbers, which are many times slower.
        torch.set_flush_denormal(True)
        try:
            statistics = self._normalise_and_learn(experience, step)
        finally:
            torch.set_flush_denormal(False)
        self._count_critic_warm_up(len(experience.step_rows))
        if statistics:
            self.check_weights()
            self._recover_from_stall()
        statistics = {**statistics, **self.signals.take_episode_statistics()}
        return {name: float(value) for name, value in statistics.items()}

    @property
    def trained_actor(self) -> Actor:
        """The one that gradients move, which `actor` may only follow."""
        return self.actor

    @property
    def warm_up_left(self) -> int:
        """How many more steps only fill a replay."""
        return 0

    @property
    def critic_warm_up_steps(self) -> int:
        usual = min(self.usual_critic_warm_up, self.task.max_steps // 4)
        return usual if self.given_critic_warm_up is None else self.given_critic_warm_up

    def warm_up_critic(self, steps: int) -> None:
        """Holds the actor still for that many steps of learning. Call it before the first."""
        self.critic_warm_up_left = steps
        if steps:
            self.optimiser.hold(sum(weights.numel() for weights in trainable(self.actor)))

    def meet_opponents(self) -> None:
        self.opposed = True

    def start_from(self, tensors: Mapping[str, Tensor]) -> None:
        """Takes the actor's tensors and any of the critic's from another run."""
        self.load_state_dict({**self.state_dict(), **tensors})

    def add_cloning(self, settings: CloningSettings) -> None:
        """Call it once the learner is built, as the actor's weights must lie where they will stay."""
        cloning = Cloning(settings, self.settings, self.trained_actor)
        self.cloning_optimiser = cloning.optimiser
        vars(self)["cloning"] = cloning  # as a submodule, it would put the actor into checkpoints twice

    def require_update_memory(self) -> None:
        """Refuses a batch that cannot fit. Call it once the networks are built."""
        require_batch_memory(self, self.actor.stored_sensors, self.settings.batch_size)

    def expect_floats(self, sensor: Sensor) -> None:
        """A rank-3 sensor has turned out to be no picture. A replay finds that out for itself."""

    def epsilon(self, step: int) -> float:
        """The share of agents that act at random."""
        return 0.0

    def learning_rate(self, step: int) -> float:
        settings = self.settings
        return scheduled(
            settings.learning_rate_schedule, settings.learning_rate, 1e-10, step / self.task.max_steps
        )

    def check_weights(self) -> None:
        """Raises DivergedError if the weights, the optimiser or the normaliser are not fit to be saved."""
        optimiser, weights = self.optimiser, self.optimiser.weights
        if not weights.dot(weights) <= _LARGEST_WEIGHT_RMS**2 * len(weights):
            lower = f"Lower learning_rate (now {self.settings.learning_rate:g}), or scale"
            raise DivergedError(
                "Training diverged: the weights blew up, and were not saved. "
                f"{lower if self.takes_tuning else 'Scale'} down rewards and observations."
            )
        for name, reward in self.signals.learned.items():
            if not math.isfinite(reward.optimiser.weights.sum() + reward.optimiser.square.sum()):
                raise DivergedError(
                    f"Training diverged: the weights of {name} blew up, and were not saved. Lower its "
                    "learning_rate, or set normalize: true in its network_settings."
                )
        variances = (moments.variance for moments in self.actor.normaliser.by_sensor.values())
        if not all(math.isfinite(state.sum()) for state in (optimiser.mean, optimiser.square, *variances)):
            raise DivergedError(
                "Training diverged: the state of the optimiser or the normaliser overflowed, and was not "
                "saved. Look for a huge reward or observation, and scale it down."
            )

    def progress(self) -> dict[str, Any]:
        """What a resume needs beside the tensors of `state_dict`."""
        warm_up = {"critic_warm_up_left": self.critic_warm_up_left} if self.critic_warm_up_left else {}
        return {"updates": self.updates, "random": self.random.bit_generator.state, **warm_up}

    def restore_progress(self, progress: Mapping[str, Any]) -> None:
        self.updates = progress["updates"]
        self.random.bit_generator.state = progress["random"]
        self.warm_up_critic(progress.get("critic_warm_up_left", 0))

    def _place(self) -> None:
        """Moves the networks to the device. Call it once they are all built, before any optimiser."""
        self.to(self.device).eval()
        wanted = self.settings.bfloat16
        exact = set(self.signals.modules())  # their rewards are small differences of large numbers
        for module in self.modules():
            if isinstance(module, MixedPrecision) and module not in exact:
                module.learn_in_bfloat16 = has_fast_bfloat16(self.device) if wanted is None else wanted
            elif isinstance(module, nn.LSTM):
                module.train()  # cuDNN has no backward pass otherwise

    def _clone(self, step: int) -> dict[str, Tensor]:
        return {} if self.cloning is None else self.cloning.update(step, self.random)

    def _count_critic_warm_up(self, steps: int) -> None:
        if self.critic_warm_up_left and not self.warm_up_left:
            self.critic_warm_up_left = max(self.critic_warm_up_left - steps, 0)
            if not self.critic_warm_up_left:
                self.optimiser.release()
                logger.info("The critic has warmed up, and the policy learns from here on.")

    def _recover_from_stall(self) -> None:
        if not self.optimiser.is_stalled():
            return
        self._stalls += 1
        advice = "Look for a reward or observation that is far larger than the rest, or set max_grad_norm."
        if self._stalls == _MOST_STALLS:
            raise DivergedError(
                f"Training diverged: huge gradients stalled it {_MOST_STALLS} times. {advice}"
            )
        logger.warning("A huge gradient stalled learning, so the optimiser was restarted. %s", advice)
        self.optimiser.restart()

    def _normalise_and_learn(self, experience: Experience, step: int) -> Statistics:
        self._update_normaliser(experience)
        return self._learn(experience, step)

    def _update_normaliser(self, experience: Experience) -> None:
        for index, moments in self.actor.normaliser.by_sensor.items():
            moments.update(to_device(experience.rows.observations[index][experience.step_rows], self.device))


def means(samples: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """Averages statistics over updates, where they lie: reading each one would stall a GPU."""
    names = dict.fromkeys(name for sample in samples for name in sample)
    return {name: torch.stack([each[name] for each in samples if name in each]).mean() for name in names}
