"""Calling an object in a child process, through its standard input and output."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from dojo_trainers.core.errors import DojoError


class Pipe:
    """Runs a script of this folder that calls `serve`. It outlasts Ctrl+C, until its players have quit."""

    def __init__(self, script: str, variables: Mapping[str, str], lost: Callable[[int], Exception]) -> None:
        """Once the script has ended, every request fails with what `lost` makes of its exit code."""
        self._lost = lost
        self._numbers = count()
        self._calls: dict[int, Future[Any]] = {}
        self._ended = False
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, str(Path(__file__).with_name(script))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **variables},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._writer = ThreadPoolExecutor(1, script)
        self._reader = threading.Thread(target=self._read, name=script, daemon=True)
        self._reader.start()

    def ask(self, method: str, *arguments: Any) -> "Future[Any]":
        """Calls a method of the object, and does not wait. A result in bytes is a pickle."""
        call: Future[Any] = Future()
        with self._lock:
            if self._ended:
                call.set_exception(self._lost(self._process.returncode))
            else:
                self._calls[number := next(self._numbers)] = call
                self._writer.submit(self._write, (number, method, *arguments))
        return call

    def close(self) -> None:
        with suppress(OSError), self._process:  # which closes its pipes
            self._process.kill()
            self._writer.shutdown()
            self._reader.join()

    def _write(self, request: tuple[Any, ...]) -> None:
        assert self._process.stdin is not None
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout is not None
        with suppress(Exception):  # bytes that are no pickle may raise anything
            while True:
                number, result = pickle.load(self._process.stdout)
                if isinstance(result, Exception):
                    self._calls.pop(number).set_exception(result)
                else:
                    result = pickle.loads(result) if isinstance(result, bytes) else result
                    self._calls.pop(number).set_result(result)
        self._process.kill()  # in case it has only garbled a reply
        code = self._process.wait()
        with self._lock:
            self._ended = True
        for call in self._calls.values():
            call.set_exception(self._lost(code))


def serve(server: object, failed: Callable[[Exception], Exception]) -> None:
    """Answers a `Pipe` on this thread, and ends the process as soon as its starter is gone.

    A method that takes long may return a `Future`. An error other than a `DojoError` goes back as what
    `failed` makes of it.
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _lead_nowhere(0, 1)  # a game may print, or read
    if sys.platform != "win32":  # a forked child would keep them open, and so hide our end
        os.register_at_fork(after_in_child=partial(_lead_nowhere, requests.fileno(), replies.fileno()))
    waiting, replying = SimpleQueue[tuple[Any, ...]](), threading.Lock()

    def read() -> None:
        try:
            while True:
                waiting.put(pickle.load(requests))
        finally:
            os._exit(0)

    def reply(number: int, call: "Future[Any]") -> None:
        with replying:
            pickle.dump((number, call.exception() or call.result()), replies)
            replies.flush()

    threading.Thread(target=read, daemon=True).start()
    try:
        while True:
            number, method, *arguments = waiting.get()
            try:
                result = getattr(server, method)(*arguments)
            except Exception as error:
                result = error if isinstance(error, DojoError) else failed(error)
            if not isinstance(call := result, Future):
                (call := Future()).set_result(result)
            call.add_done_callback(partial(reply, number))
    finally:
        os._exit(1)  # exit handlers, such as Ray's, may wait for what is gone


def _lead_nowhere(*descriptors: int) -> None:
    with Path(os.devnull).open("r+b") as nowhere:
        for descriptor in descriptors:
            os.dup2(nowhere.fileno(), descriptor)
