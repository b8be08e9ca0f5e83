"""Each run's evaluation score: what its model earns, which the reward in training may not show."""

import json
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import NamedTuple

from dojo_bridge.judging import play_sim
from dojo_bridge.report.runs import StoredRun
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.statistics import EVALUATION_REWARD, GROUP_REWARD

EPISODES = 30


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
        mean, model = play_sim(run.model(best), sim, episodes=EPISODES).mean, "best" if best else "last"
        return RunScore(
            mean, f"the {model} model's mean reward in {EPISODES} episodes of {sim}, as it trained"
        )
    return None


def _saved(run: StoredRun) -> RunScore | None:
    """What `eval --json` printed, as a sweep keeps it. A model that was trained on since outdates it."""
    files = run.files.run
    path = files.evaluation
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        result = json.loads(path.read_bytes())
        is_trial = files.trial_config.exists()  # whose files arrive in any order
        current = is_trial or path.stat().st_mtime >= run.model(best=False).stat().st_mtime
        of_this_behavior = PureWindowsPath(result["model"]).stem.removesuffix("-best") == run.behavior
        if current and of_this_behavior:
            apart = 0.0 if result.get("includes_group_reward") else result["stats"].get(GROUP_REWARD, 0.0)
            source = f"the mean reward in {path.relative_to(files.path).as_posix()}"
            return RunScore(float(result["mean_reward"]) + apart, source)
    return None


def _periodic(run: StoredRun) -> RunScore | None:
    curve = run.curves.get(EVALUATION_REWARD)
    return curve and RunScore(float(curve.values[-1]), "the last one that eval_interval made in training")
