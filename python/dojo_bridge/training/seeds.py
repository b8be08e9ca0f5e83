"""The runs of `train --seeds`: one for each seed, in folders within that of the run id."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dojo_trainers.config.run_config import RunConfig, read_config
from dojo_trainers.core.errors import DojoError
from dojo_trainers.logs.logger import LogOutput
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.results.layout import RunLayout, SweepLayout
from dojo_trainers.results.staging import Takeover, open_run

MOST_SEEDS = 1000


def seed_configs(
    source: Path | str | Mapping[str, Any], flags: Mapping[str, Any], seeds: Sequence[int]
) -> list[RunConfig]:
    """Checks every folder first, so that the last seed is not refused after hours."""
    _refuse_bad_seeds(seeds, flags)
    whole = read_config(source, flags).checkpoint_settings
    if whole.inference:
        raise DojoError("--inference plays one run until it is stopped. Leave out --seeds.")
    folder = open_run(whole.run_folder)
    if folder.configuration.exists() or folder.saved_behaviors() or SweepLayout(folder.path).record.exists():
        raise DojoError(f"{folder.path} holds a run without --seeds, or a sweep. Choose another --run-id.")

    runs = [open_run(folder.seed(seed).path) for seed in seeds]
    begun = [whole.resume and bool(run.weights()) for run in runs]
    if whole.resume and not any(begun):
        raise DojoError(
            f"None of these seeds has a checkpoint in {whole.run_folder}. Leave out --resume to start them."
        )
    configs = []
    for seed, run, resume in zip(seeds, runs, begun, strict=True):
        own: dict[str, Any] = {"seed": seed, "run_id": f"{whole.run_id}/{run.path.name}"}
        if whole.resume and not resume:  # it was not reached, or was killed before its first checkpoint
            own |= {"resume": False, "load_model": False, "force": True}
        configs.append(config := read_config(source, {**flags, **own}))
        start = config.checkpoint_settings
        RunFolder(start.run_folder, start.resume).check_start(start.force)
    return configs


class LaterSeeds(LogOutput):
    """With `--force`, removes the earlier runs of the later seeds once the first seed has saved.

    After an interruption, `--resume` would take them for this experiment's.
    """

    def __init__(self, configs: Sequence[RunConfig]) -> None:
        self._first, *self._later = (RunLayout(each.checkpoint_settings.run_folder) for each in configs)
        self._earlier = self._times_of_saves()

    def flush(self) -> None:
        if self._later and self._times_of_saves() - self._earlier:
            for takeover in map(Takeover, self._later):
                with takeover.held():
                    takeover.set_aside()
                    takeover.commit()
            self._later = []

    def _times_of_saves(self) -> set[int]:
        run = self._first
        return {run.behavior(name).checkpoint.stat().st_mtime_ns for name in run.saved_behaviors()}


def _refuse_bad_seeds(seeds: Sequence[int], flags: Mapping[str, Any]) -> None:
    if "seed" in flags:
        raise DojoError("Give --seed or --seeds, not both.")
    if not 0 < len(seeds) <= MOST_SEEDS:
        raise DojoError(f"--seeds takes from 1 to {MOST_SEEDS:,} seeds, such as --seeds 1 2 3.")
    if min(seeds) < 0 or len(set(seeds)) < len(seeds):
        raise DojoError(f"--seeds must all differ and be at least 0, not {' '.join(map(str, seeds))}.")
