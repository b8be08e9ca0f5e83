"""`export` and `export_policy`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import write_whole

if TYPE_CHECKING:
    from torch import nn

    from dojo_bridge.views.sb3 import Sb3View
    from dojo_bridge.views.view import View


def export(
    checkpoint: str | Path,
    output: str | Path | None = None,
    *,
    force: bool = False,
    allow_import: Sequence[str] = (),
) -> Path:
    """Makes the .onnx of a checkpoint, as `mlagents-dojo export` does.

    Args:
        checkpoint: A .pt file of one of our trainers.
        output: Where to write. The default is beside the checkpoint.
        force: Replace the output if it exists.
        allow_import: The custom encoders, each as "module:Class", whose code the checkpoint may run.

    Returns:
        The path of the model.
    """
    from dojo_bridge.training.random_stream import between_turns
    from dojo_trainers.export.model import export_model
    from dojo_trainers.results.checkpoint import load_actor

    with between_turns():
        actor = load_actor(Path(checkpoint), allow_import)
        path = model_path(output or Path(checkpoint).with_suffix(".onnx"), force)
        write_whole(path, export_model(actor))
    return path


def export_policy(
    policy: nn.Module,
    env: View | Sb3View,
    output: str | Path,
    *,
    behavior: str | None = None,
    force: bool = False,
) -> Path:
    """Makes a model for Unity's Model slot from any PyTorch module that turns observations into actions.

    The model is checked against Unity's rules and against the module before it is written.

    Args:
        policy: It is given a batch of observations as `env` shows them, in float32: one tensor, or a dict by
            sensor, with pictures from 0 to 255. It returns continuous actions, which are clipped to -1..1,
            or discrete ones: as integers, or as a float score for each choice, of which the best allowed one
            is taken. For both kinds it returns {"continuous": ..., "discrete": ...}. A policy of
            Stable-Baselines3 can be given as it is.
        env: What `gym_env`, `vector_env`, `parallel_env` or `to_sb3` gave. It may be closed.
        output: The .onnx file to write.
        behavior: The one that the policy is for, if `env` has several.
        force: Replace the output if it exists.

    Returns:
        The path of the model.
    """
    from dojo_bridge.views.exporting import policy_model

    path = model_path(output, force, "output, or force=True")
    write_whole(path, policy_model(policy, env, behavior))
    return path


def model_path(output: str | Path, force: bool, way_out: str = "--output, or --force") -> Path:
    path = Path(output)
    if path.suffix != ".onnx":
        raise DojoError(f"Unity imports only files that end in .onnx, unlike {path}.")
    if path.exists() and not force:
        raise DojoError(f"{path} exists. Give another {way_out}.")
    return path
