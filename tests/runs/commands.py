"""Running the real commands. Where it can be, each is forked from a process that has imported PyTorch."""

import atexit
import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dojo_trainers.results.checkpoint import Checkpoint
from tests.ports import free_port
from tests.processes import OWN_TERMINAL, WINDOWS, kill_terminal, press_ctrl_c

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sys.executable).parent
LEARN, DIRECT = DRIVERS = ("mlagents-learn", "mlagents-dojo")
PATIENCE_SECONDS = 300
_ENVIRONMENT = {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}

if not WINDOWS:
    _forks = multiprocessing.get_context("forkserver")
    _forks.set_forkserver_preload(["__main__", "tests.runs.preloaded"])


def sim(game):
    return game if isinstance(game, str) else f"{game.__module__}:{game.__name__}"


class Project:
    """A user's folder, with a config and its results."""

    def __init__(self, folder):
        self.folder = folder
        self._started = []

    def start(self, driver, config, *flags, games=(), agents=32, wire=False, run_id="run", prepare=None):
        """`config` is a file or its content. `prepare` is called in the new process, before the command."""
        if not isinstance(config, Path):
            (self.folder / "config.yaml").write_text(yaml.safe_dump(config))
            config = "config.yaml"
        arguments = [config, f"--run-id={run_id}", "--seed=1", *flags]
        if driver == LEARN or wire:
            arguments.append(f"--base-port={free_port(2)}")
            arguments += [f"--env={SCRIPTS / 'mlagents-dojo-player'}", "--env-args"] if games else []
        arguments += [*(f"--sim={sim(game)}" for game in games), f"--agents={agents}"] if games else []
        if driver == DIRECT:
            arguments.insert(0, "train")
        return self.run(driver, *arguments, prepare=prepare)

    def run(self, driver, *arguments, prepare=None):
        log = self.folder / f"command-{len(self._started)}.log"
        self._started.append(Command(driver, list(map(str, arguments)), log, prepare))
        return self._started[-1]

    def train(self, *arguments, **options):
        """Returns the output of a command that must succeed."""
        return self.start(*arguments, **options).succeeds()

    def refusal(self, *arguments, **options):
        """Returns the message of a command that must fail, with no traceback."""
        return self.start(*arguments, **options).refuses()

    def results(self, game, run_id="run"):
        behavior = game if isinstance(game, str) else game.spec.behavior
        return Results(self.folder / "results" / run_id, behavior)

    def close(self):
        for command in self._started:
            command.kill()


class _Spawned:
    """What a forked process offers, for Windows."""

    def __init__(self, driver, arguments, log, prepare):
        program = "import sys, tests.runs.commands as c; c._main(*c.pickle.loads(bytes.fromhex(sys.argv[1])))"
        job = pickle.dumps((driver, arguments, log, prepare)).hex()
        with log.open("ab") as output:
            self._popen = subprocess.Popen(
                [sys.executable, "-u", "-c", program, job],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | _ENVIRONMENT,
                **OWN_TERMINAL,
            )
        self.pid, self.kill = self._popen.pid, self._popen.kill

    @property
    def exitcode(self):
        return self._popen.poll()

    def is_alive(self):
        return self.exitcode is None

    def join(self, seconds=None):
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(seconds)


class Command:
    def __init__(self, driver, arguments, log, prepare):
        log.touch()
        self._log = log
        if WINDOWS:
            self._process = _Spawned(driver, arguments, log, prepare)
        else:
            self._process = _forks.Process(target=_forked_main, args=(driver, arguments, log, prepare))
            self._process.start()
        self.pid = self._process.pid

    @property
    def output(self):
        return self._log.read_text()

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert self._process.is_alive(), self.output
            assert time.monotonic() < deadline, self.output
            time.sleep(0.02)

    def wait_for(self, words):
        self.wait_until(lambda: words in self.output)

    def press_ctrl_c(self):
        press_ctrl_c(self.pid)

    def send(self, number):
        """Only on POSIX."""
        os.killpg(self._process.pid, number)

    def kill(self):
        if self._process.is_alive():
            kill_terminal(self.pid)
            self._process.kill()
        self._process.join()

    def exit_code(self):
        self._process.join(PATIENCE_SECONDS)
        return self._process.exitcode

    def succeeds(self):
        assert self.exit_code() == 0, self.output
        assert "Traceback" not in self.output, self.output
        return self.output

    def refuses(self):
        assert self.exit_code() == 1, self.output
        assert "Traceback" not in self.output, self.output
        assert "error: " in self.output, self.output
        return self.output.partition("error: ")[2]


class Results:
    """What a run wrote for one behavior."""

    def __init__(self, run_folder, behavior):
        self.run_folder, self.folder = run_folder, run_folder / behavior
        self.model = run_folder / f"{behavior}.onnx"
        self.best_model = run_folder / f"{behavior}-best.onnx"
        self.checkpoint_file = self.folder / "checkpoint.pt"
        self.best_checkpoint_file = self.folder / f"{behavior}-best.pt"
        self.configuration_file = run_folder / "configuration.yaml"
        self.status_file = run_folder / "run_logs/training_status.json"

    @property
    def checkpoint(self):
        return Checkpoint.read(self.checkpoint_file)

    @property
    def best(self):
        return Checkpoint.read(self.best_checkpoint_file)

    @property
    def status(self):
        return json.loads(self.status_file.read_text())

    def numbered_steps(self, suffix=".pt"):
        return sorted(int(path.stem.rpartition("-")[2]) for path in self.folder.glob(f"*-[0-9]*{suffix}"))

    def saved_files(self):
        """The content of every model, checkpoint and replay of the run."""
        paths = self.run_folder.rglob("*")
        return {path: path.read_bytes() for path in paths if path.suffix in (".onnx", ".pt", ".bin")}

    def all_files(self):
        """The content of every file of the run but the players' logs."""
        paths = (path for path in self.run_folder.rglob("*") if path.is_file() and path.suffix != ".log")
        return {path: path.read_bytes() for path in paths}

    def statistics(self):
        """TensorBoard's scalars, by name and then by step."""
        scalars = defaultdict(dict)
        for path in sorted(self.folder.glob("events.*"), key=lambda path: path.stat().st_mtime_ns):
            events = EventAccumulator(str(path)).Reload()
            for name in events.Tags()["scalars"]:
                scalars[name].update({event.step: event.value for event in events.Scalars(name)})
        return dict(scalars)


def expect_a_dead_worker():
    """A `prepare` for a scene that kills mlagents' worker, for whose goodbye mlagents would spin 10 s."""
    if manager := sys.modules.get("mlagents.trainers.subprocess_env_manager"):
        manager.WORKER_SHUTDOWN_TIMEOUT_S = 1


def same_tensors(first, second):
    return all(tensor.equal(second.tensors[name]) for name, tensor in first.tensors.items())


def _forked_main(driver, arguments, log, prepare):
    os.setsid()  # so that a signal reaches the workers too, as a terminal's does
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    os.environ.update(_ENVIRONMENT)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    multiprocessing.set_start_method("fork", force=True)
    if driver == LEARN:  # it spins while it waits for its worker, and should then give way to it
        os.register_at_fork(after_in_parent=partial(os.nice, 10))
    try:
        _main(driver, arguments, log, prepare)
    finally:
        atexit._run_exitfuncs()  # which a forked process leaves out


def _main(driver, arguments, log, prepare):
    os.chdir(log.parent)
    sys.argv = [driver, *arguments]
    if prepare is not None:
        prepare()
    sys.exit(import_module("mlagents.trainers.learn" if driver == LEARN else "mlagents_dojo.cli").main())
