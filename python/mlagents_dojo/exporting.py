"""`export`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from dojo_trainers.errors import DojoError
from dojo_trainers.files import write_whole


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
    from dojo_trainers.export.model import export_model
    from dojo_trainers.run.checkpoint import load_actor

    actor = load_actor(Path(checkpoint), allow_import)
    path = model_path(output or Path(checkpoint).with_suffix(".onnx"), force)
    write_whole(path, export_model(actor))
    return path


def model_path(output: str | Path, force: bool) -> Path:
    path = Path(output)
    if path.suffix != ".onnx":
        raise DojoError(f"Unity imports only files that end in .onnx, unlike {path}.")
    if path.exists() and not force:
        raise DojoError(f"{path} exists. Give another --output, or --force.")
    return path
