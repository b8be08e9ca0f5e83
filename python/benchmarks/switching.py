"""Whether stock configs start and update on the direct bridge with `trainer_type` alone changed.

python -m benchmarks.switching CONFIG.yaml ... [--demos FOLDER]

Each behavior is played by a stand-in. If the folder has the .demo that a config names, the stand-in takes
that file's sensors and actions. Otherwise the stand-in's own random play is recorded under that name.
"""

import argparse
import logging
import os
import re
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import mlagents_dojo as dojo
from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import RandomPolicy
from dojo_bridge.evaluation.watchers import DemoRecorder
from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Sensor, Tick
from dojo_trainers.algorithms.settings import OffPolicyHyperparameters
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.config.run_config import read_config
from dojo_trainers.demos import read_demo
from dojo_trainers.results.checkpoint import Checkpoint

EPISODE_TICKS = 16
LAST_TICK = 2 * EPISODE_TICKS + 2
CAMERA = Sensor("camera", (3, 20, 20), picture=True)


class StandIn(Game):
    """Noise and random results, for groups of two. It presses Ctrl+C once an update is due."""

    sides: tuple[int, ...] = (0,)
    ticks = 0
    stops = True

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.teams = np.resize(np.repeat(self.sides, 2), agents)

    def reset(self) -> Tick:
        return Tick(self._decisions())

    def step(self, actions: Actions) -> Tick:
        self.ticks += 1
        if self.stops and self.ticks == LAST_TICK:
            signal.raise_signal(signal.SIGINT)
        if self.ticks % EPISODE_TICKS:
            return Tick(self._decisions())
        last = self._decisions()
        results = self.random.choice(np.array([-1, 1], np.float32), len(self.agents))
        ended = Endings(self.agents, last.observations, results, results == 0, groups=last.groups)
        return Tick(self._decisions(), ended)

    def _decisions(self) -> Decisions:
        count = len(self.agents)
        observations = [
            self.random.integers(256, size=(count, *sensor.shape), dtype=np.uint8)
            if sensor.picture
            else self.random.random((count, *sensor.shape), np.float32)
            for sensor in self.spec.sensors
        ]
        return Decisions(self.agents, observations, np.zeros(count, np.float32), groups=1 + self.agents // 2)


def stand_in(name: str, demo: Path | None, sides: tuple[int, ...], stops: bool) -> type[StandIn]:
    cameras = [CAMERA] if re.search("Visual|Grid|Match3", name) else []
    spec = GameSpec(name, (*cameras, Sensor("vector", (8,))), continuous_size=2, branches=(3,))
    if demo is not None and demo.exists():
        spec = replace(read_demo(demo).spec, behavior=name)
    game = globals()[f"Game{name}"] = type(name, (StandIn,), {"spec": spec, "sides": sides, "stops": stops})
    if demo is not None and not demo.exists():
        recorder = DemoRecorder()
        play_game(RandomPolicy(0), game(8, 0), episodes=8, watchers=[recorder])
        recorder.save(demo)
    return game


def steps_to_update(settings: BehaviorSettings) -> int:
    keys = settings.hyperparameters
    if isinstance(keys, OffPolicyHyperparameters):
        return 2 * max(keys.batch_size, keys.buffer_init_steps)
    return keys.buffer_size


def check(text: str, demos: Path | None) -> dict[str, int]:
    """The updates that each behavior made. Call it in an empty folder."""
    Path("config.yaml").write_text(re.sub(r"(trainer_type: *)(ppo|sac|poca)\b", r"\1fast_\2", text))
    config = read_config("config.yaml")
    settings = {name: config.behavior(name) for name in config.behaviors}
    demo = next(map(Path, re.findall(r"demo_path: *(.+\.demo)", text)), None)
    if demo is not None and demos is not None and (demos / demo.name).exists():
        demo.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(demos / demo.name, demo)

    # In an asymmetric game only team 0 learns in so short a run, so each behavior gets a run as that team.
    rivals = [name for name, each in settings.items() if each.self_play]
    updates: dict[str, int] = {}
    for number, learner in enumerate(rivals or [None]):
        for place, name in enumerate(settings):
            sides = (0, 1) if rivals == [name] else (int(name in rivals and name != learner),)
            stand_in(name, demo, sides, stops=not place)
        pairs = max(map(steps_to_update, settings.values())) // (4 * EPISODE_TICKS) + 1
        agents = 2 * pairs * (2 if len(rivals) == 1 else 1)
        sims = [f"{__name__}:Game{name}" for name in settings]
        try:
            dojo.train("config.yaml", sim=sims, agents=agents, run_id=f"run{number}", verbose=False)
        except dojo.TrainingInterrupted as stop:
            for name, path in stop.result.checkpoints.items():
                updates[name] = max(updates.get(name, 0), Checkpoint.read(path).progress["updates"])
    return {name: updates.get(name, 0) for name in settings}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="+", type=lambda text: Path(text).resolve())
    parser.add_argument("--demos", type=lambda text: Path(text).resolve())
    logging.disable(logging.WARNING)  # each config's notes on idle keys would bury the outcomes
    arguments, passed, home = parser.parse_args(), 0, Path.cwd()
    for path in arguments.configs:
        started = time.process_time()
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                updates = check(path.read_text("utf-8-sig"), arguments.demos)
                passed += all(updates.values())
                outcome = ", ".join(f"{name} made {count} updates" for name, count in updates.items())
            except dojo.DojoError as error:
                outcome = f"refused: {error}"
            finally:
                os.chdir(home)
        print(f"{path.name}: {outcome} ({time.process_time() - started:.1f} CPU s)", flush=True)
    print(f"{passed} of {len(arguments.configs)} started and updated.")
    raise SystemExit(passed < len(arguments.configs))


if __name__ == "__main__":
    main()
