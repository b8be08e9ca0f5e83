"""What the process that forks the test runs has imported and compiled, so that no run pays for it."""

import gc
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from dojo_trainers.config.run_config import read_config
from tests.runs.games import Side
from tests.runs.setups import every_trainer
from tests.training import play, quick_entry, start


def compile_the_usual_kernels():
    """A process compiles each of the tape's kernels once, which is half of what a short run costs."""
    for trainer in "dqn", "fast_ppo", "fast_sac", "auto":
        with TemporaryDirectory() as folder:
            play(start(game := Side(32, seed=0), quick_entry(trainer), Path(folder)), game)


for name in (
    *(["mlagents.trainers.learn", "dojo_trainers.plugin.trainer"] if find_spec("mlagents") else []),
    "dojo_bridge.training.train",
    "dojo_bridge.envs.unity.environment",
    "mlagents_dojo.cli",
    "torch._dynamo",
    "torch.onnx.utils",
    "tensorboard.backend.event_processing.event_accumulator",
    "pytest",
):
    import_module(name)
torch.set_num_threads(1)
read_config(every_trainer())  # pydantic builds a validator at its first use
# With a GPU, a gradient starts threads that no fork survives.
if sys.platform == "linux" and not torch.cuda.device_count():
    compile_the_usual_kernels()
gc.collect()
gc.freeze()
