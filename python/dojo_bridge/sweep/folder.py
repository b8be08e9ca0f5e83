"""A sweep's folder, on the machine that started it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from typing import Any, NamedTuple

import yaml
from filelock import FileLock, Timeout
from pydantic import ValidationError

from dojo_bridge.sweep.record import Choice, Plan, Sweep
from dojo_trainers.errors import DojoError
from dojo_trainers.files import write_whole


class Piece(NamedTuple):
    """Part of a file of a trial's results folder, on its way from the trial's node."""

    path: str
    offset: int
    content: bytes


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "sweep.json"
        self.best_config = path / "best.yaml"
        self.best_model = path / "best.onnx"

    def read(self) -> Sweep:
        try:
            sweep = Sweep.model_validate_json(self.record.read_bytes())
        except ValidationError:
            raise DojoError(f"{self.record} is damaged.") from None
        for candidate in sweep.candidates:  # a resume trains with these values, which could name an import
            if not _is_searched(candidate.values, sweep.plan):
                raise DojoError(
                    f"{self.record} is damaged: candidate {candidate.number} is not of its search."
                )
        return sweep

    def write(self, sweep: Sweep) -> None:
        write_whole(self.record, sweep.model_dump_json(indent=1).encode())

    @contextmanager
    def opened(self, plan: Plan, resume: bool) -> Iterator[Sweep]:
        """The sweep so far, with the folder locked against a second one."""
        if resume and not self.record.is_file():
            raise DojoError(f"There is no sweep to resume in {self.path}.")
        if not resume and self.path.is_dir() and any(file.name != ".lock" for file in self.path.iterdir()):
            advice = "Add --resume, or choose" if self.record.is_file() else "Choose"
            raise DojoError(f"{self.path} holds earlier results. {advice} another --run-id.")
        try:
            held = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise DojoError(f"Another sweep is running in {self.path}.") from None
        except OSError as error:
            raise DojoError(f"Cannot write in {self.path}: {error.strerror}.") from None
        with held:
            yield _continued(self.read(), plan) if resume else Sweep(plan=plan)

    def clear_trial(self, run_id: str) -> None:
        rmtree(self.path / run_id, ignore_errors=True)

    def receive(self, run_id: str, pieces: Iterable[Piece]) -> None:
        for name, offset, content in pieces:
            path = self.path / run_id / name
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("ab" if offset else "wb") as file:
                    file.write(content)
            except OSError as error:
                raise DojoError(f"Cannot write {path}: {error.strerror}.") from None

    def write_best(self, sweep: Sweep) -> None:
        """The best candidate's config, and the model of its best seed."""
        best = sweep.best
        assert best is not None
        write_whole(
            self.best_config, yaml.safe_dump(sweep.plan.config_with(best.values), sort_keys=False).encode()
        )
        seed = max(sweep.plan.seeds, key=best.scores.__getitem__)
        model = self.path / best.run_id(seed) / f"{sweep.plan.behavior}.onnx"
        if not model.is_file():
            raise DojoError(f"The best model, {model}, has been removed.")
        write_whole(self.best_model, model.read_bytes())


def _is_searched(values: Mapping[str, Any], plan: Plan) -> bool:
    return values.keys() == plan.search.keys() and all(
        values[key] in each.options if isinstance(each, Choice) else isinstance(values[key], int | float)
        for key, each in plan.search.items()
    )


def _continued(earlier: Sweep, plan: Plan) -> Sweep:
    """A sweep may grow. Any other change would rank scores that cannot be compared."""
    before = earlier.plan
    grown = {
        "candidates": plan.candidates >= len(earlier.candidates),
        "seeds": plan.seeds[: len(before.seeds)] == before.seeds,
    }
    changed = [key for key, value in plan if not grown.get(key, value == getattr(before, key))]
    if changed:
        raise DojoError(
            f"The sweep was started with other settings: {', '.join(changed)}. A resume may only add "
            "candidates or append seeds. For anything else, choose another --run-id."
        )
    return Sweep(plan=plan, candidates=earlier.candidates)
