"""Behavioral cloning: after each of its other updates, the policy learns the demonstrated actions."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dojo_trainers.algorithms.optimiser import Optimiser, trainable
from dojo_trainers.algorithms.settings import CloningSettings, Hyperparameters
from dojo_trainers.experience import Experience
from dojo_trainers.maths.losses import cloning_loss, margin_loss
from dojo_trainers.maths.schedules import scheduled
from dojo_trainers.networks.actor import Actor, Inputs
from dojo_trainers.networks.heads import QValues
from dojo_trainers.storage.rollout import Rollout
from dojo_trainers.tape import taped

DEFAULT_EPOCHS = 3
MARGIN = 0.1  # by which a demonstrated action leads in value (Hester et al. 2018)


class Cloning(nn.Module):
    """A second optimiser for the actor's weights. Call `imitate` before `update`."""

    def __init__(self, settings: CloningSettings, hyperparameters: Hyperparameters, actor: Actor) -> None:
        super().__init__()
        self.settings, self.actor = settings, actor
        self.optimiser = Optimiser(trainable(actor))
        self._learning_rate = hyperparameters.learning_rate * settings.strength
        self._batch_size = settings.batch_size or hyperparameters.batch_size

    def imitate(self, demonstrations: Experience, device: torch.device) -> None:
        self._demonstrations = Rollout(demonstrations, self.actor, device, normalise=False)
        self._batches: Iterator[tuple[Inputs, Sequence[Tensor]]] = iter(())

    def update(self, step: int, random: np.random.Generator) -> dict[str, Tensor]:
        """`num_epoch` passes over the demonstrations, until the learning rate has fallen to 0 at `steps`."""
        settings, shown = self.settings, self._demonstrations
        rate = scheduled("linear", self._learning_rate, 0, step / settings.steps if settings.steps else 0)
        if not rate:
            return {"Losses/Pretraining Loss": torch.zeros(())}

        limit = min(settings.samples_per_update or shown.step_count, shown.step_count)
        count = (settings.num_epoch or DEFAULT_EPOCHS) * max(limit // self._batch_size, 1)
        learning_rate = torch.scalar_tensor(rate, device="cpu")
        losses: list[Tensor] = []
        while len(losses) < count:
            # A pass goes on where it stopped, as shuffling costs more than a batch.
            if (batch := next(self._batches, None)) is None:
                columns = shown.continuous, shown.discrete
                self._batches = shown.minibatches(columns, self._batch_size, random)
            else:
                losses.append(self._update(*batch, learning_rate))
        return {"Losses/Pretraining Loss": torch.stack(losses).mean()}

    @taped
    def _update(self, inputs: Inputs, actions: Sequence[Tensor], learning_rate: Tensor) -> Tensor:
        network, (continuous, discrete) = self.actor.network, actions
        hidden = network.hidden(inputs._replace(observations=self.actor.normaliser(inputs.observations)))
        policy = network.head.given(hidden, inputs.masks, discrete)
        if isinstance(policy, QValues):
            loss = margin_loss(policy.scores, discrete, policy.branches, MARGIN).mean()
        else:  # the error of a sampled action narrows the spread too
            sampled = network.head.to_game(policy.sample().continuous)
            loss = cloning_loss(sampled, policy.scores, continuous, discrete, policy.branches).mean()
        self.optimiser.minimise(loss, learning_rate)
        return loss.detach()
