"""The flags with which `eval`, `check` and `doctor` say where the agents are."""

import argparse
import math
from collections.abc import Callable


def between(kind: type, lowest: float, highest: float) -> Callable[[str], float]:
    """An argparse type for a bounded number."""

    def number(text: str) -> float:
        if not lowest <= (value := kind(text)) <= highest:
            raise argparse.ArgumentTypeError(f"must be from {lowest:,} to {highest:,}, not {text}")
        return value

    return number


def add_parameter_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        dest="parameters",
        type=_parameter,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an environment parameter",
    )


def _parameter(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name and math.isfinite(float(value)):
            return name, float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=NUMBER")


def add_scene_arguments(parser: argparse.ArgumentParser) -> argparse._MutuallyExclusiveGroup:
    """Returns the group of flags that choose the scene."""
    group = parser.add_argument_group("where the agents are")
    place = group.add_mutually_exclusive_group()
    place.add_argument("--sim", metavar="NAME", help="a built-in game, gym:ID or package.module:Class")
    place.add_argument("--env", metavar="PATH", help="a built player")
    add = group.add_argument
    add("--behavior", metavar="NAME", help="which one, where the scene has several")
    add("--seed", type=between(int, 0, 2**31 - 1), default=0, help="of the game and the actions (default: 0)")
    add("--base-port", type=between(int, 1, 65535), metavar="PORT", help="as in mlagents-learn")
    add("--listen", metavar="ADDRESS", help="to meet an Editor on another machine (default: localhost)")
    add("--timeout-wait", type=between(int, 1, 10**6), metavar="SECONDS", help="as in mlagents-learn")
    add("--time-scale", type=between(float, 0.01, 100), metavar="X", help="default: 20; 1 is real time")
    add("--no-graphics", action="store_true", default=None, help="start the player without a window")
    add("--env-args", nargs=argparse.REMAINDER, help="all that follows goes to the player")
    return place
