"""DQN's training return on MinAtar Breakout, where the published curve reaches 8 to 9 in a million frames.

python -m benchmarks.minatar [--seeds N]
"""

import argparse

from benchmarks.runs import example, train

# Version 0 has all six actions, as in the published runs.
SIM, BEHAVIOR = "gym:MinAtar/Breakout-v0", "MinAtar-Breakout-v0"
AGENTS = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    for seed in range(parser.parse_args().seeds):
        config = example("minatar", BEHAVIOR)
        result = train(f"minatar-{seed}", config, SIM, agents=AGENTS, seed=seed, flags=["--threads", "1"])
        print(f"Seed {seed}: {result.seconds:.0f} s, with {result.cpu_seconds:.0f} s of CPU time")
        print("   Frames  Mean return of the episodes since the line above, exploration included")
        curve = result.curve()
        for frames, mean_return in zip(curve.steps, curve.values, strict=True):
            print(f"{frames:9,.0f}  {mean_return:.2f}", flush=True)


if __name__ == "__main__":
    main()
