"""`mlagents-dojo train`: the direct bridge."""

import argparse
import gc
import os

from dojo_bridge.commands.train_flags import add_stock_flags, given_flags
from dojo_bridge.console import show_debug_logs
from dojo_sims.catalog import GAMES
from dojo_trainers.errors import DojoError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stock_flags(parser)
    group = parser.add_argument_group("the direct bridge")
    group.add_argument(
        "--sim",
        action="append",
        default=[],
        metavar="NAME",
        help=f"Play this game in process: {', '.join(GAMES)}, gym:ID or package.module:Class. "
        "May be repeated.",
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
    if arguments.trainer_config_path is None:
        raise DojoError("Give a config: mlagents-dojo train CONFIG. `mlagents-dojo configs` gives examples.")
    if arguments.threads is not None and arguments.threads < 1:
        raise DojoError(f"--threads must be at least 1, not {arguments.threads}.")

    # Imports make a great many lasting objects. Searching them for garbage costs a fifth of the start.
    gc.disable()
    import torch

    from dojo_bridge.training.train import train
    from dojo_trainers.config.run_config import read_config

    gc.freeze()
    gc.enable()
    usual_threads = min((os.cpu_count() or 1) // 2, 4, torch.get_num_threads())
    torch.set_num_threads(arguments.threads or max(usual_threads, 1))
    config = read_config(arguments.trainer_config_path, given_flags(arguments))
    if config.debug:
        show_debug_logs()
    train(config, arguments.sim, arguments.agents, arguments.listen)
    return 0
