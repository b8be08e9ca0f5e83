"""Every name in a results folder. Where stock ML-Agents has such a file, the name is stock's."""

import os
import re
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

CONFIGURATION = "configuration.yaml"
EVENT_FILES = "events.out.tfevents.*"
_PLAYER_LOG = re.compile(r"Player-(\d+)(?:-\d+)?(|-crash-\d+|-failed-start)\.log")


class BehaviorLayout:
    """`results/<run id>/<behavior>`, and the two models beside it."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        # A run that replaces another removes every file that is named here.
        self.checkpoint = path / "checkpoint.pt"
        self.best_checkpoint = path / f"{self.name}-best.pt"
        self.model = path.parent / f"{self.name}.onnx"
        self.best_model = path.parent / f"{self.name}-best.onnx"
        self.replay = path / "replay.bin"
        self.rollout = path / "rollout.npz"
        self.snapshots = path / "snapshots.pt"
        self.statistics = path / "statistics.csv"

    @property
    def run(self) -> "RunLayout":
        return RunLayout(self.path.parent)

    @property
    def waiting_checkpoint(self) -> Path:
        """Of a forced run that cannot replace the earlier one yet. It is no file of either."""
        return self.path / "waiting.pt"

    def numbered(self, step: int, suffix: str) -> Path:
        return self.path / f"{self.name}-{step}{suffix}"

    def numbered_steps(self, suffix: str) -> list[int]:
        """The steps of the numbered `.pt` or `.onnx` files that are there, in order."""
        pattern = re.compile(rf"{re.escape(self.name)}-(0|[1-9][0-9]*)")
        names = (pattern.fullmatch(path.stem) for path in self.path.glob(f"*{suffix}"))
        return sorted(int(name[1]) for name in names if name)

    def event_files(self) -> list[Path]:
        return sorted(self.path.glob(EVENT_FILES))

    def new_event_file(self) -> Path:
        return self.path / EVENT_FILES.replace("*", f"{time.time():.6f}.{os.getpid()}")

    def named_files(self) -> list[Path]:
        """The files that have a fixed name, whether or not they are there."""
        return [path for path in vars(self).values() if isinstance(path, Path) and path != self.path]


class PlayerLogLayout:
    """The logs of built players, in `run_logs` or in a temporary folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stash = path / ".earlier-logs"

    def current(self, player: int) -> Path:
        return self.path / f"Player-{player}.log"

    def choices(self, player: int) -> Iterator[Path]:
        """The usual name, and then those for when another program has that file open."""
        yield self.current(player)
        yield from (self.path / f"Player-{player}-{number}.log" for number in count(2))

    def failed_start(self, player: int) -> Path:
        return self.path / f"Player-{player}-failed-start.log"

    def next_crash(self, player: int) -> Path:
        """The first name that no earlier crash has taken."""
        paths = (self.path / f"Player-{player}-crash-{number}.log" for number in count(1))
        return next(path for path in paths if not path.exists())

    def existing(self) -> dict[Path, tuple[int, str]]:
        """Each log's player and failure: "", "-failed-start" or "-crash-<K>". A player's own comes last."""
        names = {path: _PLAYER_LOG.fullmatch(path.name) for path in sorted(self.path.glob("*.log"))}
        return {path: (int(name[1]), name[2]) for path, name in names.items() if name}


class RunLayout:
    """`results/<run id>`. With `--seeds` it holds a run for each seed instead."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.configuration = path / CONFIGURATION
        self.logs = path / "run_logs"
        self.status_file = self.logs / "training_status.json"
        self.timers = self.logs / "timers.json"
        self.records = (self.configuration, self.status_file, self.timers)  # which a new run replaces
        self.player_logs = PlayerLogLayout(self.logs)
        self.evaluation = self.logs / "evaluation.json"  # saved by a sweep or by the user
        self.trial_config = path / "trial.yaml"
        self.trial_log = self.logs / "trial.log"
        self.stash = path / ".earlier-run"
        self.journal = path / ".earlier-run.json"

    @classmethod
    def of_model(cls, model: Path) -> "RunLayout":
        """The run that a model lies in, if it does. A numbered one lies a folder deeper."""
        behavior = BehaviorLayout(model.absolute().parent)
        return behavior.run if behavior.checkpoint.is_file() else cls(behavior.path)

    @property
    def run_id(self) -> str:
        """The folder's name, after that of its `--seeds` or its sweep."""
        return "/".join(self.path.resolve().parts[-2 if self.experiment else -1 :])

    def behavior(self, name: str) -> BehaviorLayout:
        return BehaviorLayout(self.path / name)

    def subfolders(self) -> list[BehaviorLayout]:
        """Every folder that could be a behavior's."""
        folders = (path for path in sorted(self.path.glob("*")) if path.is_dir() and os.access(path, os.X_OK))
        return [self.behavior(path.name) for path in folders if path != self.stash]

    def saved_behaviors(self) -> list[str]:
        """The names of those that have a checkpoint."""
        return [each.name for each in self.subfolders() if each.checkpoint.is_file()]

    def weights(self) -> set[Path]:
        """Models and checkpoints, whoever wrote them."""
        patterns = ("*.onnx", "*.nn", "*/*.onnx", "*/*.pt")
        return {path for pattern in patterns for path in self.path.glob(pattern) if path.parent != self.stash}

    def curves(self) -> set[Path]:
        return set(self.path.glob(f"*/{EVENT_FILES}"))

    def seed(self, seed: int) -> "RunLayout":
        return RunLayout(self.path / f"seed{seed}")

    @property
    def is_seed(self) -> bool:
        return re.fullmatch(r"seed[0-9]+", self.path.name) is not None

    def seeds(self) -> list["RunLayout"]:
        """The runs of `--seeds` that have statistics, in order."""
        runs = [RunLayout(each.path) for each in self.subfolders()]
        begun = [run for run in runs if run.is_seed and run.curves()]
        return sorted(begun, key=lambda run: int(run.path.name.removeprefix("seed")))

    @property
    def experiment(self) -> Path | None:
        """What the runs of one `--seeds`, or the trials of one candidate, have in common."""
        path = self.path.resolve()
        found = re.fullmatch(r"(candidate[0-9]+-)?seed[0-9]+", path.name)
        return path.parent / (found[1] or "") if found else None


class SweepLayout:
    """`results/<sweep id>`, with a run for each trial."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "sweep.json"
        self.best_config = path / "best.yaml"
        self.best_model = path / "best.onnx"

    def trial(self, candidate: int, seed: int) -> RunLayout:
        return RunLayout(self.path / trial_id(candidate, seed))


def trial_id(candidate: int, seed: int) -> str:
    return f"candidate{candidate}-seed{seed}"


def lock_file(folder: Path) -> Path:
    """Beside the folder of a run or a sweep, so that it can be locked before it exists."""
    folder = folder.resolve()
    return folder.with_name(f".{folder.name}.lock")


def level_file(model: Path, level: str) -> str:
    """The name of a weaker version of a model, which by default lies beside it."""
    return f"{model.stem}-{level}.onnx"
