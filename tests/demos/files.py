"""Small .demo files, written step by step in each of Unity's layouts."""

import os
from pathlib import Path

import pytest

from dojo_trainers.demos.container import encode
from dojo_trainers.protocol import protos

SAMPLES = Path(os.environ.get("DOJO_SAMPLES", ""), "demos").absolute()
needs_samples = pytest.mark.skipif(
    "DOJO_SAMPLES" not in os.environ, reason="DOJO_SAMPLES names no folder of others' demonstrations"
)
HYBRID = {"num_continuous_actions": 1, "num_discrete_actions": 1, "discrete_branch_sizes": [3]}


def vector(*values, name="Vector"):
    return {"name": name, "shape": [len(values)], "float_data": {"data": values}}


def step(seen, continuous=(0,), discrete=(0,), old_actions=None, **info):
    """`seen` is one number, or a list of observations."""
    observations = seen if isinstance(seen, list) else [vector(seen)]
    action = {"continuous_actions": continuous, "discrete_actions": discrete}
    if old_actions is not None:
        action = {"vector_actions_deprecated": old_actions}
    return protos.DemonstrationStep(agent_info={"observations": observations, **info}, action_info=action)


def write(path, steps, **parameters):
    parameters = parameters or {"brain_name": "Play?team=0", "action_spec": HYBRID}
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(encode(path.stem, protos.BrainParameters(**parameters), steps))
    return path
