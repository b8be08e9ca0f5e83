"""What each part of `auto`'s recipe is worth: the steps to the mark without it, against those with it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from statistics import geometric_mean
from typing import Any
from unittest.mock import patch

from benchmarks.suite.records import baseline, record_path, records
from benchmarks.suite.training import train
from dojo_trainers.algorithms import auto, auto_schedules
from dojo_trainers.algorithms.auto_recipes import Recipe, recipe_for

MOST_STEPS = 42_000  # a run that is not at the mark by then counts as this many
SETTINGS = {"max_steps": MOST_STEPS, "threaded": False, "hyperparameters": {"updates_per_step": 0.5}}

# What takes each part out of the recipe.
WITHOUT: Mapping[str, Mapping[str, Any]] = {
    "nothing": {},
    "random-start": {"exploration_steps": 1},
    "novelty": {},
    "three-steps": {"keys": {"n_step": 1}},
    "optimism": {"optimism": 0.0},
    "growing-horizon": {"first_horizon": 1000},
    "blur": {"most_blur": 0.0},
    "recency": {"favours_recent": False},
    "early-steps": {"favours_early": False},
    "averaged-actor": {"averaged_share": 0.0, "targets_from_actor": False},
}


def _train_without(part: str, game: str, seed: int) -> None:
    def lesser_recipe(*scene: Any) -> Recipe:
        return recipe_for(*scene)._replace(**WITHOUT[part])

    with ExitStack() as patches:
        patches.enter_context(patch.object(auto, "recipe_for", lesser_recipe))
        if part == "novelty":
            patches.enter_context(patch.object(auto_schedules, "novelty", lambda *_: 0.0))
        train(game, "auto", seed, SETTINGS, to_mark=True).save(record_path(game, f"without-{part}", seed))


def _steps(part: str, game: str) -> float:
    mark = baseline(game).mark
    return geometric_mean(min(run.steps_to(mark), MOST_STEPS) for run in records(game, f"without-{part}"))


def ablate(games: Sequence[str], seeds: Sequence[int], parts: Sequence[str]) -> None:
    print("| Without |", " | ".join(games), "| Geometric mean |")
    for part in dict.fromkeys(["nothing", *parts]):
        for game in games:
            for seed in seeds:
                if not record_path(game, f"without-{part}", seed).exists():
                    _train_without(part, game, seed)
        ratios = [_steps(part, game) / _steps("nothing", game) for game in games]
        print(f"| {part} |", *(f"{each:.2f} |" for each in [*ratios, geometric_mean(ratios)]), flush=True)
