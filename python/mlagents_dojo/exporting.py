"""`export` and `export_policy`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
    like: str | Path | None = None,
    editor: bool = False,
    **scene: Any,
) -> Path:
    """Makes the .onnx of a checkpoint, as `mlagents-dojo export` does.

    Args:
        checkpoint: A .pt file of one of our trainers, or of stock's.
        output: Where to write. The default is beside the checkpoint.
        force: Replace the output if it exists.
        allow_import: The custom encoders, each as "module:Class", whose code the checkpoint may run.
        like: An .onnx, .prefab or .unity file with the sensors of a stock checkpoint, which names none. The
            default is a model of its run.
        editor: Take those sensors from the agents in the Editor, after waiting for Play.
        **scene: Or from those of `sim` or `env`. Each flag of the command is a keyword.

    Returns:
        The path of the model.
    """
    from dojo_bridge.envs.options import SingleSceneOptions
    from dojo_bridge.model_check.stock import stock_actor
    from dojo_bridge.training.random_stream import between_turns
    from dojo_trainers.export.model import export_model
    from dojo_trainers.formats import StockCheckpointError
    from dojo_trainers.results.checkpoint import Checkpoint
    from dojo_trainers.results.layout import BehaviorLayout

    options, source = SingleSceneOptions.of(scene), Path(checkpoint)
    places = [place for place in (like, not options.in_editor, editor) if place]
    if len(places) > 1:
        raise DojoError("Give --like, --sim, --env or --editor, but only one of them.")
    if like or not places:
        options.refuse_unplayed("without --sim, --env or --editor", *["behavior"] * bool(like))
    output = output or source.with_suffix(".onnx")
    folder = BehaviorLayout(source.absolute().parent)
    run = folder.run.run_id if folder.checkpoint.is_file() else ""
    with between_turns():
        try:
            content = Checkpoint.read(source).export(run, allow_import)
            if places:
                raise DojoError(f"{source} names its sensors, so it needs no model, prefab or scene.")
        except StockCheckpointError as found:
            model_path(output, force)  # before anyone has to press Play
            play = bool(places) and not like
            actor = stock_actor(source, found.content, Path(like) if like else None, options, play)
            content = export_model(actor, run=run)
        path = model_path(output, force)
        write_whole(path, content)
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
