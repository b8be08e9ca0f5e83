"""Judging in the Editor or a built player."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

from mlagents.trainers.settings import ConstantSettings, EngineSettings, EnvironmentSettings
from mlagents_envs import logging_util

from dojo_bridge.envs import open_environment
from dojo_bridge.envs.interface import Environment, Message
from dojo_bridge.evaluation.policies import RandomPolicy
from dojo_bridge.evaluation.scorer import EpisodeScorer, Moment
from dojo_sims.game import Actions, GameSpec
from dojo_trainers.errors import DojoError


class LiveScene:
    """A `Controller` that hands the scene to one scorer after another, so that Play is pressed only once."""

    def __init__(self, arguments: Namespace, parameters: Mapping[str, float], log_folder: Path) -> None:
        """`arguments` holds the flags of `add_scene_arguments`."""

        def given(*names: str) -> dict:
            return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}

        environment = EnvironmentSettings(
            env_path=arguments.env, **given("env_args", "base_port", "timeout_wait")
        )
        if arguments.env:
            environment.max_lifetime_restarts = 0  # a crash would drop the longest episodes from the score
        engine = EngineSettings(**given("no_graphics", "time_scale"))
        self.scene: Environment = open_environment(
            environment, engine, seed=arguments.seed, log_folder=log_folder, **given("listen")
        )
        self._samplers = {name: ConstantSettings(value=value) for name, value in parameters.items()}
        self._waiting: list[EpisodeScorer] = []

    def reset(self) -> None:
        self.scene.set_parameters(self._samplers, reset=True)

    def play(self, scorers: Sequence[EpisodeScorer]) -> None:
        self._waiting = list(scorers)
        self.scene.set_parameters(self._samplers, reset=False)
        self.scene.play(self)
        if self._waiting:
            scorer = self._waiting[0]
            raise DojoError(
                f"Stopped after {len(scorer.score.rewards)} of {scorer.episodes} episodes. "
                "Those are the shortest, so there is no fair score."
            )

    @property
    def finished(self) -> bool:
        return not self._waiting

    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        actions = self._waiting[0].answer(messages)
        if self._waiting[0].finished:
            del self._waiting[0]
            if self._waiting:
                self.reset()
        return actions

    def find_spec(self, behavior: str | None) -> GameSpec:
        """Plays one step, to learn the sensors and actions of a behavior."""
        seen: list[Moment] = []
        scout = EpisodeScorer(
            RandomPolicy(0), 1, reset=self.reset, max_steps=1, behavior=behavior, watchers=[seen.append]
        )
        self.play([scout])
        return seen[0].spec


@contextmanager
def live_scene(arguments: Namespace, parameters: Mapping[str, float]) -> Iterator[LiveScene]:
    """The player's log outlives only a failure, whose message may point to it."""
    logging_util.set_log_level(logging_util.INFO)  # so that the scene says when to press Play
    log_folder = Path(mkdtemp(prefix="mlagents-dojo-"))
    try:
        yield LiveScene(arguments, parameters, log_folder)
    except BaseException:
        if not any(log_folder.iterdir()):
            log_folder.rmdir()
        raise
    rmtree(log_folder)
