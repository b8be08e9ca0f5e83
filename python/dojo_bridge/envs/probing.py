"""Playing a scene without a policy, to learn what it holds."""

from collections.abc import Collection, Iterator
from itertools import accumulate, islice

import numpy as np

from dojo_bridge.envs.interface import Environment
from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.game import Actions, Decisions, GameSpec
from dojo_trainers.core.errors import DojoError, did_you_mean

MOST_MESSAGES = 2000  # to wait for a behavior to turn up, or for a game to read a parameter


def random_actions(spec: GameSpec, deciding: Decisions, random: np.random.Generator) -> Actions:
    """Uniform over -1 to 1, and over the allowed actions of each branch."""
    count = len(deciding.agents)
    continuous = random.uniform(-1, 1, (count, spec.continuous_size)).astype(np.float32)
    preferences = random.random((count, sum(spec.branches)))
    if deciding.masks is not None:
        preferences = np.where(deciding.masks, preferences, -1)
    return Actions(continuous, _first_best(preferences, spec, count))


def idle_actions(spec: GameSpec, deciding: Decisions) -> Actions:
    """For agents that nobody steers: zeros, or the first choice that a mask allows."""
    count = len(deciding.agents)
    discrete = _first_best(deciding.masks, spec, count)
    return Actions(np.zeros((count, spec.continuous_size), np.float32), discrete)


def _first_best(preferences: np.ndarray | None, spec: GameSpec, count: int) -> np.ndarray:
    choices = np.zeros((count, len(spec.branches)), np.int64)
    if preferences is not None:
        for branch, end in enumerate(accumulate(spec.branches)):
            choices[:, branch] = preferences[:, end - spec.branches[branch] : end].argmax(axis=1)
    return choices


def require_behavior(named: str | None, known: Collection[str], owner: str = "The scene") -> None:
    """Refuses a name that is not among those known."""
    if named is not None and named not in known:
        raise DojoError(f"{owner} has only the behaviors {sorted(known)}.{did_you_mean(named, known)}")


def only_behavior(
    named: str | None, known: Collection[str], owner: str = "The scene", way: str = "--behavior"
) -> str:
    """The one that is named, or else the only one. `way` is how to name one."""
    require_behavior(named, known, owner)
    if named is None and len(known) != 1:
        raise DojoError(f"{owner} has the behaviors {sorted(known)}. Choose one with {way}.")
    return named or next(iter(known))


def find_spec(environment: Environment, behavior: str | None) -> GameSpec:
    """Plays until the behavior turns up, to learn its sensors and actions."""
    specs: dict[str, GameSpec] = {}
    for ticks in islice(random_play(environment), MOST_MESSAGES):
        specs |= {spec.behavior: spec for spec, _, _ in ticks}
        if specs and behavior in (None, *specs):
            break
    return specs[only_behavior(behavior, specs)]


def parameters_read(environment: LocalEnvironment, wanted: Collection[str]) -> set[str]:
    """Plays until the games have read the wanted parameters, or an episode has ended without that."""
    for ticks in islice(random_play(environment), MOST_MESSAGES):
        if environment.parameters_read.issuperset(wanted) or any(tick.ended for _, _, tick in ticks):
            break
    return environment.parameters_read


def random_play(environment: Environment) -> Iterator[list[TeamTick]]:
    """The ticks of each message of a scene with one player."""
    random, [message] = np.random.default_rng(0), environment.reset()
    while True:
        yield message.ticks
        actions = [random_actions(spec, tick.deciding, random) for spec, _, tick in message.ticks]
        [message] = environment.step([actions])
