"""What a model costs to ship and to run."""

import math
import timeit
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx

from dojo_bridge.model_check.model import Model, open_session

CROWDS = (1, 200)  # agents that decide together
_SECONDS_TIMED = 0.1
_LAYERS = ("MatMul", "Gemm", "Conv", "LSTM")


@dataclass(frozen=True)
class Cost:
    file_bytes: int
    multiplications: dict[int, int]  # for one decision of each agent, by the number of agents
    microseconds: dict[int, float]


def measure_cost(model: Model) -> Cost:
    each, session = count_multiplications(model), open_session(model.path, 0, model.content)
    microseconds = {}
    for agents in CROWDS:
        timer = timeit.Timer(partial(session.run, None, model.zeros(agents)))
        repeats = math.ceil(_SECONDS_TIMED / timer.timeit(1))
        microseconds[agents] = 1e6 * min(timer.repeat(repeats, 1))  # the rest was disturbed by other programs
    return Cost(model.path.stat().st_size, {agents: agents * each for agents in CROWDS}, microseconds)


def count_multiplications(model: Model) -> int:
    """Those of the dense, convolution, attention and LSTM layers, for one more agent.

    The graph is run to learn its shapes, which ONNX cannot infer through the reshapes of most exports.
    """
    graph = onnx.load_from_string(model.content)
    layers = [node for node in graph.graph.node if node.op_type in _LAYERS]
    weights = {tensor.name: tuple(tensor.dims) for tensor in graph.graph.initializer}
    wanted = {name for node in layers for name in (*node.input[:3], node.output[0]) if name}
    names = sorted(wanted - weights.keys() - model.inputs.keys())
    graph.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in model.outputs)
    session = open_session(model.path, 0, graph.SerializeToString())

    def total(agents: int) -> int:
        feed = model.zeros(agents)
        values = feed | dict(zip(names, session.run(names, feed), strict=False))
        shapes = weights | {name: np.shape(value) for name, value in values.items()}
        return sum(_multiplications(node, shapes) for node in layers)

    return total(2) - total(1)


def _multiplications(node: onnx.NodeProto, shapes: dict[str, tuple[int, ...]]) -> int:
    given, weights = shapes[node.input[0]], shapes[node.input[1]]
    if node.op_type == "LSTM":
        return math.prod(given[:-1]) * (math.prod(weights) + math.prod(shapes[node.input[2]]))
    result = shapes[node.output[0]]
    if node.op_type == "Gemm":  # whose inputs may be transposed
        return math.prod(given) * result[1]
    return math.prod(result) * (math.prod(weights[1:]) if node.op_type == "Conv" else given[-1])
