"""The runs of `train --seeds`: one for each seed, in folders within that of the run id."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dojo_trainers.config.run_config import RunConfig, read_config
from dojo_trainers.errors import DojoError
from dojo_trainers.files import SEED_FOLDER
from dojo_trainers.run.folder import RunFolder

MOST_SEEDS = 1000


def seed_configs(
    source: Path | str | Mapping[str, Any], flags: Mapping[str, Any], seeds: Sequence[int]
) -> list[RunConfig]:
    """Checks every folder first, so that the last seed is not refused after hours."""
    _refuse_bad_seeds(seeds, flags)
    whole = read_config(source, flags).checkpoint_settings
    if whole.inference:
        raise DojoError("--inference plays one run until it is stopped. Leave out --seeds.")
    if RunFolder(whole.run_folder, resume=False).configuration.exists():
        raise DojoError(f"{whole.run_folder} holds a run without --seeds. Choose another --run-id.")

    names = [f"{SEED_FOLDER}{seed}" for seed in seeds]
    begun = [whole.resume and any((whole.run_folder / name).glob("*/checkpoint.pt")) for name in names]
    if whole.resume and not any(begun):
        raise DojoError(
            f"None of these seeds has a checkpoint in {whole.run_folder}. Leave out --resume to start them."
        )
    configs = []
    for seed, name, resume in zip(seeds, names, begun, strict=True):
        own: dict[str, Any] = {"seed": seed, "run_id": f"{whole.run_id}/{name}"}
        if whole.resume and not resume:  # it was not reached, or was killed before its first checkpoint
            own |= {"resume": False, "load_model": False, "force": True}
        configs.append(config := read_config(source, {**flags, **own}))
        start = config.checkpoint_settings
        RunFolder(start.run_folder, start.resume).check_start(start.force)
    return configs


def _refuse_bad_seeds(seeds: Sequence[int], flags: Mapping[str, Any]) -> None:
    if "seed" in flags:
        raise DojoError("Give --seed or --seeds, not both.")
    if not 0 < len(seeds) <= MOST_SEEDS:
        raise DojoError(f"--seeds takes from 1 to {MOST_SEEDS:,} seeds, such as --seeds 1 2 3.")
    if min(seeds) < 0 or len(set(seeds)) < len(seeds):
        raise DojoError(f"--seeds must all differ and be at least 0, not {' '.join(map(str, seeds))}.")
