"""The sections of a config that hold for the whole run. Each key is also a flag."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from dojo_trainers.config.names import check_run_id
from dojo_trainers.validation import Int32, Number, PositiveCount, Settings


class EnvironmentSettings(Settings):
    """`env_settings`."""

    env_path: str | None = None
    env_args: list[str] | None = None
    base_port: Annotated[int, Field(ge=0, le=65535)] = 5005
    num_envs: PositiveCount = 1
    num_areas: Annotated[Int32, Field(gt=0)] = 1
    timeout_wait: PositiveCount = 60
    seed: Int32 = -1
    max_lifetime_restarts: int = 10
    restarts_rate_limit_n: int = 1
    restarts_rate_limit_period_s: int = 60

    @model_validator(mode="after")
    def _check_players(self) -> "EnvironmentSettings":
        if self.num_envs > 1 and self.env_path is None:
            raise ValueError("num_envs must be 1 without --env (env_path), as only a build can run twice.")
        return self


class EngineSettings(Settings):
    """`engine_settings`."""

    width: Int32 = 84
    height: Int32 = 84
    quality_level: Int32 = 5
    time_scale: Number = 20.0
    target_frame_rate: Int32 = -1
    capture_frame_rate: Int32 = 60
    no_graphics: bool = False
    no_graphics_monitor: bool = False

    def flag_without_graphics(self, player: int) -> str | None:
        """The flag for which that built player is started with no graphics, if it is."""
        if self.no_graphics:
            return "--no-graphics"
        return "--no-graphics-monitor" if self.no_graphics_monitor and player else None


def graphics_off_by(settings: EnvironmentSettings, engine: EngineSettings, player: int) -> str | None:
    """The flag for which a player draws nothing, be it ours or Unity's own. The Editor always draws."""
    if settings.env_path is None:
        return None
    passed_on = "-nographics" in map(str.lower, settings.env_args or [])
    return engine.flag_without_graphics(player) or ("-nographics" if passed_on else None)


class CheckpointSettings(Settings):
    """`checkpoint_settings`. `load_model` and `train_model` are the deprecated `--load` and `--train`."""

    run_id: Annotated[str, AfterValidator(check_run_id)] = "ppo"
    initialize_from: str | None = None
    load_model: bool = False
    resume: bool = False
    force: bool = False
    train_model: bool = False
    inference: bool = False
    results_dir: str = "results"

    @property
    def run_folder(self) -> Path:
        return Path(self.results_dir, self.run_id)

    @property
    def initial_folder(self) -> Path | None:
        """The run that `initialize_from` names."""
        return None if self.initialize_from is None else Path(self.results_dir, self.initialize_from)


class TorchSettings(Settings):
    """`torch_settings`."""

    device: str | None = None
