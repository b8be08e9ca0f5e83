"""From what the user names to the models that are meant."""

import re
from collections.abc import Sequence
from pathlib import Path

from dojo_trainers.errors import DojoError, did_you_mean

MOST_MODELS = 32
BASELINES = ("random", "scripted")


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


def _saved_in(folder: Path, behavior: str | None) -> list[Path]:
    """Of equal files only the first is kept, so the last and the best model go by those names."""
    if (folder / "checkpoint.pt").is_file():  # a behavior's own folder
        folder = folder if folder.name not in ("", "..") else folder.resolve()
        folder, behavior = folder.parent, folder.name
    saved = sorted(path.parent.name for path in folder.glob("*/checkpoint.pt"))
    if not saved:
        raise DojoError(f"{folder} is no run's folder, as no behavior has a checkpoint in it.")
    if behavior is None and len(saved) > 1:
        raise DojoError(f"{folder} has the behaviors {saved}. Choose one with --behavior.")
    if (name := behavior or saved[0]) not in saved:
        raise DojoError(f"{folder} has no behavior '{name}', only {saved}.{did_you_mean(name, saved)}")
    steps = {path: re.search(r"-(\d+)\.onnx$", path.name) for path in (folder / name).glob("*.onnx")}
    numbered = sorted((int(found[1]), path) for path, found in steps.items() if found)
    different: dict[int, Path] = {}
    for path in (
        folder / f"{name}-best.onnx",
        folder / f"{name}.onnx",
        *(path for _, path in reversed(numbered)),
    ):
        if path.is_file():
            different.setdefault(hash(path.read_bytes()), path)
    if not different:
        raise DojoError(f"{folder} holds no .onnx file of {name}.")
    return list(different.values())
