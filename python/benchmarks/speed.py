"""Every speed figure of docs/benchmarks.md: `python -m benchmarks.speed [PART...]`. Needs a quiet machine."""

import sys

from benchmarks import fast_paths, scaling, throughput, updates, vector_env, zoo

PARTS = {
    part.__name__: part
    for part in (
        throughput.floor,
        throughput.bridge,
        zoo.zoo,
        fast_paths.fast_paths,
        updates.against_stock,
        updates.against_sb3,
        updates.replay_growth,
        scaling.growth,
        scaling.long_run,
        vector_env.against_unity_environment,
    )
}


def main(names: list[str]) -> None:
    if unknown := set(names) - PARTS.keys():
        raise SystemExit(f"No part is named {', '.join(sorted(unknown))}. Choose from {', '.join(PARTS)}.")
    for name in names or PARTS:
        PARTS[name]()
        sys.stdout.flush()


if __name__ == "__main__":
    main(sys.argv[1:])
