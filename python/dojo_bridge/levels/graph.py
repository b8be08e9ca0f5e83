"""A model with lapses of attention, as an ordinary ML-Agents graph."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from dojo_bridge.model_check.model import Model
from dojo_trainers.export import contract
from dojo_trainers.export.importer import opset_of

PREFIX = "level/"  # of every name that is added
_SCRAMBLE = 16.0  # how quickly a deterministic draw changes with what it follows from

Operand = str | float | np.ndarray


class Handicap(NamedTuple):
    """In a lapse the bot keeps its action, whatever it sees."""

    lapse_chance: float  # that one begins, at a decision outside a lapse
    lapse_decisions: float  # each lasts from half to one and a half times this, after its first decision
    mistake_chance: float  # that the action which it keeps is not the model's
    gain: float = 1.0  # by which all continuous actions are multiplied
    seed: int = 0  # of the deterministic draws


def handicapped(model: Model, handicaps: dict[bool, Handicap]) -> onnx.ModelProto:
    """`handicaps` has one for the sampled outputs (False), and one for the deterministic ones if they exist.

    A graph is not told which outputs Unity reads, so each kind has its own part of the memory. After the
    model's own memory come the number of decisions so far, and then for each kind the decisions left of its
    lapse and its last actions.
    """
    level = onnx.load_from_string(model.content)
    add, own = _Builder(level), model.memory_size
    part = 1 + model.continuous_size + len(model.branches)
    size = own + 1 + part * len(handicaps)
    if own:
        add.take_over(contract.RECURRENT_IN)
    add.declare(level.graph.input, contract.RECURRENT_IN, ["batch", 1, size])
    memory = add.reshape(contract.RECURRENT_IN, size)
    if own:
        add.reshape(add.columns(memory, 0, own), 1, own, output=PREFIX + contract.RECURRENT_IN)
    first = len(add.nodes)

    count = add.columns(memory, own, 1)
    kept = [add.reshape(add.take_over(contract.RECURRENT_OUT), own)] if own else []
    kept.append(add("Add", count, 1.0))
    for place, (deterministic, handicap) in enumerate(handicaps.items()):
        width = 3 + model.continuous_size + sum(model.branches)
        if deterministic:
            draws = _deterministic_draws(add, model, count, width, handicap.seed)
        else:
            draws = add("RandomUniformLike", add("MatMul", count, np.zeros((1, width))))
        state = add.columns(memory, own + 1 + place * part, part)
        kept += _act(add, model, deterministic, handicap, state, draws)
    add.reshape(add.join(kept), 1, size, output=contract.RECURRENT_OUT)
    add.declare(level.graph.output, contract.RECURRENT_OUT, ["batch", 1, size])
    add.take_over(contract.MEMORY_SIZE)
    add("Constant", output=contract.MEMORY_SIZE, value=numpy_helper.from_array(np.array([size], np.float32)))
    add.finish(first)
    return level


def _act(
    add: "_Builder", model: Model, deterministic: bool, handicap: Handicap, state: str, draws: str
) -> list[str]:
    """Makes one kind of outputs, and gives its next state. A condition is 1 or 0."""
    continuous_name, discrete_name = model.action_outputs(deterministic)
    continuous_size, left = model.continuous_size, add.columns(state, 0, 1)
    holds = add.below(0.5, left)
    begins = add("Mul", add("Sub", 1.0, holds), add.below(add.columns(draws, 0, 1), handicap.lapse_chance))
    length = add("Mul", add("Add", add.columns(draws, 1, 1), 0.5), handicap.lapse_decisions)
    errs = add("Mul", add("Add", holds, begins), add.below(add.columns(draws, 2, 1), handicap.mistake_chance))
    kept = [add.choose(holds, add("Sub", left, 1.0), add("Mul", begins, length))]

    if continuous_name:
        wanted = add.take_over(continuous_name)
        side = add("Sub", add("Mul", add.below(wanted, 0.0), 2.0), 1.0)  # the other one
        fresh = add.choose(errs, add("Mul", side, add.columns(draws, 3, continuous_size)), wanted)
        last = add.columns(state, 1, continuous_size)
        kept.append(add.choose(holds, last, add("Mul", fresh, handicap.gain)))
        add("Identity", kept[-1], output=continuous_name)
    if discrete_name:
        # Choices rank as: masked, the model's in a mistake, the others at random, the model's, the kept one.
        wanted = add.one_hot(add("Cast", add.take_over(discrete_name), to=TensorProto.FLOAT), model.branches)
        last = add.one_hot(add.columns(state, 1 + continuous_size, len(model.branches)), model.branches)
        ranks = add("Add", add.columns(draws, 3 + continuous_size, sum(model.branches)), 3.0)
        ranks = add("Add", ranks, add("Mul", wanted, add("Sub", 2.0, add("Mul", errs, 4.0))))
        ranks = add("Add", ranks, add("Mul", last, add("Mul", holds, 8.0)))
        ranks = add("Mul", ranks, contract.ACTION_MASKS)
        choices = [
            add("ArgMax", add.columns(ranks, end - size, size), axis=1, keepdims=1)
            for size, end in zip(model.branches, accumulate(model.branches), strict=True)
        ]
        add("Concat", *choices, axis=1, output=discrete_name)
        kept += [add("Cast", choice, to=TensorProto.FLOAT) for choice in choices]
        add.declare(add.graph.output, discrete_name, ["batch", len(choices)], TensorProto.INT64)
    return kept


def _deterministic_draws(add: "_Builder", model: Model, count: str, width: int, seed: int) -> str:
    """Numbers from 0 to 1 that look random, but follow from the decision's number and the observations."""
    random = np.random.default_rng(seed)
    read = {name for node in add.graph.node for name in node.input}  # by the model's own nodes
    turn = add.fraction(add("MatMul", count, random.uniform(0.2, 0.8, (1, width))))
    # By itself that is too even: right and wrong steps would alternate, and a bot might never arrive.
    total = add.fraction(add("Mul", add("Mul", turn, add("Add", turn, 1.0)), _SCRAMBLE))
    for index in range(len(model.inputs)):
        if (name := contract.observation_name(index)) in read and all(shape := model.inputs[name]):
            values = name if len(shape) == 1 else add.mean(name, len(shape))  # engines differ in their order
            rows = shape[0] if len(shape) == 1 else 1
            weights = random.normal(0, _SCRAMBLE / np.sqrt(rows), (rows, width))
            total = add("Add", total, add.fraction(add("MatMul", values, weights)))
    return add.fraction(add("Add", total, random.random((1, width))))


class _Builder:
    """Calling it adds a node, and gives the name of its output. Numbers become constants.

    It keeps to forms that Barracuda reads too, in the opset that the model has.
    """

    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph, self._opset = model.graph, opset_of(model)
        self.nodes: list[onnx.NodeProto] = []
        model.ir_version = max(model.ir_version, 4)  # since when weights need not be inputs

    def __call__(self, operator: str, *inputs: Operand | list[int], output: str = "", **keys: Any) -> str:
        label = f"{PREFIX}{operator}_{len(self.nodes)}"
        names = [each if isinstance(each, str) else f"{label}_{at}" for at, each in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                array = np.array(value, np.int64 if isinstance(value, list) else np.float32)
                self.graph.initializer.append(numpy_helper.from_array(array, name))
        self.nodes.append(helper.make_node(operator, names, [output or label], label, **keys))
        return output or label

    def take_over(self, name: str) -> str:
        """Frees the name of an input or output, and gives that by which the model's own nodes now know it."""
        for node in self.graph.node:
            for names in node.input, node.output:
                if name in names:
                    names[:] = [PREFIX + name if each == name else each for each in names]
        for tensor in self.graph.initializer:
            if tensor.name == name:
                tensor.name = PREFIX + name
        return PREFIX + name

    def declare(self, tensors: Any, name: str, shape: list, kind: int = TensorProto.FLOAT) -> None:
        tensor = next((each for each in tensors if each.name == name), None) or tensors.add()
        tensor.CopyFrom(helper.make_tensor_value_info(name, kind, shape))

    def finish(self, first: int) -> None:
        """The `first` so many of the new nodes go before the model's own, and the rest after them."""
        nodes = onnx.GraphProto(node=[*self.nodes[:first], *self.graph.node, *self.nodes[first:]]).node
        del self.graph.node[:], self.graph.value_info[:]
        self.graph.node.extend(nodes)

    def columns(self, table: str, start: int, count: int) -> str:
        if self._opset < 10:
            return self("Slice", table, starts=[start], ends=[start + count], axes=[1])
        return self("Slice", table, [start], [start + count], [1], [1])

    def join(self, tables: Sequence[str]) -> str:
        return self("Concat", *tables, axis=1)

    def reshape(self, name: str, *shape: int, output: str = "") -> str:
        return self("Reshape", name, [-1, *shape], output=output)

    def mean(self, name: str, rank: int) -> str:
        """Of each agent's values, which have so many dimensions."""
        axes = list(range(1, rank + 1))
        mean = self("ReduceMean", name, axes=axes) if self._opset < 18 else self("ReduceMean", name, axes)
        return self.reshape(mean, 1)

    def below(self, low: Operand, high: Operand) -> str:
        return self("Cast", self("Less", low, high), to=TensorProto.FLOAT)

    def choose(self, condition: str, yes: str, no: str) -> str:
        return self("Add", self("Mul", yes, condition), self("Mul", no, self("Sub", 1.0, condition)))

    def fraction(self, name: str) -> str:
        return self("Sub", name, self("Floor", name))

    def one_hot(self, choices: str, branches: Sequence[int]) -> str:
        """From a column for each branch to one for each choice."""
        spread = self("MatMul", choices, np.eye(len(branches)).repeat(branches, axis=1))
        numbers = np.concatenate([np.arange(size) for size in branches])[None]
        return self.below(self("Abs", self("Sub", spread, numbers)), 0.5)
