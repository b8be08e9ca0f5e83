"""`doctor`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dojo_bridge.doctor.examine import Diagnosis


def doctor(*, seconds: float = 30.0, write: str | Path | None = None, **scene: Any) -> Diagnosis:
    """Plays a scene at random and says what may keep it from being learned, as `mlagents-dojo doctor` does.

    With neither `sim` nor `env`, it waits for Play in the Editor.

    Args:
        seconds: The longest that it plays. It stops sooner once it has seen enough.
        write: A new .yaml file for a starting config.
        **scene: Any other flag of the command, such as `sim`, `env` or `behavior`. `--set` is `parameters`.

    Returns:
        The `findings` by behavior, each with its `kind`, `problem` and `cure`, the scene's `steps_a_second`,
        and the starting `config`. Printing it gives the command's text.
    """
    from dojo_bridge.doctor.examine import DoctorOptions, examine

    return examine(DoctorOptions.of({"seconds": seconds, "write": write, **scene}))
