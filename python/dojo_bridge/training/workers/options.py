"""From the flags of `train` to what the workers are to play."""

import logging
from collections.abc import Iterator

from dojo_bridge.cluster.relay import check_cluster
from dojo_bridge.envs.addresses import LOOPBACK
from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.envs.ports import MOST_PLAYERS
from dojo_bridge.training.workers.messages import Assignment
from dojo_trainers.config.run_config import RunConfig
from dojo_trainers.core.errors import DojoError

MOST_WORKERS = 512


def assignment_for(workers: int, address: str | None, config: RunConfig, scene: SceneOptions) -> Assignment:
    """Checks what can be checked before a worker starts."""
    if type(workers) is not int or not 1 <= workers <= MOST_WORKERS:
        raise DojoError(f"--workers takes a whole number from 1 to {MOST_WORKERS}, not {workers!r}.")
    if scene.in_editor:
        raise DojoError("--workers needs --env or --sim, as the Editor cannot run several times.")
    if scene.listen != LOOPBACK:
        raise DojoError("--listen has no use with --workers, whose players dial their own machine.")
    if scene.num_envs > MOST_PLAYERS:
        raise DojoError(f"--num-envs counts each worker's players, and {MOST_PLAYERS} is the most.")
    for name in (*scene.sims, *_custom_encoders(config)):
        if str(name).startswith("__main__:"):
            raise DojoError(f"Workers cannot import {name} from a script or notebook. Move it to a module.")
    if address is not None:
        check_cluster(address)
    return Assignment(scene, logging.getLogger(__name__).getEffectiveLevel())


def _custom_encoders(config: RunConfig) -> Iterator[str]:
    for entry in (config.default_settings, *config.behaviors.values()):
        yield from (entry.get("hyperparameters", {}).get("custom_encoders") or {}).values()
