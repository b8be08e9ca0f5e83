"""`train --project`: the best model of each behavior, kept in a Unity project's Assets."""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import onnx

from dojo_bridge.model_check.project import Project
from dojo_bridge.model_check.unity_agents import HEURISTIC_ONLY, AgentReader
from dojo_bridge.training.result import TrainingResult
from dojo_trainers.config.sections import CheckpointSettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import write_whole
from dojo_trainers.export.checksum import CHECKSUM_KEY, fails_checksum
from dojo_trainers.export.metadata import Metadata, read_metadata
from dojo_trainers.logs.logger import LogOutput
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.results.layout import BehaviorLayout, RunLayout

logger = logging.getLogger(__name__)

FOLDER = "DojoModels"
EARLIER = "Earlier~"  # Unity imports no folder whose name ends so
_PLACES_SHOWN = 5


class _Kept(NamedTuple):
    path: Path
    content: bytes
    rank: tuple[int, float]  # its lessons, and its score


class ProjectModels(LogOutput):
    """Unity's .meta beside a model is never touched, so its GUID lasts and a filled slot stays filled.

    A new run replaces an earlier one's model even with a lower score, since the game has often changed in
    between. Among the seeds of one command, the highest score wins.
    """

    def __init__(self, path: str | Path, start: CheckpointSettings) -> None:
        if start.inference:
            raise DojoError("--inference trains no model. Leave out --project.")
        self._project = Project.at(path)
        self._folder = self._project.assets / FOLDER
        if self._folder.exists() and not self._folder.is_dir():
            raise DojoError(f"--project keeps models in the folder {self._folder}, but that is a file.")
        self._lock = threading.Lock()  # behaviors save on threads of their own
        self._kept: dict[str, _Kept] = {}
        self._rivals: dict[str, _Kept] = {}  # of the seeds that have ended
        self._replaced: dict[str, tuple[Path, Metadata]] = {}  # the copy of an earlier run's model
        # Read now, as --force removes the runs that have them.
        self._earlier_scores = dict(_scores(self._folder, Path(start.results_dir)))
        self._failures: dict[str, str] = {}
        self._seen: set[tuple[Path, int]] = set()
        self._run = RunLayout(Path())

    def follow(self, run_folder: Path) -> None:
        """Before a run starts. What its folder holds by then is an earlier run's, or is kept at the end."""
        self._run, self._rivals = RunLayout(run_folder), dict(self._kept)
        self._seen = {version for _, version in self._best_models()}

    def flush(self) -> None:
        with self._lock:
            for folder, version in self._best_models():
                if version not in self._seen and self._keep(folder):
                    self._seen.add(version)

    def finish(self, result: TrainingResult) -> dict[str, Path]:
        """After a run. Returns the files in the project, by behavior."""
        for name in result.best_models:
            self._keep(self._run.behavior(name))
        return {name: kept.path for name, kept in self._kept.items()}

    def say_what_to_drag(self) -> None:
        reader = AgentReader(Project(self._project.assets))  # anew, as the user has worked on meanwhile
        shown = self._project.name
        for text in self._failures.values():
            logger.warning(text)
        if not (self._kept or self._failures):
            logger.info("Nothing was learned yet, so no model was put into %s.", self._project.assets)
        for name, kept in self._kept.items():
            if name in self._replaced:
                copy, before = self._replaced[name]
                logger.info(f"The model before, {_describe(before)}, is kept as {shown(copy)}.")
                earlier, score = self._earlier_scores.get(kept.path, -math.inf), kept.rank[1]
                if earlier > score > -math.inf:
                    logger.warning(
                        f"It scored {earlier:.3g} in its training, and the new one only {score:.3g}. "
                        "If the game is the same, you may want to copy it back."
                    )
            source = f", {_describe(origin)}" if (origin := _origin(kept.content)) else ""
            logger.info(f"{shown(kept.path)} is the best model of {name}{source}.")
            agents = [each for each in reader.behaviors.get(name, ()) if each.behavior_type != HEURISTIC_ONLY]
            places = {each.model_set_in: each.name for each in agents if each.model != kept.path}
            for file, owner in list(places.items())[:_PLACES_SHOWN]:
                where = f"'{owner}'" if owner else "the agent"
                logger.info(f"Drag it onto Model in the Behavior Parameters of {where}, in {shown(file)}.")
            if (more := len(places) - _PLACES_SHOWN) > 0:
                logger.info(f"{more} more files have such agents. doctor --project lists them.")
            elif not agents:
                logger.info("Drag it onto Model in the agent's Behavior Parameters.")
            elif not places:
                logger.info("It is in the Model slot already: press Play.")

    def _best_models(self) -> Iterator[tuple[BehaviorLayout, tuple[Path, int]]]:
        for folder in self._run.subfolders():
            with suppress(OSError):
                yield folder, (folder.best_checkpoint, folder.best_checkpoint.stat().st_mtime_ns)

    def _keep(self, folder: BehaviorLayout) -> bool:
        """Returns whether it is done. Unity holds a file while it imports it, so a failure is tried again."""
        name = folder.name
        try:
            content, best = folder.best_model.read_bytes(), Checkpoint.read(folder.best_checkpoint)
            rank = sum((best.lessons or {}).values()), -math.inf if best.score is None else best.score
            kept = _Kept(self._path_for(name), content, rank)
            if (rival := self._rivals.get(name)) and rival.rank >= rank:
                kept = rival._replace(path=kept.path)
            self._write(name, kept)
        except (OSError, DojoError) as error:
            text = (
                f"The project does not have the best model of {name}, which is {folder.best_model}. {error}"
            )
            if name not in self._failures:
                logger.warning(text)
            self._failures[name] = text
            return False
        self._kept[name] = kept
        self._failures.pop(name, None)
        return True

    def _path_for(self, name: str) -> Path:
        """The first name that is free or holds a model of ours for this behavior: the same each time."""
        for number in count(1):
            path = self._folder / f"{name}{f' {number}' * (number > 1)}.onnx"
            origin = _origin(path.read_bytes()) if path.is_file() and not path.is_symlink() else None
            if (origin and origin.behavior == name and not origin.derived) or not (
                path.exists() or path.is_symlink()
            ):
                return path
        raise AssertionError

    def _write(self, name: str, kept: _Kept) -> None:
        present = kept.path.read_bytes() if kept.path.exists() else b""
        if present == kept.content:
            return
        ours = self._kept[name].content if name in self._kept else b""
        if present != ours and (origin := _origin(present)):  # --force may have removed its other copy
            copy = (
                self._folder / EARLIER / f"{kept.path.stem} step {origin.step} {present[-8:].decode()}.onnx"
            )
            write_whole(copy, present)
            self._replaced[name] = copy, origin
        write_whole(kept.path, kept.content, hidden=True)


def say_what_to_copy(results: Sequence[TrainingResult]) -> None:
    """The last lines of a run without `--project`."""
    for model in results[0].best_models.values() if len(results) == 1 else ():
        logger.info(
            "To use %s, copy it into Assets and drag it onto Model in the agent's Behavior Parameters. "
            "--project PATH does the copying.",
            model,
        )


def _scores(folder: Path, results: Path) -> Iterator[tuple[Path, float]]:
    """Of the models in the folder whose runs are still there."""
    for path in folder.glob("*.onnx"):
        with suppress(OSError, DojoError):
            if origin := _origin(content := path.read_bytes()):
                home = RunLayout(results / origin.run).behavior(origin.behavior)
                score = Checkpoint.read(home.best_checkpoint).score
                if score is not None and home.best_model.read_bytes() == content:
                    yield path, score


def _origin(content: bytes) -> Metadata | None:
    """None unless the file is exactly as we wrote it."""
    whole = CHECKSUM_KEY.encode() in content[-100:] and not fails_checksum(content)
    return read_metadata(onnx.load_from_string(content)) if whole else None


def _describe(origin: Metadata) -> str:
    return f"from step {origin.step:,} of run {origin.run or '?'}"
