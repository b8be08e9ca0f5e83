"""An ML-Agents .onnx file, fed through onnxruntime as Unity's inference engine feeds it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from dojo_bridge.model_check.graph import read_graph
from dojo_trainers.core.errors import DojoError
from dojo_trainers.export import contract
from dojo_trainers.export.metadata import read_metadata
from dojo_trainers.storage.pictures import expand

NOISE = "epsilon"

# ML-Agents 1.x joined the vector sensors into one input, and gave discrete actions as logits.
LEGACY_VERSION = 2
LEGACY_VECTORS = "vector_observation"
LEGACY_PICTURE = "visual_observation_"
# Its earliest models had one output for either kind of action.
OLDEST_ACTIONS = "action"
OLDEST_SHAPE = "action_output_shape"
OLDEST_IS_CONTINUOUS = "is_continuous_control"

RUNTIME_ERRORS = (
    runtime.Fail,
    runtime.InvalidArgument,
    runtime.InvalidGraph,
    runtime.InvalidProtobuf,
    runtime.NotImplemented,
    runtime.RuntimeException,
)


class ModelOutput(NamedTuple):
    continuous: np.ndarray  # float32 [batch, continuous_size]
    discrete: np.ndarray  # integers [batch, branches]
    memory: np.ndarray  # float32 [batch, memory_size], for the same agents' next decision


class Model:
    """Two models made with one seed draw the same actions. The file is read once, as a run may replace it."""

    def __init__(self, path: Path | str, seed: int = 0) -> None:
        self.path = Path(path)
        self._random = np.random.default_rng(seed)
        # Reading the graph names the cause of a damaged file, as onnxruntime does not.
        graph = read_graph(self.path)
        self.metadata, self.content = read_metadata(graph), _with_external_weights(graph, self.path)
        self._session = open_session(self.path, int(self._random.integers(2**30)), self.content)
        # Shapes leave out the batch. A dimension that is not fixed is None.
        self.inputs: dict[str, tuple] = {
            tensor.name: tuple(size if isinstance(size, int) else None for size in tensor.shape[1:])
            for tensor in self._session.get_inputs()
        }
        self.outputs = [tensor.name for tensor in self._session.get_outputs()]
        self._read_constants()

    def _read_constants(self) -> None:
        """Unity learns what a model is by running it once on zeros."""
        for name in (contract.VERSION_NUMBER, contract.MEMORY_SIZE):
            if name not in self.outputs:
                raise DojoError(f"{self.path} is no ML-Agents model: it has no output '{name}'.")
        outputs = self.run_on_zeros(batch=1)

        def sizes(name: str) -> tuple[int, ...]:
            return tuple(int(size) for size in np.ravel(outputs.get(name, ())) if size)

        self.version = sum(sizes(contract.VERSION_NUMBER))
        self.memory_size = sum(sizes(contract.MEMORY_SIZE))
        self.continuous_size = sum(sizes(contract.CONTINUOUS_SHAPE))
        self.branches = sizes(contract.DISCRETE_SHAPE)  # a legacy model gives only their sum
        self.oldest = OLDEST_ACTIONS in outputs and not (self.continuous_size or self.branches)
        if self.oldest and sizes(OLDEST_IS_CONTINUOUS):
            self.continuous_size = sum(sizes(OLDEST_SHAPE))
        elif self.oldest:
            self.branches = sizes(OLDEST_SHAPE)

    def rewind(self) -> None:
        """Starts its random draws again, alike each time."""
        self._random = np.random.default_rng(0)
        self._session = open_session(self.path, 0, self.content)

    @property
    def legacy(self) -> bool:
        return self.version == LEGACY_VERSION

    def zeros(self, batch: int) -> dict[str, np.ndarray]:
        """For every input."""
        return {
            name: np.zeros((batch, *(1 if size is None else size for size in shape)), np.float32)
            for name, shape in self.inputs.items()
        }

    def run_on_zeros(self, batch: int) -> dict[str, np.ndarray]:
        return self._run(self.outputs, self.zeros(batch))

    def action_outputs(self, deterministic: bool) -> tuple[str | None, str | None]:
        """The names that Unity reads for continuous and discrete actions, if the model has that kind."""
        if deterministic:
            names = contract.DETERMINISTIC_CONTINUOUS_ACTIONS, contract.DETERMINISTIC_DISCRETE_ACTIONS
        elif self.oldest:
            names = OLDEST_ACTIONS, OLDEST_ACTIONS
        else:
            names = contract.CONTINUOUS_ACTIONS, contract.DISCRETE_ACTIONS
        return names[0] if self.continuous_size else None, names[1] if self.branches else None

    def input_names(self, shapes: Sequence[tuple[int, ...]]) -> list[str]:
        """The input that each sensor feeds, given the sensors' shapes in Unity's order."""
        names = [contract.observation_name(index) for index in range(len(shapes))]
        if self.legacy:
            pictures = [index for index, shape in enumerate(shapes) if len(shape) == 3]
            for index, shape in enumerate(shapes):
                if len(shape) == 1:
                    names[index] = LEGACY_VECTORS
                elif len(shape) == 3:
                    names[index] = f"{LEGACY_PICTURE}{pictures.index(index)}"
        return names

    def act(
        self,
        observations: Sequence[np.ndarray],
        masks: np.ndarray | None = None,
        memory: np.ndarray | None = None,
        *,
        deterministic: bool = False,
        branches: Sequence[int] | None = None,
    ) -> ModelOutput:
        """One decision for each row. `masks` is true where allowed, and no `memory` starts an episode.

        Only a legacy model with several branches needs to be told their sizes.
        """
        batch = len(observations[0])
        if memory is None:
            memory = np.zeros((batch, self.memory_size), np.float32)
        continuous_name, discrete_name = self.action_outputs(deterministic)
        memory_name = contract.RECURRENT_OUT if self.memory_size else None
        wanted = [name for name in (continuous_name, discrete_name, memory_name) if name]
        outputs = self._run(wanted, self._feed(observations, masks, memory))

        continuous = outputs[continuous_name] if continuous_name else np.zeros((batch, 0), np.float32)
        discrete = outputs[discrete_name] if discrete_name else np.zeros((batch, 0), np.int64)
        width = sum(self.branches) if self.legacy else len(self.branches)
        if (continuous.shape, discrete.shape) != ((batch, self.continuous_size), (batch, width)):
            raise DojoError(f"{self.path} gives actions of the wrong shape. See mlagents-dojo check.")
        if discrete_name and self.legacy:
            noisy = discrete + self._random.gumbel(size=discrete.shape)
            parts = np.split(noisy, np.cumsum(branches or self.branches)[:-1], axis=1)
            discrete = np.stack([part.argmax(axis=1) for part in parts], axis=1)
        if memory_name:
            memory = outputs[memory_name].reshape(batch, self.memory_size)
        return ModelOutput(continuous, discrete, memory)

    def read(self, output: str, observations: Sequence[np.ndarray], masks: np.ndarray | None) -> np.ndarray:
        """Any one output, with an empty memory."""
        memory = np.zeros((len(observations[0]), self.memory_size), np.float32)
        return self._run([output], self._feed(observations, masks, memory))[output]

    def _feed(
        self, observations: Sequence[np.ndarray], masks: np.ndarray | None, memory: np.ndarray
    ) -> dict[str, np.ndarray]:
        feed: dict[str, np.ndarray] = {}
        names = self.input_names([observation.shape[1:] for observation in observations])
        for name, observation in zip(names, observations, strict=True):
            values = as_floats(observation)
            feed[name] = np.concatenate([feed[name], values], axis=1) if name in feed else values
        batch = len(memory)
        if contract.ACTION_MASKS in self.inputs:
            allowed = np.ones((batch, sum(self.branches))) if masks is None else masks
            feed[contract.ACTION_MASKS] = allowed.astype(np.float32)
        if contract.RECURRENT_IN in self.inputs:
            feed[contract.RECURRENT_IN] = memory.reshape(batch, *self.inputs[contract.RECURRENT_IN])
        if NOISE in self.inputs:
            feed[NOISE] = self._random.standard_normal((batch, *self.inputs[NOISE]), np.float32)
        return feed

    def _run(self, names: list[str], feed: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        try:
            return dict(zip(names, self._session.run(names, feed), strict=True))
        except (*RUNTIME_ERRORS, ValueError) as error:  # ValueError: an input that was not fed
            raise DojoError(f"{self.path} does not run: {_reason(error)}") from error


def as_floats(observation: np.ndarray) -> np.ndarray:
    """What a network sees: the bytes of a picture become 0 to 1."""
    return expand(observation).astype(np.float32, copy=False)


def _with_external_weights(graph: onnx.ModelProto, path: Path) -> bytes:
    try:
        onnx.load_external_data_for_model(graph, str(path.parent))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise DojoError(f"Cannot read the weights that {path} keeps in another file: {error}") from error
    return graph.SerializeToString()


def open_session(path: Path, seed: int, content: bytes) -> onnxruntime.InferenceSession:
    """`path` only names the model in an error."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised anyway, and the warnings are about harmless shapes
    onnxruntime.set_seed(seed)  # the graph's random operators take their seeds as the session is made
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except RUNTIME_ERRORS as error:
        raise DojoError(f"{path} is no usable ONNX model: {_reason(error)}") from error


def _reason(error: Exception) -> str:
    """The first line of onnxruntime's message, without its error codes."""
    return str(error).splitlines()[0].split(" : ", 3)[-1]
