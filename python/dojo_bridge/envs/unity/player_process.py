"""A player's process, which hears nothing of the trainer's terminal and is ended with all that it started."""

import ctypes
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

import psutil

from dojo_bridge.envs.watchdog import kill_group

if sys.platform == "win32":
    from ctypes.wintypes import HANDLE

    _CREATE_SUSPENDED = 4
    _DYING_SECONDS = 2
    # Two structures of the Windows API, each by its class and the index of one field among 32-bit words.
    _ACCOUNTING, _ACTIVE_PROCESSES = 1, 10  # JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
    _LIMITS, _LIMIT_FLAGS = 9, 4  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
    _KILL_ON_JOB_CLOSE = 0x2000
    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = HANDLE

    class PlayerProcess(subprocess.Popen):
        """In a job, which Windows ends when it is closed or the trainer dies."""

        def __init__(self, command: Sequence[str], **options: Any) -> None:
            # Suspended, so that a launch script cannot start the game before it is in the job.
            flags = subprocess.CREATE_NO_WINDOW | _CREATE_SUSPENDED
            super().__init__(command, creationflags=flags, **options)
            self._job = HANDLE(_kernel.CreateJobObjectW(None, None))
            limits = (ctypes.c_uint32 * 36)()
            limits[_LIMIT_FLAGS] = _KILL_ON_JOB_CLOSE
            _kernel.SetInformationJobObject(self._job, _LIMITS, limits, ctypes.sizeof(limits))
            _kernel.AssignProcessToJobObject(self._job, HANDLE(vars(self)["_handle"]))
            psutil.Process(self.pid).resume()

        def end(self) -> None:
            _kernel.TerminateJobObject(self._job, 1)
            self.kill()
            self.wait()
            deadline = time.monotonic() + _DYING_SECONDS
            while self._living() and time.monotonic() < deadline:  # until then they hold their files
                time.sleep(0.01)
            job, self._job = self._job, HANDLE()
            _kernel.CloseHandle(job)

        def _living(self) -> int:
            counts = (ctypes.c_uint32 * 12)()
            _kernel.QueryInformationJobObject(self._job, _ACCOUNTING, counts, ctypes.sizeof(counts), None)
            return counts[_ACTIVE_PROCESSES]

else:

    class PlayerProcess(subprocess.Popen):
        """In a session of its own, which the watchdog ends if the trainer dies."""

        def __init__(self, command: Sequence[str], **options: Any) -> None:
            super().__init__(command, start_new_session=True, **options)

        def end(self) -> None:
            kill_group(self.pid)
            self.wait()
