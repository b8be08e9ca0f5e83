"""The real commands, with the headless player: minutes to the mark, and stock's own steps to it."""

import math
import re
import signal
import subprocess
import time
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import runs
from benchmarks.suite import paced
from benchmarks.suite.games import game_class, score, sim
from benchmarks.suite.records import Record, baseline, record_path, records
from benchmarks.suite.table import shown
from benchmarks.suite.training import FIRST_SCORED, next_scored, settings_of
from dojo_trainers.config.keys import merged

STOCK_BUFFER = 10_240
CYCLES = 1  # of stock's playing and updating, over which its speed is taken
GIVEN_SHARE = 0.04  # of the defaults' steps, after which a timed run is given up
CHECKPOINTS = 16  # within that


def stock_settings(game: str) -> dict[str, Any]:
    return {**settings_of(game, "defaults"), "trainer_type": "ppo"}


def exported(
    game: str, settings: Mapping[str, Any], sim: str, **options: Any
) -> Generator[tuple[int, Path], None, None]:
    """Yields the step and the path of each numbered model of a run, which is stopped when this is closed."""
    config = {"behaviors": {game_class(game).spec.behavior: {**settings, "keep_checkpoints": 1000}}}
    arguments = runs.command(f"suite-{game}", config, sim, **options)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        lines = []
        try:
            for line in process.stdout or ():
                lines.append(line)
                if found := re.search(r"Exported (.+-(\d+)\.onnx)", line):
                    yield int(found[2]), Path(found[1])
        except GeneratorExit:
            process.send_signal(signal.SIGINT)
            process.communicate()
            return
    if process.returncode:
        raise SystemExit("".join(lines[-20:]))


def scored(game: str, models: Iterable[tuple[int, Path]], due: int, started: float) -> Record:
    """Scores the models at the steps of a run in process, until they have reached the mark."""
    record, mark = Record([], [], [], []), baseline(game).mark
    record.add(0, score(game, None), 0)
    for step, model in models:
        if step >= due:
            record.add(step, score(game, model), model.stat().st_mtime - started)
            due = next_scored(step)
            if record.has_held(mark):
                break
    return record


def stand_in(games: Sequence[str], seeds: Sequence[int]) -> None:
    """Stock `ppo` on the free game, with the schedules of a whole run, beside `fast_ppo`."""
    for game in games:
        for seed in seeds:
            if not (path := record_path(game, "stock", seed)).exists():
                settings = {**stock_settings(game), "checkpoint_interval": 5000}
                options = {"driver": "learn", "agents": game_class(game).agents_in_scene, "seed": seed}
                with closing(exported(game, settings, sim(game), **options)) as models:
                    scored(game, models, FIRST_SCORED["defaults"], time.time()).save(path)
        for label, trainer in ("stock", "ppo"), ("defaults", "fast_ppo"):
            steps = [run.steps_to(baseline(game).mark) for run in records(game, label)]
            print(f"{game}, {trainer}: {shown(median(steps))} steps ({'; '.join(map(shown, steps))})")


def stock_speed(game: str, agents: int) -> float:
    """Steps a second on the paced game, from the middle of one buffer to the middle of a later one."""
    first = STOCK_BUFFER // 2
    last = first + CYCLES * STOCK_BUFFER
    config = {"behaviors": {game_class(game).spec.behavior: {**stock_settings(game), "summary_freq": first}}}
    run_id, until = f"suite-stock-{game}-{agents}", f"Step: {last}."
    runs.train(run_id, config, f"{paced.__name__}:{game}", until, driver="learn", agents=agents)
    log = (runs.RESULTS / f"{run_id}.log").read_text()
    clock = {int(step): float(at) for step, at in re.findall(r"Step: (\d+)\. Time Elapsed: ([\d.]+)", log)}
    return (last - first) / (clock[last] - clock[first])


def minutes_to_mark(game: str, settings: Mapping[str, Any], agents: int, seed: int) -> float:
    """From Play until the first model that reaches the mark was on disk. Scoring waits for the run's end."""
    base = baseline(game)
    steps = settings.get("max_steps", round(GIVEN_SHARE * base.steps))
    settings = {"checkpoint_interval": steps // CHECKPOINTS, **settings, "max_steps": steps}
    models = list(
        exported(game, settings, f"{paced.__name__}:{game}", driver="direct", agents=agents, seed=seed)
    )
    record = scored(game, models, FIRST_SCORED["auto"], float(paced.PLAY.read_text()))
    return math.inf if (place := record.first_at(base.mark)) is None else record.seconds[place] / 60


def minutes(games: Sequence[str], counts: Sequence[int], seeds: Sequence[int], changes: Mapping) -> None:
    """Stock's minutes are derived: the defaults' steps to the mark, at the speed that it shows here."""
    print(
        "| Game | Agents | Minutes (each seed) | Stock's steps/s | Stock's minutes, derived | Times sooner |"
    )
    print("|---" * 6 + "|")
    for game in games:
        settings = merged(settings_of(game, "auto"), changes)
        for agents in counts:
            speed = stock_speed(game, agents)  # which depends on the game's branches
            ours = [minutes_to_mark(game, settings, agents, seed) for seed in seeds]
            stock = baseline(game).steps / speed / 60
            of_seeds = "; ".join(shown(each, 2) for each in ours)
            print(
                f"| {game} | {agents} | {shown(median(ours), 2)} ({of_seeds}) "
                f"| {speed:.0f} | {stock:.1f} | {stock / median(ours):.1f} |",
                flush=True,
            )
