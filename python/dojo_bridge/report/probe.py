"""Looking inside a run's model: through our checkpoint where there is one, or else through the .onnx."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import onnx

from dojo_bridge.model_check.model import Model
from dojo_bridge.report.runs import StoredRun
from dojo_trainers.core.errors import DojoError

if TYPE_CHECKING:
    from dojo_trainers.networks.actor import Actor

STOCK_TRAINERS = ("ppo", "sac", "poca")
BATCH = 256


class Insight(NamedTuple):
    """A row for each state, seen with an empty memory."""

    hidden: np.ndarray
    q_values: np.ndarray | None = None
    probabilities: np.ndarray | None = None  # of discrete actions, where the checkpoint gives them


class ModelProbe:
    def __init__(self, run: StoredRun, best: bool, importable: Collection[str] = ()) -> None:
        self.run = run
        self.path = run.model(best)
        self.label = f"{run.name} ({self.path.name})"
        self._checkpoint = run.checkpoint(best)
        self._importable = importable

    @cached_property
    def _actor(self) -> "Actor | None":
        trainer_type = self.run.settings.get("trainer_type")  # mlagents-learn records it only as it ends
        if trainer_type in STOCK_TRAINERS or not self._checkpoint.is_file():
            return None
        from dojo_trainers.results.checkpoint import Checkpoint  # PyTorch is slow to import

        try:
            return Checkpoint.read(self._checkpoint).actor(self._importable)
        except DojoError:
            if trainer_type is not None:
                raise
            return None

    @property
    def has_q_values(self) -> bool:
        return self._actor is not None and self._actor.config.gives_values

    def inspect(self, observations: list[np.ndarray], masks: np.ndarray | None) -> Insight:
        batches = [
            (
                [sensor[start : start + BATCH] for sensor in observations],
                None if masks is None else masks[start : start + BATCH],
            )
            for start in range(0, len(observations[0]), BATCH)
        ]
        if self._actor is None:
            model, hidden_name = _with_hidden_output(self.path)
            return Insight(np.concatenate([model.read(hidden_name, *batch) for batch in batches]))
        hidden, scores = map(
            np.concatenate, zip(*(self._actor.inspect(*batch) for batch in batches), strict=True)
        )
        return (
            Insight(hidden, q_values=scores)
            if self.has_q_values
            else Insight(hidden, probabilities=np.exp(scores))
        )


def _with_hidden_output(path: Path) -> tuple[Model, str]:
    """The last hidden layer is what enters the last dense layer on the way to the actions."""
    graph = onnx.load(str(path))
    needed = set(Model(path).action_outputs(deterministic=False))
    for node in reversed(graph.graph.node):
        if needed.isdisjoint(node.output):
            continue
        if node.op_type in ("Gemm", "MatMul"):
            graph.graph.output.append(onnx.ValueInfoProto(name=node.input[0]))
            graph.ClearField("metadata_props")  # with the checksum, which this edit breaks
            with TemporaryDirectory() as folder:
                onnx.save(graph, tapped := str(Path(folder) / path.name))
                return Model(tapped), node.input[0]
        needed.update(node.input)
    raise DojoError(f"{path} has no dense layer before its actions.")
