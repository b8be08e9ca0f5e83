"""`mlagents-dojo clone`: a policy from demonstrations alone, with no game running."""

import argparse
from pathlib import Path

import mlagents_dojo as dojo
from dojo_bridge.commands import keywords
from dojo_bridge.commands.scene_flags import between


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("demos", type=Path, nargs="+", metavar="PATH", help=".demo files, or their folders")
    add("-o", "--output", type=Path, metavar="MODEL.onnx", help="the checkpoint goes beside it, as MODEL.pt")
    add("--config", type=Path, metavar="YAML", help="take the network of the config that will train on")
    add("--behavior", metavar="NAME", help="the config's entry, where there are several")
    add(
        "--epochs", type=between(int, 1, 10**6), metavar="N", help="default: 10 to 200, by the amount of play"
    )
    add("--seed", type=between(int, 0, 2**31 - 1), default=0, help="default: 0")
    add("--threads", type=between(int, 1, 1024), metavar="N", help="PyTorch's threads")
    add("--force", action="store_true", help="replace the outputs if they exist")


def run(arguments: argparse.Namespace) -> int:
    print(dojo.clone(**keywords(arguments)))
    return 0
