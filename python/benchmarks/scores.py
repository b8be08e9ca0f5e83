"""What the exported models score, over seeds: `python -m benchmarks.scores [WORD...]`.

Words choose the rows whose name holds them all, as in `dqn CartPole`.
"""

import sys
from dataclasses import dataclass
from statistics import median

from benchmarks.runs import Driver, example, train
from dojo_bridge.judging import play_sim

EPISODES = 100
SIX_STEPS = 0.9399  # the reward of the shortest path, less rounding; the next best earns 0.92


@dataclass(frozen=True)
class Row:
    trainer: str
    config: str
    sim: str
    behavior: str
    mark: float
    driver: Driver = "direct"
    seeds: int = 3

    def __str__(self) -> str:
        return f"{self.trainer} {self.behavior}"


def _gym(trainer: str, config: str, name: str, mark: float, driver: Driver = "direct") -> Row:
    return Row(trainer, f"gym/{config}", f"gym:{name}", name, mark, driver)


_PPO_MARKS = {"CartPole-v1": 475, "Acrobot-v1": -100, "Pendulum-v1": -200}
ROWS = [
    Row("dqn", "dqn", "maze", "Maze", SIX_STEPS, "learn", seeds=5),
    _gym("dqn", "dqn", "CartPole-v1", 475),
    _gym("dqn", "dqn", "Acrobot-v1", -100),
    Row("reinforce", "reinforce", "maze", "Maze", SIX_STEPS, seeds=5),
    _gym("reinforce", "reinforce", "CartPole-v1", 475),
    *(_gym("fast_ppo", "ppo", name, mark) for name, mark in _PPO_MARKS.items()),
    *(_gym("ppo", "ppo", name, mark, "learn") for name, mark in _PPO_MARKS.items()),
    Row("fast_ppo", "ppo", "ball", "3DBall", 99),
    _gym("fast_sac", "sac", "Pendulum-v1", -200),
    Row("fast_sac", "sac", "ball", "3DBall", 99),
]


def score(row: Row, seed: int) -> float:
    """The last model's best actions, on episodes that training never saw."""
    config = example(row.config, row.behavior, trainer_type=row.trainer)
    if "default_settings" in config:
        config["default_settings"]["trainer_type"] = row.trainer
    result = train(f"{row.trainer}-{row.behavior}-{seed}", config, row.sim, driver=row.driver, seed=seed)
    return play_sim(
        result.model, row.sim, episodes=EPISODES, agents=EPISODES, deterministic=True, seed=1000 + seed
    ).mean


def main(words: list[str]) -> None:
    for row in ROWS:
        if all(any(part.startswith(word) for part in str(row).split()) for word in words):
            scores = [score(row, seed) for seed in range(1, row.seeds + 1)]
            listed, passed = (
                ", ".join(f"{value:.2f}" for value in scores),
                sum(value >= row.mark for value in scores),
            )
            print(
                f"{row}: median {median(scores):.2f} ({listed}); {passed} of {row.seeds} reach {row.mark:g}",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
