"""Adds a flag to the text of envs/options.py alone, and writes down what opens a game with it."""

import json
import pickle
import sys
from importlib.util import find_spec, module_from_spec
from pathlib import Path

MODEL = str(Path(__file__).parents[2] / "unity_project/Assets/Dojo/Maze/Models/Maze.onnx")
CONFIG = {"behaviors": {"Maze": {"trainer_type": "dqn"}}}
reached = {}


class Opened(BaseException):
    pass


def add_flag():
    spec = find_spec("dojo_bridge.envs.options")
    field = '    fog: Annotated[int, Flag("how thick it is")] = 0\n'
    source = Path(spec.origin).read_text().replace("    agents: Annotated", field + "    agents: Annotated")
    module = sys.modules[spec.name] = module_from_spec(spec)
    exec(source, vars(module))
    return module.SceneOptions


def open_games(options):
    raise Opened(options.fog)


def note(name, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except Opened as opened:
        [reached[name]] = opened.args


def main():
    scene_options = add_flag()
    import mlagents_dojo as dojo
    from dojo_bridge.sweep.plan import read_plan, scoring_options
    from dojo_bridge.sweep.record import Plan
    from dojo_bridge.sweep.trial import Job, run_trial
    from dojo_bridge.training.workers.options import assignment_for
    from dojo_bridge.training.workers.worker import RolloutWorker
    from dojo_trainers.config.run_config import read_config
    from mlagents_dojo import cli

    Path("base.yaml").write_text(json.dumps(CONFIG))
    Path("sweep.yaml").write_text("{config: base.yaml, seeds: [1]}")
    stored = read_plan(Path("sweep.yaml"), {"sim": "maze", "fog": 7}).model_dump_json()
    plan = Plan.model_validate_json(stored)
    scene_options.open_games = open_games

    files = {"train": "base.yaml", "eval": MODEL, "check": MODEL, "pretrain": "a.pt", "sweep": "sweep.yaml"}
    for command in [*files, "doctor"]:
        words = [command, *[files.get(command)] * (command in files), "--sim=maze", "--fog=7"]
        note(f"mlagents-dojo {command}", cli.main, words)
    firsts = {"train": [CONFIG], "evaluate": [MODEL], "check": [MODEL]}
    for name in [*firsts, "doctor", "gym_env", "vector_env", "parallel_env"]:
        note(name, getattr(dojo, name), *firsts.get(name, ()), sim="maze", fog=7)
    assignment = pickle.loads(pickle.dumps(assignment_for(1, None, read_config(CONFIG), plan.scene)))
    note("worker", RolloutWorker(assignment, "node")._open, 0)
    *_, last = run_trial(Job(plan, {}, 1, "trial", 1, Path("results")), "node")
    reached["a trial's training"] = int(last.outcome.error.removeprefix("Opened: "))
    note("a trial's score", scoring_options(plan, Path(MODEL)).open)
    Path("reached.json").write_text(json.dumps(reached))


if __name__ == "__main__":
    main()
