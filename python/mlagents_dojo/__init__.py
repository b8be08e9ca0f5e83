"""Train Unity ML-Agents from Python, and use any scene as a Gymnasium or PettingZoo environment.

    import mlagents_dojo as dojo

    result = dojo.train("config/dqn.yaml", run_id="maze", sim="maze", seed=1)
    dojo.evaluate(result.models["Maze"], sim="maze", deterministic=True).mean

    with dojo.vector_env("Builds/Game", num_envs=4) as envs:
        observations, info = envs.reset()

`train`, `evaluate`, `explain`, `levels`, `check`, `export`, `report`, `clone` and `doctor` do what the
commands do, and each flag is a keyword: `--run-id` is `run_id`. `gym_env`, `vector_env`, `parallel_env` and
`to_sb3` open a scene for other libraries, and `export_policy` brings their policies back into Unity.

A fault that you can mend is raised as a `DojoError`.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from dojo_sims.side_channel import IncomingMessage, OutgoingMessage, SideChannel
from dojo_trainers.core.errors import DojoError, GameError
from mlagents_dojo.checking import CheckResult, check
from mlagents_dojo.cloning import CloneResult, clone
from mlagents_dojo.diagnosing import doctor
from mlagents_dojo.environments import gym_env, parallel_env, to_sb3, vector_env
from mlagents_dojo.evaluating import evaluate
from mlagents_dojo.explaining import explain
from mlagents_dojo.exporting import export, export_policy
from mlagents_dojo.leveling import levels
from mlagents_dojo.reporting import report
from mlagents_dojo.training import TrainingInterrupted, train

if TYPE_CHECKING:
    from dojo_bridge.evaluation.result import EvaluationResult
    from dojo_bridge.training.result import TrainingResult
    from dojo_trainers.logs.logger import LogOutput, Summary

__all__ = [
    "CheckResult",
    "CloneResult",
    "DojoError",
    "EvaluationResult",
    "GameError",
    "IncomingMessage",
    "LogOutput",
    "OutgoingMessage",
    "SideChannel",
    "Summary",
    "TrainingInterrupted",
    "TrainingResult",
    "check",
    "clone",
    "doctor",
    "evaluate",
    "explain",
    "export",
    "export_policy",
    "gym_env",
    "levels",
    "parallel_env",
    "report",
    "to_sb3",
    "train",
    "vector_env",
]

_SLOW_TO_IMPORT = {
    "EvaluationResult": "dojo_bridge.evaluation.result",
    "TrainingResult": "dojo_bridge.training.result",
    "LogOutput": "dojo_trainers.logs.logger",
    "Summary": "dojo_trainers.logs.logger",
}

if not TYPE_CHECKING:  # which would take any misspelt name for one of these

    def __getattr__(name: str) -> Any:
        if name not in _SLOW_TO_IMPORT:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        return pkgutil.resolve_name(f"{_SLOW_TO_IMPORT[name]}:{name}")
