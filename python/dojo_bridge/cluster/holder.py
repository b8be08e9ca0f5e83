"""What an actor's process runs. As a script, it is an actor of this machine."""

import gc
import os
import pickle
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from dojo_bridge.cluster.pipe import serve


def to_hold(build: Callable[[str], object], variables: Mapping[str, str]) -> tuple[Any, ...]:
    """The arguments of `Holder.hold` that follow the node's name, taken from this process."""
    return pickle.dumps(build), Path.cwd(), dict(variables), sys.path


class Holder:
    """All comes and goes pickled, or whoever passes it on would import PyTorch to read it."""

    _held: Any = None

    def hold(
        self, node: str, build: bytes, directory: Path, variables: Mapping[str, str], path: list[str]
    ) -> None:
        """`path` is that of the command, so that a game beside the user's script can be imported."""
        os.environ.update(variables)
        if directory.is_dir():
            os.chdir(directory)
        sys.path[:] = dict.fromkeys([*path, *sys.path])
        self._build, self._node = build, node

    def call(self, method: str, arguments: bytes) -> bytes:
        if self._held is None:  # here, so that a failure to build reaches someone
            gc.disable()  # its imports make a great many lasting objects
            make = pickle.loads(self._build)
            gc.freeze()
            gc.enable()
            self._held = make(self._node)
        return pickle.dumps(getattr(self._held, method)(*pickle.loads(arguments)))


if __name__ == "__main__":
    del sys.path[0]  # our neighbours would hide the user's modules
    serve(Holder(), lambda error: RuntimeError("".join(traceback.format_exception(error))))
