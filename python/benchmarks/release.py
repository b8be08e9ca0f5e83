"""Today's speed beside that of release 0.1.0, which `make bench` installs into an environment of its own."""

import os
from functools import partial
from pathlib import Path

from benchmarks.arithmetic import most_steps_a_second
from benchmarks.runs import ROOT, SCRIPTS, example, train
from benchmarks.turns import compare
from dojo_bridge.judging import play_sim

RELEASED = Path(os.environ.get("BENCHMARK_RELEASED", ROOT / ".venv-released" / "bin"))
STEPS = 120_000


def measure(scripts: Path, agents: int, seed: int) -> tuple[float, float]:
    """Steps a second from the second summary, by when tapes are made, to the last; and the model's score."""
    config = example("ppo", "3DBall", max_steps=STEPS)
    result = train("release", config, "ball", agents=agents, seed=seed, scripts=scripts)
    steps, seconds, _ = result.curve("Policy/Entropy")
    score = play_sim(result.model, "ball", episodes=100, agents=100, deterministic=True, seed=1000)
    return (steps[-1] - steps[0]) / (seconds[-1] - seconds[0]), score.mean


def against_release() -> None:
    entry = example("ppo", "3DBall")["behaviors"]["3DBall"]
    for agents in (12, 128):
        sides = {"released": RELEASED, "today": SCRIPTS}
        rivals = {side: partial(measure, scripts, agents) for side, scripts in sides.items()}
        compare(f"--sim ball, {agents} agents", rivals, {"today": most_steps_a_second(entry, "ball")})
