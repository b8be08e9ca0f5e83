"""What `auto` does differently in a scene with images."""

import logging
from typing import Any

from dojo_trainers.algorithms.settings import Hyperparameters

logger = logging.getLogger(__name__)

KEYS = {
    "batch_size": 32,
    "buffer_size": 100_000,
    "learning_rate": 1.5e-3,
    "weight_decay": 0.1,
}
FEWEST_UPDATES = 0.5  # for each step, as the batches are small
# Values read from an image err by more than its actions differ, and a sure policy then walks in circles.
HEAT = 4.0  # times the temperature
ADVANTAGE_SHARE = 0.25


def chosen_keys(settings: Hyperparameters, has_memory: bool) -> dict[str, Any]:
    """Those of `KEYS` that the user has left open. A memory's batch must still hold whole sequences."""
    keys = {key: value for key, value in KEYS.items() if not settings.is_users_choice(key)}
    if has_memory:
        keys.pop("batch_size", None)
    logger.info("For images, auto takes %s.", ", ".join(f"{key}={value}" for key, value in keys.items()))
    return keys
