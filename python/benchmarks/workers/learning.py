"""How many steps 4 workers take to learn a game, beside a run without workers.

Checkpoints are scored, since a training curve trails further behind the model the more agents there are.
"""

import math
import shutil
from functools import partial
from pathlib import Path

import mlagents_dojo as dojo
from benchmarks.runs import RESULTS, example
from benchmarks.turns import ROUNDS, spreads
from dojo_bridge.judging import play_sim
from dojo_sims.catalog import GAMES
from dojo_trainers.logs.logger import Summary

WORKERS = 4
EPISODES = 100


def steps_to_mark(name: str, sim: str, mark: float, workers: int | None, agents: int, seed: int) -> float:
    """The step of the first checkpoint that scores `mark`. There is one for each round of updates.

    Scoring slows the learner, so the workers are always as far ahead as they may be.
    """
    behavior = GAMES[sim].behavior
    config = example(name, behavior, keep_checkpoints=1000)
    entry, scores = config["behaviors"][behavior], dict[int, float]()
    entry["checkpoint_interval"] = entry["summary_freq"] = entry["hyperparameters"]["buffer_size"]
    shutil.rmtree(folder := RESULTS / f"workers-{sim}", ignore_errors=True)

    def score_new_models(_: Summary) -> bool:
        for model in (folder / behavior).glob(f"{behavior}-[0-9]*.onnx"):
            if (step := int(model.stem.rpartition("-")[2])) not in scores:
                scores[step] = _score(model, sim, mark)
        return any(score >= mark for score in scores.values())

    dojo.train(
        config,
        sim=sim,
        agents=agents,
        workers=workers,
        seed=seed,
        callbacks=[score_new_models],
        run_id=folder.name,
        results_dir=str(RESULTS),
        torch_device="cpu",
        threads=1,
        verbose=False,
    )
    return min((step for step, score in scores.items() if score >= mark), default=math.inf)


def _score(model: Path, sim: str, mark: float) -> float:
    """A few episodes are enough to tell a model that is far from the mark."""
    for episodes in EPISODES // 10, EPISODES:
        if (score := play_sim(model, sim, episodes=episodes, agents=episodes, seed=1000).mean) < mark / 2:
            break
    return score


def _compare(name: str, sim: str, mark: float) -> None:
    """More agents change how a buffer is filled, workers or not, so both sides have equally many."""
    for agents in GAMES[sim].agents, WORKERS * GAMES[sim].agents:
        sides = {f"{WORKERS} workers": (WORKERS, agents // WORKERS), "no workers": (None, agents)}
        figures = spreads(
            {side: partial(steps_to_mark, name, sim, mark, *each) for side, each in sides.items()}
        )
        for side, (fewest, median, most) in figures.items():
            print(
                f"{sim} to {mark:g}, {agents} agents in all, {side}: {median:,.0f} steps ({fewest:,.0f} to "
                f"{most:,.0f} over {ROUNDS} seeds), {median / figures['no workers'][1]:.2f}x",
                flush=True,
            )


def ball() -> None:
    _compare("ppo", "ball", 99)


def keydoor() -> None:
    _compare("keydoor/rnd", "keydoor", 0.9)
