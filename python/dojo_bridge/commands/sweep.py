"""`mlagents-dojo sweep`: many settings and seeds at once, on Ray."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from dojo_bridge.commands.scene_flags import between
from dojo_trainers.errors import DojoError
from dojo_trainers.text import printable_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="SWEEP.yaml", help="a base config, a search space and seeds")
    add("--run-id", metavar="NAME", help="the sweep's folder in --results-dir (default: the file's name)")
    add("--results-dir", type=Path, default=Path("results"), metavar="FOLDER", help="default: results")
    add("--resume", action="store_true", help="go on with a sweep, keeping its finished trials")

    add = parser.add_argument_group("where the agents are").add_argument
    add("--sim", metavar="NAME", help="a built-in game, gym:ID or package.module:Class")
    add("--agents", type=between(int, 1, 10**4), metavar="N", help="how many play --sim")
    add("--env", metavar="PATH", help="a built player, at this path on every node")
    add("--no-graphics", action="store_true", help="start the player without a window")
    add("--env-args", nargs=argparse.REMAINDER, help="all that follows goes to the player")

    add = parser.add_argument_group("where the trials run").add_argument
    add("--address", metavar="HOST:PORT", help="a running Ray cluster, or auto (default: this machine alone)")
    add("--cpus", type=between(int, 1, 1024), default=1, metavar="N", help="cores for a trial (default: 1)")
    add("--gpus", type=between(float, 0, 1), default=0.0, metavar="SHARE", help="of a GPU for a trial")
    add("--parallel", type=between(int, 1, 10**5), metavar="N", help="trials at once (default: all that fit)")


def run(arguments: argparse.Namespace) -> int:
    if not all(map(find_spec, ("ray", "optuna", "pyarrow"))):
        raise DojoError("sweep needs Ray Tune and Optuna: install mlagents-dojo[sweep].")
    try:
        _sweep(arguments)
    except KeyboardInterrupt:
        raise DojoError("Interrupted.") from None
    return 0


def _sweep(arguments: argparse.Namespace) -> None:
    from dojo_bridge.sweep.cluster import Resources, connected
    from dojo_bridge.sweep.folder import SweepFolder
    from dojo_bridge.sweep.plan import read_plan
    from dojo_bridge.sweep.record import SceneSettings
    from dojo_bridge.sweep.search import Search
    from dojo_bridge.sweep.summary import as_text

    scene = SceneSettings(
        sim=arguments.sim,
        agents=arguments.agents,
        env=arguments.env,
        env_args=arguments.env_args,
        no_graphics=arguments.no_graphics,
    )
    plan = read_plan(arguments.file, scene)
    folder = SweepFolder(arguments.results_dir / (arguments.run_id or arguments.file.stem))
    resources = Resources(arguments.cpus, arguments.gpus, arguments.parallel)

    with folder.opened(plan, arguments.resume) as sweep:
        search = Search(sweep)
        if not sweep.finished:
            with connected(arguments.address, resources, plan.scene.env) as environment:
                from dojo_bridge.sweep.tuning import run_trials  # Ray reads its switches as it is imported

                run_trials(search, folder, resources, environment)
        print(f"\n{printable_lines(as_text(sweep))}\n", flush=True)
        if sweep.best is not None:
            folder.write_best(sweep)
            print(f"Best config: {folder.best_config}\nBest model: {folder.best_model}", flush=True)
    if not sweep.finished and search.interrupted:
        raise DojoError("The sweep was interrupted. Add --resume to go on with it.")
    if sweep.best is None:
        raise DojoError("No candidate finished all its seeds. Mend the cause, then add --resume.")
