"""Scoring exported models as Unity would run them, for programs that need less than `evaluate`."""

from pathlib import Path
from typing import Any

from dojo_bridge.evaluation.evaluate import Arena
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.score import Score
from dojo_bridge.model_check.model import Model
from dojo_trainers.core.errors import DojoError

__all__ = ["Model", "Score", "play_sim"]


def play_sim(model_path: Path | str, sim: str, *, episodes: int, **keywords: Any) -> Score:
    """The score that `eval --sim` gives a model. `keywords` are those of `mlagents_dojo.evaluate`."""
    for name in {"opponent", "video", "record", "random", "scripted", "at_least", "baseline"}.intersection(
        keywords
    ):
        raise DojoError(f"play_sim only scores one model. For {name}, use mlagents_dojo.evaluate.")
    options = EvaluationOptions.of({"models": [model_path], "sim": sim, "episodes": episodes, **keywords})
    with Arena(options) as arena:
        return arena.score(str(model_path))
