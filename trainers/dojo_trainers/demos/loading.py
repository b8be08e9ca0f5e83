"""All the demonstrations at a path, checked against a behavior."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor, match_sensors
from dojo_trainers.demos.reading import Demonstration, read_demo
from dojo_trainers.experience import Experience, Rows
from dojo_trainers.storage.pictures import compact, concatenate

logger = logging.getLogger(__name__)


def find_demos(*paths: Path) -> list[Path]:
    """Each path is a file, or a folder of them. A file that is named twice counts once."""
    found: dict[Path, Path] = {}
    for path in paths:
        files = sorted(path.glob("*.demo")) if path.is_dir() else [path]
        if not files or not path.exists():
            raise DojoError(f"There is no .demo file at {path.absolute()}.")
        found |= {file.resolve(): file for file in files}
    return list(found.values())


def load_demos(path: Path | str, spec: BehaviorSpec, memory_size: int = 0) -> Experience:
    """One stretch for each episode, with the sensors of `spec` as the game sends them.

    Continuous actions are as the game got them, and memories and log-probabilities are zero.
    """
    return join_demos({file: read_demo(file) for file in find_demos(Path(path))}, spec, memory_size)


def join_demos(
    demos: dict[Path, Demonstration], spec: BehaviorSpec, memory_size: int = 0, owner: str = "the scene"
) -> Experience:
    """`owner` says in a refusal whose `spec` it is."""
    fitted = []
    for file, demo in demos.items():
        warn_of_damage(file, demo)
        try:
            fitted.append(fit_demo(demo, spec, owner))
        except DojoError as error:
            raise DojoError(f"{file} does not fit {owner}: {error}. Record it again.") from error
    parts = [demo.experience for demo in demos.values()]
    rewards = np.concatenate([part.rows.rewards for part in parts])
    observations = [concatenate(sensor) for sensor in zip(*fitted, strict=True)]
    rows = Rows.without_actions(
        spec, observations, np.zeros((len(rewards), memory_size), np.float32), rewards
    )
    for column in ("masks", "continuous", "discrete"):
        np.concatenate([getattr(part.rows, column) for part in parts], out=getattr(rows, column))
    lengths = np.concatenate([part.lengths for part in parts])
    endings = np.concatenate([part.endings for part in parts])
    return replace(parts[0], rows=rows, lengths=lengths, endings=endings, episodes=np.arange(len(lengths)))


def warn_of_damage(file: Path, demo: Demonstration) -> None:
    if demo.damage:
        logger.warning(f"{file}: {demo.damage} Only those are used.")


def fit_demo(demo: Demonstration, spec: BehaviorSpec, owner: str) -> list[np.ndarray]:
    """The demonstration's observations for each sensor of `spec`, or a refusal that names the misfit."""
    recorded, rows = demo.spec, demo.experience.rows
    if (recorded.continuous_size, recorded.branches) != (spec.continuous_size, spec.branches):
        raise DojoError(f"it has {recorded.describe_actions()}, and {owner} has {spec.describe_actions()}")
    sources = match_sensors(recorded.sensors, spec.sensors)
    unused = [sensor for at, sensor in enumerate(recorded.sensors) if at not in sources and sensor.size]
    observations = []
    for sensor, source in zip(spec.sensors, sources, strict=True):
        if source is not None and recorded.sensors[source].shape == sensor.shape:
            observations.append(compact(rows.observations[source]))
        elif not sensor.size:
            observations.append(np.zeros((len(rows.rewards), *sensor.shape), np.float32))
        else:
            others = unused if source is None else [recorded.sensors[source]]
            instead = f"has {_list(others)} in its place" if others else "lacks it"
            raise DojoError(f"{owner} has the sensor {sensor}, and the recording {instead}")
    if unused:
        raise DojoError(f"the recording has the sensor {_list(unused)}, which {owner} lacks")
    return observations


def _list(sensors: Sequence[Sensor]) -> str:
    return ", ".join(map(str, sensors))
