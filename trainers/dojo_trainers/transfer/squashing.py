"""A policy that clips its continuous actions, as one that squashes them with tanh."""

import math
from dataclasses import replace

import torch

from dojo_trainers.results.checkpoint import Checkpoint

# tanh(1.25 a) is within 0.07 of an action a up to 0.85, and gives 0.85 for 1. A clipped head divides by 3.
_SLOPE = 1.25 / 3
_HEAD = "actor.network.head."


def squashed(checkpoint: Checkpoint) -> Checkpoint:
    """Any other checkpoint is returned as it is."""
    tensors = dict(checkpoint.tensors)
    if (log_std := tensors.pop(_HEAD + "log_std", None)) is None:
        return checkpoint
    tensors[_HEAD + "mean.weight"] = _SLOPE * tensors[_HEAD + "mean.weight"]
    tensors[_HEAD + "state_log_std.weight"] = torch.zeros_like(tensors[_HEAD + "mean.weight"])
    if _HEAD + "mean.bias" in tensors:  # a table has none
        tensors[_HEAD + "mean.bias"] = _SLOPE * tensors[_HEAD + "mean.bias"]
        tensors[_HEAD + "state_log_std.bias"] = log_std + math.log(_SLOPE)
    return replace(checkpoint, tensors=tensors, blueprint=checkpoint.blueprint | {"head": "squashed_policy"})
