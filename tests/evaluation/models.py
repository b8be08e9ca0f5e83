"""Small ML-Agents models whose every action can be worked out on paper."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64


class Graph:
    def __init__(self, version=3, memory=0):
        self.nodes, self.inputs, self.outputs, self.weights = [], [], [], []
        self.constant_output("version_number", [version])
        self.constant_output("memory_size", [memory])

    def input(self, name, *shape, batch="batch", kind=FLOAT):
        self.inputs.append(helper.make_tensor_value_info(name, kind, [batch, *shape]))
        return name

    def weight(self, values, dtype=np.float32):
        self.weights.append(numpy_helper.from_array(np.array(values, dtype), f"weight_{len(self.weights)}"))
        return self.weights[-1].name

    def apply(self, operator, *inputs, **attributes):
        self.nodes.append(helper.make_node(operator, inputs, [f"value_{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def output(self, name, value, kind=FLOAT):
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, kind, None))

    def constant_output(self, name, values):
        self.output(name, self.weight(values))

    def continuous(self, sampled, best, size):
        self.output("continuous_actions", sampled)
        self.output("deterministic_continuous_actions", best)
        self.constant_output("continuous_action_output_shape", [size])
        return self

    def without(self, *names):
        self.outputs = [output for output in self.outputs if output.name not in names]
        return self

    def save(self, path, opset=15, **options):
        graph = helper.make_graph(self.nodes, "test", self.inputs, self.outputs, self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
        onnx.save(model, str(path), **options)
        return path


def table(logits):
    """One branch, whose logits are the row of the table that a one-hot observation picks."""
    cells, actions = np.shape(logits)
    graph = Graph()
    chosen = graph.apply("MatMul", graph.input("obs_0", cells), graph.weight(logits))
    blocked = graph.apply("Sub", graph.input("action_masks", actions), graph.weight(1))
    masked = graph.apply("Add", chosen, graph.apply("Mul", blocked, graph.weight(1e8)))
    graph.output("discrete_actions", graph.apply("Multinomial", masked, dtype=INT64), INT64)
    graph.output("deterministic_discrete_actions", graph.apply("ArgMax", masked, axis=1), INT64)
    graph.constant_output("discrete_action_output_shape", [[actions]])
    return graph


def maze_solver(confidence=30.0):
    """Prefers 0, 1, 5, 9, 10, 11, 15. The actions are up, right, down, left."""
    logits = np.zeros((16, 4))
    for cell, action in {0: 1, 1: 2, 5: 2, 9: 1, 10: 1, 11: 2}.items():
        logits[cell, action] = confidence
    return table(logits)


def echo(*shape):
    """Its continuous actions are its observation, flattened, and sampled with Unity's noise input."""
    graph, size = Graph(), int(np.prod(shape))
    flat = graph.apply("Flatten", graph.input("obs_0", *shape))
    return graph.continuous(graph.apply("Add", flat, graph.input("epsilon", size)), flat, size)


def counter(version=3):
    """Its memory and its one action are the number of decisions so far."""
    graph = Graph(version, memory=1)
    graph.input("obs_0", 1)
    count = graph.apply("Add", graph.input("recurrent_in", 1, 1), graph.weight(1))
    graph.output("recurrent_out", count)
    action = graph.apply("Flatten", count)
    return graph.continuous(graph.apply("Relu", action), action, 1)


def legacy(size):
    """As ML-Agents 1.x exported them: its logits are the joined vector sensors."""
    graph = Graph(version=2)
    graph.input("action_masks", size)
    graph.output("discrete_actions", graph.input("vector_observation", size))
    graph.constant_output("discrete_action_output_shape", [size])
    return graph
