"""Reading a results folder, whichever trainer wrote it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from dojo_bridge.report.charts import colours
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.errors import DojoError

EVENT_FILES = "events.out.tfevents.*"


class Curve(NamedTuple):
    steps: np.ndarray
    seconds: np.ndarray  # of training, without the pauses before a resume
    values: np.ndarray


@dataclass(frozen=True)
class StoredRun:
    """One behavior of one results folder."""

    name: str
    colour: str
    folder: Path  # results/<run id>/<behavior>
    curves: dict[str, Curve]
    settings: dict[str, str]  # by dotted key

    @property
    def behavior(self) -> str:
        return self.folder.name

    def model(self, best: bool) -> Path:
        return self.folder.with_name(f"{self.behavior}{'-best' * best}.onnx")

    def checkpoint(self, best: bool) -> Path:
        return self.folder / (f"{self.behavior}-best.pt" if best else "checkpoint.pt")


def read_runs(paths: Sequence[Path]) -> list[StoredRun]:
    folders = {path.resolve(): path for path in paths}
    names = [folder.name for folder in folders]
    runs = []
    for (folder, path), colour in zip(folders.items(), colours(len(folders)), strict=True):
        name = folder.name if names.count(folder.name) == 1 else str(path)
        behaviors = _behavior_folders(path)
        configuration = _read_configuration(path / "configuration.yaml")
        for behavior in behaviors:
            runs.append(
                StoredRun(
                    name, colour, behavior, read_curves(behavior), _settings(configuration, behavior.name)
                )
            )
    return runs


def _behavior_folders(path: Path) -> list[Path]:
    if not path.is_dir():
        raise DojoError(f"There is no folder {path}. A run is results/<run id>.")
    if found := sorted({file.parent for file in path.glob(f"*/{EVENT_FILES}")}):
        return found
    near = sorted(
        {str(file.parents[1]) for place in ("", "*/*/") for file in path.absolute().glob(place + EVENT_FILES)}
    )
    advice = f"Did you mean {' or '.join(near[:5])}?" if near else "A run is results/<run id>."
    raise DojoError(f"{path} is no run: it has no <Behavior>/{EVENT_FILES} file. {advice}")


def read_curves(folder: Path) -> dict[str, Curve]:
    """Each start of a run writes a file. Where a resume went back to a checkpoint, the later file wins."""
    files = [list(LegacyEventFileLoader(str(path)).Load()) for path in folder.glob(EVENT_FILES)]
    points: list[tuple[str, int, float, float]] = []
    seconds_before = 0.0
    for events in sorted(filter(None, files), key=lambda events: events[0].wall_time):
        offset = seconds_before - events[0].wall_time
        new = [
            (value.tag, event.step, event.wall_time + offset, value.simple_value)
            for event in events
            for value in event.summary.value
            if value.HasField("simple_value")
        ]
        if new:
            first_step = min(step for _, step, _, _ in new)
            points = [point for point in points if point[1] < first_step] + new
        seconds_before = events[-1].wall_time + offset

    by_tag: dict[str, list] = {}
    for tag, *point in points:
        by_tag.setdefault(tag, []).append(point)
    return {tag: Curve(*np.array(rows).T) for tag, rows in by_tag.items()}


def _read_configuration(path: Path) -> dict[str, Any]:
    """A run that was killed may have none."""
    return read_yaml(path) if path.is_file() and path.stat().st_size else {}


def _settings(configuration: dict[str, Any], behavior: str) -> dict[str, str]:
    # Each run has its own id, folder and port, which would only hide the differences that matter.
    shared = {
        key: value
        for key, value in configuration.items()
        if key not in ("behaviors", "default_settings", "checkpoint_settings")
    }
    behaviors = configuration.get("behaviors")
    own = behaviors.get(behavior, {}) if isinstance(behaviors, dict) else {}
    settings = dict(_flatten(own)) | dict(_flatten(shared))
    settings.pop("env_settings.base_port", None)
    return settings


def _flatten(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        yield key, ", ".join(map(_text, value))
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(item, f"{key}.{name}" if key else str(name))
    else:
        yield key, _text(value)


def _text(value: Any) -> str:
    """As YAML spells it."""
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
