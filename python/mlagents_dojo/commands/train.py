"""`mlagents-dojo train`: the direct bridge."""

import argparse
import gc
from contextlib import suppress
from importlib import import_module

import mlagents_dojo as dojo
from dojo_bridge.envs.options import STOCK_SETTINGS, SceneOptions
from dojo_trainers.config.yaml_file import read_value
from mlagents_dojo.commands.flags import Assignments, add_keywords, add_settings
from mlagents_dojo.commands.train_flags import add_stock_flags, given_flags

_OVERRIDE = "set a key of every behavior, such as hyperparameters.beta=0.01"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With neither --sim nor --env, it waits for Play in the Editor. --sim may be repeated."
    add_stock_flags(parser)
    group = parser.add_argument_group("beyond mlagents-learn", argument_default=argparse.SUPPRESS)
    add_settings(group, SceneOptions, STOCK_SETTINGS)
    add = group.add_argument
    add("--seeds", type=int, nargs="+", metavar="N", help="train once with each, into the folders ID/seedN")
    add("--logger", dest="loggers", action="append", metavar="MODULE:CLASS", help="a logger of your own")
    add("--max-steps", metavar="N", help="the steps to train every behavior, such as 2e5")
    add("--set", dest="parameters", action=Assignments, metavar="NAME=VALUE", help="an environment parameter")
    add("--override", dest="overrides", action=Assignments, metavar="KEY=VALUE", help=_OVERRIDE)
    by_hand = ("seeds", "loggers", "max_steps", "parameters", "overrides")
    add_keywords(group, dojo.train, (*by_hand, "callbacks", "verbose"))


def run(arguments: argparse.Namespace) -> None:
    flags = given_flags(arguments)
    for name in flags.keys() & {"parameters", "overrides"}:
        flags[name] = {key: read_value(key, text) for key, text in flags[name].items()}

    # Imports make a great many lasting objects. Searching them for garbage costs a fifth of the start.
    gc.disable()
    import_module("dojo_bridge.training.train")
    gc.freeze()
    gc.enable()
    with suppress(dojo.TrainingInterrupted):  # as with mlagents-learn, Ctrl+C is a regular end
        dojo.train(arguments.config, **flags)
