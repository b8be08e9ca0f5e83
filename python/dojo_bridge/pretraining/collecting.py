"""Filling `Examples` from demonstrations, or by playing a scene."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress

from dojo_bridge.envs.interface import Environment
from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.evaluation.policies import ModelPolicy, Policy, RandomPolicy, ScriptedPolicy
from dojo_bridge.evaluation.scorer import EpisodeScorer, Moment
from dojo_bridge.model_check.model import Model
from dojo_bridge.pretraining.disturbance import Disturbed
from dojo_bridge.pretraining.examples import Examples
from dojo_bridge.pretraining.options import FEWEST_PICTURES, PretrainingOptions
from dojo_sims.game import Game
from dojo_trainers.core.errors import DojoError
from dojo_trainers.demos.loading import find_demos, warn_of_damage
from dojo_trainers.demos.reading import read_demo


def gather(options: PretrainingOptions) -> Examples:
    examples = Examples(options.picture, options.labels, options.pictures)
    if options.demos:
        read_demos(options.demos, examples)
        if examples.full:
            print(f"Read no further than {examples.count:,} pictures. Raise --pictures for more.")
    else:
        collect(options, examples)
    if examples.count < FEWEST_PICTURES:
        raise DojoError(f"There are only {examples.count} pictures, and it takes {FEWEST_PICTURES} or more.")
    return examples


def read_demos(paths: Sequence[Path], examples: Examples) -> None:
    """Each path is a .demo file, or a folder of them."""
    for file in find_demos(*paths):
        demo = read_demo(file)
        warn_of_damage(file, demo)
        experience, batches = demo.experience, demo.experience.rows.observations
        try:
            for row, episode in enumerate(np.repeat(experience.episodes, experience.lengths + 1).tolist()):
                examples.add(demo.spec, (file, episode), [batch[row] for batch in batches])
                if examples.full:
                    return
        except DojoError as error:
            raise DojoError(f"{file}: {error}") from error


class PictureTaker(EpisodeScorer):
    """A scorer for whom every episode counts, and who stops when there are pictures enough."""

    def __init__(
        self, policy: Policy, examples: Examples, behavior: str | None, on_picture: Callable[[], None]
    ) -> None:
        super().__init__(policy, sys.maxsize, behavior=behavior, watchers=[self._keep])
        self._examples = examples
        self._on_picture = on_picture

    @property
    def finished(self) -> bool:
        return self._examples.full

    def _keep(self, moment: Moment) -> None:
        self._examples.add(moment.spec, moment.episode, moment.observations)
        self._on_picture()


def collect(options: PretrainingOptions, examples: Examples) -> None:
    """Plays the scene. Stop in the Editor and Ctrl+C end it early, and what was gathered stays."""
    environment = options.open()
    policy, name = _choose_policy(options, environment)
    strength, console = options.disturbance, Console(stderr=True)
    print(f"Collecting {options.pictures:,} pictures from {name}, with disturbance {strength:g}.", flush=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        advance = partial(progress.advance, progress.add_task("Pictures", total=options.pictures))
        disturbed = Disturbed(policy, strength, options.seed)
        environment.play(PictureTaker(disturbed, examples, options.behavior, advance))


def _choose_policy(options: PretrainingOptions, environment: Environment) -> tuple[Policy, str]:
    if options.model:
        return ModelPolicy(Model(options.model, options.seed), seed=options.seed), str(options.model)
    if (
        isinstance(environment, LocalEnvironment)
        and type(environment.games[0]).scripted_actions is not Game.scripted_actions
    ):
        return ScriptedPolicy(environment), "the built-in player"
    return RandomPolicy(options.seed), "random play"
