"""Finding a behavior's checkpoint in the run that `initialize_from` names."""

import logging
from collections.abc import Collection
from pathlib import Path

from dojo_trainers.core.errors import DojoError
from dojo_trainers.results.staging import open_run

logger = logging.getLogger(__name__)


def init_path_in(
    earlier_run: Path, name: str, written: str | None, listed: Collection[str], beside: Collection[str]
) -> str | None:
    """A bare file name that is `written` is looked for in that run.

    `listed` are the config's behaviors, and `beside` those that the scene has shown so far.
    """
    run = open_run(earlier_run)
    path = run.behavior(name).checkpoint
    if written is not None:
        path = path.parent / written if Path(written).name == written else Path(written)
    elif not path.parent.exists():
        trained = run.saved_behaviors()
        # If none of them is still there, the behavior is more likely renamed than new.
        if {*listed, *beside}.intersection(trained) or (trained and not listed):
            logger.warning("%s has only %s, so %s starts untrained.", earlier_run, ", ".join(trained), name)
            return None
        if trained:
            raise DojoError(
                f"Could not initialize from {earlier_run}: it has {', '.join(trained)}, and no "
                f"{name}. If it was renamed, set init_path: {run.behavior(trained[0]).checkpoint}"
            )
    if not (path.is_file() and path.suffix == ".pt"):
        raise DojoError(f"Could not initialize from {path}: there is no such .pt file.")
    return str(path)
