"""`mlagents-dojo train`: the direct bridge."""

import argparse
import gc
from pathlib import Path

from mlagents.trainers import cli_utils

from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.errors import DojoError

PARENTS = [cli_utils.parser]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("Direct bridge")
    group.add_argument(
        "--sim",
        action="append",
        default=[],
        metavar="NAME",
        help="Play this game in process: maze, ball, arcade, race, race-vision, gym:ID or "
        "package.module:Class. May be repeated.",
    )
    group.add_argument("--agents", type=int, metavar="N", help="How many agents play --sim.")
    group.add_argument(
        "--listen",
        default="localhost",
        metavar="ADDRESS",
        help="Where to wait for Unity. The protocol has no authentication (default: localhost).",
    )
    group.add_argument(
        "--threads",
        type=int,
        metavar="N",
        help="PyTorch's threads (default: half the cores, at most 4). More help only large networks.",
    )


def run(arguments: argparse.Namespace) -> int:
    path = cli_utils.StoreConfigFile.trainer_config_path
    if path is None:
        raise DojoError("Give a config: mlagents-dojo train CONFIG. `mlagents-dojo configs` gives examples.")
    if arguments.threads is not None and arguments.threads < 1:
        raise DojoError(f"--threads must be at least 1, not {arguments.threads}.")
    config = read_yaml(Path(path))

    # Imports make a great many lasting objects. Searching them for garbage costs a fifth of the start.
    gc.disable()
    import torch

    from dojo_bridge.training.options import run_options
    from dojo_bridge.training.train import train

    gc.freeze()
    gc.enable()
    if arguments.threads is not None:
        torch.set_num_threads(arguments.threads)
    flags = {name: getattr(arguments, name) for name in cli_utils.DetectDefault.non_default_args}
    train(run_options(config, flags), config, arguments.sim, arguments.agents, arguments.listen)
    return 0
