"""What `auto` chooses by the kind of scene."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dojo_trainers.algorithms.settings import Hyperparameters
from dojo_trainers.core.spec import Sensor

FEWEST_JOINTS = 6  # continuous actions, from which an agent is taken for a ragdoll


class Recipe(NamedTuple):
    """The defaults are those for vectors and rays."""

    name: str = "vectors"
    keys: Mapping[str, Any] = {}  # in the place of the defaults of `AutoSettings`
    fewest_updates: float = 0.0  # for each step
    exploration_steps: int = 1000  # after the random ones, by which the share of random actions has halved
    first_horizon: int = 20  # in decisions
    favours_recent: bool = True
    most_blur: float = 0.4
    critic_tau: float = 0.15
    optimism: float = 0.5  # a target lies this far from the lower critic towards the mean of both
    advantage_share: float = 1.0  # see `TwinQ`
    own_share: float = 0.5  # see `in_own_units`
    heat: float = 1.0  # times the temperature
    averaged_share: float = 0.03  # of all updates, over which the actor averages the policy
    targets_from_actor: bool = True  # and else from the policy

    def open_keys(self, settings: Hyperparameters, has_memory: bool) -> dict[str, Any]:
        """Those of `keys` that the user has left open. A memory's batch must still hold whole sequences."""
        kept = {"batch_size"} if has_memory else set()
        return {
            key: at for key, at in self.keys.items() if not (key in kept or settings.is_users_choice(key))
        }


VECTORS = Recipe()
# Values read from an image err by more than its actions differ, and a sure policy then walks in circles.
IMAGES = Recipe(
    "images",
    {"batch_size": 32, "buffer_size": 100_000, "learning_rate": 1.5e-3, "weight_decay": 0.1},
    fewest_updates=0.5,  # as the batches are small
    advantage_share=0.25,
    heat=4.0,
    targets_from_actor=False,  # the critics know only the policy's features
)
# A held random action makes it fall, and a fall has its cause far back and in a few states.
RAGDOLLS = Recipe(
    "ragdolls",
    {"n_step": 5, "weight_decay": 0.1},
    exploration_steps=10,
    first_horizon=100,
    favours_recent=False,
    most_blur=0.0,
    critic_tau=0.05,
    optimism=0.0,
    own_share=0.0,
    heat=1.5,
    averaged_share=0.0,
    targets_from_actor=False,
)


def recipe_for(sensors: Sequence[Sensor], continuous_size: int) -> Recipe:
    if any(sensor.visual for sensor in sensors):
        return IMAGES
    return RAGDOLLS if continuous_size >= FEWEST_JOINTS else VECTORS
