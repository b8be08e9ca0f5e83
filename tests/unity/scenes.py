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
    model_areas: int  # how many the shipped model plays, as convolutions are slow without Burst
    model_score: float  # the least mean episode reward of the shipped model
    training: dict  # a short run's settings
    interruptions: frozenset = frozenset({False, True})  # the kinds of ending that the parity run must meet
    # Where test_rules_parity.py plays the ten thousand actions, the twins play fewer areas and decisions.
    areas: int | None = None
    decisions: int | None = None


ONE_OR_TWO_UPDATES = {
    "trainer_type": "ppo",
    "max_steps": 150,
    "time_horizon": 8,
    "hyperparameters": {"batch_size": 32, "buffer_size": 64, "num_epoch": 1},
}

SCENES = [
    Scene(
        "maze",
        DOJO / "Maze/Maze.unity",
        DOJO / "Maze/Models/Maze.onnx",
        tolerance=0,
        parameters={"textbook_reward": 1},
        model_areas=8,
        model_score=0.939,
        training={"trainer_type": "dqn", "max_steps": 600, "hyperparameters": {"buffer_init_steps": 200}},
    ),
    Scene(
        "ball",
        DOJO / "Ball/3DBall.unity",
        DOJO / "Ball/Models/3DBall.onnx",
        tolerance=1e-3,  # float32 rounding, integrated twice over a 100 s episode
        parameters={"gravity": 4, "scale": 2.5, "mass": 7},
        model_areas=3,
        model_score=99,
        training={
            "trainer_type": "fast_ppo",
            "max_steps": 1000,
            "hyperparameters": {"batch_size": 64, "buffer_size": 256},
        },
    ),
    Scene(
        "arcade",
        DOJO / "Arcade/Arcade.unity",
        DOJO / "Arcade/Models/Arcade.onnx",
        tolerance=1e-6,  # far below a byte step, so the screens are equal byte for byte
        parameters={"life_ends_episode": 1},
        model_areas=1,
        model_score=20,
        training=ONE_OR_TWO_UPDATES,
        areas=3,
        decisions=600,
    ),
    Scene(
        "race",
        DOJO / "Race/Race.unity",
        DOJO / "Race/Models/Race.onnx",
        tolerance=1e-5,
        parameters={"circuit": 1, "wall_penalty": 0.01},
        model_areas=1,
        model_score=220,
        training=ONE_OR_TWO_UPDATES,
        interruptions=frozenset({True}),
        areas=3,
        decisions=1010,
    ),
    Scene(
        "race-vision",
        DOJO / "Race/RaceVision.unity",
        DOJO / "Race/Models/RaceVision.onnx",
        tolerance=1e-5,
        parameters={"circuit": 1, "wall_penalty": 0.01},
        model_areas=1,
        model_score=220,
        training=ONE_OR_TWO_UPDATES,
        interruptions=frozenset(),  # its episodes are those of the scene above
        areas=3,
        decisions=50,
    ),
]

each_scene = pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.sim)
