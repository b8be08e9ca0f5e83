"""`mlagents-dojo train`: the direct bridge."""

import argparse
import gc
from contextlib import suppress
from importlib import import_module

import mlagents_dojo as dojo
from dojo_bridge.commands.train_flags import add_stock_flags, given_flags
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
        "--seeds",
        type=int,
        nargs="+",
        metavar="N",
        help="Train once with each, one after another, into the folders ID/seedN.",
    )
    group.add_argument(
        "--logger",
        dest="loggers",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="Give the statistics to this LogOutput too. May be repeated.",
    )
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
    group.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="Play in this many processes on Ray, each with --num-envs players or a --sim of its own.",
    )
    group.add_argument(
        "--address",
        metavar="HOST:PORT",
        help="A running Ray cluster for the workers, or auto (default: this machine alone).",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.trainer_config_path is None:
        raise DojoError("Give a config: mlagents-dojo train CONFIG. `mlagents-dojo configs` gives examples.")

    # Imports make a great many lasting objects. Searching them for garbage costs a fifth of the start.
    gc.disable()
    import_module("dojo_bridge.training.train")
    gc.freeze()
    gc.enable()
    own = {
        name: getattr(arguments, name)
        for name in ("sim", "agents", "seeds", "loggers", "listen", "threads", "workers", "address")
    }
    with suppress(dojo.TrainingInterrupted):  # as with mlagents-learn, Ctrl+C is a regular end
        dojo.train(arguments.trainer_config_path, **own, **given_flags(arguments))
    return 0
