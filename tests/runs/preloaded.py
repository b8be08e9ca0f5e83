"""What the process that forks the test runs has imported, so that no run pays for it."""

import gc
from importlib import import_module
from importlib.util import find_spec

import torch

for name in (
    *(["mlagents.trainers.learn", "dojo_trainers.plugin.trainer"] if find_spec("mlagents") else []),
    "dojo_bridge.training.train",
    "dojo_bridge.envs.unity.environment",
    "torch._dynamo",
    "torch.onnx.utils",
    "tensorboard.backend.event_processing.event_accumulator",
    "pytest",
):
    import_module(name)
torch.set_num_threads(1)
gc.freeze()
