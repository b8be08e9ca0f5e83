"""`explain`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import write_whole

if TYPE_CHECKING:
    from dojo_bridge.explanation.explain import Explanation


def explain(
    model: str | Path,
    output: str | Path | None = "explain.html",
    *,
    project: str | Path | None = None,
    others: Mapping[str, str | Path] | None = None,
    episodes: int = 30,
    deterministic: bool = False,
    max_steps: int | None = None,
    default_parameters: bool = False,
    **scene: Any,
) -> Explanation:
    """Writes one HTML page on how any ML-Agents model plays, as `mlagents-dojo explain` does.

    With neither `sim` nor `env`, it waits for Play in the Editor.

    Args:
        model: An .onnx file, or a run's folder for its best model.
        output: The .html file to write, or None for no page.
        project: The Unity project's folder, which names the rays, tags and values.
        others: An .onnx file, "random" or "idle" for other behaviors of the scene, as for `evaluate`.
        episodes: How many to play, up to 1,000.
        deterministic: Take the best action, as Deterministic Inference does.
        max_steps: Cut each episode off after this many decisions. The default is 10,000.
        default_parameters: Leave out the environment parameters that the model trained with.
        **scene: Any other flag of the command, such as `sim`, `env` or `behavior`. `--set` is `parameters`.

    Returns:
        The `findings`, and the `actions`, `endings`, `timelines`, `senses` and `cost` behind them.
        `evaluation` is what `evaluate` returns.
    """
    keywords = {name: value for name, value in locals().items() if name not in ("model", "output", "project")}
    from dojo_bridge.evaluation.entrants import find_model
    from dojo_bridge.explanation import explain as engine

    page = None if output is None else Path(output)
    if page and (page.suffix.lower() not in (".html", ".htm") or page.is_dir()):
        raise DojoError(f"--output must name an .html file, not {page}.")
    keywords |= keywords.pop("scene") | {"models": [find_model(Path(model), scene.get("behavior"))]}
    options = engine.ExplanationOptions.of(keywords)
    explanation = engine.explain(options, None if project is None else Path(project), films=page is not None)
    if page:
        from dojo_bridge.report.explanation import explanation_page

        write_whole(page, explanation_page(explanation).encode(errors="replace"))
    return replace(explanation, page=page)
