"""`evaluate`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dojo_trainers.core.errors import DojoError

if TYPE_CHECKING:
    from dojo_bridge.evaluation.result import EvaluationResult
    from dojo_bridge.evaluation.scan import Scan
    from dojo_bridge.evaluation.standings import Standings


def evaluate(
    model: str | Path | Sequence[str | Path] | None = None,
    *,
    opponent: str | Path | None = None,
    others: Mapping[str, str | Path] | None = None,
    episodes: int = 30,
    deterministic: bool = False,
    epsilon: float = 0.0,
    max_steps: int | None = None,
    default_parameters: bool = False,
    random: bool = False,
    scripted: bool = False,
    video: str | Path | None = None,
    fps: float | None = None,
    record: str | Path | None = None,
    at_least: float | None = None,
    baseline: str | Path | None = None,
    **scene: Any,
) -> EvaluationResult | Standings | Scan:
    """Scores any ML-Agents model, as `mlagents-dojo eval` does.

    With neither `sim` nor `env`, it waits for Play in the Editor.

    Args:
        model: An .onnx file. A list of them, or a run's folder, is ranked. Without one, `scripted` scores
            the scripted player alone.
        opponent: An .onnx file, "random" or "scripted", against which each model plays a match.
        others: An .onnx file, "random" or "idle" for other behaviors of the scene, by their names. The
            default is their models from the same run.
        episodes: How many to play.
        deterministic: Take the best action, as Deterministic Inference does.
        epsilon: The share of decisions made at random.
        max_steps: Cut each episode off after this many decisions. The default is 10,000.
        default_parameters: Leave out the environment parameters that the model trained with.
        random: Score random play too.
        scripted: Score the scripted player of a built-in game, and random play, too.
        video: A .gif file for the first episode.
        fps: Decisions a second in the video. The default is 10.
        record: A .demo file for the episodes of the model, or else of the scripted player.
        at_least: Fail if the mean reward, or in a match the share of the points, is below this by more
            than luck.
        baseline: What `--json` printed earlier. Fail if the score is below that by more than luck.
        **scene: Any other flag of the command, such as `sim`, `env` or `behavior`. `--set` is `parameters`,
            where a value may be a list or a range too.

    Returns:
        The model's `mean` reward, its 95% `interval`, each episode's `rewards`, and the `scores` of all
        who played. Several models, or an opponent, give their `ranking`, the `best`, and those `tied` with
        it; matches also give the best's `tally` of wins, draws and losses. `passed` is false if the model
        fell short. A list or a range gives the `settings`, with their `means` and `results`. Printing a
        result gives the command's table.
    """
    keywords = {name: value for name, value in locals().items() if name not in ("model", "scene")} | scene
    from dojo_bridge.evaluation import evaluate as engine
    from dojo_bridge.evaluation.entrants import find_models
    from dojo_bridge.evaluation.options import EvaluationOptions
    from dojo_bridge.evaluation.scan import read_settings

    if isinstance(model, Mapping):
        raise DojoError(f"evaluate takes the model of one behavior. Choose it from {list(model)}.")
    given = [model] if isinstance(model, str | Path) else list(model or ())
    models = find_models(list(map(Path, given)), scene.get("behavior"))
    parameters = scene.get("parameters")
    if isinstance(parameters, Mapping) and (settings := read_settings(parameters)):
        keywords["parameters"] = {**parameters, **settings[0]}
        return engine.scan(EvaluationOptions.of(keywords | {"models": models}), settings)
    return engine.evaluate(EvaluationOptions.of(keywords | {"models": models}))
