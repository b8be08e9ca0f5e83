"""Train, score and export Unity ML-Agents from Python.

    import mlagents_dojo as dojo

    result = dojo.train("config/dqn.yaml", run_id="maze", sim="maze", seed=1)
    dojo.evaluate(result.models["Maze"], sim="maze", deterministic=True).mean

Each function does what the command of its name does, and each flag is a keyword: `--run-id` is `run_id`.
A fault that you can mend is raised as a `DojoError`.
"""

from dojo_sims.game import GameError
from dojo_sims.side_channel import IncomingMessage, OutgoingMessage, SideChannel
from dojo_trainers.errors import DojoError
from mlagents_dojo.checking import CheckResult, check
from mlagents_dojo.cloning import CloneResult, clone
from mlagents_dojo.diagnosing import doctor
from mlagents_dojo.environments import gym_env, parallel_env, to_sb3, vector_env
from mlagents_dojo.evaluating import evaluate
from mlagents_dojo.exporting import export, export_policy
from mlagents_dojo.reporting import report
from mlagents_dojo.training import TrainingInterrupted, train

__all__ = [
    "CheckResult",
    "CloneResult",
    "DojoError",
    "GameError",
    "IncomingMessage",
    "OutgoingMessage",
    "SideChannel",
    "TrainingInterrupted",
    "check",
    "clone",
    "doctor",
    "evaluate",
    "export",
    "export_policy",
    "gym_env",
    "parallel_env",
    "report",
    "to_sb3",
    "train",
    "vector_env",
]
