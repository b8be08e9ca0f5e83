"""Each run's evaluation score: what its model earns, which the reward in training may not show."""

import json
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from dojo_bridge.evaluation.scorer import GROUP_REWARD
from dojo_bridge.evaluation.sim import play_sim
from dojo_bridge.report.runs import StoredRun
from dojo_trainers.errors import DojoError

EPISODES = 30
LONGEST_EPISODE = 10_000  # decisions
PERIODIC = "Evaluation/Cumulative Reward"


class RunScore(NamedTuple):
    mean: float
    source: str  # completes "The evaluation of this run is ..."


def run_score(run: StoredRun, sim: str | None, best: bool) -> RunScore | None:
    """By playing, where there is a game, since all runs then meet the same episodes."""
    if any(key.startswith("self_play.") for key in run.settings):  # a score depends on the opponent
        return None
    return (_played(run, sim, best) if sim else None) or _saved(run) or _periodic(run)


def _played(run: StoredRun, sim: str, best: bool) -> RunScore | None:
    with suppress(DojoError):  # a model that is missing or does not fit is named in the place of its pictures
        score = play_sim(run.model(best), sim, episodes=EPISODES, max_steps=LONGEST_EPISODE)
        model = "best" if best else "last"
        source = (
            f"the {model} model's mean reward in {EPISODES} episodes of {sim}, with its default parameters"
        )
        return RunScore(score.mean + float(np.mean(score.stats.get(GROUP_REWARD, 0.0))), source)
    return None


def _saved(run: StoredRun) -> RunScore | None:
    """What `eval --json` printed, as a sweep keeps it. A model that was trained on since outdates it."""
    folder = run.folder.parent
    path = folder / "run_logs" / "evaluation.json"
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        result = json.loads(path.read_bytes())
        is_trial = (folder / "trial.yaml").exists()  # whose files arrive in any order
        current = is_trial or path.stat().st_mtime >= run.model(best=False).stat().st_mtime
        of_this_behavior = PureWindowsPath(result["model"]).stem.removesuffix("-best") == run.behavior
        if current and of_this_behavior:
            mean = float(result["mean_reward"]) + result["stats"].get(GROUP_REWARD, 0.0)
            return RunScore(mean, "the mean reward in run_logs/evaluation.json")
    return None


def _periodic(run: StoredRun) -> RunScore | None:
    curve = run.curves.get(PERIODIC)
    return curve and RunScore(float(curve.values[-1]), "the last one that eval_interval made in training")
