"""Sweep files and plans for tests."""

import yaml

from dojo_bridge.sweep.plan import read_plan

RATE = "hyperparameters.learning_rate"
MAZE = {
    "trainer_type": "dqn",
    "hyperparameters": {"batch_size": 16, "buffer_size": 1000, "buffer_init_steps": 100},
    "network_settings": {"hidden_units": 8, "num_layers": 1},
    "max_steps": 400,
    "summary_freq": 100,
}


def write_sweep(folder, base=None, **keys):
    (folder / "base.yaml").write_text(yaml.safe_dump({"behaviors": {"Maze": MAZE}, **(base or {})}))
    path = folder / "sweep.yaml"
    path.write_text(yaml.safe_dump({"config": "base.yaml", "seeds": [0, 1], **keys}, sort_keys=False))
    return path


def make_plan(folder, scene=None, **keys):
    return read_plan(write_sweep(folder, **keys), {"sim": "maze"} if scene is None else scene)
