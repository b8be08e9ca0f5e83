"""Training the tasks with a trainer's defaults, for a few tests and for `benchmarks.defaults`."""

import numpy as np

from dojo_bridge.judging import Model
from tests import tasks
from tests.training import score, train

# Recall needs a memory, which is no default. In Endless and OneLegal every policy is the best.
BEST = {
    "StopOrGo": 1,
    "Gamble": 0.5,
    "Doors": 1,
    "FewLegal": -2,
    "Cue": 1,
    "Aim": 1,
    "AimAndPick": 1,
    "Marked": 1,
    "Flip": 1,
    "Grid": 1,
    "Churn": 3,
    "Mixed": 1,
}
TOLERANCE = 0.1
MAX_STEPS = {"dqn": 8000, "reinforce": 200_000, "fast_ppo": 150_000, "fast_sac": 4000}


def can_play(trainer_type, task):
    return trainer_type != "dqn" or not getattr(tasks, task).spec.continuous_size


def default_score(trainer_type, task, max_steps, folder, seed=0):
    """Of the exported model's best actions. In Doors, 1 for the right door, whose worth no episode shows."""
    game = getattr(tasks, task)
    model = train(
        game, {"trainer_type": trainer_type, "max_steps": max_steps}, folder, seed=seed
    ).folder.model
    if game is tasks.Doors:
        doors = Model(model).act([np.eye(2, dtype=np.float32)], deterministic=True).discrete
        return float(doors[game.HALL, 0] == 0)
    return score(model, game)
