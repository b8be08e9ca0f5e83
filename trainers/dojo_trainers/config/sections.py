"""The sections of a config that hold for the whole run. Each key is also a flag, as in mlagents-learn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from dojo_trainers.config.names import check_run_id
from dojo_trainers.validation import Int32, Number, PathText, PositiveCount, Settings


@dataclass(frozen=True)
class Flag:
    """Makes a setting a flag of the commands. One without `help` is not listed."""

    help: str | None
    metavar: str | None = None  # the default goes by the type
    name: str | None = None  # as a keyword, if that is not the setting's
    needs: Literal["unity", "build"] | None = None  # without which it has no effect

    def option(self, setting: str) -> str:
        """The flag as it is typed."""
        return "--" + (self.name or setting).replace("_", "-")


class EnvironmentSettings(Settings):
    """`env_settings`."""

    env_path: Annotated[PathText | None, Flag("a built player to start", "PATH", name="env")] = None
    env_args: Annotated[list[str] | None, Flag("all that follows goes to the built player", "...")] = None
    base_port: Annotated[
        int,
        Field(ge=0, le=65535),
        Flag("the first player's port; the Editor's is 5004 unless this is given", "PORT", needs="unity"),
    ] = 5005
    num_envs: Annotated[PositiveCount, Flag("copies of the built player to run at once")] = 1
    num_areas: Annotated[Int32, Field(gt=0), Flag("copies that a TrainingAreaReplicator makes")] = 1
    timeout_wait: Annotated[PositiveCount, Flag("seconds to wait for Play, or for a silent player")] = 60
    seed: Annotated[Int32, Flag("seeds the trainer and the game; -1 picks one at random")] = -1
    max_lifetime_restarts: Annotated[int, Flag("restarts allowed; -1 for no limit", needs="build")] = 10
    restarts_rate_limit_n: Annotated[int, Flag("restarts per period; -1 for no limit", needs="build")] = 1
    restarts_rate_limit_period_s: Annotated[int, Flag("the seconds of that period", needs="build")] = 60


class EngineSettings(Settings):
    """`engine_settings`."""

    width: Annotated[Int32, Flag("the width of a built player's window", "PIXELS", needs="unity")] = 84
    height: Annotated[Int32, Flag("the height of a built player's window", "PIXELS", needs="unity")] = 84
    quality_level: Annotated[Int32, Flag("Unity's quality level", needs="unity")] = 5
    time_scale: Annotated[Number, Flag("Time.timeScale; 1 is real time", needs="unity")] = 20.0
    target_frame_rate: Annotated[Int32, Flag("frames a second; -1 for no limit", needs="unity")] = -1
    capture_frame_rate: Annotated[Int32, Flag("Time.captureFramerate", needs="unity")] = 60
    no_graphics: Annotated[bool, Flag("render nothing, so cameras are blank", needs="build")] = False
    no_graphics_monitor: Annotated[bool, Flag("render only in the first player", needs="build")] = False


class UnitySettings(EngineSettings, EnvironmentSettings):
    """Both sections: how Unity is started and run."""

    def flag_without_graphics(self, player: int) -> str | None:
        """The flag for which that built player is started with no graphics, if it is."""
        if self.no_graphics:
            return "--no-graphics"
        return "--no-graphics-monitor" if self.no_graphics_monitor and player else None

    def graphics_off_by(self, player: int) -> str | None:
        """The flag for which a player draws nothing, be it ours or Unity's own. The Editor always draws."""
        if self.env_path is None:
            return None
        passed_on = "-nographics" in map(str.lower, self.env_args or [])
        return self.flag_without_graphics(player) or ("-nographics" if passed_on else None)


class CheckpointSettings(Settings):
    """`checkpoint_settings`. `load_model` and `train_model` are the deprecated `--load` and `--train`."""

    run_id: Annotated[
        str, AfterValidator(check_run_id), Flag("names the run's folder; with no config it is auto", "ID")
    ] = "ppo"
    initialize_from: Annotated[str | None, Flag("start from the weights of an earlier run", "ID")] = None
    load_model: Annotated[bool, Flag(None, name="load")] = False
    resume: Annotated[bool, Flag("go on from the last checkpoint of this run id")] = False
    force: Annotated[bool, Flag("start anew, though this run id has been used")] = False
    train_model: Annotated[bool, Flag(None, name="train")] = False
    inference: Annotated[bool, Flag("play a trained model without training it")] = False
    results_dir: Annotated[str, Flag("holds the folders of all runs", "FOLDER")] = "results"

    @property
    def run_folder(self) -> Path:
        return Path(self.results_dir, self.run_id)

    @property
    def initial_folder(self) -> Path | None:
        """The run that `initialize_from` names."""
        return None if self.initialize_from is None else Path(self.results_dir, self.initialize_from)


class TorchSettings(Settings):
    """`torch_settings`."""

    device: Annotated[
        str | None, Flag("cpu, cuda, cuda:1 or mps (default: cuda for a large network)", name="torch_device")
    ] = None


SECTIONS: dict[str, type[Settings]] = {
    "env_settings": EnvironmentSettings,
    "engine_settings": EngineSettings,
    "checkpoint_settings": CheckpointSettings,
    "torch_settings": TorchSettings,
}
ONCE_ONLY = ("resume", "load_model", "force")  # they say how one command began, and nothing of its run


def settings_by_keyword(*kinds: type[Settings]) -> dict[str, str]:
    """For the flags that are not named as their settings are."""
    return {flag.name: name for kind in kinds for name, flag in flags_of(kind).items() if flag.name}


def flags_of(kind: type[Settings]) -> dict[str, Flag]:
    """By the names of their settings. A subclass that narrows a setting keeps its flag."""
    return {
        name: each
        for base in reversed(kind.__mro__)
        if issubclass(base, Settings)
        for name, field in base.model_fields.items()
        for each in field.metadata
        if isinstance(each, Flag)
    }
