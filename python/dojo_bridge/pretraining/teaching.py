"""Training an encoder on examples, and saying how well it reads those that it never saw."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dojo_bridge.pretraining.examples import Examples
from dojo_trainers.algorithms.regression import Regression
from dojo_trainers.core.errors import DivergedError, DojoError
from dojo_trainers.core.text import table


class Errors(NamedTuple):
    """Root mean squares for each feature, on the held-out pictures."""

    encoder: np.ndarray
    guess: np.ndarray  # of always giving the mean of the training labels

    @property
    def overall(self) -> float:
        """The encoder's error as a share of the guess's, averaged over the features that vary."""
        varying = self.guess > 0
        return float(np.mean(self.encoder[varying] / self.guess[varying]))


def teach(examples: Examples, epochs: int, seed: int, output: Path) -> Errors:
    """Saves after every epoch, so that stopping loses little."""
    training, held_out, whole_episodes = examples.split(seed)
    labels = examples.labels[: examples.count]
    if not np.ptp(labels[training], axis=0).any():
        raise DojoError(f"Sensor '{examples.label_sensor.name}' never changed, so there is nothing to learn.")
    kept = "whole episodes" if whole_episodes else "partly the end of an episode, as there are few"
    print(f"Training on {len(training):,} pictures, and holding out {len(held_out):,} ({kept}).", flush=True)

    regression = Regression(examples.pictures, labels, training, epochs, seed)
    guess = _root_mean_square(regression.mean - labels[held_out])
    for epoch in range(1, epochs + 1):
        regression.train_epoch()
        errors = Errors(_root_mean_square(regression.predict(held_out) - labels[held_out]), guess)
        if not np.isfinite(errors.encoder).all():
            raise DivergedError("Training diverged. Scale the picture's values to about 0 to 1.")
        regression.encoder.save(output)
        print(
            f"Epoch {epoch} of {epochs}: {errors.overall:.1%} of the error of guessing the mean.", flush=True
        )
    return errors


def error_table(errors: Errors, names: Sequence[str]) -> str:
    rows = [("Feature", "Encoder", "Mean guess", "Ratio")]
    for name, error, guess in zip(names, *errors, strict=True):
        rows.append((name, f"{error:.4g}", f"{guess:.4g}", f"{error / guess:.1%}" if guess else "fixed"))
    return table(rows)


def _root_mean_square(differences: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(differences).mean(0))
