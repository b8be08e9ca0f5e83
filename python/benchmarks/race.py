"""Racing from true features, from a pretrained encoder and from raw pictures: python -m benchmarks.race.

Name stages to run only those. Each uses what the earlier ones left in the results folder.
"""

import argparse
import json
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image

from benchmarks import runs
from dojo_bridge.judging import Model
from dojo_sims.game import Actions
from dojo_sims.race import CIRCUITS, HELD_OUT_CIRCUITS, Lap, Race, RaceVision, timed_laps

AGENTS = 64
CARS, JUDGING_SEED = 32, 1000  # each car drives one flying lap from a start of its own
ONE_THREAD = ["--threads", "1"]
ENCODER = runs.RESULTS / "race-encoder.pt"
RANDOM_ENCODER = runs.RESULTS / "race-random-encoder.pt"
LINES = runs.ROOT / "docs" / "images" / "race-lines.png"
ENTRANTS = {  # the run and the game of each
    "Feature agent": ("race-features", Race),
    "Vision agent": ("race-vision", RaceVision),
    "SAC end to end": ("race-end-to-end", RaceVision),
    "Random circuits": ("race-random", RaceVision),
}

Laps = list[Lap | None]


def features(seed: int) -> None:
    config = runs.example("race", "Race")
    result = runs.train("race-features", config, "race", agents=AGENTS, seed=seed, flags=ONE_THREAD)
    _note_cost("race-features", result.cpu_seconds, result.seconds)


def encoder(seed: int) -> None:
    _pretrain(ENCODER, f"--agents {AGENTS} --seed {seed}")


def vision(seed: int) -> None:
    _train_on_encoder("race-vision", "race", ENCODER, seed)


def random_encoder(seed: int) -> None:
    _pretrain(RANDOM_ENCODER, f"--set circuit=-1 --agents 512 --pictures 96000 --epochs 4 --seed {seed}")


def random_vision(seed: int) -> None:
    _train_on_encoder("race-random", "race_random", RANDOM_ENCODER, seed)


def end_to_end(seed: int) -> None:
    """The vision agent's settings with no pretrained encoder, for the CPU time of both its phases."""
    # A clock ends this run, so its learning rate cannot fall to 0 in time. It stays at the schedule's mean.
    rate = (
        runs.example("race", "RaceVision")["behaviors"]["RaceVision"]["hyperparameters"]["learning_rate"] / 2
    )
    changes = {
        "pretrained_encoders": None,
        "buffer_size": 150_000,
        "learning_rate": rate,
        "learning_rate_schedule": "constant",
    }
    config = runs.example("race", "RaceVision", hyperparameters=changes, max_steps=10**9)
    command = runs.command(
        "race-end-to-end", config, "race-vision", agents=AGENTS, seed=seed, flags=ONE_THREAD
    )
    _run("race-end-to-end", command, cpu_limit=_cost("race-encoder")["cpu"] + _cost("race-vision")["cpu"])


def held_out(seed: int) -> None:
    """Judge settings by this stage, which does not drive Quarry."""
    circuits = np.resize(HELD_OUT_CIRCUITS, CARS)
    print("| Driver | Held-out random circuits | With wall contact |\n|---|---|---|")
    print(f"| Built-in driver | {_cells(timed_laps(Race(CARS, JUDGING_SEED), None, circuits))} |")
    for name, game, model in _trained(seed):
        tries = timed_laps(game(CARS, JUDGING_SEED), partial(_act, model, True), circuits)
        print(f"| {name} | {_cells(tries)} |", flush=True)


def laps(seed: int) -> None:
    print("| Training | CPU time | Wall time |\n|---|---|---|")
    for path in sorted(runs.RESULTS.glob("race-*.json")):
        print("| {} | {cpu:.0f} s | {wall:.0f} s |".format(path.stem, **_cost(path.stem)))

    print(f"\n| Driver | Actions | {' | '.join(f'{each.name} | With wall contact' for each in CIRCUITS)} |")
    print("|---|---|" + "---|---|" * len(CIRCUITS))
    driven = {"Built-in driver": _race("Built-in driver", "", Race, None)}
    for name, game, model in _trained(seed):
        driven[name] = _race(name, "best", game, partial(_act, model, True))
        _race(name, "sampled", game, partial(_act, model, False))
    _draw_lines(driven)
    print(f"\nThe driven lines are in {LINES}.")

    median, slow = np.percentile(_milliseconds_to_answer(_model_path("race-random", RaceVision)), [50, 99])
    print(f"The vision model answers in {median:.2f} ms (median), and 99% of the time within {slow:.2f} ms.")


STAGES = {
    stage.__name__.replace("_", "-"): stage
    for stage in (features, encoder, vision, end_to_end, random_encoder, random_vision, held_out, laps)
}


def _pretrain(path: Path, flags: str) -> None:
    command = [str(runs.SCRIPTS / "mlagents-dojo"), "pretrain", str(path), "--sim", "race-vision", "--force"]
    _run(path.stem, [*command, *flags.split(), *ONE_THREAD])


def _train_on_encoder(run_id: str, example: str, path: Path, seed: int) -> None:
    changes = {"pretrained_encoders": {"Camera": str(path)}}
    config = runs.example(example, "RaceVision", hyperparameters=changes)
    result = runs.train(run_id, config, "race-vision", agents=AGENTS, seed=seed, flags=ONE_THREAD)
    _note_cost(run_id, result.cpu_seconds, result.seconds)


def _trained(seed: int) -> Iterator[tuple[str, type[Race], Model]]:
    """The entrants whose stages have been run."""
    for name, (run_id, game) in ENTRANTS.items():
        if (path := _model_path(run_id, game)).exists():
            yield name, game, Model(path, seed)


def _run(run_id: str, command: list[str], cpu_limit: float = np.inf) -> None:
    """At the limit it presses Ctrl+C, on which a trainer saves its model."""
    runs.RESULTS.mkdir(parents=True, exist_ok=True)
    log, started, used = runs.RESULTS / f"{run_id}.log", time.perf_counter(), 0.0
    with log.open("wb") as output, psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT) as process:
        while process.poll() is None:
            if (used := sum(process.cpu_times()[:2])) >= cpu_limit:
                process.send_signal(signal.SIGINT)
                break
            time.sleep(0.1)
        if process.wait():
            raise SystemExit(f"{run_id} failed: see {log}")
    _note_cost(run_id, used, time.perf_counter() - started)


def _note_cost(run_id: str, cpu: float, wall: float) -> None:
    (runs.RESULTS / f"{run_id}.json").write_text(json.dumps({"cpu": cpu, "wall": wall}))


def _cost(run_id: str) -> dict[str, float]:
    path = runs.RESULTS / f"{run_id}.json"
    if not path.exists():
        raise SystemExit(f"{run_id} has not been trained. Run its stage first.")
    return json.loads(path.read_text())


def _model_path(run_id: str, game: type[Race]) -> Path:
    return runs.RESULTS / run_id / f"{game.spec.behavior}.onnx"


def _act(model: Model, deterministic: bool, observations: list[np.ndarray]) -> Actions:
    return Actions(*model.act(observations, deterministic=deterministic)[:2])


def _race(name: str, actions: str, game: type[Race], policy: Callable | None) -> list[Laps]:
    """Drives every circuit, and prints a row of the table."""
    driven = [timed_laps(game(CARS, JUDGING_SEED), policy, circuit) for circuit in range(len(CIRCUITS))]
    print(f"| {' | '.join([name, actions, *map(_cells, driven)])} |", flush=True)
    return driven


def _cells(tries: Laps) -> str:
    done = [lap for lap in tries if lap]
    seconds = f"{np.mean([lap.seconds for lap in done]):.2f} s" if done else "no lap"
    return f"{seconds} | {sum(lap.wall_contacts > 0 for lap in done)} of {len(done)}"


def _milliseconds_to_answer(path: Path) -> list[float]:
    """One car for an episode, from the bytes of the picture to the action. `Model` uses one thread."""
    model, game, times = Model(path), RaceVision(1, JUDGING_SEED), []
    tick = game.reset()
    while tick.ended is None:
        started = time.perf_counter()
        actions = _act(model, False, tick.deciding.observations)
        times.append(1000 * (time.perf_counter() - started))
        tick = game.step(actions)
    return times


def _draw_lines(driven: dict[str, list[Laps]]) -> None:
    """The median lap of each driver on each circuit."""
    figure = Figure((3 * len(driven), 4.4), layout="constrained")
    grid = figure.subplots(len(CIRCUITS), len(driven))
    for column, (name, by_circuit) in zip(grid.T, driven.items(), strict=True):
        for axes, circuit, tries in zip(column, CIRCUITS, by_circuit, strict=True):
            for edge in (circuit.left_edge, circuit.right_edge):
                axes.plot(edge.real, edge.imag, color="0.55", linewidth=0.7)
            axes.set(aspect="equal")
            axes.set_axis_off()
            done = sorted(filter(None, tries), key=lambda lap: lap.seconds)
            if not done:
                axes.set_title(f"{name}, {circuit.name}: no lap", fontsize=9)
                continue
            lap = done[len(done) // 2]
            points = np.column_stack([lap.positions.real, lap.positions.imag])
            segments = list(np.stack([points[:-1], points[1:]], axis=1))
            line = LineCollection(segments, array=lap.speeds[1:], cmap="turbo", clim=(10, 40), linewidth=2)
            axes.add_collection(line)
            axes.plot(*points[lap.touched_wall].T, "x", color="black", markersize=3)
            axes.set_title(f"{name}, {circuit.name}: {lap.seconds:.2f} s", fontsize=9)
    figure.colorbar(line, ax=grid, shrink=0.7, pad=0.01, label="Speed in m/s. A cross is wall contact")
    LINES.parent.mkdir(exist_ok=True)
    figure.savefig(LINES, dpi=110)
    Image.open(LINES).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(LINES, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"{', '.join(STAGES)} (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(STAGES):
        parser.error(f"there is no stage {min(unknown)}")
    for name in arguments.stages or STAGES:
        STAGES[name](arguments.seed)


if __name__ == "__main__":
    main()
