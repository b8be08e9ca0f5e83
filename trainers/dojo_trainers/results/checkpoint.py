"""All that is needed to go on training, or to rebuild the actor alone."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.core.text import shell_word
from dojo_trainers.export.model import export_model
from dojo_trainers.formats import TorchFormat
from dojo_trainers.networks.actor import Actor, ActorConfig
from dojo_trainers.results.changed_signals import with_signals_of
from dojo_trainers.storage.network_budget import TO_EXPORT, WeightBudget

CHECKPOINT_FORMAT = TorchFormat("checkpoint", version=3)
_SHIPPED_ENCODERS = {"dojo_trainers.networks.minatar:OneConvolution"}


@dataclass(frozen=True)
class Checkpoint:
    behavior: str
    trainer_type: str
    step: int
    blueprint: dict[str, Any]
    structure: dict[str, Any]  # the hyperparameters that decide which tensors there are
    tensors: dict[str, Tensor]
    progress: dict[str, Any]
    score: float | None = None  # of a best model, in these lessons
    lessons: dict[str, int] | None = None  # version 1 has them only for a best model
    elo: float | None = None

    @property
    def trained(self) -> bool:
        return self.progress["updates"] > 0

    @property
    def actor_tensors(self) -> dict[str, Tensor]:
        return {
            name.removeprefix("actor."): tensor
            for name, tensor in self.tensors.items()
            if name.startswith("actor.")
        }

    @classmethod
    def of(cls, learner: Learner, behavior: str, trainer_type: str, step: int) -> "Checkpoint":
        """A copy that later updates leave alone."""
        tensors = {name: tensor.to("cpu", copy=True) for name, tensor in learner.state_dict().items()}
        blueprint = learner.actor.config.model_dump(mode="json")
        progress = deepcopy(learner.progress())
        return cls(behavior, trainer_type, step, blueprint, _structure(learner), tensors, progress)

    @classmethod
    def of_actor(cls, actor: Actor, behavior: str, origin: str, updates: int) -> "Checkpoint":
        """For an actor that no learner trained. A run can start from it, but not resume it."""
        tensors = {
            f"actor.{name}": tensor.to("cpu", copy=True) for name, tensor in actor.state_dict().items()
        }
        return cls(
            behavior, origin, 0, actor.config.model_dump(mode="json"), {}, tensors, {"updates": updates}
        )

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        try:
            return cls(**CHECKPOINT_FORMAT.read(path))
        except TypeError:
            raise DojoError(f"{path} is damaged: it lacks parts of a checkpoint.") from None

    def encode(self) -> bytes:
        return CHECKPOINT_FORMAT.encode(vars(self))

    def actor(self, importable: Collection[str] | None = None) -> Actor:
        """On the CPU. For a checkpoint from disk, give the custom encoders that it may import."""
        config = ActorConfig.parse(self.blueprint, "checkpoint")
        named = set((config.network.custom_encoders or {}).values()) - _SHIPPED_ENCODERS
        if importable is not None and (refused := sorted(named.difference(importable))):
            flags = " ".join(f"--allow-import {shell_word(name)}" for name in refused)
            raise DojoError(
                f"The checkpoint needs the custom encoder {', '.join(refused)}, and importing that runs its "
                f"code. If you trust it, add {flags}"
            )
        budget = WeightBudget(config.network, TO_EXPORT, "The checkpoint's network")
        with torch.random.fork_rng(devices=[]), torch.device("cpu"), budget:
            actor = Actor(config)
        _load_tensors(actor, self.actor_tensors)
        return actor

    def export(self, run: str = "", importable: Collection[str] | None = None) -> bytes:
        """The .onnx of its actor, which says where it came from."""
        return export_model(self.actor(importable), behavior=self.behavior, run=run, step=self.step)

    def differences(self, learner: Learner, trainer_type: str) -> list[str]:
        """How the run differs from the one that saved this, in what decides the tensors."""
        fields = type(learner.settings).model_fields
        # A key that is newer than the file had its default there.
        structure = {key: fields[key].default for key in learner.settings.STRUCTURAL} | self.structure
        saved = _traits(self.trainer_type, ActorConfig.parse(self.blueprint, "checkpoint"), structure)
        current = _traits(trainer_type, learner.actor.config, _structure(learner))
        return [
            f"{key} is {saved[key]} there and {current[key]} here"
            for key in saved
            if key in current and saved[key] != current[key]
        ]

    def load_into(self, learner: Learner, trainer_type: str, path: Path) -> None:
        if differences := self.differences(learner, trainer_type):
            raise DojoError(
                f"{path} does not fit this run: {'; '.join(differences)}. "
                "Change that back, or start a new run with --initialize-from."
            )
        _load_tensors(learner, with_signals_of(learner.state_dict(), self.tensors))


def _load_tensors(module: torch.nn.Module, tensors: Mapping[str, Tensor]) -> None:
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:  # equal settings, but a custom encoder's code may have changed
        raise DojoError(
            f"The saved weights do not fit the network: {str(error).splitlines()[1].strip()}"
        ) from None


def _structure(learner: Learner) -> dict[str, Any]:
    return {key: getattr(learner.settings, key) for key in learner.settings.STRUCTURAL}


def _traits(trainer_type: str, blueprint: ActorConfig, structure: Mapping[str, Any]) -> dict[str, Any]:
    network = blueprint.network
    free_to_change = {"deterministic", "memory", "pretrained_encoders"}
    return {
        "trainer_type": trainer_type,
        **_spec_traits(blueprint.spec),
        **network.model_dump(exclude=free_to_change),
        "memory_size": network.memory_size,
        "pretrained_encoders": sorted(network.pretrained_encoders or ()),
        **structure,
    }


def _spec_traits(spec: BehaviorSpec) -> dict[str, Any]:
    sensors = (
        f"{sensor}{' as entities' * sensor.entities}{' as a goal' * sensor.goal}" for sensor in spec.sensors
    )
    return {
        "the list of sensors": ", ".join(sensors),
        "the number of continuous actions": spec.continuous_size,
        "the list of branch sizes": list(spec.branches),
    }
