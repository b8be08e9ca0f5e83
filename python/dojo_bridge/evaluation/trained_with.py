"""Whether a model is scored with other environment parameters than its run trained it with."""

import json
import shlex
import sys
from collections.abc import Collection, Mapping
from contextlib import redirect_stdout, suppress
from pathlib import Path

from dojo_bridge.evaluation.sim import played_once
from dojo_trainers.config.lessons import parse_parameter
from dojo_trainers.config.samplers import (
    ConstantSampler,
    GaussianSampler,
    MultiRangeSampler,
    SamplerSettings,
    UniformSampler,
)
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.errors import DojoError


def parameters_note(model: Path, given: Collection[str], sim: str | None) -> str | None:
    """`given` are the parameters that `--set` names."""
    try:
        trained = _trained_parameters(model)
    except (DojoError, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        return f"Cannot tell the environment parameters that this model trained with: {error}"
    unset = {name: sampler for name, sampler in trained.items() if name not in given}
    if unset and sim:  # one config may serve several games
        with redirect_stdout(sys.stderr):
            read = played_once(sim, None).parameters_read
        unset = {name: sampler for name, sampler in unset.items() if name in read}
    if not unset:
        return None
    flags = shlex.join(word for name in unset for word in ("--set", f"{name}={_typical(unset[name]):.9g}"))
    drawn = [name for name in unset if not isinstance(unset[name], ConstantSampler)]
    return (
        "This model trained with environment parameters, and was scored with the game's defaults for them. "
        f"To match its training, add: {flags}"
        + "".join(f"\nIn training, {name} was drawn at random ({unset[name]})." for name in drawn)
    )


def _trained_parameters(model: Path) -> dict[str, SamplerSettings]:
    """Nothing for a model that has left its results folder."""
    run = model.absolute().parent
    if (run / "checkpoint.pt").is_file():  # a numbered model lies in its behavior's folder
        run = run.parent
    config = run / ("best.yaml" if model.name == "best.onnx" else "configuration.yaml")  # the first: a sweep
    if not config.is_file():
        return {}
    written = read_yaml(config).get("environment_parameters") or {}
    curricula = {name: parse_parameter(name, each).curriculum for name, each in written.items()}
    lessons = _lessons(model, run) if any(len(each) > 1 for each in curricula.values()) else {}
    return {name: each[lessons.get(name, -1)].value for name, each in curricula.items()}


def _lessons(model: Path, run: Path) -> Mapping[str, int]:
    """Those of the model's own checkpoint, or else those in which the run ended."""
    from dojo_trainers.run.checkpoint import Checkpoint  # PyTorch is slow to import

    for path in run.glob("*/*.pt"):
        if path.stem == model.stem:
            with suppress(DojoError):  # a stock trainer's
                if lessons := Checkpoint.read(path).lessons:
                    return lessons
    status = run / "run_logs" / "training_status.json"
    entries = json.loads(status.read_bytes()) if status.is_file() else {}
    return {name: entry["lesson_num"] for name, entry in entries.items() if "lesson_num" in entry}


def _typical(sampler: SamplerSettings) -> float:
    match sampler:
        case UniformSampler():
            return (sampler.min_value + sampler.max_value) / 2
        case GaussianSampler():
            return sampler.mean
        case MultiRangeSampler():
            return sum(sampler.intervals[0]) / 2
    return sampler.value
