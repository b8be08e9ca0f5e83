"""`mlagents-dojo pretrain`: teach an encoder to read features from a picture."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from dojo_bridge.commands.scene_flags import (
    add_parameter_flag,
    add_scene_arguments,
    between,
    refuse_idle_flags,
)
from dojo_trainers.errors import DojoError
from dojo_trainers.text import printable

if TYPE_CHECKING:
    from dojo_bridge.pretraining.examples import Examples

FEWEST_PICTURES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With none of --sim, --env and --demos, it waits for Play in the Editor."
    add = parser.add_argument
    add("output", type=Path, metavar="ENCODER.pt", help="where to write the encoder")
    add("--picture", metavar="SENSOR", help="the picture to read (default: the only one)")
    add("--labels", metavar="SENSOR", help="the vector sensor that holds the true features")
    add(
        "--pictures",
        type=between(int, FEWEST_PICTURES, 10**8),
        default=64_000,
        metavar="N",
        help="how many to collect, or the most to read from --demos (default: 64000)",
    )
    add("--epochs", type=between(int, 1, 10**4), default=10, metavar="N", help="default: 10")
    add("--model", type=Path, metavar="MODEL.onnx", help="who plays (default: the --sim's script, or chance)")
    add(
        "--disturbance",
        type=between(float, 0, 1),
        metavar="X",
        help="of the player, from 0 to 1 (default: 1)",
    )
    add("--agents", type=between(int, 1, 10**4), metavar="N", help="how many play at once in --sim")
    add("--threads", type=between(int, 1, 1024), metavar="N", help="PyTorch's threads")
    add("--force", action="store_true", help="replace the encoder if it exists")
    add_parameter_flag(parser)
    place = add_scene_arguments(parser)
    place.add_argument("--demos", type=Path, nargs="+", metavar="PATH", help=".demo files, or their folders")


def run(arguments: argparse.Namespace) -> int:
    _refuse_conflicts(arguments)
    import torch

    from dojo_bridge.pretraining.teaching import error_table, teach
    from dojo_sims.catalog import GAMES

    labelled = GAMES[arguments.sim].labelled if arguments.sim in GAMES else None
    if labelled is not None:
        arguments.sim, arguments.labels = labelled.location, arguments.labels or labelled.sensor
    try:
        examples = _gather(arguments)
        if arguments.threads:
            torch.set_num_threads(arguments.threads)
        errors = teach(examples, arguments.epochs, arguments.seed, arguments.output)
    except KeyboardInterrupt:
        raise DojoError(f"Stopped. If an epoch was finished, its encoder is in {arguments.output}.") from None

    picture, labels = examples.picture_sensor, examples.label_sensor
    numbered = [f"{printable(labels.name)}[{index}]" for index in range(labels.shape[0])]
    print("\nRoot mean square errors on the held-out pictures:")
    print(error_table(errors, labels.feature_names or numbered))
    print(f"\nWrote {arguments.output}. To train on it, add under hyperparameters:")
    print(f"  pretrained_encoders: {json.dumps({picture.name: str(arguments.output)}, ensure_ascii=False)}")
    if labelled is None:
        print(f"  hidden_sensors: {json.dumps([labels.name], ensure_ascii=False)}  # if the agent keeps it")
    return 0


def _gather(arguments: argparse.Namespace) -> "Examples":
    from rich.console import Console
    from rich.progress import Progress

    from dojo_bridge.pretraining.collecting import collect
    from dojo_bridge.pretraining.demos import read_demos
    from dojo_bridge.pretraining.examples import Examples

    examples = Examples(arguments.picture, arguments.labels, arguments.pictures)
    if arguments.demos:
        read_demos(arguments.demos, examples)
        if examples.full:
            print(f"Read no further than {examples.count:,} pictures. Raise --pictures for more.")
    else:
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("Pictures", total=examples.capacity)
            collect(arguments, examples, lambda: progress.advance(task))
    if examples.count < FEWEST_PICTURES:
        raise DojoError(f"There are only {examples.count} pictures, and it takes {FEWEST_PICTURES} or more.")
    return examples


def _refuse_conflicts(arguments: argparse.Namespace) -> None:
    refuse_idle_flags(arguments, in_unity=not (arguments.sim or arguments.demos))
    if arguments.agents and not arguments.sim:
        raise DojoError("--agents needs --sim.")
    for flag in ("model", "disturbance", "behavior"):
        if arguments.demos and getattr(arguments, flag) is not None:
            raise DojoError(f"--{flag} has no use with --demos, which are already played.")
    if arguments.demos and arguments.parameters:
        raise DojoError("--set has no use with --demos, which are already played.")
    if arguments.output.suffix != ".pt":
        raise DojoError(f"The encoder is a PyTorch file, so name it {arguments.output.stem}.pt.")
    if arguments.output.exists() and not arguments.force:
        raise DojoError(f"{arguments.output} exists. Give another name, or --force.")
