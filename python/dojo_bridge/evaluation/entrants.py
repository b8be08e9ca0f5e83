"""The models that the user means, and what their runs say of how to play them."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dojo_bridge.envs.probing import only_behavior
from dojo_trainers.config.lessons import parse_parameter
from dojo_trainers.config.samplers import SamplerSettings
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.core.errors import DojoError
from dojo_trainers.results.contents import numbered_models
from dojo_trainers.results.layout import BehaviorLayout, RunLayout, SweepLayout
from dojo_trainers.results.staging import open_run

MOST_MODELS = 32
BASELINES = ("random", "scripted")
# Environment parameters that cut a game into shorter episodes to learn from, and leave the game as it is.
TRAINING_ONLY = frozenset({"life_ends_episode"})


def find_models(paths: Sequence[Path], behavior: str | None) -> list[Path]:
    """A folder stands for the different models that a run has saved of one behavior."""
    models = [model for path in paths for model in (_saved_in(path, behavior) if path.is_dir() else [path])]
    if len(set(models)) < len(models):
        raise DojoError(f"{next(model for model in models if models.count(model) > 1)} is given twice.")
    if len(models) > MOST_MODELS:
        raise DojoError(
            f"That is {len(models)} models, and the most is {MOST_MODELS}. Name the files that you want."
        )
    return models


def find_model(path: Path, behavior: str | None) -> Path:
    """A run's folder stands for its best model."""
    return _saved_in(path, behavior)[0] if path.is_dir() else path


def _saved_in(folder: Path, behavior: str | None) -> list[Path]:
    """Of equal files only the first is kept, so the last and the best model go by those names."""
    if BehaviorLayout(folder).checkpoint.is_file():
        folder = folder if folder.name not in ("", "..") else folder.resolve()
        folder, behavior = folder.parent, folder.name
    run = open_run(folder)
    if not (saved := run.saved_behaviors()):
        raise DojoError(f"{folder} is no run's folder, as no behavior has a checkpoint in it.")
    files = run.behavior(only_behavior(behavior, saved, str(folder)))
    different: dict[int, Path] = {}
    for path in filter(Path.is_file, [files.best_model, files.model, *numbered_models(files)]):
        different.setdefault(hash(path.read_bytes()), path)
    if not different:
        raise DojoError(f"{folder} holds no .onnx file of {files.name}.")
    return list(different.values())


def trained_beside(model: Path, behavior: str) -> Path:
    """The model of another behavior of the same run: its best for a best model, and else its last."""
    files = RunLayout.of_model(model).behavior(behavior)
    wanted = [files.best_model, files.model] if model.stem.endswith("-best") else [files.model]
    for path in filter(Path.is_file, wanted):
        return path
    raise DojoError(
        f"The scene also has the behavior {behavior}, and there is no model of it beside {model}. Say who "
        f"plays it: --other {behavior}=MODEL.onnx, or =random, or =idle for zero actions."
    )


def trained_parameters(model: Path) -> dict[str, SamplerSettings]:
    """The environment parameters of a model's run and lesson. One that has left its folder has none."""
    run = RunLayout.of_model(model)
    sweep = SweepLayout(run.path)
    config = sweep.best_config if model.name == sweep.best_model.name else run.configuration
    if not config.is_file():
        return {}
    try:
        written = read_yaml(config).get("environment_parameters") or {}
        curricula = {name: parse_parameter(name, each).curriculum for name, each in written.items()}
        lessons = _lessons(model, run) if any(len(each) > 1 for each in curricula.values()) else {}
        return {
            name: curricula[name][lessons.get(name, -1)].value
            for name in sorted(written.keys() - TRAINING_ONLY)
        }
    except (DojoError, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise DojoError(
            f"Cannot tell the environment parameters that {model} trained with: {error} "
            "To score it without them, add --default-parameters."
        ) from None


def _lessons(model: Path, run: RunLayout) -> Mapping[str, int]:
    """Those of the model's own checkpoint, or else those in which the run ended."""
    for path in run.path.glob("*/*.pt"):
        if path.stem == model.stem:
            from dojo_trainers.results.checkpoint import Checkpoint  # PyTorch is slow to import

            with suppress(DojoError):  # a stock trainer's
                if lessons := Checkpoint.read(path).lessons:
                    return lessons
    entries = json.loads(run.status_file.read_bytes()) if run.status_file.is_file() else {}
    return {name: entry["lesson_num"] for name, entry in entries.items() if "lesson_num" in entry}
