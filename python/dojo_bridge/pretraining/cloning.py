"""Training a policy on demonstrations alone, and measuring it on some that it never saw."""

import logging
import math
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch

from dojo_bridge.pretraining.held_out import hold_out
from dojo_trainers.acting.actions import act
from dojo_trainers.algorithms.cloning import Cloning
from dojo_trainers.algorithms.settings import CloningSettings, Hyperparameters
from dojo_trainers.core.errors import DojoError
from dojo_trainers.experience import Ending, Experience
from dojo_trainers.networks.actor import Actor
from dojo_trainers.networks.heads import ActionDistribution, PolicyHead

logger = logging.getLogger(__name__)

FEWEST_DECISIONS = 30
BATCH_SIZE = 64
LEARNING_RATE = 2e-3
UPDATES, FEWEST_EPOCHS, MOST_EPOCHS = 10_000, 10, 200  # what the default number of epochs aims at
SMALLEST_SPREAD = 0.1  # of a continuous action, so that later training still explores
SETTLED_COUNT = 100_000  # of the normaliser, or a later run's first buffer would rescale all its inputs
_ROWS_AT_ONCE = 256
_CPU = torch.device("cpu")


class Accuracy(NamedTuple):
    right: list[float]  # for each branch, the share of decisions with the demonstrated action
    errors: list[float]  # for each continuous action, the root mean square error

    @property
    def shortfall(self) -> float:
        """One number by which to choose among models."""
        return sum(1 - share for share in self.right) + sum(error**2 for error in self.errors)


class Cloned(NamedTuple):
    updates: int
    held_out: int  # decisions
    whole_episodes: bool
    model: Accuracy
    guess: Accuracy  # of always taking the commonest action, or the mean one


def clone_policy(
    actor: Actor[ActionDistribution], demos: Experience, epochs: int | None, seed: int
) -> Cloned:
    """Holds out a tenth for the result, and a tenth of the rest to choose the epoch whose weights stay."""
    if (count := len(demos.step_rows)) < FEWEST_DECISIONS:
        raise DojoError(f"There are only {count} decisions, and it takes {FEWEST_DECISIONS} or more.")
    test = hold_out(_consecutive(demos.step_rows), seed)
    training, validation, _ = hold_out(_consecutive(test.training), seed)
    shown, validating, testing = (_part(demos, rows) for rows in (training, validation, test.held_out))
    batches = max(len(training) // BATCH_SIZE, 1)
    epochs = epochs or min(max(math.ceil(UPDATES / batches), FEWEST_EPOCHS), MOST_EPOCHS)

    for index, moments in actor.normaliser.by_sensor.items():
        moments.update(torch.from_numpy(shown.rows.observations[index]))
        moments.count.clamp_(min=SETTLED_COUNT)
    head = actor.network.head
    assert isinstance(head, PolicyHead)
    head.set_spread(torch.full([actor.spec.continuous_size], SMALLEST_SPREAD))
    settings = CloningSettings(demo_path="", steps=epochs, num_epoch=1, batch_size=BATCH_SIZE)
    cloning = Cloning(settings, Hyperparameters(learning_rate=LEARNING_RATE), actor)
    random, best, best_weights = np.random.default_rng(seed), _measure(actor, validating), None
    for epoch in range(epochs):
        if actor.network.memory:
            _predict(actor, shown)
        if actor.network.memory or not epoch:
            cloning.imitate(shown, _CPU)
        (loss,) = cloning.update(epoch, random).values()
        if not loss.isfinite():
            raise DojoError("Cloning diverged. Look for huge observations with `mlagents-dojo check`.")
        accuracy = _measure(actor, validating)
        if best_weights is None or accuracy.shortfall <= best.shortfall:
            best, best_weights = accuracy, deepcopy(actor.state_dict())
        if (epoch + 1) % math.ceil(epochs / 10) == 0:
            logger.info("Epoch %d of %d: loss %.4f.", epoch + 1, epochs, loss)
    assert best_weights is not None
    actor.load_state_dict(best_weights)
    head.set_spread(torch.tensor(best.errors).clamp(min=SMALLEST_SPREAD))

    rows = shown.rows.take(shown.step_rows)
    commonest = np.array([np.bincount(column).argmax() for column in rows.discrete.T])
    guess = _accuracy(testing, rows.continuous.mean(0), commonest)
    return Cloned(epochs * batches, len(test.held_out), test.whole_episodes, _measure(actor, testing), guess)


def _consecutive(steps: np.ndarray) -> list[np.ndarray]:
    steps = np.sort(steps)
    return np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1)


def _part(demos: Experience, steps: np.ndarray) -> Experience:
    stretches = _consecutive(steps)
    rows = demos.rows.take(np.concatenate([np.append(each, each[-1] + 1) for each in stretches]))
    lengths = np.array([len(each) for each in stretches])
    return Experience(rows, lengths, np.full(len(lengths), Ending.OPEN), np.arange(len(lengths)))


def _predict(actor: Actor, demos: Experience) -> tuple[np.ndarray, np.ndarray]:
    """The best actions at each step. Fills in the rows' memories, as the actor would have had them."""
    rows, steps = demos.rows, demos.step_rows
    continuous, discrete = np.zeros_like(rows.continuous), np.zeros_like(rows.discrete)
    if actor.network.memory:
        groups = [demos.first_rows[demos.lengths > time] + time for time in range(demos.lengths.max())]
    else:
        groups = np.split(steps, range(_ROWS_AT_ONCE, len(steps), _ROWS_AT_ONCE))
    for group in groups:
        seen = rows.take(group)
        acted = act(actor, seen.observations, seen.masks, seen.memories, _CPU, None)
        continuous[group], discrete[group] = acted.continuous, acted.discrete
        rows.memories[group + 1] = acted.memories
    return continuous[steps], discrete[steps]


def _measure(actor: Actor, demos: Experience) -> Accuracy:
    return _accuracy(demos, *_predict(actor, demos))


def _accuracy(demos: Experience, continuous: np.ndarray, discrete: np.ndarray) -> Accuracy:
    rows, steps = demos.rows, demos.step_rows
    errors = np.sqrt(np.square(rows.continuous[steps] - continuous).mean(0))
    return Accuracy((rows.discrete[steps] == discrete).mean(0).tolist(), errors.tolist())
