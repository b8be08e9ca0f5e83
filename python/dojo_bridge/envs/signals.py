"""Turns Ctrl+C, SIGTERM and a closed terminal into a request to stop, so that no answer is cut in half."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dojo_trainers.core.windows import break_when_console_closes

# Wrappers such as uv and timeout pass a signal on, so one key press can arrive twice.
_ECHO_SECONDS = 0.1
_IMPATIENCE_SECONDS = 1.0


def _stop_signals() -> list[signal.Signals]:
    hang_up = getattr(signal, "SIGHUP", None)  # Windows has none, and nohup asks for it to be ignored
    heeded = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []
    if sys.platform == "win32":
        heeded.append(signal.SIGBREAK)  # Ctrl+Break
    return [signal.SIGINT, signal.SIGTERM, *heeded]


@contextmanager
def stop_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """`stop` must take no lock. A later second signal interrupts whatever is stuck."""
    first: float | None = None

    def handle(*_: object) -> None:
        nonlocal first
        if first is None:
            first = time.monotonic()
            stop()
        elif time.monotonic() - first > _IMPATIENCE_SECONDS:
            raise KeyboardInterrupt

    break_when_console_closes()
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handle) for number in _stop_signals() if in_main_thread}
    try:
        yield
    finally:
        if first is not None:  # the echo must not hit the saving that follows
            time.sleep(max(first + _ECHO_SECONDS - time.monotonic(), 0))
        for number, handler in previous.items():
            signal.signal(number, handler)
