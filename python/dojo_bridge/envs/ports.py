"""Ports for the players of one trial or view, among many on a machine."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from dojo_bridge.envs.addresses import is_free
from dojo_trainers.core.errors import DojoError

MOST_PLAYERS = 99
_HOST = "127.0.0.1"
# Above the ports of Ray's workers, and below those that systems give to outgoing connections.
_BLOCKS = range(20_000, 32_000, MOST_PLAYERS + 1)


@contextmanager
def claimed_ports(count: int) -> Iterator[int]:
    """The first of `count` free ports in a row.

    Players bind them only seconds later, so the port before them is held as a sign to others.
    """
    for sign in _BLOCKS:
        try:
            claim = socket.create_server((_HOST, sign))
        except OSError:
            continue
        with claim:
            if all(is_free(_HOST, port) for port in range(sign + 1, sign + 1 + count)):
                yield sign + 1
                return
    raise DojoError(
        f"The ports from {_BLOCKS.start} to {_BLOCKS.stop} are used up. They serve {len(_BLOCKS)} workers or "
        "trials on one machine. For more workers, give --base-port."
    )
