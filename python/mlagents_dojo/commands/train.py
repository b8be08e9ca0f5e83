"""`mlagents-dojo train`: the direct bridge."""

import argparse
import gc
from contextlib import suppress
from importlib import import_module

import mlagents_dojo as dojo
from dojo_bridge.envs.options import STOCK_SETTINGS, SceneOptions
from dojo_trainers.core.errors import DojoError
from mlagents_dojo.commands.flags import add_keywords, add_settings
from mlagents_dojo.commands.train_flags import add_stock_flags, given_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With neither --sim nor --env, it waits for Play in the Editor. --sim may be repeated."
    add_stock_flags(parser)
    group = parser.add_argument_group("the direct bridge", argument_default=argparse.SUPPRESS)
    add_settings(group, SceneOptions, STOCK_SETTINGS)
    add = group.add_argument
    add("--seeds", type=int, nargs="+", metavar="N", help="train once with each, into the folders ID/seedN")
    add("--logger", dest="loggers", action="append", metavar="MODULE:CLASS", help="a further LogOutput")
    add_keywords(group, dojo.train, ("seeds", "loggers", "callbacks", "verbose"))


def run(arguments: argparse.Namespace) -> int:
    if arguments.config is None:
        raise DojoError("Give a config: mlagents-dojo train CONFIG. `mlagents-dojo configs` gives examples.")

    # Imports make a great many lasting objects. Searching them for garbage costs a fifth of the start.
    gc.disable()
    import_module("dojo_bridge.training.train")
    gc.freeze()
    gc.enable()
    with suppress(dojo.TrainingInterrupted):  # as with mlagents-learn, Ctrl+C is a regular end
        dojo.train(arguments.config, **given_flags(arguments))
    return 0
