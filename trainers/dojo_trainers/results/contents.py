"""Which files of a folder are its run's, as against the user's own and those of a run that was replaced."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import yaml

from dojo_trainers.core.files import partial_of
from dojo_trainers.results.layout import BehaviorLayout, RunLayout

# A run can be replaced and scored whatever became of its records.
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, RecursionError, yaml.YAMLError)


def run_files(run: RunLayout, behaviors: Collection[str] = ()) -> list[Path]:
    """All that training wrote, but for logs. `behaviors` are names that are known to be of behaviors."""
    named = {*behaviors, *_configured_behaviors(run)}
    files = list(run.records)
    for behavior in run.subfolders():
        if behavior.name in named or _is_behavior(behavior):
            # Any other .onnx is the user's.
            steps = {*behavior.numbered_steps(".pt"), *listed_steps(behavior)}
            files += [behavior.numbered(step, suffix) for step in steps for suffix in (".pt", ".onnx")]
            files += [*behavior.named_files(), *behavior.event_files()]
    return [path for file in files for path in (file, partial_of(file)) if path.is_file()]


def numbered_models(behavior: BehaviorLayout) -> list[Path]:
    """The run's own, latest first. The `--force` of stock trainers and of 0.2.0 leaves an earlier run's.

    Stock trainers, which write no CSV file, list theirs only at exit. There a newer one counts too.
    """
    listed, status, stock = listed_steps(behavior), behavior.run.status_file, not behavior.statistics.exists()
    models = {step: behavior.numbered(step, ".onnx") for step in reversed(behavior.numbered_steps(".onnx"))}
    return [
        model
        for step, model in models.items()
        if not listed or step in listed or (stock and model.stat().st_mtime > status.stat().st_mtime)
    ]


def listed_steps(behavior: BehaviorLayout) -> list[int]:
    """The steps of the numbered checkpoints that the status file lists."""
    with suppress(*_UNREADABLE):
        entry = json.loads(behavior.run.status_file.read_bytes())[behavior.name]
        return [int(checkpoint["steps"]) for checkpoint in entry["checkpoints"]]
    return []


def _configured_behaviors(run: RunLayout) -> set[str]:
    with suppress(*_UNREADABLE):
        return set(map(str, yaml.safe_load(run.configuration.read_bytes())["behaviors"]))
    return set()


def _is_behavior(folder: BehaviorLayout) -> bool:
    """A user's copy of a behavior's folder has a checkpoint too, but no file in it has the copy's name."""
    if folder.best_checkpoint.is_file() or folder.numbered_steps(".pt") or listed_steps(folder):
        return True
    # A stock trainer that is killed early leaves nothing but its curves.
    curves = folder.event_files()
    return bool(curves) and curves == sorted(folder.path.iterdir()) and not folder.run.configuration.exists()
