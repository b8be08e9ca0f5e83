"""Starts built players with the arguments that mlagents-learn gives them, and ends them."""

import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mlagents_envs.env_utils import launch_executable, validate_environment_path
from mlagents_envs.exception import UnityEnvironmentException

from dojo_bridge.envs import watchdog
from dojo_trainers.errors import DojoError

if TYPE_CHECKING:
    from mlagents.trainers.settings import EngineSettings, EnvironmentSettings

_NO_LIMIT = -1
_LOG_LINES = 3


class Launcher:
    def __init__(self, settings: "EnvironmentSettings", engine: "EngineSettings", log_folder: Path) -> None:
        if validate_environment_path(settings.env_path) is None:
            raise DojoError(f"--env {settings.env_path} is not a player that this system can start.")
        self._settings, self._engine, self._log_folder = settings, engine, log_folder.resolve()
        self._extra_arguments = [str(argument) for argument in settings.env_args or ()]
        self._names_own_log = "-logfile" in map(str.lower, self._extra_arguments)
        self._processes: dict[int, subprocess.Popen] = {}
        self._restart_times: dict[int, list[float]] = defaultdict(list)
        self._watchdog: subprocess.Popen | None = None

    def start(self, player: int, port: int) -> None:
        if self._watchdog is None:
            command = [sys.executable, "-I", "-S", watchdog.__file__]
            self._watchdog = subprocess.Popen(
                command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True
            )
        try:
            self._log_folder.mkdir(parents=True, exist_ok=True)
            self._processes[player] = launch_executable(
                self._settings.env_path, self._arguments(player, port)
            )
        except (UnityEnvironmentException, OSError) as error:
            raise DojoError(f"Cannot start {self._settings.env_path}: {error}") from error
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
        watchdog.kill_player(process.pid)
        process.wait()
        del self._processes[player]
        self._tell_watchdog()

    def close(self) -> None:
        for player in list(self._processes):
            self.end(player)
        if self._watchdog is not None:
            self._watchdog.communicate()
            self._watchdog = None

    def claim_restart(self, player: int) -> str | None:
        """Counts a restart, or names the limit that forbids it."""
        settings, times, now = self._settings, self._restart_times[player], time.monotonic()
        if _NO_LIMIT != settings.max_lifetime_restarts <= len(times):
            return f"--max-lifetime-restarts is {settings.max_lifetime_restarts}"
        period = settings.restarts_rate_limit_period_s
        if _NO_LIMIT != settings.restarts_rate_limit_n <= sum(now - then < period for then in times):
            return f"--restarts-rate-limit-n allows {settings.restarts_rate_limit_n} in {period} seconds"
        times.append(now)
        return None

    def log_ending(self, player: int) -> str:
        """Sentences to append to a player's fault. A restart overwrites the log, so they quote it."""
        if self._names_own_log:
            return ""
        path = self._log_path(player)
        try:
            lines = path.read_text("utf-8", "replace").strip().splitlines()[-_LOG_LINES:]
        except OSError:
            return ""
        return "\n    ".join([f"\n{path} ends:", *lines]) if lines else ""

    def _arguments(self, player: int, port: int) -> list[str]:
        hidden = self._engine.no_graphics or (self._engine.no_graphics_monitor and player != 0)
        return [
            *(["-nographics", "-batchmode"] if hidden else []),
            *["--mlagents-port", str(port)],
            *([] if self._names_own_log else ["-logFile", str(self._log_path(player))]),
            *self._extra_arguments,
        ]

    def _log_path(self, player: int) -> Path:
        return self._log_folder / f"Player-{player}.log"

    def _tell_watchdog(self) -> None:
        if self._watchdog is not None and self._watchdog.stdin is not None:
            living = " ".join(str(process.pid) for process in self._processes.values())
            with suppress(OSError):  # a keeper that someone has killed is no reason to stop training
                self._watchdog.stdin.write(f"{living}\n".encode())
