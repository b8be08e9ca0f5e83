"""The project's scenes, and what each is held to. Every check in this folder runs over this table."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.unity.project import DOJO


@dataclass(frozen=True)
class Scene:
    sim: str  # its Python twin
    path: Path
    model: Path
    tolerance: float  # between the twins' observations and rewards
    parameters: dict[str, float]  # environment parameters, all off their defaults
    model_decisions: int  # enough for every agent to finish an episode
    model_score: float  # the least mean episode reward of the shipped model
    training: dict  # a short run's settings
    interruptions: frozenset = frozenset({False, True})  # the kinds of ending that the parity run must meet


SCENES = [
    Scene(
        "maze",
        DOJO / "Maze/Maze.unity",
        DOJO / "Maze/Models/Maze.onnx",
        tolerance=0,
        parameters={"textbook_reward": 1},
        model_decisions=12,
        model_score=0.939,
        training={
            "trainer_type": "ppo",
            "max_steps": 1000,
            "hyperparameters": {"batch_size": 64, "buffer_size": 256},
        },
    ),
    Scene(
        "ball",
        DOJO / "Ball/3DBall.unity",
        DOJO / "Ball/Models/3DBall.onnx",
        tolerance=1e-3,  # float32 rounding, integrated twice over a 100 s episode
        parameters={"gravity": 4, "scale": 2.5, "mass": 7},
        model_decisions=1000,
        model_score=99,
        training={
            "trainer_type": "ppo",
            "max_steps": 1000,
            "hyperparameters": {"batch_size": 64, "buffer_size": 256},
        },
    ),
]

each_scene = pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.sim)
