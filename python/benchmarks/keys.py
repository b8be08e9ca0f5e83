"""What `smoothness` and `critic_sensors` gain: `python -m benchmarks.keys [TASK ...] [--seeds 0 1 2]`."""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

import mlagents_dojo as dojo
from benchmarks.suite.ball_hard import BallHard
from benchmarks.suite.games import SCORING_SEED
from benchmarks.suite.parking import Parking
from benchmarks.suite.pong import Pong
from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import ModelPolicy
from dojo_bridge.evaluation.watchers import ActionChanges
from dojo_bridge.model_check.model import Model
from dojo_sims.ball import Ball
from dojo_sims.game import Actions, Game, Sensor, Tick

AGENTS = 12


class NoisyBall(Ball):
    """3DBall through a noisy sensor, with the exact values in a second one."""

    spec = replace(Ball.spec, sensors=(Sensor("Noisy", (8,)), Sensor("Truth", (8,))))
    NOISE = np.array([0.05] * 2 + [1] * 6, np.float32)  # of the cube's turn, then of the ball

    def reset(self) -> Tick:
        return self._with_noise(super().reset())

    def step(self, actions: Actions) -> Tick:
        return self._with_noise(super().step(actions))

    def _with_noise(self, tick: Tick) -> Tick:
        def seen(part: Any) -> Any:
            (truth,) = part.observations
            noise = self.NOISE * self.random.standard_normal(truth.shape, np.float32)
            return part._replace(observations=[truth + noise, truth])

        return Tick(seen(tick.deciding), tick.ended and seen(tick.ended))


class Task(NamedTuple):
    game: type[Game]
    steps: int
    updates_per_step: float
    episodes: int
    longest_episode: int
    contestants: tuple[dict[str, Any], ...]


TASKS = {
    "ball_hard": Task(BallHard, 16_000, 0.5, 32, 200, ({"smoothness": 0}, {"smoothness": 0.3})),
    "parking": Task(Parking, 40_000, 0.25, 128, 1000, ({"smoothness": 0}, {"smoothness": 0.3})),
    "pong": Task(Pong, 50_000, 0.25, 200, 1000, ({"smoothness": 0}, {"smoothness": 1})),
    "noisy_ball": Task(
        NoisyBall, 5000, 0.5, 64, 200, ({"hidden_sensors": ["Truth"]}, {"critic_sensors": ["Truth"]})
    ),
}


def trained(task: Task, keys: dict[str, Any], seed: int, folder: str) -> Path:
    game, keys = task.game, {"updates_per_step": task.updates_per_step, **keys}
    entry = {"trainer_type": "auto", "threaded": False, "max_steps": task.steps, "hyperparameters": keys}
    config, sim = {"behaviors": {game.spec.behavior: entry}}, f"benchmarks.keys:{game.__name__}"
    result = dojo.train(
        config, sim=sim, agents=AGENTS, seed=seed, results_dir=folder, threads=1, verbose=False
    )
    return result.models[game.spec.behavior]


def measured(task: Task, model: Path, deterministic: bool) -> str:
    changes, game = ActionChanges(), task.game(task.episodes, SCORING_SEED)
    policy = ModelPolicy(Model(model, SCORING_SEED), deterministic)
    score = play_game(
        policy, game, episodes=task.episodes, max_steps=task.longest_episode, watchers=[changes]
    )
    moved = f", by {changes.distances.mean():.3f}" * bool(game.spec.continuous_size)
    return f"scores {score.mean:.2f}, changes in {changes.share:.1%}{moved}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=", ".join(TASKS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    for name in arguments.tasks:
        for seed in arguments.seeds:
            for keys in TASKS[name].contestants:
                with TemporaryDirectory() as folder:
                    model = trained(TASKS[name], keys, seed, folder)
                    sampled, best = (measured(TASKS[name], model, each) for each in (False, True))
                print(f"{name}, seed {seed}, {keys}: sampled {sampled}; deterministic {best}", flush=True)


if __name__ == "__main__":
    main()
