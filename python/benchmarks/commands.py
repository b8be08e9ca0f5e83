"""The CPU seconds of every command and function, at a usual size and at ten times that.

`python -m benchmarks.commands [NAME...]` runs the rows whose names begin so. Later rows read what earlier
ones wrote. `commands.log` has all that they printed, with the seconds since their start.
"""

import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import psutil
import yaml

from benchmarks.runs import RESULTS, ROOT, SCRIPTS, cpu_seconds
from benchmarks.suite.games import sim

FOLDER = RESULTS / "commands"
COMMAND = SCRIPTS / "mlagents-dojo"

KART, MODEL = f"--sim {sim('kart')}", "results/run50000/Kart.onnx"
TRAIN = "train --seed 1 --force --override hyperparameters.updates_per_step=0.125"
OPEN = f"import mlagents_dojo as dojo; sim = '{sim('kart')}'\n"
STEP = "env.reset(); action = env.action_space.sample()\nfor _ in range({n}): "

# By name: the usual size if there is one, and the command's words or a program.
ROWS = {
    "--help": (0, "--help"),
    "configs": (0, "configs"),
    "train, steps": (5000, f"{TRAIN} {KART} --run-id run{{n}} --max-steps {{n}}"),
    "train --env": (0, f"{TRAIN} --max-steps 1000 --env {COMMAND}-player --env-args {KART}"),
    "train --workers 2": (0, f"{TRAIN} {KART} --max-steps 1000 --workers 2"),
    "sweep, trials of 1,000 steps": (4, "sweep sweep{n}.yaml " + KART),
    "eval, episodes": (30, f"eval {MODEL} {KART} --episodes {{n}}"),
    "eval --record, episodes": (10, f"eval {MODEL} {KART} --episodes {{n}} --record {{n}}.demo"),
    "explain, episodes": (30, f"explain {MODEL} {KART} --episodes {{n}}"),
    "levels, episodes": (100, f"levels {MODEL} easy=40 {KART} --episodes {{n}} -o levels"),
    "check, agents": (12, f"check {MODEL} {KART} --agents {{n}}"),
    "check --project, copies": (
        1,
        "check project1/Assets/0/Dojo/Maze/Models/Maze.onnx --project project{n}",
    ),
    "doctor, agents": (12, f"doctor {KART} --agents {{n}}"),
    "doctor --project, copies": (1, "doctor --project project{n}"),
    "export": (0, "export results/run50000/Kart/checkpoint.pt -o model.onnx --force"),
    "report, runs": (1, "report runs{n}"),
    "report --sim, runs": (1, "report runs{n} " + KART),
    "clone, episodes": (10, "clone {n}.demo -o clone.onnx --force"),
    "pretrain, pictures": (500, "pretrain eye.pt --sim race-vision --pictures {n} --epochs 2 --force"),
    "gym_env, steps": (
        1000,
        f"{OPEN}env = dojo.gym_env(sim=sim); {STEP}any(env.step(action)[2:4]) and env.reset()",
    ),
    "vector_env, steps": (1000, f"{OPEN}env = dojo.vector_env(sim=sim); {STEP}env.step(action)"),
    "parallel_env, steps": (
        1000,
        f"{OPEN}env = dojo.parallel_env(sim=sim); env.reset(); action = env.action_space('Kart_0').sample()\n"
        "for _ in range({n}): env.step(dict.fromkeys(env.agents, action)) if env.agents else env.reset()",
    ),
    "to_sb3, steps": (
        1000,
        f"{OPEN}env = dojo.to_sb3(dojo.vector_env(sim='ball')); {STEP}"
        "env.step(action[None].repeat(env.num_envs, 0))",
    ),
    "export_policy, hidden units": (
        128,
        f"{OPEN}from torch.nn import Linear, Sequential\n"
        "policy = Sequential(Linear(8, {n}), Linear({n}, 2))\n"
        "dojo.export_policy(policy, dojo.gym_env(sim='ball'), 'policy.onnx', force=True)",
    ),
}


def prepare(name: str, size: int) -> None:
    """Makes the inputs that no earlier row writes."""
    if name.startswith("sweep"):
        shutil.rmtree(FOLDER / f"results/sweep{size}", ignore_errors=True)
        base = {
            "trainer_type": "ppo",
            "max_steps": 1000,
            "hyperparameters": {"batch_size": 64, "buffer_size": 256},
        }
        (FOLDER / "base.yaml").write_text(yaml.safe_dump({"behaviors": {"Kart": base}}))
        search = {"reward_signals.extrinsic.gamma": [0.95, 0.99]}
        scoring = {"episodes": 3, "max_steps": 100}
        sweep = {"config": "base.yaml", "search": search, "seeds": [*range(size // 2)], "evaluation": scoring}
        (FOLDER / f"sweep{size}.yaml").write_text(yaml.safe_dump(sweep))
    for copy in range(size) if name.startswith("report") else ():
        shutil.copytree(FOLDER / "results/run50000", FOLDER / f"runs{size}/{copy}", dirs_exist_ok=True)
    for copy in range(size) if "--project" in name else ():
        assets = FOLDER / f"project{size}/Assets/{copy}"
        shutil.copytree(ROOT / "unity_project/Assets", assets, dirs_exist_ok=True)


def measure(words: str) -> str:
    """The CPU seconds of all its processes, and in brackets those on the clock."""
    command = [sys.executable, "-c", words] if "\n" in words else [str(COMMAND), *shlex.split(words)]
    used, started, sampled = cpu_seconds(), time.perf_counter(), dict[int, float]()
    process = psutil.Popen(command, cwd=FOLDER, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    with ThreadPoolExecutor(1) as reader:
        lines = reader.submit(list, (f"{time.perf_counter() - started:6.2f} {x}" for x in process.stdout))
        while wait([lines], 0.3).not_done:  # the system adds the time of a worker's players to no parent
            with suppress(psutil.Error):
                sampled |= {x.pid: sum(x.cpu_times()[:2]) for x in (process, *process.children(True))}
    code, seconds = process.wait(), time.perf_counter() - started
    with (FOLDER / "commands.log").open("a") as log:
        print(f"{words}\n{''.join(lines.result())}{seconds:6.2f} Exit {code}\n", file=log)
    return "failed" if code else f"{max(cpu_seconds() - used, sum(sampled.values())):.1f} ({seconds:.1f})"


def main(names: list[str]) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    print("| What is counted | Usual size | Seconds | At ten times the size |\n|---|---|---|---|")
    for name, (usual, words) in ROWS.items():
        if name.startswith(tuple(names or [""])):
            cells = ["", ""]
            for place, size in enumerate([usual, 10 * usual] if usual else [0]):
                prepare(name, size)
                cells[place] = measure(words.format(n=size))
            print(f"| {name} | {f'{usual:,}' if usual else ''} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
