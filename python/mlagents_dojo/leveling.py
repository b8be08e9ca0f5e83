"""`levels`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dojo_trainers.core.errors import DojoError

if TYPE_CHECKING:
    from dojo_bridge.levels.result import LevelsResult


def levels(
    model: str | Path,
    targets: Mapping[str, float],
    output: str | Path | None = None,
    *,
    opponent: str | Path | None = None,
    others: Mapping[str, str | Path] | None = None,
    episodes: int | None = None,
    max_steps: int | None = None,
    default_parameters: bool = False,
    **scene: Any,
) -> LevelsResult:
    """Writes weaker versions of any ML-Agents model, as `mlagents-dojo levels` does.

    With neither `sim` nor `env`, it waits for Play in the Editor.

    Args:
        model: An .onnx file, or a run's folder for its best model.
        targets: Each level's name, with its percentage of the way from random play to the model.
        output: The folder for the levels. The default is the model's.
        opponent: An .onnx file, "random" or "scripted", against which to measure in a game of teams. The
            default is the model itself.
        others: An .onnx file, "random" or "idle" for other behaviors of the scene, as in `evaluate`.
        episodes: The most episodes for each measurement. The default is 4,000, or as many as fit into
            250,000 decisions of Unity or 1,000,000 of a sim.
        max_steps: Cut each episode off after this many decisions. The default is 10,000.
        default_parameters: Leave out the environment parameters that the model trained with.
        **scene: Any other flag of the command, such as `sim`, `env` or `behavior`. `--set` is `parameters`.

    Returns:
        The `paths` of the files by name, and the `levels` with their `scores` on new episodes. Printing it
        gives the command's table.
    """
    from dojo_bridge.envs.options import SingleSceneOptions
    from dojo_bridge.evaluation.entrants import find_model
    from dojo_bridge.evaluation.options import EvaluationOptions
    from dojo_bridge.levels.making import make_levels
    from dojo_bridge.levels.measuring import FIRST_BATCH

    behavior = SingleSceneOptions.of(scene).behavior  # which refuses eval's own keywords
    model, first = find_model(Path(model), behavior), FIRST_BATCH if episodes is None else episodes
    rules = {"opponent": opponent, "others": others, "max_steps": max_steps, "episodes": first}
    options = EvaluationOptions.of(
        {**scene, **rules, "models": [model], "default_parameters": default_parameters}
    )
    if options.episodes < FIRST_BATCH:
        raise DojoError(f"--episodes must be {FIRST_BATCH} or more, as fewer cannot calibrate a level.")
    folder = model.parent if output is None else Path(output)
    return make_levels(options, targets, folder, episodes and options.episodes)
