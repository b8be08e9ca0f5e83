"""What DQN and SAC share: a replay, a warm-up, and updates in step with play."""

import logging
from abc import abstractmethod

import torch
from torch import Tensor

from dojo_trainers.algorithms.learner import Learner, Statistics, Task, means
from dojo_trainers.algorithms.reward_scale import RewardScale
from dojo_trainers.algorithms.settings import CloningSettings, OffPolicyHyperparameters
from dojo_trainers.algorithms.smoothness import Actions, action_changes
from dojo_trainers.experience import Experience
from dojo_trainers.networks.actor import HeadKind, Inputs
from dojo_trainers.storage.network_budget import require_batch_memory, require_burst_memory
from dojo_trainers.storage.replay import Replay
from dojo_trainers.storage.reward_check import RewardCheck
from dojo_trainers.storage.sampler import Batch, ReplaySampler
from dojo_trainers.tape import taped

logger = logging.getLogger(__name__)

REFILL_STEPS = 20_000  # at most, over which updates regain their pace after a resume without a replay
CLONING_SHARE = 0.5  # of max_steps


class OffPolicyLearner(Learner):
    settings: OffPolicyHyperparameters
    fewest_updates = 0.0  # for each step, if its pace is measured

    def __init__(
        self,
        settings: OffPolicyHyperparameters,
        task: Task,
        head: HeadKind,
        export_epsilon: float = 0.0,
        prioritised: bool = False,
    ) -> None:
        super().__init__(settings, task, head, export_epsilon)
        self._fit_settings()
        settings = self.settings
        self.steps_wanted, self.steps_per_update = settings.steps_per_burst, settings.steps_per_update
        network, sensors = self.actor.config.network, self.actor.stored_sensors
        self.replay = Replay(
            task.spec,
            sensors,
            settings.buffer_size,
            network.memory_size,
            network.sequence_length,
            prioritised,
            keeps_last_rows=bool(self.signals.learned),
        )
        self.sampler = ReplaySampler(
            self.replay,
            self.actor.normaliser,
            settings.n_step,
            task.signals.extrinsic.gamma,
            self.random,
            self.device,
            settings.n_step_correction,
            settings.image_shift,
            with_following=self.change_price is not None,
        )
        if settings.is_users_choice("image_shift") and not any(self.sampler.shift_reaches):
            logger.warning("image_shift has no effect, as it moves no image by a whole pixel.")
        self.reward_clip, self.scales_rewards = settings.reward_clip, settings.scale_rewards
        self.reward_scale = RewardScale() if settings.scale_rewards else None
        self._warm_up = max(settings.buffer_init_steps, settings.batch_size)
        self._updates_owed = self._signal_updates_owed = 0.0
        self._refill_steps = 1
        self._reward_check: RewardCheck | None = None

    def _fit_settings(self) -> None:
        """May replace `settings` with ones that suit the actor's sensors, before the replay is built."""

    @property
    def warm_up_left(self) -> int:
        return max(self._warm_up - self.replay.steps_added, 0)

    @property
    def usual_steps(self) -> int:
        """For how long a run is expected to go on."""
        return self.task.max_steps

    def add_cloning(self, settings: CloningSettings) -> None:
        """By default one batch is cloned after each update, and that fades if any reward pays."""
        if not (settings.num_epoch or settings.samples_per_update):
            settings = settings.replace(num_epoch=1, samples_per_update=1)  # which rounds up to a batch
        if not settings.steps and any(keys.strength for _, keys in self.task.signals if keys is not None):
            settings = settings.replace(steps=max(round(CLONING_SHARE * self.usual_steps), 1))
        super().add_cloning(settings)

    def require_update_memory(self) -> None:
        sensors, settings = self.actor.stored_sensors, self.settings
        require_burst_memory(sensors, settings.steps_per_burst)
        require_batch_memory(self, sensors, settings.batch_size, settings.n_step)

    def resume(self, step: int) -> None:
        """Call it once the checkpoint of this step is loaded, and the replay if there is one."""
        if self.replay.written:
            self._reward_check = RewardCheck(self.replay)
        else:
            logger.info("No replay was loaded, so updates start slowly while it fills again.")
            self._refill_steps = (
                max(min(step, self.settings.buffer_size, REFILL_STEPS), 1) if self.updates else 1
            )

    @abstractmethod
    def update(self, batch: Batch, step: int) -> dict[str, Tensor]:
        """One gradient step."""

    def make_updates(self, count: int, step: int) -> dict[str, Tensor]:
        """Draws that many batches and learns from each. Returns the means of their statistics."""
        statistics = []
        for batch in self.sampler.batches(count, self.settings.batch_size):
            self.updates += 1
            statistics.append(self.update(batch, step) | self._clone(step))
        return means(statistics)

    def returns(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The batch's rewards and discounts, as [signals, batch] or what broadcasts to that."""
        rewards, discounts = batch.rewards, batch.discounts
        if self.signals.learned:
            paths = self.sampler.paths(batch, self.actor.network.head.to_game)
            rewards, discounts = (each.T.contiguous() for each in self.signals.n_step_returns(batch, paths))
        if self.reward_scale is not None:
            rewards = self._scale_rewards(rewards, discounts)
        if batch.following is not None:
            rewards = self._charge_changes(rewards, (batch.continuous, batch.discrete), batch.following)
        return rewards, discounts

    @taped
    def _charge_changes(self, rewards: Tensor, played: Actions, following: Inputs) -> Tensor:
        """An action pays for the change to today's best one after it, as the replay's next is out of date."""
        assert self.change_price is not None
        with torch.no_grad():
            best = self.actor.network.forward(following).best()
        changes = action_changes(self.actor.network.head, played, (best.continuous, best.discrete))
        return self.change_price.forward(rewards, changes)

    @taped
    def _scale_rewards(self, rewards: Tensor, discounts: Tensor) -> Tensor:
        assert self.reward_scale is not None
        return self.reward_scale.forward(rewards, discounts)

    def _learn(self, experience: Experience, step: int) -> Statistics:
        replay = self.replay
        if self.reward_clip is not None:
            experience.rows.rewards[:] = experience.rows.rewards.clip(-self.reward_clip, self.reward_clip)
        replay.add(experience)
        if self._reward_check is not None and self._reward_check.finds_change():
            logger.info("The game pays other rewards than before, so the saved replay is dropped.")
            replay.forget_before(self._reward_check.first_new_row)
            self._reward_check = None
        if self.signals.learned:
            self.signals.rewards(experience)  # for the statistics: a sampled step is rewarded afresh

        # Only steps past the warm-up earn updates, so an empty replay after a resume brings no burst.
        past_warm_up = replay.steps_added - self._warm_up
        if past_warm_up <= 0 or replay.start_count == 0:
            return {}
        # At full pace, a trained network would learn the few steps of a new replay and forget all others.
        pace = min(replay.steps_added / self._refill_steps, 1)
        new_steps = pace * min(len(experience.step_rows), past_warm_up)
        self._updates_owed += new_steps / self.steps_per_update
        count = int(self._updates_owed + 1e-9)
        self._updates_owed -= count

        own: dict[str, Tensor | float] = {}
        if count:
            own = {**self.make_updates(count, step), "Policy/Learning Rate": self.learning_rate(step)}
        if self.reward_scale is not None:  # values are logged in the game's own units
            own |= {
                name: own[name] * self.reward_scale.size for name in own if name.endswith("Value Estimate")
            }
        return own | self._train_signals(new_steps) if self.signals.learned else own

    def _train_signals(self, new_steps: float) -> dict[str, Tensor]:
        settings, to_game = self.settings, self.actor.network.head.to_game
        self._signal_updates_owed += new_steps / (
            settings.reward_signal_steps_per_update or self.steps_per_update
        )
        count = int(self._signal_updates_owed + 1e-9)
        self._signal_updates_owed -= count
        drawn = self.replay.draw_steps(count * settings.batch_size, self.random)
        batches = (
            self.sampler.transitions(slots, to_game) for slots in drawn.reshape(-1, settings.batch_size)
        )
        return means([self.signals.update(steps, self.random) for steps in batches]) if count else {}
