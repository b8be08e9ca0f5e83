"""Free loopback ports for tests, never the same for two test processes."""

import os
import socket
from itertools import cycle

# Below the range from which systems pick the ports of outgoing connections.
FIRST_PORT, BLOCK_SIZE, BLOCKS = 20_000, 100, 120


def _bind(port):
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        return None


def _claim_block():
    """Holding a block's first port keeps other processes out of the block until this one ends."""
    for attempt in range(BLOCKS):
        first = FIRST_PORT + (os.getpid() + attempt) % BLOCKS * BLOCK_SIZE
        if claim := _bind(first):
            return claim, range(first + 1, first + BLOCK_SIZE)
    raise RuntimeError("Every block of test ports is in use.")


_claim, _block = _claim_block()
_ports = cycle(_block)


def _is_free(port):
    if probe := _bind(port):
        probe.close()
    return probe is not None


def free_port(count=1):
    """The first of `count` consecutive free ports."""
    run = []
    for _ in range(2 * BLOCK_SIZE):
        port = next(_ports)
        if run and port != run[-1] + 1:
            run = []
        run = [*run, port] if _is_free(port) else []
        if len(run) == count:
            return run[0]
    raise RuntimeError(f"Found no {count} consecutive free ports.")
