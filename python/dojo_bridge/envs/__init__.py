"""The environments that the bridge plays: the Editor, built players, or games in this process."""

import logging
from collections.abc import Sequence
from pathlib import Path

from dojo_bridge.envs.addresses import LOOPBACK
from dojo_bridge.envs.interface import Environment
from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.player.local_games import make_games
from dojo_trainers.config.sections import EngineSettings, EnvironmentSettings
from dojo_trainers.errors import DojoError

log = logging.getLogger(__name__)

_RESTART_SETTINGS = {"max_lifetime_restarts", "restarts_rate_limit_n", "restarts_rate_limit_period_s"}
_LAUNCH_SETTINGS = {"no_graphics", "no_graphics_monitor", *_RESTART_SETTINGS}


def open_environment(
    env_settings: EnvironmentSettings,
    engine_settings: EngineSettings,
    *,
    seed: int,
    log_folder: str | Path | None = None,
    sims: Sequence[str] = (),
    agents: int | None = None,
    listen: str = LOOPBACK,
) -> Environment:
    """Checks the options. No port is taken and no player is started before `reset` or `play`.

    Built players write their logs to `log_folder`, or else to a temporary folder.
    """
    refuse_contradictions(env_settings, sims, agents, listen)
    changed = _changed(env_settings) | _changed(engine_settings)
    if sims:
        _log_unused(changed - {"seed", "num_areas", "timeout_wait"}, "a --sim game")
        games = make_games(sims, agents, seed, env_settings.num_areas)
        return LocalEnvironment(games, env_settings.timeout_wait)

    from dojo_bridge.envs.unity import UnityEnvironment  # a --sim game has no use for gRPC

    if env_settings.env_path is None:
        _log_unused(changed & _LAUNCH_SETTINGS, "the Editor")
    folder = None if log_folder is None else Path(log_folder).resolve()
    return UnityEnvironment(env_settings, engine_settings, seed, folder, listen)


def refuse_contradictions(
    settings: EnvironmentSettings, sims: Sequence[str], agents: int | None, listen: str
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


def _changed(settings: EnvironmentSettings | EngineSettings) -> set[str]:
    return {
        name
        for name, field in type(settings).model_fields.items()
        if getattr(settings, name) != field.default
    }


def _log_unused(names: set[str], scene: str) -> None:
    if names:
        log.warning(f"These settings have no effect on {scene}: {', '.join(sorted(names))}.")
