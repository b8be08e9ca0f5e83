"""How often `eval`'s gate fails, on simulated rewards that are unchanged or have fallen."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dojo_bridge.evaluation.gate import EPISODES_TO_FAIL, Gate
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.result import EvaluationResult
from dojo_bridge.evaluation.score import Score
from dojo_trainers.core.text import table

EPISODES = 30
RUNS = 1000

Draw = Callable[[np.random.Generator, int], np.ndarray]


def wins(share: float) -> Draw:
    return lambda random, count: ((random.random(count) < share) - share) / (share * (1 - share)) ** 0.5


# Each has a mean of 0 and a standard deviation of about 1.
REWARDS: dict[str, Draw] = {
    "normal": lambda random, count: random.normal(size=count),
    "skewed": lambda random, count: random.exponential(size=count) - 1,
    "won 97%": wins(0.97),
    "won 50%": wins(0.5),
    "won 10%": wins(0.1),
    "won 3%": wins(0.03),
    "won 3%, with noise": lambda random, count: wins(0.03)(random, count) + random.normal(0, 0.05, count),
    "won 1%": wins(0.01),
}


def first(rewards: list[float], episodes: int) -> Score:
    return Score(rewards[:episodes])


def failing_shares(draw: Draw, fall: float, runs: int, folder: Path) -> np.ndarray:
    """Of --at-least the true mean, and of --baseline with as many episodes and with ten times as many."""
    random, path, failed = np.random.default_rng(0), folder / "baseline.json", np.zeros(3)
    options = EvaluationOptions(models=[Path("model.onnx")], episodes=EPISODES)
    for _ in range(runs):
        rewards = (draw(random, EPISODES_TO_FAIL) - fall).tolist()  # a replay begins with the same episodes
        gates = [Gate(options.replace(at_least=0))]
        for count in EPISODES, 10 * EPISODES:
            earlier = EvaluationResult(options, {"model": Score(draw(random, count).tolist(), [1] * count)})
            path.write_text(json.dumps(earlier.as_json()))
            gates.append(Gate(options.replace(baseline=path)))
        score, longer = first(rewards, EPISODES), partial(first, rewards)
        failed += [not gate.judge(score, replay=longer)[0].passed for gate in gates]
    return failed / runs


def main() -> None:
    rows = [["Rewards", "Fall", "--at-least", "--baseline of 30", "--baseline of 300"]]
    with TemporaryDirectory() as folder:
        for name, fall in [*((name, 0) for name in REWARDS), ("normal", 1)]:
            shares = failing_shares(REWARDS[name], fall, RUNS, Path(folder))
            rows.append([name, str(fall), *(f"{share:.1%}" for share in shares)])
    print(table(rows))


if __name__ == "__main__":
    main()
