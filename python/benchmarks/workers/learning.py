"""How many steps 4 workers take to learn a game, beside a run without workers.

Each worker has the game's usual number of agents. Checkpoints are scored, since a training curve trails
further behind the model the more agents there are.
"""

import math
import re
from functools import partial

from benchmarks.runs import example, train
from benchmarks.turns import ROUNDS, spreads
from dojo_bridge.judging import play_sim

WORKERS = 4
EPISODES = 100


def steps_to_mark(
    name: str, behavior: str, sim: str, mark: float, until: str, workers: int | None, seed: int
) -> float:
    """The step of the first checkpoint that scores `mark`. There is one for each round of updates."""
    config = example(name, behavior, keep_checkpoints=1000)
    entry = config["behaviors"][behavior]
    entry["checkpoint_interval"] = entry["hyperparameters"]["buffer_size"]
    flags = [] if workers is None else ["--workers", str(workers)]
    result = train(f"workers-{sim}-{workers}-{seed}", config, sim, re.compile(until), seed=seed, flags=flags)
    models = (result.folder / behavior).glob(f"{behavior}-[0-9]*.onnx")
    for step, model in sorted((int(model.stem.rpartition("-")[2]), model) for model in models):
        if play_sim(model, sim, episodes=EPISODES, agents=EPISODES, seed=1000).mean >= mark:
            return step
    return math.inf


def _compare(name: str, behavior: str, sim: str, mark: float, until: str) -> None:
    measure = partial(steps_to_mark, name, behavior, sim, mark, until)
    figures = spreads({"no workers": partial(measure, None), f"{WORKERS} workers": partial(measure, WORKERS)})
    alone = figures["no workers"][1]
    for side, (fewest, median, most) in figures.items():
        print(
            f"{sim} to {mark:g}, {side}: {median:,.0f} steps ({fewest:,.0f} to {most:,.0f} over {ROUNDS} "
            f"seeds), {median / alone:.2f}x",
            flush=True,
        )


def ball() -> None:
    _compare("ppo", "3DBall", "ball", 99, until=r"Step: 2[4-9]\d{4}\.")


def keydoor() -> None:
    _compare("keydoor/rnd", "KeyDoor", "keydoor", 0.9, until=r"Mean Reward: (0\.9[7-9]|1\.)")
