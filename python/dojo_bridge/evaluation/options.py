"""What the flags and the keywords of `eval` and `check` say, checked."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from dojo_trainers.errors import DojoError
from dojo_trainers.validation import Fraction, Number, Settings, unknown_key

Self = TypeVar("Self", bound="SceneOptions")
PathText = Annotated[str, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, Path) else path)]

_UNITY_FLAGS = ("env_args", "base_port", "listen", "timeout_wait", "time_scale", "no_graphics")


class SceneOptions(Settings):
    """Where the agents are. With neither `sim` nor `env`, they are in the Editor."""

    sim: str | None = None
    env: PathText | None = None
    behavior: str | None = None
    seed: int = Field(default=0, ge=0, le=2**31 - 1)
    base_port: int | None = Field(default=None, ge=1, le=65535)
    listen: str | None = None
    timeout_wait: int | None = Field(default=None, ge=1, le=10**6)
    time_scale: float | None = Field(default=None, ge=0.01, le=100)
    no_graphics: bool | None = None
    env_args: list[str] | None = None

    @classmethod
    def of(cls: type[Self], keywords: Mapping[str, Any]) -> Self:
        """None stands for the default."""
        if fault := unknown_key(keywords, cls.model_fields):
            raise DojoError(f"The keywords: {fault}")
        options = cls.parse({name: value for name, value in keywords.items() if value is not None}, "")
        if options.sim and options.env:
            raise DojoError("--sim plays a game in this process and --env starts a player. Choose one.")
        return options

    @classmethod
    def among(cls: type[Self], arguments: object) -> Self:
        """From a command's flags, of which the others are passed over."""
        return cls.of({name: getattr(arguments, name, None) for name in cls.model_fields})

    def refuse_idle(self, in_unity: bool) -> None:
        for name in _UNITY_FLAGS:
            if getattr(self, name) in (None, False) or self.env:
                continue
            flag = "--" + name.replace("_", "-")
            if name in ("env_args", "no_graphics"):
                raise DojoError(f"{flag} needs --env.")
            if not in_unity:
                raise DojoError(f"{flag} needs --env or the Editor.")


class EvaluationOptions(SceneOptions):
    model: Path | None = None
    episodes: int = Field(ge=1, le=10**7)
    deterministic: bool = False
    epsilon: Fraction = 0.0
    max_steps: int | None = Field(default=None, ge=1, le=10**7)
    agents: int | None = Field(default=None, ge=1, le=10**4)
    parameters: dict[str, Number] = Field(default={})
    random: bool = False
    scripted: bool = False
    video: Path | None = None
    fps: float | None = Field(default=None, ge=0.1, le=50)
    record: Path | None = None
    opponent: PathText | None = None
    others: dict[str, PathText] = Field(default={})

    @property
    def subject(self) -> str:
        """The policy that is watched, and whose score leads the result."""
        return "model" if self.model else "scripted"

    def refuse_conflicts(self, several: bool = False) -> None:
        self.refuse_idle(in_unity=not self.sim)
        for flag in ("agents", "scripted"):
            if getattr(self, flag) and not self.sim:
                raise DojoError(f"--{flag} needs --sim.")
        if self.model is None and not self.scripted:
            raise DojoError("Give a model, or --scripted to score the scripted player of a --sim alone.")
        for flag in ("deterministic", "epsilon"):
            if getattr(self, flag) and self.model is None:
                raise DojoError(f"--{flag} needs a model.")
        if self.record and self.record.suffix != ".demo":
            raise DojoError(f"--record writes a demonstration, so name the file {self.record.stem}.demo.")
        if self.record and self.record.exists():
            raise DojoError(f"{self.record} exists. Give --record another name, or delete that file.")
        if self.opponent == "scripted" and not self.sim:
            raise DojoError("--opponent scripted needs --sim.")
        if self.opponent and self.record:
            raise DojoError("--record does not work with --opponent. Leave one out.")
        if self.others and self.sim:
            raise DojoError("--other needs --env or the Editor, as a --sim has only one behavior.")
        if self.behavior in self.others:
            raise DojoError(f"--behavior and --other both name {self.behavior}. --other is for the rest.")
        for flag in ("video", "record"):
            if getattr(self, flag) and several:
                raise DojoError(f"--{flag} takes one model, and not several.")
        if self.fps and not self.video:
            raise DojoError("--fps needs --video.")
        if self.video and self.video.suffix.lower() != ".gif":
            raise DojoError(f"--video writes a GIF, so name the file {self.video.stem}.gif.")
