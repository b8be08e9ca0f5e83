"""`doctor`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from dojo_trainers.core.errors import DojoError

if TYPE_CHECKING:
    from dojo_bridge.doctor.diagnosis import Diagnosis


def doctor(
    *,
    project: str | Path | None = None,
    seconds: float | None = None,
    write: str | Path | None = None,
    **scene: Any,
) -> Diagnosis:
    """Plays a scene at random and says what may keep it from being learned, as `mlagents-dojo doctor` does.

    With no `project`, `sim` or `env`, it waits for Play in the Editor.

    Args:
        project: A Unity project's folder. Its scenes, prefabs and scripts are read, and nothing is played.
        seconds: The longest that it plays. It stops sooner once it has seen enough. The default is 30.
        write: A new .yaml file for a starting config.
        **scene: Any other flag of the command, such as `sim`, `env` or `behavior`. `--set` is `parameters`.

    Returns:
        The `findings` by behavior, each with its `kind`, `problem` and `cure`, the scene's `steps_a_second`,
        and the starting `config`. Printing it gives the command's text.
    """
    if project is not None:
        from dojo_bridge.doctor.project import examine_project
        from dojo_bridge.envs.options import SingleSceneOptions

        if write or seconds is not None:
            flag = "--write" if write else "--seconds"
            raise DojoError(f"{flag} needs a scene that is played. Leave out --project.")
        options = SingleSceneOptions.of(scene)
        options.refuse_unplayed("with --project, which plays nothing", "behavior")
        return examine_project(project, options.behavior)
    from dojo_bridge.doctor.examine import DoctorOptions, examine

    return examine(DoctorOptions.of({"seconds": seconds, "write": write, **scene}))
