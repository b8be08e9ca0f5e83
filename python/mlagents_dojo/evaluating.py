"""`evaluate`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dojo_bridge.evaluation.result import EvaluationResult


def evaluate(
    model: str | Path | None = None,
    *,
    episodes: int = 30,
    deterministic: bool = False,
    epsilon: float = 0.0,
    max_steps: int | None = None,
    agents: int | None = None,
    parameters: Mapping[str, float] | None = None,
    random: bool = False,
    scripted: bool = False,
    video: str | Path | None = None,
    fps: float | None = None,
    record: str | Path | None = None,
    **scene: Any,
) -> EvaluationResult:
    """Scores any ML-Agents model, as `mlagents-dojo eval` does.

    With neither `sim` nor `env`, it waits for Play in the Editor.

    Args:
        model: An .onnx file. Without one, `scripted` scores the scripted player alone.
        episodes: How many to play.
        deterministic: Take the best action, as Deterministic Inference does.
        epsilon: The share of decisions made at random.
        max_steps: Cut each episode off after this many decisions.
        agents: How many play at once in `sim`.
        parameters: Environment parameters, which the command takes as `--set`.
        random: Score random play too.
        scripted: Score the scripted player of `sim`, and random play, too.
        video: A .gif file for the first episode.
        fps: Decisions a second in the video. The default is 10.
        record: A .demo file for the episodes of the model, or else of the scripted player.
        **scene: Where the agents are: `sim` or `env`, and `behavior`, `seed`, `env_args`, `base_port`,
            `listen`, `timeout_wait`, `time_scale` and `no_graphics`.

    Returns:
        The model's `mean` reward, its 95% `interval`, each episode's `rewards`, and the `scores` of all
        who played. Printing it gives the command's table.
    """
    keywords = {name: value for name, value in locals().items() if name != "scene"} | scene
    from dojo_bridge.evaluation import evaluate as playing
    from dojo_bridge.evaluation.options import EvaluationOptions

    return playing.evaluate(EvaluationOptions.of(keywords))
