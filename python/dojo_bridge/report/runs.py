"""Reading a results folder, whichever trainer wrote it."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event

from dojo_bridge.report.charts import colours
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.statistics import FINDING, LESSON, Curve
from dojo_trainers.diagnosis.scene import ENOUGH_STEPS
from dojo_trainers.results.layout import EVENT_FILES, BehaviorLayout, RunLayout, SweepLayout
from dojo_trainers.results.staging import open_run

log = logging.getLogger(__name__)

GAME = "game"  # among the settings
_DEEPEST_RUN = 3  # folders down, as results/<run id>/seed1 is from a project


@dataclass(frozen=True)
class StoredRun:
    """One behavior of one results folder."""

    name: str
    colour: str
    files: BehaviorLayout
    curves: dict[str, Curve]
    clock: Curve  # the seconds of training at each summary, without the pauses before a resume
    settings: dict[str, str]  # by dotted key
    findings: dict[str, tuple[int, str]]  # step and text, by key
    resumes: list[int]  # the step of the last summary before each
    group: str | None = None  # names the runs that differ from it only by their seed

    @property
    def behavior(self) -> str:
        return self.files.name

    @property
    def lessons(self) -> list[tuple[int, int]]:
        """The step of the first summary in each new lesson, and the lesson's number."""
        return [
            (int(curve.steps[place]), round(curve.values[place]))
            for tag, curve in self.curves.items()
            if tag.startswith(LESSON)
            for place in np.flatnonzero(np.diff(curve.values.round())) + 1
        ]

    def model(self, best: bool) -> Path:
        return self.files.best_model if best else self.files.model

    def checkpoint(self, best: bool) -> Path:
        return self.files.best_checkpoint if best else self.files.checkpoint


def runs_below(path: Path, depth: int = _DEEPEST_RUN) -> list[Path]:
    """The folder itself if it is a run or a sweep, or else those in it. Seeds come in their order."""
    run = open_run(path)
    if SweepLayout(path).record.is_file() or run.curves():
        return [path]
    if not depth:
        return []
    folders = [each.path for each in run.seeds()] + [each.path for each in run.subfolders()]
    shown = [folder for folder in dict.fromkeys(folders) if not folder.name.startswith(".")]
    return [found for folder in shown for found in runs_below(folder, depth - 1)]


def read_runs(paths: Sequence[Path]) -> list[StoredRun]:
    """The folder of `train --seeds` stands for all its runs."""
    given = (run for path in paths for run in RunLayout(path).seeds() or [RunLayout(path)])
    folders = {run.path.resolve(): open_run(run.path) for run in given}
    names = [f"{each.parent.name}/{each.name}" if RunLayout(each).is_seed else each.name for each in folders]
    runs = []
    for run, name, colour in zip(folders.values(), _told_apart(names), colours(len(folders)), strict=True):
        behaviors = _behaviors_with_curves(run)
        configuration = _read_configuration(run.configuration)
        for behavior in behaviors:
            starts, settings = _read_events(behavior), _settings(configuration, behavior.name)
            curves, clock, resumes = _curves(starts)
            runs.append(
                StoredRun(name, colour, behavior, curves, clock, settings, _findings(starts), resumes)
            )
    return runs


def _told_apart(names: list[str]) -> list[str]:
    """Namesakes are numbered in the order given, as a page holds no paths."""
    return [
        name if names.count(name) == 1 else f"{name} ({names[: place + 1].count(name)})"
        for place, name in enumerate(names)
    ]


def _behaviors_with_curves(run: RunLayout) -> list[BehaviorLayout]:
    if not (path := run.path).is_dir():
        raise DojoError(f"There is no folder {path}. A run is results/<run id>.")
    if found := [behavior for behavior in run.subfolders() if behavior.event_files()]:
        return found
    is_behavior = BehaviorLayout(path).event_files()
    advice = f"Did you mean {path.absolute().parent}?" if is_behavior else "A run is results/<run id>."
    raise DojoError(f"{path} is no run: it has no <Behavior>/{EVENT_FILES} file. {advice}")


def read_curves(folder: Path) -> tuple[dict[str, Curve], Curve]:
    """The `curves` and the `clock` of a behavior's folder."""
    return _curves(_read_events(BehaviorLayout(folder)))[:2]


def _read_events(behavior: BehaviorLayout) -> list[list[Event]]:
    """Each start of a run writes a file. The earliest comes first."""
    files = [list(LegacyEventFileLoader(str(path)).Load()) for path in behavior.event_files()]
    return sorted(filter(None, files), key=lambda events: events[0].wall_time)


def _curves(starts: list[list[Event]]) -> tuple[dict[str, Curve], Curve, list[int]]:
    """With the clock and the resumes. Where a resume went back to a checkpoint, the later start wins."""
    points: list[tuple[str, int, float, float]] = []
    seconds_before, resumes = 0.0, list[int]()
    for events in starts:
        offset = seconds_before - events[0].wall_time
        new = [
            (value.tag, event.step, event.wall_time + offset, value.simple_value)
            for event in events
            for value in event.summary.value
            if value.HasField("simple_value")
        ]
        if new:
            first_step = min(step for _, step, _, _ in new)
            points = [point for point in points if point[1] < first_step]
            resumes = [step for step in resumes if step < first_step] + [
                step for _, step, _, _ in points[-1:]
            ]
            points += new
        seconds_before = events[-1].wall_time + offset

    by_tag: dict[str, list[tuple[int, float]]] = {}
    for tag, step, _, value in points:
        by_tag.setdefault(tag, []).append((step, value))
    clock = {step: seconds for _, step, seconds, _ in points}
    curves = {tag: Curve.of(rows) for tag, rows in by_tag.items()}
    return curves, Curve.of(sorted(clock.items())), sorted(set(resumes))


def _findings(starts: list[list[Event]]) -> dict[str, tuple[int, str]]:
    """Those that were not withdrawn. A resume that lasted long enough to find them again replaces them."""
    latest: dict[str, tuple[int, str]] = {}
    reached = 0
    for events in starts:
        before, reached = reached, max(event.step for event in events)
        if reached - before >= 2 * ENOUGH_STEPS:
            latest.clear()
        for event in events:
            for value in event.summary.value:
                if value.tag.startswith(FINDING):
                    key = value.tag.removeprefix(FINDING).removesuffix("/text_summary")
                    latest[key] = event.step, b"".join(value.tensor.string_val).decode(errors="replace")
    return {key: (step, text) for key, (step, text) in latest.items() if text}


def _read_configuration(path: Path) -> dict[str, Any]:
    """A run that was killed may have none, and old releases wrote Python objects into theirs."""
    if not (path.is_file() and path.stat().st_size):
        return {}
    try:
        configuration = read_yaml(path)
    except DojoError as error:
        log.warning(f"The page shows this run without its settings. {error}")
        return {}
    # The flags that have no key stand only in the command of the first line.
    game = re.match(r"#.* NEW_ID (.+)", path.read_text(encoding="utf-8", errors="replace"))
    return configuration | ({GAME: game[1]} if game else {})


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
