"""How the direct bridge's rate and memory grow with agents and players, and over a long run."""

import subprocess
import time
from contextlib import suppress

import psutil

from benchmarks.runs import RESULTS, Result, command, example


def _watch(agents: int, players: int, steps: int) -> tuple[float, list[float]]:
    """Decisions a second, and the trainer's resident megabytes as the run went on."""
    config = example("ppo", "3DBall", max_steps=steps)
    arguments = command(
        "scaling", config, "ball", driver="direct", agents=agents, flags=["--num-envs", str(players)]
    )
    megabytes = []
    with psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                megabytes.append(process.memory_info().rss / 1e6)
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"Failed: {' '.join(arguments)}")
    made, seconds = Result(RESULTS / "scaling", "3DBall", 0, 0).timing("Policy/Entropy")
    return (made[-1] - made[0]) / (seconds[-1] - seconds[0]), megabytes


def growth() -> None:
    for agents, players in ((12, 1), (128, 1), (1280, 1), (12, 2), (12, 4)):
        rate, megabytes = _watch(agents, players, 72_000)
        print(f"{players} x {agents} agents: {rate:,.0f} decisions/s, at most {max(megabytes):.0f} MB")


def long_run() -> None:
    _, megabytes = _watch(128, 1, 1_000_000)
    tenths = [megabytes[len(megabytes) * tenth // 10] for tenth in (2, 4, 6, 8, 9)]
    print(
        "Memory at 20, 40, 60, 80 and 90% of 1,000,000 steps: "
        + ", ".join(f"{size:.0f}" for size in tenths)
        + " MB"
    )
