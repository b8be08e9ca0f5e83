"""The sections of a config that hold for the whole run. Each key is also a flag."""

from dojo_trainers.validation import Settings


class EnvironmentSettings(Settings):
    """`env_settings`."""

    env_path: str | None = None
    env_args: list[str] | None = None
    base_port: int = 5005
    num_envs: int = 1
    num_areas: int = 1
    timeout_wait: int = 60
    seed: int = -1
    max_lifetime_restarts: int = 10
    restarts_rate_limit_n: int = 1
    restarts_rate_limit_period_s: int = 60


class EngineSettings(Settings):
    """`engine_settings`."""

    width: int = 84
    height: int = 84
    quality_level: int = 5
    time_scale: float = 20
    target_frame_rate: int = -1
    capture_frame_rate: int = 60
    no_graphics: bool = False
    no_graphics_monitor: bool = False
