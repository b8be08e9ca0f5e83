"""Each trainer's defaults on the tasks whose answer is known, with only max_steps changed.

python -m benchmarks.defaults [--seeds N] [--trainer NAME...] [--task NAME...]

Run it from the repository's root, as the tasks are those of the tests.
"""

import argparse
import tempfile
import time
from importlib import import_module
from pathlib import Path


def main() -> None:
    defaults = import_module("tests.defaults")  # by name, since the tests have no types to check
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--trainer", nargs="+", choices=list(defaults.MAX_STEPS), default=defaults.MAX_STEPS)
    parser.add_argument("--task", nargs="+", choices=list(defaults.BEST), default=defaults.BEST)
    arguments = parser.parse_args()

    misses = 0
    print("| Trainer | Task | Steps | Best score | Score of each seed | CPU seconds |\n" + "|---" * 6 + "|")
    for trainer in arguments.trainer:
        for task in filter(lambda task: defaults.can_play(trainer, task), arguments.task):
            started, steps, best = time.process_time(), defaults.MAX_STEPS[trainer], defaults.BEST[task]
            with tempfile.TemporaryDirectory() as folder:
                scores = [
                    defaults.default_score(trainer, task, steps, Path(folder) / str(seed), seed)
                    for seed in range(arguments.seeds)
                ]
            misses += sum(score < best - defaults.TOLERANCE for score in scores)
            listed, seconds = ", ".join(f"{score:.2f}" for score in scores), time.process_time() - started
            print(f"| `{trainer}` | {task} | {steps:,} | {best:g} | {listed} | {seconds:.0f} |", flush=True)
    if misses:
        raise SystemExit(f"{misses} runs ended more than {defaults.TOLERANCE} below the best score.")


if __name__ == "__main__":
    main()
