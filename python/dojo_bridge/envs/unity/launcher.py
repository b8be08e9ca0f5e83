"""Finds built players, starts them with the arguments that mlagents-learn gives them, and ends them."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from dojo_bridge.envs.unity.player_logs import PlayerLogs
from dojo_bridge.envs.unity.player_process import PlayerProcess
from dojo_bridge.envs.watchdog import Watchdog
from dojo_trainers.config.sections import UnitySettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.protocol.proxy import proxy_bypass

log = logging.getLogger(__name__)

_NO_LIMIT = -1
_BUILD_SUFFIXES = (".app", ".exe", ".x86_64", ".x86")
_STANDARD_ERROR = 2


def find_player(path: str, platform: str = sys.platform) -> Path | None:
    """The program of a build. Its suffix may be left out or be another system's, so that configs travel."""
    build = Path(path.strip()).absolute()
    if build.suffix in _BUILD_SUFFIXES:
        build = build.with_suffix("")
    if platform == "darwin":
        folder = Path(f"{build}.app", "Contents", "MacOS")
        programs = [folder / build.name, *sorted(folder.glob("*"))]
    elif platform == "win32":
        in_folder = (each for each in build.glob("*.exe") if not each.name.startswith("UnityCrashHandler"))
        programs = [Path(f"{build}.exe"), *sorted(in_folder)]
    else:
        programs = [Path(f"{build}.x86_64"), Path(f"{build}.x86")]
    return next((program for program in [*programs, build] if program.is_file()), None)


class Launcher:
    """Serves one run."""

    def __init__(self, program: Path, options: UnitySettings, log_folder: Path | None) -> None:
        self.logs = PlayerLogs(log_folder)
        self._program, self._options = program, options
        self._processes: dict[int, PlayerProcess] = {}
        self._restart_times: dict[int, list[float]] = defaultdict(list)
        self._extra_arguments = options.env_args or []
        self._names_own_log = "-logfile" in map(str.lower, self._extra_arguments)
        self._watchdog = Watchdog(*[self.logs.folder] if self.logs.temporary else [])

    def start(self, player: int, port: int) -> None:
        output = _STANDARD_ERROR if log.isEnabledFor(logging.DEBUG) else subprocess.DEVNULL
        try:
            command = [str(self._program), *self._arguments(player, port)]
            log.debug("Starting %s", command)
            self._processes[player] = PlayerProcess(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | proxy_bypass(),
            )
        except OSError as error:
            barred = isinstance(error, PermissionError) and error.filename == str(self._program)
            advice = " Allow it to run, with chmod +x." if barred else ""
            raise DojoError(f"Cannot start {self._program}: {error}.{advice}") from error
        self._tell_watchdog()

    def exit_reason(self, player: int) -> str | None:
        """How the player ended, or None while it runs."""
        code = self._processes[player].poll()
        if code is None:
            return None
        return (
            f"exited with code {code}"
            if code >= 0
            else f"was ended by signal {-code} ({signal.strsignal(-code)})"
        )

    def end(self, player: int, grace_seconds: float = 0) -> None:
        if (process := self._processes.get(player)) is None:
            return
        with suppress(subprocess.TimeoutExpired):
            process.wait(grace_seconds)
        process.end()
        del self._processes[player]
        self._tell_watchdog()

    def close(self) -> None:
        for player in list(self._processes):
            self.end(player)
        self._watchdog.close()
        self.logs.close()

    def claim_restart(self, player: int) -> str | None:
        """Counts a restart, or names the limit that forbids it."""
        options, times, now = self._options, self._restart_times[player], time.monotonic()
        limit = options.max_lifetime_restarts
        if limit != _NO_LIMIT and len(times) >= limit:
            return f"--max-lifetime-restarts is {limit}"
        limit, period = options.restarts_rate_limit_n, options.restarts_rate_limit_period_s
        if limit != _NO_LIMIT and sum(now - then < period for then in times) >= limit:
            return f"--restarts-rate-limit-n allows {limit} in {period} seconds"
        times.append(now)
        return None

    def keep_failure(self, player: int) -> str:
        """Keeps the log of a player that failed, and gives sentences to append to its fault."""
        return "" if self._names_own_log else self.logs.keep_failure(player)

    def _arguments(self, player: int, port: int) -> list[str]:
        hidden = self._options.flag_without_graphics(player)
        return [
            *(["-nographics", "-batchmode"] if hidden else []),
            *["--mlagents-port", str(port)],
            *([] if self._names_own_log else ["-logFile", str(self.logs.prepare(player))]),
            *self._extra_arguments,
        ]

    def _tell_watchdog(self) -> None:
        self._watchdog.watch(process.pid for process in self._processes.values())
