"""What PyTorch's operations compute for each element, for numbers and vectors of machine code."""

import math
from collections.abc import Callable
from typing import Any

from dojo_trainers.tape.llvm import FLOAT, Value, where

Formula = Callable[..., Any]

_ROUNDER = 1.5 * 2**23  # adding it leaves a whole number in the low bits of a float
_LN2_HIGH = 0.693359375  # so short that its products with whole numbers are exact


def _polynomial(x: Value, *coefficients: float) -> Value:
    """The first is that of the highest power."""
    result = x.like(coefficients[0])
    for coefficient in coefficients[1:]:
        result = result * x + coefficient
    return result


def _exp_within_range(x: Value) -> Value:
    """2^n e^r with r within ±0.35, where the series is short."""
    shifted = x * math.log2(math.e) + (_ROUNDER + 127)
    n = shifted - (_ROUNDER + 127)
    r = x - n * _LN2_HIGH - n * (math.log(2) - _LN2_HIGH)
    power = (shifted.cast("bitcast", "i32") << 23).cast("bitcast", FLOAT)
    return power * _polynomial(r, *(1 / math.factorial(k) for k in range(6, -1, -1)))


def exp(x: Value) -> Value:
    return where(x < -87, 0, where(x > 88.3, math.inf, _exp_within_range(x)))


def expm1(x: Value) -> Value:
    return where(abs(x) < 0.1, x * _polynomial(x, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1), exp(x) - 1)


def log(x: Value) -> Value:
    """x is 2^n m with m between 0.7 and 1.4, and log m = 2 artanh((m - 1) / (m + 1))."""
    bits = x.cast("bitcast", "i32")
    n = (bits - 0x3F3504F3) >> 23
    m = (bits - (n << 23)).cast("bitcast", FLOAT)
    s = (m - 1) / (m + 1)
    result = n.cast("sitofp", FLOAT) * math.log(2) + s * _polynomial(s * s, 2 / 9, 2 / 7, 2 / 5, 2 / 3, 2)
    return where(x > 0, where(x < math.inf, result, x), where(x.equals(0), -math.inf, math.nan))


def log1p(x: Value) -> Value:
    return where(abs(x) < 0.02, x * _polynomial(x, -1 / 4, 1 / 3, -1 / 2, 1), log(1 + x))


def sigmoid(x: Value) -> Value:
    x = where(x > 80, 80, where(x < -80, -80, x))
    return (1 + _exp_within_range(-x)).quick_reciprocal()


def tanh(x: Value) -> Value:
    near_zero = x * _polynomial(x * x, -17 / 315, 2 / 15, -1 / 3, 1)
    return where(abs(x) < 0.2, near_zero, 2 * sigmoid(2 * x) - 1)


def maximum(a: Value, b: Value) -> Value:
    return where((a < b) | b.differs(b), b, a)  # a NaN wins, so that divergence is seen


def minimum(a: Value, b: Value) -> Value:
    return where((a > b) | b.differs(b), b, a)


def copy(x: Value) -> Value:
    return x


def _silu_backward(gradient: Value, x: Value) -> Value:
    share = sigmoid(x)
    return gradient * share * (1 + x * (1 - share))


def _huber(x: Value, target: Value, delta: Value) -> Value:
    error = abs(x - target)
    return where(error < delta, 0.5 * error * error, delta * (error - 0.5 * delta))


def adam_corrections(step: Value, rate: Value, log_beta1: Value, log_beta2: Value) -> tuple[Value, Value]:
    """The step size, and the factor for the root of the second moment."""
    return -rate / expm1(step * log_beta1), 1 / (-expm1(step * log_beta2)).call("sqrt")


def adam(
    weight: Value, gradient: Value, mean: Value, square: Value, size: Value, factor: Value, *constants: Value
) -> tuple[Value, Value, Value]:
    mean_share, square_share, epsilon = constants
    mean = mean + mean_share * (gradient - mean)
    square = square + square_share * (gradient * gradient - square)
    root = square * (square + 1e-36).quick_reciprocal(of_root=True)
    return weight - size * mean * (root * factor + epsilon).quick_reciprocal(), mean, square


def lstm_cell(cell: Value, *sums: Value) -> tuple[Value, ...]:
    """The next hidden and cell states, and the four gates, from the two products that make up each."""
    write, keep, candidate, read = (first + second for first, second in zip(sums[:4], sums[4:], strict=True))
    write, keep, candidate, read = sigmoid(write), sigmoid(keep), tanh(candidate), sigmoid(read)
    cell = keep * cell + write * candidate
    return read * tanh(cell), cell, write, keep, candidate, read


def lstm_cell_backward(
    from_out: Value, from_hidden: Value, from_cell: Value, before: Value, cell: Value, *gates: Value
) -> tuple[Value, ...]:
    """The slopes of the cell state `before`, and of the sums that went into the gates."""
    write, keep, candidate, read = gates
    to_hidden, squashed = from_out + from_hidden, tanh(cell)
    to_cell = from_cell + to_hidden * read * (1 - squashed * squashed)
    return (
        to_cell * keep,
        to_cell * candidate * write * (1 - write),
        to_cell * before * keep * (1 - keep),
        to_cell * write * (1 - candidate * candidate),
        to_hidden * squashed * read * (1 - read),
    )


# By the name of the operation. Each takes the operation's arguments in their order.
ELEMENTWISE: dict[str, Formula] = {
    "abs": abs,
    "add": lambda a, b, alpha: a + alpha * b,
    "addcmul": lambda a, b, c, value: a + value * b * c,
    "clamp_max": minimum,
    "clamp_min": maximum,
    "div": lambda a, b: a / b,
    "eq": lambda a, b: a.equals(b),
    "exp": exp,
    "expm1": expm1,
    "ge": lambda a, b: a >= b,
    "gt": lambda a, b: a > b,
    "le": lambda a, b: a <= b,
    "leaky_relu": lambda x, slope: where(x > 0, x, slope * x),
    "leaky_relu_backward": lambda gradient, x, slope, _: where(x > 0, gradient, slope * gradient),
    "lerp": lambda a, b, weight: where(weight < 0.5, a + weight * (b - a), b - (1 - weight) * (b - a)),
    "log": log,
    "logical_and": lambda a, b: a.differs(0) & b.differs(0),
    "logical_not": lambda a: a.equals(0),
    "lt": lambda a, b: a < b,
    "masked_fill": lambda x, mask, value: where(mask, value, x),
    "maximum": maximum,
    "minimum": minimum,
    "mul": lambda a, b: a * b,
    "neg": lambda x: -x,
    "reciprocal": lambda x: 1 / x,
    "relu": lambda x: where(x < 0, 0, x),
    "rsqrt": lambda x: 1 / x.call("sqrt"),
    "rsub": lambda a, b, alpha: b - alpha * a,
    "sigmoid": sigmoid,
    "sigmoid_backward": lambda gradient, y: gradient * y * (1 - y),
    "silu": lambda x: x * sigmoid(x),
    "silu_backward": _silu_backward,
    "softplus": lambda x, beta, limit: where(x * beta > limit, x, log1p(exp(x * beta)) / beta),
    "softplus_backward": lambda g, x, beta, limit: where(x * beta > limit, g, g * sigmoid(x * beta)),
    "sqrt": lambda x: x.call("sqrt"),
    "sub": lambda a, b, alpha: a - alpha * b,
    "tanh": tanh,
    "tanh_backward": lambda gradient, y: gradient * (1 - y * y),
    "threshold_backward": lambda gradient, x, threshold: where(x <= threshold, 0, gradient),
    "where": where,
}
POWERS: dict[float, Formula] = {1: copy, 2: lambda x: x * x}
# Each loss for one element, and its slope.
LOSSES: dict[str, tuple[Formula, Formula]] = {
    "mse_loss": (lambda x, y: (x - y) * (x - y), lambda scale, g, x, y: scale * g * 2 * (x - y)),
    "huber_loss": (_huber, lambda scale, g, x, y, delta: scale * g * minimum(maximum(x - y, -delta), delta)),
}
