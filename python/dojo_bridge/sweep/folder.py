"""A sweep's folder, on the machine that started it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from shutil import rmtree
from typing import Any

from dojo_bridge.cluster.files import FilePiece
from dojo_bridge.evaluation.entrants import TRAINING_ONLY
from dojo_bridge.sweep.record import FORMAT_VERSION, TRIALS_OWN, Choice, Plan, Sweep
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.files import write_whole
from dojo_trainers.results.layout import SweepLayout
from dojo_trainers.results.staging import locked


class SweepFolder(SweepLayout):
    def read(self) -> Sweep:
        try:
            content = json.loads(self.record.read_bytes())
            if (version := content.pop("version", 1)) > FORMAT_VERSION:
                raise DojoError(f"{self.record} has format version {version}. Upgrade mlagents-dojo.")
            if version == 1:
                content["plan"]["scene"] = _scene_of_version_1(content["plan"])
            sweep = Sweep.model_validate(content)
        except (ValueError, LookupError, TypeError, AttributeError):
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
        if not resume and self.path.is_dir() and any(self.path.iterdir()):
            advice = "Add --resume, or choose" if self.record.is_file() else "Choose"
            raise DojoError(f"{self.path} holds earlier results. {advice} another --run-id.")
        with locked(self.path):
            yield _continued(self.read(), plan) if resume else Sweep(plan=plan)

    def clear_trial(self, run_id: str) -> None:
        rmtree(self.path / run_id, ignore_errors=True)

    def receive(self, run_id: str, pieces: Iterable[FilePiece]) -> None:
        for piece in pieces:
            try:
                piece.write(path := self.path / run_id / piece.name)
            except OSError as error:
                raise DojoError(f"Cannot write {path}: {error.strerror}.") from None

    def write_best(self, sweep: Sweep) -> None:
        """The best candidate's config, and the model of its best seed."""
        best = sweep.best
        assert best is not None
        write_whole(self.best_config, sweep.plan.config_file(best.values))
        seed = max(sweep.plan.seeds, key=best.scores.__getitem__)
        model = self.trial(best.number, seed).behavior(sweep.plan.behavior).model
        if not model.is_file():
            raise DojoError(f"The best model, {model}, has been removed.")
        write_whole(self.best_model, model.read_bytes())


def _scene_of_version_1(plan: Mapping[str, Any]) -> dict[str, Any]:
    """That version kept a few settings of the scene, and left the others to the base config."""
    config, kept = plan["config"], plan["scene"]
    scene = (config.get("env_settings") or {}) | (config.get("engine_settings") or {})
    scene |= {"env_path" if name == "env" else name: value for name, value in kept.items() if value}
    return {name: value for name, value in scene.items() if name not in TRIALS_OWN}


def _is_searched(values: Mapping[str, Any], plan: Plan) -> bool:
    return values.keys() == plan.search.keys() and all(
        values[key] in each.options if isinstance(each, Choice) else isinstance(values[key], int | float)
        for key, each in plan.search.items()
    )


def _continued(earlier: Sweep, plan: Plan) -> Sweep:
    """A sweep may grow. Any other change would rank scores that cannot be compared."""
    before = earlier.plan
    for name in TRAINING_ONLY & before.evaluation.parameters.keys():  # which version 1 took from the config
        plan.evaluation.parameters.setdefault(name, before.evaluation.parameters[name])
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
