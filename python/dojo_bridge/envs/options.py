"""The scene to play. The flags of every command and the keywords of every function are made from this."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

from pydantic import Field, model_validator

from dojo_bridge.envs.addresses import LOOPBACK
from dojo_bridge.envs.interface import Environment
from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.envs.probing import parameters_read
from dojo_bridge.player.local_games import make_games
from dojo_sims.catalog import GAMES
from dojo_trainers.config.samplers import ConstantSampler
from dojo_trainers.config.sections import Flag, UnitySettings, flags_of, settings_by_keyword
from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.validation import Number, unknown_key

if TYPE_CHECKING:
    from dojo_trainers.config.run_config import RunConfig

log = logging.getLogger(__name__)

Self = TypeVar("Self", bound="SceneOptions")

STOCK_SETTINGS = frozenset(UnitySettings.model_fields)
_USUAL = UnitySettings()


class SceneOptions(UnitySettings):
    """Where the agents are, and how they are run. With neither `sim` nor `env_path`, it is the Editor.

    It inherits the settings that mlagents-learn has too, which alone may stand in a config.
    """

    sim: Annotated[
        str | list[str] | None,
        Flag(f"a game to play in this process: {', '.join(GAMES)}, gym:ID or package.module:Class"),
    ] = None
    agents: Annotated[int | None, Flag("how many agents play a --sim game")] = None
    listen: Annotated[str, Flag("where to listen for Unity, with no authentication", "ADDRESS")] = LOOPBACK

    fixed: ClassVar[tuple[str, ...]] = ()  # settings that are neither a flag nor a keyword

    @classmethod
    def of(cls: type[Self], keywords: Mapping[str, Any], config: "RunConfig | None" = None) -> Self:
        """From keywords, which win over the config. None stands for the default."""
        setting_of = {name: name for name in cls.model_fields if name not in cls.fixed}
        setting_of |= settings_by_keyword(cls)
        if fault := unknown_key(keywords, setting_of):
            raise DojoError(f"The keywords: {fault}")
        written = dict(config.unity_settings) if config else {}
        given = {setting_of[name]: value for name, value in keywords.items() if value is not None}
        return cls.parse(written | given, "")

    @model_validator(mode="after")
    def _refuse_conflicts(self: Self) -> Self:
        if self.sim and self.env_path is not None:
            raise DojoError(
                "--sim plays a game in this process and --env (env_path) starts a player. Choose one."
            )
        if self.sim and self.listen != LOOPBACK:
            raise DojoError("--listen has no use with --sim, which opens no port.")
        if self.agents is not None and not self.sim:
            raise DojoError("--agents needs --sim. A Unity scene holds its own agents.")
        if self.env_args and self.env_path is None:
            raise DojoError("--env-args needs --env: only a built player takes arguments.")
        if self.num_envs > 1 and self.env_path is None:
            raise DojoError("num_envs must be 1 without --env (env_path), as only a build can run twice.")
        return self

    @property
    def sims(self) -> list[str]:
        return [self.sim] if self.sim and isinstance(self.sim, str) else list(self.sim or ())

    @property
    def in_editor(self) -> bool:
        return not self.sim and self.env_path is None

    @property
    def changed(self) -> dict[str, Flag]:
        """The flags that differ from their defaults, by the names of their settings."""
        kind = type(self)
        flags = flags_of(kind).items()
        return {name: flag for name, flag in flags if getattr(self, name) != kind.model_fields[name].default}

    @property
    def idle(self) -> dict[str, Flag]:
        """Those of them that have no effect on this kind of scene."""
        lacking = ["unity", "build"] if self.sim else ["build"] if self.in_editor else []
        return {name: flag for name, flag in self.changed.items() if flag.needs in lacking}

    @property
    def own_flags(self) -> list[str]:
        """The flags, as they are typed, for which a config has no key."""
        words = []
        for name, flag in self.changed.items():
            value = getattr(self, name)
            if name not in STOCK_SETTINGS:
                for each in value if isinstance(value, list) else [value]:
                    words.append(flag.option(name) + ("" if each is True else f"={each}"))
        return words

    def open(self, log_folder: str | Path | None = None) -> Environment:
        """No port is taken and no player is started before `reset` or `play`.

        Built players write their logs to `log_folder`, or else to a temporary folder.
        """
        if idle := ", ".join(sorted(self.idle)):
            scene = "a --sim game" if self.sim else "the Editor"
            log.warning(f"These settings have no effect on {scene}: {idle}.")
        if self.sim:
            return self.open_games()
        from dojo_bridge.envs.unity.environment import UnityEnvironment  # a --sim game has no use for gRPC

        return UnityEnvironment(self, self.listen, None if log_folder is None else Path(log_folder).resolve())

    def open_games(self) -> LocalEnvironment:
        """What `open` gives for a `sim`."""
        games = make_games(self.sims, self.agents, self.seed, self.num_areas)
        return LocalEnvironment(games, self.timeout_wait)

    def require_parameters(self, names: Iterable[str]) -> None:
        """Refuses an environment parameter that a `sim` does not read. Unity does not tell which it reads."""
        if self.sim and (wanted := set(names)):
            read = parameters_read(environment := self.open_games(), wanted)
            if name := min(wanted - read, default=None):
                behavior = environment.games[0].spec.behavior
                raise DojoError(
                    f"{behavior} reads no environment parameter '{name}'.{did_you_mean(name, read)}"
                )


class SingleSceneOptions(SceneOptions):
    """One copy of a scene, for the commands that study one behavior: eval, check, doctor and pretrain."""

    behavior: Annotated[str | None, Flag("the Behavior Name, if the scene has several")] = None
    parameters: Annotated[dict[str, Number], Flag("an environment parameter", name="set")] = Field(default={})
    seed: Annotated[int, Flag("seeds the game and the actions")] = Field(default=0, ge=0, le=2**31 - 1)
    sim: str | None = None
    agents: int | None = Field(default=None, ge=1, le=10**4)
    base_port: int = Field(default=_USUAL.base_port, ge=1, le=65535)
    timeout_wait: int = Field(default=_USUAL.timeout_wait, ge=1, le=10**6)
    time_scale: float = Field(default=_USUAL.time_scale, ge=0.01, le=100)
    max_lifetime_restarts: int = 0  # a crash would drop the longest episodes from a score

    fixed: ClassVar[tuple[str, ...]] = (
        "num_envs",
        "no_graphics_monitor",
        "max_lifetime_restarts",
        "restarts_rate_limit_n",
        "restarts_rate_limit_period_s",
    )

    @model_validator(mode="after")
    def _refuse_idle(self: Self) -> Self:
        """`train` only warns of these, since its config may serve several kinds of scene."""
        for name, flag in self.idle.items():
            raise DojoError(f"{flag.option(name)} needs --env{' or the Editor' * (flag.needs == 'unity')}.")
        return self

    def refuse_unplayed(self, reason: str, *useful: str) -> None:
        """Refuses the scene's flags where no scene is played. `reason` ends the sentence."""
        for name, flag in self.changed.items():
            if name in SingleSceneOptions.model_fields and name not in ("seed", *useful):
                raise DojoError(f"{flag.option(name)} has no use {reason}.")

    def open(self, log_folder: str | Path | None = None) -> Environment:
        """With the `parameters` set."""
        self.require_parameters(self.parameters)
        environment = super().open(log_folder)
        return environment if self.sim else self._with_parameters(environment)

    def open_games(self) -> LocalEnvironment:
        environment = super().open_games()
        if self.behavior not in (None, played := environment.games[0].spec.behavior):
            raise DojoError(f"The behavior of {self.sim} is '{played}', not '{self.behavior}'.")
        self._with_parameters(environment)
        return environment

    def _with_parameters(self, environment: Environment) -> Environment:
        constants = {name: ConstantSampler(value=value) for name, value in self.parameters.items()}
        environment.set_parameters(constants)
        return environment
