"""The `mlagents-dojo` command."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from dojo_bridge.arguments import Parser, expand_wildcards
from dojo_bridge.console import outlive_readers, printing_logs
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import escape_unencodable_output, printable, printable_lines

COMMANDS = {
    "doctor": "Read a Unity project or play a scene at random, and say what may keep it from being learned.",
    "train": "Train a scene, with no config or with the YAML and flags of mlagents-learn.",
    "eval": "Score an exported model.",
    "explain": "Write one HTML page on what a model does, what it looks at and what it costs.",
    "levels": "Write weaker versions of a model, each calibrated to a score by playing.",
    "check": "Say what Unity's Inspector would say about a model, or describe a demonstration.",
    "export": "Make the .onnx of a checkpoint.",
    "report": "Write one HTML page about runs or a sweep.",
    "clone": "Train a policy on demonstrations alone.",
    "pretrain": "Teach an encoder to read features from a picture.",
    "sweep": "Search settings and seeds, in parallel.",
    "configs": "Copy the example configs into a folder.",
}


def _collect_less_garbage(training: bool) -> None:
    """Imports make a great many lasting objects. Searching and freeing them slows a short command."""
    if not training:  # whose garbage is large, and which spares its imports in its own way
        gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    atexit.register(gc.collect)  # this runs first, and closes the files that a game has left open


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        argv = expand_wildcards(sys.argv[1:]) if sys.platform == "win32" else sys.argv[1:]
        escape_unencodable_output()
        outlive_readers()
        _collect_less_garbage(training=argv[:1] == ["train"])
    parser = Parser(prog="mlagents-dojo", description="Train and evaluate Unity ML-Agents.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('mlagents-dojo')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        if not argv or argv[0] != name:  # importing only the chosen command keeps --help quick
            subparsers.add_parser(name, help=summary)
            continue
        command = import_module(f"mlagents_dojo.commands.{name}")
        subparser = subparsers.add_parser(name, description=summary)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    try:
        arguments = parser.parse_args(argv)
        # The log is what `train` prints. The other commands print a result, which a program may read.
        with printing_logs("stdout" if argv[0] == "train" else "stderr"):
            return arguments.run(arguments) or 0
    except DojoError as error:
        print(f"error: {printable_lines(error)}", file=sys.stderr)
        return 1
    except OSError as error:  # even asking whether a path exists may be refused
        if not error.filename:
            raise
        print(f"error: Cannot use {printable(error.filename)}: {error.strerror}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
