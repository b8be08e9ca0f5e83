"""Unity's own client trains against `mlagents-learn` over gRPC."""

import os
import subprocess
import sys

import numpy as np
import yaml

from dojo_bridge.judging.fit import misfits
from dojo_bridge.judging.model import Model
from dojo_sims.catalog import make_game
from tests.ports import free_port
from tests.unity.players import complaints, probe_player
from tests.unity.project import scene_player
from tests.unity.scenes import each_scene


def train(player, behavior, settings, folder):
    """Returns the exported model."""
    config = folder / "config.yaml"
    config.write_text(yaml.safe_dump({"behaviors": {behavior: settings}}))
    options = [f"--env={player}", f"--base-port={free_port()}", "--run-id=run", "--seed=1"]
    result = subprocess.run(
        [sys.executable, "-m", "mlagents.trainers.learn", config, *options],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert complaints(folder) == []
    assert result.returncode == 0, result.stdout + result.stderr
    return Model(folder / "results/run" / f"{behavior}.onnx")


@each_scene
def test_the_scene_trains_a_model_that_fits_it(scene, tmp_path):
    spec = make_game(scene.sim, 1).spec
    model = train(scene_player(scene.path), spec.behavior, scene.training, tmp_path)
    assert misfits(model, spec) == []
