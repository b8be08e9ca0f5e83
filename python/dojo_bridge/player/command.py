"""The `mlagents-dojo-player` command: built-in games behind Unity's protocol."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence

from dojo_bridge.arguments import Parser
from dojo_bridge.player.client import Connection, TrainerLeftError, play
from dojo_bridge.player.local_games import LocalGames, make_games
from dojo_bridge.wire.messages import EDITOR_PORT
from dojo_trainers.core.errors import DojoError

log = logging.getLogger("dojo_bridge.player.command")

_UNITY_FLAGS = {flag.lower(): flag for flag in ("-logFile", "-nographics", "-batchmode")}


def main(argv: Sequence[str] | None = None) -> int:
    # Unity reads its own flags in any case.
    argv = [_UNITY_FLAGS.get(word.lower(), word) for word in (sys.argv[1:] if argv is None else argv)]
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _open_log_file(argv)
        _run(player_parser().parse_args(argv))
    except KeyboardInterrupt:
        log.info("Stopped.")
    except TrainerLeftError as farewell:
        log.info("%s", farewell)
    except DojoError as error:
        log.error("error: %s", error)
        return 1
    except Exception:
        log.exception("The game crashed.")
        return 1
    return 0


def player_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="mlagents-dojo-player",
        description="Play built-in games for a trainer, as a Unity player or the Editor's Play button does.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--sim", action="append", required=True, metavar="NAME", help="a game; repeat it for more behaviors")
    add("--agents", type=int, metavar="N", help="agents of each game in each area (default: the game's own)")
    add(
        "--wait",
        type=float,
        default=30,
        metavar="SECONDS",
        help="how long to wait for a trainer (default: 30)",
    )
    add(
        "--mlagents-port",
        type=int,
        default=EDITOR_PORT,
        metavar="PORT",
        help="the trainer's port (default: 5004)",
    )
    add("-logFile", metavar="PATH", help="write messages and errors to this file too")
    add("-nographics", "-batchmode", action="store_true", help="as in Unity; there is never a window")
    return parser


def _open_log_file(argv: Sequence[str]) -> None:
    """Comes before the other arguments, as mlagents-learn hides what a player prints about them."""
    parser = Parser("mlagents-dojo-player", add_help=False, allow_abbrev=False)
    parser.add_argument("-logFile", default="-")
    path = parser.parse_known_args(argv)[0].logFile
    if path == "-":
        return
    try:
        logging.getLogger().addHandler(logging.FileHandler(path, "w", "utf-8"))
    except OSError as error:
        raise DojoError(f"Cannot write the log file {path}: {error.strerror}.") from error
    logging.captureWarnings(True)


def _run(arguments: argparse.Namespace) -> None:
    if not 0 < arguments.mlagents_port < 2**16:
        raise DojoError(f"--mlagents-port must be from 1 to 65535, not {arguments.mlagents_port}.")
    make_games(arguments.sim, arguments.agents, seed=0)  # a wrong name must not disturb a waiting trainer
    with Connection(arguments.mlagents_port) as connection:
        seed, areas = connection.greet(arguments.wait)
        games = make_games(arguments.sim, arguments.agents, seed, areas)
        cast = ", ".join(f"{game.spec.behavior} with {len(game.agents)} agents" for game in games)
        log.info("Connected on port %d with seed %d: %s.", arguments.mlagents_port, seed, cast)
        play(LocalGames(games), connection)
