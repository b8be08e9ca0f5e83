"""What `auto` chooses by the kind of scene."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dojo_trainers.algorithms.settings import Hyperparameters
from dojo_trainers.core.spec import BehaviorSpec, Sensor

FEWEST_JOINTS = 6  # continuous actions, from which an agent is taken for a ragdoll
FEWEST_MOVES = 32  # in one branch, from which a game is taken for one on a board


class Recipe(NamedTuple):
    """The defaults are those for vectors and rays."""

    name: str = "vectors"
    keys: Mapping[str, Any] = {}  # in the place of the defaults of `AutoSettings`
    fewest_updates: float = 0.0  # for each step
    exploration_steps: int = 1000  # are all random. After as many more, half are.
    first_horizon: int = 20  # in decisions
    favours_recent: bool = True
    favours_early: bool = True  # or an agent that lives long forgets how an episode begins
    most_blur: float = 0.4
    critic_tau: float = 0.15
    optimism: float = 0.5  # a target lies this far from the lower critic towards the mean of both
    advantage_share: float = 1.0  # see `TwinQ`
    own_share: float = 0.0  # see `in_own_units`
    temperatures: tuple[float, float] = (0.1, 0.03)  # the first and the last
    least_temperature: float = 0.0  # whatever those say
    lowest_rate: float = 1.0  # the share to which the learning rate falls
    single_steps: float = 0  # the first ones, which are played so badly that no return runs through them
    averaged_share: float = 0.03  # of all updates, over which the actor averages the policy
    targets_from_actor: bool = True  # and else from the policy
    cross_fits: bool = False  # each critic learns from its own half of the steps: see `trusted_values`
    soft_values: bool = False  # which count the entropy of continuous actions, as SAC's do
    forecast_weight: float = 0.0  # of the critics' loss for how the state will change
    export_noise: float = 0.5  # see `ActorConfig`. Play needs less noise than learning does

    def open_keys(self, settings: Hyperparameters, has_memory: bool) -> dict[str, Any]:
        """Those of `keys` that the user has left open. A memory's batch must still hold whole sequences."""
        kept = {"batch_size"} if has_memory else set()
        return {
            key: at for key, at in self.keys.items() if not (key in kept or settings.is_users_choice(key))
        }

    def against_opponents(self, spec: BehaviorSpec) -> "Recipe":
        """Self-play learns only the moves that it tries (arXiv:2502.08938)."""
        least = max(self.least_temperature, 0.0 if spec.continuous_size else 0.25)
        return self._replace(favours_early=False, own_share=0.5, least_temperature=least)

    def in_turns(self) -> "Recipe":
        """A line that is good but unusual is found only by playing it to its end."""
        return self._replace(
            exploration_steps=5000, most_blur=0.0, least_temperature=0.6, single_steps=math.inf
        )


VECTORS = Recipe()
# Values read from an image err by more than its actions differ, and a sure policy then walks in circles.
IMAGES = Recipe(
    "images",
    {"batch_size": 32, "buffer_size": 100_000, "learning_rate": 1.5e-3, "weight_decay": 0.1},
    fewest_updates=0.5,  # as the batches are small
    favours_early=False,
    advantage_share=0.5,
    own_share=0.5,
    temperatures=(0.4, 0.12),
    lowest_rate=0.2,  # without this and the next, the score swings by half from one model to the next
    averaged_share=0.1,
    targets_from_actor=False,  # the critics know only the policy's features
)
# Frames are stacked where things move, and there a reward comes long after its cause.
MOTION = IMAGES._replace(name="stacked frames", keys={**IMAGES.keys, "n_step": 8})
# A held random action makes it fall, and the first gait that it finds is seldom the best.
RAGDOLLS = Recipe(
    "ragdolls",
    {"buffer_init_steps": 5000, "weight_decay": 0.1},
    fewest_updates=2.0,
    exploration_steps=1,
    first_horizon=100,
    favours_recent=False,
    favours_early=False,
    most_blur=0.0,
    critic_tau=0.1,
    optimism=0.0,
    temperatures=(0.3, 0.035),
    lowest_rate=0.1,
    single_steps=15_000,
    averaged_share=0.02,
    targets_from_actor=False,
    soft_values=True,
    forecast_weight=0.03,
    export_noise=0.2,
)
# Each move is tried so seldom that the critics learn its luck by heart.
BOARDS = Recipe("many moves", {"n_step": 1}, advantage_share=0.2, cross_fits=True)


def recipe_for(sensors: Sequence[Sensor], spec: BehaviorSpec) -> Recipe:
    if images := [sensor for sensor in sensors if sensor.visual]:
        return MOTION if any(image.stack_depth > 1 for image in images) else IMAGES
    if spec.continuous_size >= FEWEST_JOINTS:
        return RAGDOLLS
    return BOARDS if max(spec.branches, default=0) >= FEWEST_MOVES else VECTORS
