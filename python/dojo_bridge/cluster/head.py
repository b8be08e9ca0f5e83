"""A script that keeps a Ray head running until it reads a line, or its starter is killed.

It prints the head's address. Afterwards it leaves no process, and removes the folder that it was given.
"""

import logging
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

OBJECT_STORE_BYTES = 256 * 2**20  # only small pieces pass through it; Ray would set aside 30% of memory
STARTED = "Started: "


def keep_node(start: Callable[[str], str], folder: str) -> None:
    """Prints what `start` gives, and never returns. Ray's own shutdown misses the agents of a node.

    Ray opens the folder that it is given to all users, so `start` gets one inside the private `folder`.
    """
    inner = Path(folder, "r")
    found: set[psutil.Process] = set()  # one whose parent dies meanwhile is no longer a descendant
    try:
        said = start(str(inner))
        found.update(psutil.Process().children(recursive=True))
        print(STARTED + said, flush=True)
        sys.stdin.readline()
    except Exception as error:  # Ray raises a bare one when its fixed wait for a node is over
        logs = inner.glob("session_latest/logs/raylet.err")
        print(error, *(log.read_text("utf-8", "replace")[:500] for log in logs), sep="\n", flush=True)
    finally:
        for end in psutil.Process.suspend, psutil.Process.kill:  # so that none starts another meanwhile
            found.update(psutil.Process().children(recursive=True))
            for process in found:
                with suppress(psutil.NoSuchProcess):
                    end(process)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)  # Ray's exit handlers would wait for the processes that are gone


def _start_head(host: str, cpus: str, folder: str) -> str:
    import ray

    ray.init(
        "local",
        num_cpus=int(cpus) if cpus else None,
        include_dashboard=False,
        object_store_memory=OBJECT_STORE_BYTES,
        logging_level=logging.ERROR,
        log_to_driver=False,
        _node_ip_address=host,
        _temp_dir=folder,
    )
    return ray.get_runtime_context().gcs_address


if __name__ == "__main__":
    keep_node(partial(_start_head, *sys.argv[1:-1]), sys.argv[-1])
