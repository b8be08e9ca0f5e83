"""What the flags of `pretrain` say, checked."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from dojo_bridge.envs.options import SingleSceneOptions
from dojo_trainers.config.sections import Flag
from dojo_trainers.core.errors import DojoError
from dojo_trainers.validation import Fraction

FEWEST_PICTURES = 100


class PretrainingOptions(SingleSceneOptions):
    output: Path
    demos: list[Path] | None = None
    picture: Annotated[str | None, Flag("the picture to read (default: the only one)", "SENSOR")] = None
    labels: Annotated[str | None, Flag("the vector sensor that holds the true features", "SENSOR")] = None
    pictures: Annotated[int, Field(ge=FEWEST_PICTURES), Flag("how many pictures to use")] = 64_000
    epochs: Annotated[int, Field(ge=1, le=10**4), Flag("passes over the pictures")] = 10
    model: Annotated[Path | None, Flag("an .onnx to play (default: the --sim's script, or chance)")] = None
    disturbance: Annotated[Fraction, Flag("the noise added to the actions, from 0 to 1")] = 1.0
    threads: Annotated[int | None, Field(ge=1, le=1024), Flag("PyTorch's threads")] = None
    force: Annotated[bool, Flag("replace the encoder if it exists")] = False

    @model_validator(mode="after")
    def _check_files(self) -> "PretrainingOptions":
        if self.demos:
            self.refuse_unplayed("with --demos, which are already played")
            for flag in self.model_fields_set & {"model", "disturbance"}:
                raise DojoError(f"--{flag} has no use with --demos, which are already played.")
        if self.output.suffix != ".pt":
            raise DojoError(f"The encoder is a PyTorch file, so name it {self.output.stem}.pt.")
        if self.output.exists() and not self.force:
            raise DojoError(f"{self.output} exists. Give another name, or --force.")
        return self
