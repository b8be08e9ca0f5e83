import argparse

from benchmarks.workers import cluster, learning, rates, recipe

PARTS = {
    "scaling": rates.scaling,
    "cores": rates.cores,
    "intake": rates.intake,
    "ball": learning.ball,
    "keydoor": learning.keydoor,
    "cluster": cluster.lose_a_node,
    "recipe": recipe.follow_the_recipe,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.workers")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all but cores)")
chosen = parser.parse_args().parts or [name for name in PARTS if name != "cores"]
if unknown := [name for name in chosen if name not in PARTS]:
    parser.error(f"there is no part {unknown[0]}")
for name in chosen:
    PARTS[name]()
