"""What a replay of images takes in memory, and what unpacking them adds to a `dqn` update.

python -m benchmarks.replay_memory [SIM...]
"""

import sys
import time
import tracemalloc
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.turns import medians
from dojo_sims.catalog import make_game
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.experience import Ending, Experience, Rows
from dojo_trainers.run.start import Launch, build_learner

STEPS, AGENTS = 100, 16
SMALL, LARGE = 2 * STEPS * AGENTS, 100_000  # only the large replay is compressed
NETWORKS = {
    "simple": {"num_layers": 0},
    "nature_cnn": {"vis_encode_type": "nature_cnn", "hidden_units": 512, "num_layers": 0},
}


def scripted_play(sim: str) -> tuple[BehaviorSpec, Experience]:
    """Only the images matter, so any game is given to `dqn` as one with four actions."""
    game = make_game(sim, AGENTS)
    ticks = [game.reset(), *(game.step(game.scripted_actions()) for _ in range(STEPS))]
    images = np.stack([tick.deciding.observations[0] for tick in ticks], axis=1)
    spec, count = BehaviorSpec(game.spec.sensors[:1], branches=(4,)), AGENTS * (STEPS + 1)
    seen = [images.reshape(count, *images.shape[2:])]
    rows = Rows.without_actions(spec, seen, np.zeros((count, 0)), np.zeros(count, np.float32))
    return spec, Experience(rows, np.full(AGENTS, STEPS), np.full(AGENTS, Ending.TERMINAL), np.arange(AGENTS))


def filled(spec: BehaviorSpec, experience: Experience, network: Any, capacity: int) -> tuple[Any, float]:
    """A learner, and the bytes that the compressed images of one step have added."""
    keys = {"batch_size": 32, "buffer_size": capacity}
    entry = {"trainer_type": "dqn", "hyperparameters": keys, "network_settings": network}
    learner = build_learner(spec, parse_behavior("Test", entry), Launch())
    assert isinstance(learner, OffPolicyLearner)
    tracemalloc.start()
    learner.replay.add(experience)
    added, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return learner, added / (STEPS * AGENTS)


def milliseconds(learner: OffPolicyLearner, _seed: int, count: int = 4) -> float:
    started = time.process_time()
    for batch in learner.sampler.batches(count, 32):
        learner.update(batch, 0)
    return 1e3 * (time.process_time() - started) / count


def main() -> None:
    torch.set_num_threads(1)
    for sim in sys.argv[1:] or ("arcade", "benchmarks.games:CameraRace"):
        spec, experience = scripted_play(sim)
        for name, network in NETWORKS.items():
            (plain, _), (compressed, size) = (
                filled(spec, experience, network, each) for each in (SMALL, LARGE)
            )
            rivals = {"plain": partial(milliseconds, plain), "compressed": partial(milliseconds, compressed)}
            before, after = medians(rivals, 11).values()
            print(
                f"{spec.sensors[0]}, {name}: {size:,.0f} bytes a step; an update takes "
                f"{before:.1f} ms plain and {after:.1f} ms compressed, {after / before - 1:+.0%}"
            )


if __name__ == "__main__":
    main()
