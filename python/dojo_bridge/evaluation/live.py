"""The Editor or a built player, as `eval`, `check` and `pretrain` open it."""

from dojo_bridge.envs import open_environment
from dojo_bridge.envs.interface import Environment
from dojo_bridge.evaluation.options import SceneOptions
from dojo_bridge.evaluation.policies import RandomPolicy
from dojo_bridge.evaluation.scorer import EpisodeScorer, Moment
from dojo_sims.game import GameSpec
from dojo_trainers.config.sections import EngineSettings, EnvironmentSettings


def open_unity(arguments: SceneOptions) -> Environment:
    def given(*names: str) -> dict:
        return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}

    settings = given("env_args", "base_port", "timeout_wait")
    if arguments.env:  # no restarts, as a crash would drop the longest episodes from the score
        settings |= {"env_path": arguments.env, "max_lifetime_restarts": 0}
    engine = EngineSettings(**given("no_graphics", "time_scale"))
    return open_environment(EnvironmentSettings(**settings), engine, seed=arguments.seed, **given("listen"))


def find_spec(environment: Environment, behavior: str | None) -> GameSpec:
    """Plays one step, to learn the sensors and actions of a behavior."""
    seen: list[Moment] = []
    EpisodeScorer(RandomPolicy(0), 1, max_steps=1, behavior=behavior, watchers=[seen.append]).play(
        environment
    )
    return seen[0].spec
