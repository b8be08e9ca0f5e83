"""The scenes that the direct bridge plays: the Editor, built players, or games in this process."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attr
from mlagents_envs.logging_util import get_logger

from dojo_bridge.envs.addresses import LOOPBACK
from dojo_bridge.envs.interface import Environment
from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.player.local_games import make_games
from dojo_trainers.errors import DojoError

if TYPE_CHECKING:
    from mlagents.trainers.settings import EngineSettings, EnvironmentSettings

log = get_logger(__name__)  # its handler serves the modules of this package too

_RESTART_SETTINGS = {"max_lifetime_restarts", "restarts_rate_limit_n", "restarts_rate_limit_period_s"}
_LAUNCH_SETTINGS = {"no_graphics", "no_graphics_monitor", *_RESTART_SETTINGS}


def open_environment(
    env_settings: "EnvironmentSettings",
    engine_settings: "EngineSettings",
    *,
    seed: int,
    log_folder: str | Path,
    sims: Sequence[str] = (),
    agents: int | None = None,
    listen: str = LOOPBACK,
) -> Environment:
    """Checks the options. No port is taken and no player is started before `play`."""
    _refuse_contradictions(env_settings, sims, agents, listen)
    changed = _changed(env_settings) | _changed(engine_settings)
    if sims:
        _log_unused(changed - {"seed", "num_areas", "timeout_wait"}, "a --sim game")
        games = make_games(sims, agents, seed, env_settings.num_areas)
        return LocalEnvironment(games, env_settings.timeout_wait)

    from dojo_bridge.envs.unity import UnityEnvironment  # a --sim game has no use for gRPC

    if env_settings.env_path is None:
        _log_unused(changed & _LAUNCH_SETTINGS, "the Editor")
    return UnityEnvironment(env_settings, engine_settings, seed, Path(log_folder), listen)


def _refuse_contradictions(
    settings: "EnvironmentSettings", sims: Sequence[str], agents: int | None, listen: str
) -> None:
    built = settings.env_path is not None
    if sims and built:
        raise DojoError(
            "--sim plays a game in this process and --env (env_path) starts a player. Choose one."
        )
    if sims and listen != LOOPBACK:
        raise DojoError("--listen has no use with --sim, which opens no port.")
    if agents is not None and not sims:
        raise DojoError("--agents needs --sim. A Unity scene holds its own agents.")
    if settings.env_args and not built:
        raise DojoError("--env-args needs --env: only a built player takes arguments.")
    for name in ("num_envs", "timeout_wait"):
        if (value := getattr(settings, name)) <= 0:
            raise DojoError(f"--{name.replace('_', '-')} must be positive, not {value}.")


def _changed(settings: "EnvironmentSettings | EngineSettings") -> set[str]:
    return {
        field.name for field in attr.fields(type(settings)) if getattr(settings, field.name) != field.default
    }


def _log_unused(names: set[str], scene: str) -> None:
    if names:
        log.warning(f"These settings have no effect on {scene}: {', '.join(sorted(names))}.")
