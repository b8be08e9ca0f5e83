"""Telling whether Unity or the trainer takes the time, over all the runs of a command."""

import time
from collections.abc import Iterator

from dojo_trainers.config.sections import UnitySettings
from dojo_trainers.diagnosis import speed
from dojo_trainers.diagnosis.finding import Finding
from dojo_trainers.run.device import has_working_gpu
from dojo_trainers.run.run import Run

WATCHED_SECONDS = 60.0
_PAUSE_SECONDS = 10.0  # a longer wait is the Editor's Pause or a player's restart


class BottleneckWatch:
    """Warns once, after a minute, if the game or the learner takes most of the time."""

    def __init__(self, unity: UnitySettings, runs: list[Run], hosted: bool = False) -> None:
        """`hosted` is under mlagents-learn."""
        self.runs = runs
        self._unity, self._hosted = unity, hosted
        self._trainer_seconds = self._game_seconds = self._learning_seconds_before = 0.0
        self._idle_since: float | None = None
        self._updates = 0
        self._judged = False

    def add_work(self, started: float) -> None:
        """The trainer has worked from this `time.perf_counter()` until now. All other time is the game's."""
        if self._judged:
            return
        now, updates = time.perf_counter(), sum(run.learner.updates for run in self.runs)
        if self._idle_since is not None:
            self._trainer_seconds += now - started
            if started - self._idle_since < _PAUSE_SECONDS:
                self._game_seconds += started - self._idle_since
            self._idle_since = now
            if updates > self._updates and self._trainer_seconds + self._game_seconds >= WATCHED_SECONDS:
                self._judged = True
                for finding in self._findings():
                    self.runs[0].monitor.say(finding)
        elif any(run.saver.has_learned for run in self.runs):
            self._idle_since, self._learning_seconds_before = now, self._learning_seconds()
        self._updates = updates

    def _learning_seconds(self) -> float:
        return sum(run.learning.seconds for run in self.runs)

    def _findings(self) -> Iterator[Finding]:
        seconds = self._trainer_seconds + self._game_seconds
        game = self._game_seconds / seconds
        learning = (self._learning_seconds() - self._learning_seconds_before) / seconds
        cameras = any(sensor.visual for run in self.runs for sensor in run.learner.actor.spec.sensors)
        paces = [run.pace for run in self.runs if run.pace is not None]
        # While a learner's thread uses all of the game's time, a quicker game would only get fewer updates.
        if game >= speed.GAME_BOUND and not any(pace.fills_the_time for pace in paces):
            problem = f"The trainer waits for the game {game:.0%} of the time."
            yield speed.slow_game(problem, self._unity, cameras, self._hosted)
        on_cpu = all(run.learner.device.type == "cpu" for run in self.runs)
        threaded = all(run.settings.threaded or run.settings.self_play is not None for run in self.runs)
        idle_gpu = cameras and on_cpu and learning >= speed.TRAINER_BOUND and has_working_gpu()
        yield from speed.slow_trainer(learning, game, threaded, idle_gpu, any(pace.given for pace in paces))
