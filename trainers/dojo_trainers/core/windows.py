"""What only Windows needs. On other systems each of these does nothing."""

import _thread
import ctypes
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from dojo_trainers.core.errors import DojoError

_CTRL_CLOSE_EVENT = 2
_CLOSING_SECONDS = 5  # after which Windows ends the process
_LONGEST_PATH = 259


@cache
def break_when_console_closes() -> object:
    """Makes a closed console act as Ctrl+Break, and keeps the process alive while that is handled.

    Windows ends a process as soon as its handler returns. Ours is never removed, as that would wait for it.
    """
    if sys.platform == "win32":

        @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_ulong)
        def handler(event: int) -> bool:
            if heeded := event == _CTRL_CLOSE_EVENT and callable(signal.getsignal(signal.SIGBREAK)):
                _thread.interrupt_main(signal.SIGBREAK)
                time.sleep(_CLOSING_SECONDS)
            return heeded

        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
        return handler  # which the cache keeps alive
    return None


def interrupt_on_break() -> None:
    """Makes Ctrl+Break and a closed console raise `KeyboardInterrupt`, for a program that saves on that."""
    if sys.platform == "win32" and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGBREAK, signal.default_int_handler)
        break_when_console_closes()


def check_path_length(path: Path) -> None:
    """Refuses a file that Windows could not write."""
    length = len(str(path.absolute()).encode("utf-16-le", "surrogatepass")) // 2
    if length > _LONGEST_PATH and _limits_paths() and not str(path).startswith("\\\\?\\"):
        raise DojoError(
            f"A path such as {path.absolute()} has {length} characters, and Windows allows {_LONGEST_PATH}. "
            "Choose a shorter --results-dir or --run-id, or turn on long paths in Windows."
        )


def _limits_paths() -> bool:
    if sys.platform == "win32":
        import winreg

        name = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, name) as key:
            return not winreg.QueryValueEx(key, "LongPathsEnabled")[0]
    return sys.platform == "win32"
