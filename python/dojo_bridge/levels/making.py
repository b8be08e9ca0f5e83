"""All that `levels` does: measure the scale, find each level's handicap, write it and score it anew."""

import logging
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import onnx
from pydantic import Field, TypeAdapter

from dojo_bridge.evaluation.evaluate import Arena, showing_progress
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.score import number_text
from dojo_bridge.levels.graph import PREFIX, Handicap, handicapped
from dojo_bridge.levels.measuring import ERROR_POINTS, Bench, Sample
from dojo_bridge.levels.result import Ends, Level, LevelScore, LevelsResult
from dojo_bridge.levels.search import Scale, Search
from dojo_bridge.model_check.graph import read_graph
from dojo_bridge.model_check.inspector import inspect_model, missing_deterministic_outputs
from dojo_bridge.model_check.model import Model
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import partial_of, write_whole
from dojo_trainers.export.metadata import stamp
from dojo_trainers.results.layout import level_file
from dojo_trainers.validation import Number, explained

log = logging.getLogger(__name__)

MOST_LEVELS = 20
KINDS = {False: "sampled", True: "deterministic"}  # by whether the actions are deterministic
_ENOUGH_TO_RISE = 256  # episodes, in which a lead over random play must show


def make_levels(
    options: EvaluationOptions, wanted: Mapping[str, Any], folder: Path, most_episodes: int | None
) -> LevelsResult:
    """Each file is written as soon as it is calibrated, so an interruption keeps those before it."""
    source, targets = options.models[0], _read_targets(wanted)
    model = _open_model(source)
    paths = {name: folder / level_file(source, name) for name in targets}
    _require_places(folder, list(paths.values()))
    kinds = [False] if missing_deterministic_outputs(model) else [False, True]

    with Arena(options) as arena, showing_progress(None) as on_episode, TemporaryDirectory() as scratch:
        arena.check_entrants()
        bench = Bench(arena, most_episodes, on_episode, chooses_agents=options.agents is None)
        scales = _measure_scales(bench, str(source), kinds)

        def play(deterministic: bool, handicap: Handicap, episodes: int) -> Sample:
            trial = Path(scratch) / source.name
            trial.write_bytes(stamp(handicapped(model, dict.fromkeys(kinds, handicap))))
            return bench.play(str(trial), deterministic, episodes, Sample())

        def write(name: str, found: Mapping[bool, Handicap]) -> None:
            level = handicapped(model, {kind: found.get(kind, found[False]) for kind in kinds})
            derived = f"level {name} ({targets[name]:g}%) of {source.name}"
            write_whole(paths[name], stamp(level, derived=derived), hidden=True)  # it may be in Assets

        searches = {kind: Search(bench, scale, model, partial(play, kind)) for kind, scale in scales.items()}
        levels = {}
        for name, target in targets.items():
            log.info(f"Calibrating {name}.")
            found, scores = {kind: search.find(target) for kind, search in searches.items()}, {}
            write(name, found)
            for kind, scale in scales.items():
                sample = _measure(bench, paths[name], kind, scale)
                if better := searches[kind].correct(target, found[kind], sample):
                    log.info(
                        f"With {KINDS[kind]} actions it scored {scale.points(sample):.1f}. Correcting it."
                    )
                    found[kind] = better
                    write(name, found)
                    sample = _measure(bench, paths[name], kind, scale)
                scores[KINDS[kind]] = _score(sample, scale)
            levels[name] = Level(paths[name], target, scores)
    ends = {KINDS[kind]: Ends(s.random.mean, s.top, s.model.changes.share) for kind, s in scales.items()}
    return LevelsResult(arena.as_played, bench.opponent, ends, levels, round(bench.decisions))


def _measure_scales(bench: Bench, source: str, kinds: list[bool]) -> dict[bool, Scale]:
    """For each kind of actions with which the model beats random play."""
    log.info("Scoring the model and random play.")
    scales: dict[bool, Scale] = {}
    for kind in kinds:
        own = bench.start(source, kind)
        random = scales[False].random if scales and bench.plays_alone else bench.start("random", kind)
        scale = Scale(random, own, bench.is_even(source))
        entrants = [("random", random), *([] if scale.even else [(source, own)])]
        while scale.rises or max(random.episodes, own.episodes) < _ENOUGH_TO_RISE:
            error = ERROR_POINTS * scale.point * scale.rises
            if not sum(bench.refine(name, kind, sample, error) for name, sample in entrants):
                break
        fault = (
            f"With {KINDS[kind]} actions {source} scores {number_text(scale.top)} and random play "
            f"{number_text(random.mean)}, so it is not clearly better"
        )
        if scale.rises:
            scales[kind] = scale
        elif kind:
            log.warning(f"{fault}. Keep Deterministic Inference off: the levels are not calibrated for it.")
        else:
            raise DojoError(f"{fault}, and there are no levels between the two. Train it further.")
    return scales


def _measure(bench: Bench, path: Path, deterministic: bool, scale: Scale) -> Sample:
    sample = bench.start(str(path), deterministic)
    while bench.refine(str(path), deterministic, sample, ERROR_POINTS * scale.point):
        pass
    return sample


def _score(sample: Sample, scale: Scale) -> LevelScore:
    points = scale.points(sample)
    margin = 1.96 * math.hypot(sample.error, scale.error_at(points / 100)) / scale.point
    interval = points - margin, points + margin
    return LevelScore(points, interval, sample.mean, sample.changes.share, sample.episodes)


def _read_targets(wanted: Mapping[str, Any]) -> dict[str, float]:
    if not (isinstance(wanted, Mapping) and 0 < len(wanted) <= MOST_LEVELS):
        raise DojoError(f"Give 1 to {MOST_LEVELS} levels, each a name with a percentage, as in easy=30.")
    wanted = {
        name: each.removesuffix("%") if isinstance(each, str) else each for name, each in wanted.items()
    }
    with explained("levels"):
        targets = TypeAdapter(dict[str, Annotated[Number, Field(ge=0, le=100)]]).validate_python(wanted)
    for name in targets:
        # In a run's folder, the best model and the numbered ones are known by such endings.
        if not re.fullmatch(r"\w[\w -]{0,39}", name) or name.isdecimal() or name.lower() == "best":
            raise DojoError(f"'{name}' cannot name a level. Use a short word other than best, such as easy.")
    if len(set(map(str.casefold, targets))) < len(targets):
        raise DojoError("Two levels differ only in their capitals, and on Windows they would be one file.")
    return targets


def _open_model(path: Path) -> Model:
    graph, model, findings = inspect_model(path)
    if (faults := [finding.text for finding in findings if finding.fault]) or model is None:
        raise DojoError(f"{path} would not run in Unity, and nor would its levels. {' '.join(faults)}")
    if model.legacy:
        raise DojoError(f"A level needs a memory, which Unity refuses in a model of ML-Agents 1.x: {path}.")
    if _is_level(graph):
        raise DojoError(f"{path} is a level already. Give the model that it was made from.")
    return model


def _is_level(graph: onnx.ModelProto) -> bool:
    return any(node.name.startswith(PREFIX) for node in graph.graph.node)


def _require_places(folder: Path, paths: list[Path]) -> None:
    """Before the play, which is long."""
    for path in filter(Path.exists, paths):
        with suppress(DojoError):
            if _is_level(read_graph(path)):
                continue
        raise DojoError(f"{path} exists and is no level. Choose another name, or another folder with -o.")
    if folder.suffix.lower() == ".onnx" and not folder.is_dir():
        raise DojoError(f"-o names the folder for the levels, and not a file such as {folder}.")
    nearest = next(filter(Path.exists, [folder, *folder.absolute().parents]), folder)
    try:  # not with tempfile, which on Windows tries a forbidden folder for hours
        (probe := partial_of(nearest / f".{paths[0].name}")).touch()
        probe.unlink()
    except OSError as error:
        raise DojoError(f"Cannot write into {folder}: {error.strerror}.") from None
