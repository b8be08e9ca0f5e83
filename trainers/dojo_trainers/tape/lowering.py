"""PyTorch's operations as kernel calls. What has no rule here is left to PyTorch."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from dojo_trainers.tape import formulas, layers
from dojo_trainers.tape.formulas import ELEMENTWISE, LOSSES, POWERS, Formula, exp, log
from dojo_trainers.tape.llvm import where
from dojo_trainers.tape.loops import FEW_COPIES, Loops, NoKernelError, is_for_one_thread, require
from dojo_trainers.tape.recording import Operation, memory_of, tensors_in

_NONE, _MEAN = 0, 1  # a loss's `reduction`
_CONSTANTS = {
    "zeros": 0,
    "zeros_like": 0,
    "new_zeros": 0,
    "zero": 0,
    "ones": 1,
    "ones_like": 1,
    "new_ones": 1,
}
_FILLS = {"fill": "value", "full": "fill_value", "full_like": "fill_value", "new_full": "fill_value"}
_FILLS |= {"scalar_tensor": "s", "copy": "src", "clone": "self", "_to_copy": "self"}
# Kernels compute in float32, which is exact for whole numbers only while they are small, or merely moved.
_MOVES = {*_CONSTANTS, *_FILLS, "cat", "stack", "where", "index", "index_select"}

Rule = Callable[..., None]
_RULES: dict[str, Rule] = {
    "convolution": layers.convolution,
    "convolution_backward": layers.convolution_backward,
    "mkldnn_rnn_layer": layers.lstm,
    "mkldnn_rnn_layer_backward": layers.lstm_backward,
}


def lower(operation: Operation, loops: Loops) -> None:
    name, arguments, out = operation.name, operation.arguments, operation.outputs[0]
    kinds = {each.dtype for each in tensors_in(arguments) if each.numel()}
    if out.dtype == torch.int64:
        small = name == "argmax" or (
            name == "sum" and kinds == {torch.bool} and arguments["self"].numel() < 2**24
        )
        require(small or (name in _MOVES and kinds <= {torch.int64, torch.bool}))
    else:
        require(out.dtype == torch.float32 or (out.dtype == torch.bool and torch.int64 not in kinds))

    values = [value for key, value in arguments.items() if key != "out"]
    if name in _CONSTANTS or name in _FILLS:
        loops.copy(out, _CONSTANTS[name] if name in _CONSTANTS else arguments[_FILLS[name]])
    elif name in ELEMENTWISE and "rounding_mode" not in arguments:
        loops.map(ELEMENTWISE[name], out, *values)
    elif name in _RULES:
        _RULES[name](loops, *operation.outputs, *values)
    else:
        raise NoKernelError


def _rule(*names: str) -> Callable[[Rule], Rule]:
    """A rule takes the loops, the operation's outputs, and its arguments in their order."""

    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


@_rule("pow")
def _power(loops: Loops, out: Tensor, base: Any, exponent: Any) -> None:
    require(isinstance(exponent, int | float) and exponent in POWERS)
    loops.map(POWERS[exponent], out, base)


@_rule("clamp")
def _clamp(loops: Loops, out: Tensor, x: Tensor, low: Any, high: Any) -> None:
    bounds = -math.inf if low is None else low, math.inf if high is None else high
    loops.map(lambda x, low, high: formulas.minimum(formulas.maximum(x, low), high), out, x, *bounds)


@_rule("cat")
def _concatenate(loops: Loops, out: Tensor, parts: Sequence[Tensor], dim: int) -> None:
    parts = [part for part in parts if part.numel()]
    for place, part in zip(out.split([part.shape[dim] for part in parts], dim), parts, strict=True):
        loops.copy(place, part)


@_rule("stack")
def _stack(loops: Loops, out: Tensor, parts: Sequence[Tensor], dim: int) -> None:
    _concatenate(loops, out, [part.unsqueeze(dim) for part in parts], dim)


@_rule("slice_backward")
def _slice_backward(loops: Loops, out: Tensor, gradient: Tensor, _: Any, *where: int) -> None:
    loops.copy(out, 0)
    loops.copy(torch.ops.aten.slice(out, *where), gradient)


@_rule("select_backward")
def _select_backward(loops: Loops, out: Tensor, gradient: Tensor, _: Any, dim: int, index: int) -> None:
    loops.copy(out, 0)
    loops.copy(out.select(dim, index), gradient)


@_rule("index")
def _index(loops: Loops, out: Tensor, table: Tensor, indices: Sequence[Tensor]) -> None:
    require(len(indices) == 1)
    loops.rows(out, table, indices[0])


@_rule("index_select")
def _index_select(loops: Loops, out: Tensor, table: Tensor, dim: int, index: Tensor) -> None:
    require(dim == 0)
    loops.rows(out, table, index)


@_rule("index_put")
def _index_put(loops: Loops, out: Tensor, x: Tensor, indices: Sequence[Tensor], *given: Any) -> None:
    added, adds = given
    require(len(indices) == 1 and adds)
    loops.copy(out, x)
    loops.rows(added, out, indices[0], adds=True)


def _keeping_dimensions(out: Tensor, x: Tensor, dims: Any) -> Tensor:
    """The result of reducing `x` over `dims`, with size 1 in their places."""
    reduced = {dim % max(x.ndim, 1) for dim in ([dims] if isinstance(dims, int) else dims or range(x.ndim))}
    return (
        out
        if out.ndim == x.ndim
        else out.view([1 if d in reduced else size for d, size in enumerate(x.shape)])
    )


def _reduction(fold: str, loops: Loops, out: Tensor, x: Tensor, dims: Any = None, *_: Any) -> None:
    loops.reduce(fold, formulas.copy, _keeping_dimensions(out, x, None if out.ndim == 0 else dims), x)


_RULES |= {name: partial(_reduction, name.removeprefix("a")) for name in ("sum", "amax", "amin")}


@_rule("mean")
def _mean(loops: Loops, out: Tensor, x: Tensor, *options: Any) -> None:
    _reduction("sum", loops, out, x, *options)
    loops.map(ELEMENTWISE["div"], out, out, x.numel() / out.numel())


def _places(x: Tensor, dim: int) -> Tensor:
    """0, 1, 2 and so on along `dim`. Comparing with them, unlike indexing, cannot leave a tensor's memory."""
    require(x.ndim and x.shape[dim] <= 512)
    shape = [size if d == dim % x.ndim else 1 for d, size in enumerate(x.shape)]
    return torch.arange(x.shape[dim], dtype=torch.float32, device="cpu").view(shape)


def _reduced_like(loops: Loops, x: Tensor, dim: int) -> Tensor:
    return loops.temporary(*(1 if d == dim % x.ndim else size for d, size in enumerate(x.shape)))


@_rule("argmax")
def _argmax(loops: Loops, out: Tensor, x: Tensor, dim: int | None, _: bool) -> None:
    require(dim is not None and x.dtype == torch.float32)
    assert dim is not None
    places, largest = _places(x, dim), _reduced_like(loops, x, dim)
    loops.reduce("max", formulas.copy, largest, x)
    first = _keeping_dimensions(out, x, dim)
    loops.reduce(
        "min", lambda x, largest, place: where(x < largest, math.inf, place), first, x, largest, places
    )


def _takes_one_along(x: Tensor, dim: int, index: Tensor) -> bool:
    return index.shape == x.narrow(dim, 0, 1).shape


@_rule("gather")
def _gather(loops: Loops, out: Tensor, x: Tensor, dim: int, index: Tensor, _: bool) -> None:
    require(_takes_one_along(x, dim, index))
    loops.reduce(
        "sum", lambda x, index, place: where(index.equals(place), x, 0), out, x, index, _places(x, dim)
    )


@_rule("scatter_add")
def _scatter_add(loops: Loops, out: Tensor, x: Tensor, dim: int, index: Tensor, added: Tensor) -> None:
    require(_takes_one_along(x, dim, index) and added.shape == index.shape)
    inputs = x, index, _places(x, dim), added
    loops.map(lambda x, index, place, added: where(index.equals(place), x + added, x), out, *inputs)


@_rule("_log_softmax")
def _log_softmax(loops: Loops, out: Tensor, x: Tensor, dim: int, _: bool) -> None:
    largest, total = _reduced_like(loops, x, dim), _reduced_like(loops, x, dim)
    loops.reduce("max", formulas.copy, largest, x)
    loops.map(ELEMENTWISE["sub"], out, x, largest, 1)
    loops.reduce("sum", exp, total, out)
    loops.map(log, total, total)
    loops.map(ELEMENTWISE["sub"], out, out, total, 1)


@_rule("_log_softmax_backward_data")
def _log_softmax_backward(loops: Loops, out: Tensor, gradient: Tensor, y: Tensor, dim: int, _: Any) -> None:
    loops.reduce("sum", formulas.copy, total := _reduced_like(loops, y, dim), gradient)
    loops.map(lambda gradient, y, total: gradient - exp(y) * total, out, gradient, y, total)


@_rule("native_layer_norm")
def _layer_norm(loops: Loops, out: Tensor, mean: Tensor, scale: Tensor, x: Tensor, *options: Any) -> None:
    shape, weight, bias, epsilon = options
    require(len(shape) == 1 and weight is None and bias is None)
    loops.reduce("sum", ELEMENTWISE["mul"], mean, x, 1 / shape[0])
    loops.reduce("sum", LOSSES["mse_loss"][0], scale, x, mean)
    loops.map(
        lambda squares, size, epsilon: 1 / (squares / size + epsilon).call("sqrt"),
        scale,
        scale,
        *shape,
        epsilon,
    )
    loops.map(lambda x, mean, scale: (x - mean) * scale, out, x, mean, scale)


@_rule("native_layer_norm_backward")
def _layer_norm_backward(loops: Loops, *given: Any) -> None:
    require(len(given) == 9 and given[-1] == [True, False, False])  # no weight or bias is trained
    out, gradient, x, shape, mean, scale, weight, _, _ = given
    require(len(shape) == 1 and weight is None)
    shift, stretch, share = _reduced_like(loops, x, -1), _reduced_like(loops, x, -1), 1 / shape[0]
    loops.reduce("sum", ELEMENTWISE["mul"], shift, gradient, share)
    loops.reduce("sum", lambda g, x, mean, share: g * (x - mean) * share, stretch, gradient, x, mean, share)
    loops.map(
        lambda g, x, mean, scale, shift, stretch: scale * (g - shift - (x - mean) * scale * scale * stretch),
        *(out, gradient, x, mean, scale, shift, stretch),
    )


def _loss(
    formula: Formula, loops: Loops, out: Tensor, x: Tensor, y: Tensor, reduction: int, *more: float
) -> None:
    if reduction == _NONE:
        return loops.map(formula, out, x, y, *more)
    loops.reduce("sum", formula, out, x, y, *more)
    return loops.map(ELEMENTWISE["div"], out, out, x.numel() if reduction == _MEAN else 1)


def _loss_backward(formula: Formula, loops: Loops, out: Tensor, *given: Any) -> None:
    gradient, x, y, reduction, *more = given
    loops.map(formula, out, 1 / x.numel() if reduction == _MEAN else 1, gradient, x, y, *more)


for _name, (_value, _slope) in LOSSES.items():
    _RULES |= {_name: partial(_loss, _value), f"{_name}_backward": partial(_loss_backward, _slope)}


@_rule("dot")
def _dot(loops: Loops, out: Tensor, left: Tensor, right: Tensor) -> None:
    loops.reduce("sum", ELEMENTWISE["mul"], out, left, right)


@_rule("mm", "bmm")
def _product(loops: Loops, out: Tensor, left: Tensor, right: Tensor, bias: Tensor | None = None) -> None:
    require(is_for_one_thread(math.prod(left.shape[-2:]) * right.shape[-1]))
    require(bias is None or memory_of(bias) != memory_of(out))
    if out.ndim == 2:
        return loops.multiply(out, left, right, bias)
    if len(out) > FEW_COPIES:  # as in attention, which has a small product for each sample and head
        require(bias is None)
        return loops.multiply_many(out, left, right)
    for copy in range(len(out)):
        loops.multiply(
            out[copy], left[copy], right[copy], None if bias is None else bias.expand(out.shape)[copy]
        )
    return None


@_rule("addmm", "baddbmm")
def _product_and_bias(
    loops: Loops, out: Tensor, bias: Tensor, left: Tensor, right: Tensor, *scales: float
) -> None:
    require(scales == (1, 1))
    _product(loops, out, left, right, bias)


@_rule("_fused_adam")
def _adam(loops: Loops, *given: Any) -> None:
    require(len(given) == 4 + 15)  # one tensor of weights
    [weights], [gradient], [mean], [square], _, [step], rate, beta1, beta2, decay, epsilon, *others = given[
        4:
    ]
    require(not decay and not any(others))
    size, factor = loops.temporary(), loops.temporary()
    loops.map(formulas.adam_corrections, [size, factor], step, rate, math.log(beta1), math.log(beta2))
    constants = size, factor, 1 - beta1, 1 - beta2, epsilon
    loops.map(formulas.adam, [weights, mean, square], weights, gradient, mean, square, *constants)
