"""What the flags and the keywords of `eval` say, checked."""

from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from dojo_bridge.envs.options import SingleSceneOptions
from dojo_trainers.config.samplers import ConstantSampler, SamplerSettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.validation import Fraction, Number, PathText

LONGEST_EPISODE = 10_000  # decisions, unless `max_steps` says otherwise: some episodes never end


class EvaluationOptions(SingleSceneOptions):
    """`mlagents_dojo.evaluate` explains them."""

    models: list[Path] = Field(default=[])
    opponent: PathText | None = None
    others: dict[str, PathText] = Field(default={})
    episodes: int = Field(ge=1, le=10**7)
    deterministic: bool = False
    epsilon: Fraction = 0.0
    max_steps: int = Field(default=LONGEST_EPISODE, ge=1, le=10**7)
    default_parameters: bool = False
    random: bool = False
    scripted: bool = False
    video: Path | None = None
    fps: float | None = Field(default=None, ge=0.1, le=50)
    record: Path | None = None
    at_least: Number | None = None
    baseline: Path | None = None
    # In a result, the environment parameters that were taken from the first model's run.
    trained_with: dict[str, SamplerSettings] = Field(default={})

    fixed = (*SingleSceneOptions.fixed, "trained_with")

    @property
    def entrants(self) -> list[str]:
        """All who are scored: the models' paths, and then "random" and "scripted" on request."""
        baselines = {"random": self.random or (self.scripted and self.models), "scripted": self.scripted}
        return [*map(str, self.models), *(name for name, wanted in baselines.items() if wanted)]

    @property
    def ranks(self) -> bool:
        """Whether a ranking is asked for, and not one score beside its baselines."""
        return len(self.models) > 1 or self.opponent is not None

    @property
    def manner(self) -> str:
        """How the entrants played, to end a heading."""
        actions = f"{'deterministic' if self.deterministic else 'sampled'} actions, " if self.models else ""
        return f"{actions}{f'epsilon {self.epsilon:g}, ' if self.epsilon else ''}seed {self.seed}"

    @property
    def notes(self) -> list[str]:
        """The lines that close every result."""
        notes = {
            f"Environment parameters, as the {'first ' * self.ranks}model trained": _listed(
                self._trained_texts
            ),
            "Other behaviors": _listed(self.others),
            "Video": self.video,
            "Demonstration": self.record,
        }
        return [f"{label}: {text}" for label, text in notes.items() if text]

    def as_json(self) -> dict[str, Any]:
        """The keys that every result has."""
        given = self.model_dump(include={"deterministic", "epsilon", "seed", "others"})
        return given | {"trained_with": self._trained_texts}

    @property
    def _trained_texts(self) -> dict[str, str]:
        return {
            name: f"{sampler.value:.9g}" if isinstance(sampler, ConstantSampler) else str(sampler)
            for name, sampler in self.trained_with.items()
        }

    @model_validator(mode="after")
    def _refuse_what_cannot_be_played(self) -> "EvaluationOptions":
        if not self.sim and (self.scripted or self.opponent == "scripted"):
            raise DojoError(f"--{'' if self.scripted else 'opponent '}scripted needs --sim.")
        if not self.models and not self.scripted:
            raise DojoError("Give a model, or --scripted to score the scripted player of a --sim alone.")
        for flag in ("deterministic", "epsilon"):
            if getattr(self, flag) and not self.models:
                raise DojoError(f"--{flag} needs a model.")
        if self.record and self.record.suffix != ".demo":
            raise DojoError(f"--record writes a demonstration, so name the file {self.record.stem}.demo.")
        if self.record and self.record.exists():
            raise DojoError(f"{self.record} exists. Give --record another name, or delete that file.")
        if self.opponent and self.record:
            raise DojoError("--record does not work with --opponent. Leave one out.")
        if self.others and self.sim:
            raise DojoError("--other needs --env or the Editor, as a --sim has only one behavior.")
        if self.behavior in self.others:
            raise DojoError(f"--behavior and --other both name {self.behavior}. --other is for the rest.")
        for flag in ("video", "record"):
            if getattr(self, flag) and self.ranks and len(self.entrants) > 1:
                raise DojoError(f"--{flag} takes one model, and not several.")
        if self.at_least is not None or self.baseline:
            if len(self.models) > 1 or (self.opponent and len(self.entrants) > 1):
                raise DojoError("--at-least and --baseline judge one model, and not several.")
            if self.episodes < 2:
                raise DojoError("--at-least and --baseline need two or more --episodes, to measure luck.")
        if self.opponent and not 0 <= (self.at_least or 0) <= 1:
            raise DojoError("With --opponent, --at-least is a share of the points, from 0 to 1.")
        if self.fps and not self.video:
            raise DojoError("--fps needs --video.")
        if self.video and self.video.suffix.lower() != ".gif":
            raise DojoError(f"--video writes a GIF, so name the file {self.video.stem}.gif.")
        return self


def _listed(values: dict[str, str]) -> str:
    return "; ".join(f"{name} = {value}" for name, value in values.items())
