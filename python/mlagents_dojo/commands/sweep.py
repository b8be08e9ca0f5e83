"""`mlagents-dojo sweep`: many settings and seeds at once."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from dojo_bridge.envs.options import SceneOptions
from dojo_bridge.sweep.resources import Resources
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import printable_lines
from mlagents_dojo.commands.flags import add_scene_flags, add_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="SWEEP.yaml", help="a base config, a search space and seeds")
    add("--run-id", metavar="NAME", help="the sweep's folder in --results-dir (default: the file's name)")
    add("--results-dir", type=Path, default=Path("results"), metavar="FOLDER", help="default: results")
    add("--resume", action="store_true", help="go on with a sweep, keeping its finished trials")
    add_scene_flags(parser, leave_out=("behavior", "parameters", "seed", "base_port", "listen"))
    add_settings(parser.add_argument_group("where the trials run"), Resources)


def run(arguments: argparse.Namespace) -> None:
    if not all(map(find_spec, ("joblib", "optuna"))):
        raise DojoError("sweep needs Optuna and joblib: install mlagents-dojo[sweep].")
    try:
        _sweep(arguments)
    except KeyboardInterrupt:
        raise DojoError("Interrupted.") from None


def _sweep(arguments: argparse.Namespace) -> None:
    from dojo_bridge.sweep.folder import SweepFolder
    from dojo_bridge.sweep.plan import read_plan
    from dojo_bridge.sweep.scheduler import Scheduler
    from dojo_bridge.sweep.search import Search
    from dojo_bridge.sweep.summary import as_text

    flags = vars(arguments)
    resources = Resources.parse({name: flags[name] for name in flags.keys() & Resources.model_fields}, "")
    scene = {name: flags[name] for name in flags.keys() & SceneOptions.model_fields}
    plan = read_plan(arguments.file, scene, on_cluster=resources.address is not None)
    folder = SweepFolder(arguments.results_dir / (arguments.run_id or arguments.file.stem))

    with folder.opened(plan, arguments.resume) as sweep:
        search = Search(sweep)  # which reopens the trials that failed
        if not sweep.finished:
            Scheduler(search, folder, resources).run()
        print(f"\n{printable_lines(as_text(sweep))}\n", flush=True)
        if sweep.best is not None:
            folder.write_best(sweep)
            print(f"Best config: {folder.best_config}\nBest model: {folder.best_model}", flush=True)
    if not sweep.finished:
        raise DojoError("The sweep was interrupted. Add --resume to go on with it.")
    if sweep.best is None:
        raise DojoError("No candidate finished all its seeds. Mend the cause, then add --resume.")
