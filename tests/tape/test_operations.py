"""The machine code of each operation gives what PyTorch gives, for tensors of any size and layout."""

import math
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional

from dojo_trainers.tape import formulas, kernels, layers, loops, taped


@pytest.fixture(autouse=True)
def trusting(monkeypatch):
    """A tape that failed its own check would give way to PyTorch, and so pass."""
    monkeypatch.setattr("dojo_trainers.tape.program.Program.agrees_with", lambda *_: True)


def assert_same(plays, function, make, left_to_pytorch=(), rtol=2e-5, atol=2e-5):
    """The tape is recorded on other numbers than it is judged by."""
    torch.manual_seed(0)
    module, wrapped = nn.Identity(), taped(lambda _, *arguments: function(*arguments))
    before = len(plays)
    for _ in range(3):
        arguments = make()
        results = wrapped(module, *arguments)
    [program] = plays[before:]
    assert program.left_to_pytorch == list(left_to_pytorch)
    torch.testing.assert_close(results, function(*arguments), rtol=rtol, atol=atol, equal_nan=True)


def with_gradients(function):
    def both(*arguments):
        leaves = [each.clone().requires_grad_() for each in arguments]
        result = function(*leaves)
        gradients = torch.autograd.grad(result.square().sum(), leaves, materialize_grads=True)
        return [each.detach() for each in (result, *gradients)]

    return both


def whole_range():
    """From 1e-30 to 1e30 with both signs, closely around 1, and the edges."""
    sizes = torch.cat([torch.logspace(-30, 30, 500), torch.linspace(0, 12, 500)]) * (1 + torch.rand(()) / 10)
    return [torch.cat([sizes, -sizes, torch.tensor([0, 1, math.inf, -math.inf, math.nan])])]


@pytest.mark.parametrize(
    "name", ["exp", "expm1", "log", "tanh", "sigmoid", "sqrt", "rsqrt", "relu", "softplus"]
)
def test_a_function_is_right_to_the_last_digits_over_the_whole_range(plays, name):
    function = getattr(torch, name, None) or getattr(functional, name)
    assert_same(plays, lambda x: [function(x), function(x[::3])], whole_range, rtol=6e-6, atol=1e-34)


@pytest.mark.parametrize("name", ["clamp", "maximum", "minimum", "amax", "amin", "silu"])
def test_a_nan_is_never_lost(plays, name):
    function = {
        "clamp": lambda x: x.clamp(-1, 1),
        "maximum": lambda x: torch.maximum(x.flip(0), x),
        "minimum": lambda x: torch.minimum(x.flip(0), x),
        "silu": functional.silu,
    }.get(name) or (lambda x: getattr(x, name)(0))

    def make():
        return [torch.randn(40).index_fill(0, torch.tensor([3]), math.nan)]

    assert_same(plays, lambda x: [function(x)], make, ["flip"] if name.endswith("imum") else [])


FUNCTIONS = {
    "arithmetic": lambda a, b: (1 - a).addcmul(a, b[0], value=0.5).sub(b[:, :1], alpha=3) / (2 + b.square()),
    "activations": lambda a, b: functional.silu(a).tanh() + b.relu() * functional.leaky_relu(a).sigmoid(),
    "softplus": lambda a, b: functional.softplus(-2 * a) - (b.square() + 1).log() * (a / 4).exp(),
    "clamps": lambda a, b: a.clamp(-1, 1) + a.clamp(max=b.detach()) + torch.where(b > 0, a, b),
    "sums": lambda a, b: a.sum(0) + b.mean(1, keepdim=True) + a.mean() + a.flatten().dot(b.flatten()) / 100,
    "minimum": lambda a, b: torch.stack([a, b]).amin(0),
    "pieces": lambda a, b: torch.cat([a[:, 1:], b[:, :1], a], -1) * b[0].mean(),
    "softmax": lambda a, b: a.log_softmax(-1).gather(-1, b.argmax(-1, keepdim=True)) + b.log_softmax(0),
    "layer norm": lambda a, b: functional.layer_norm(a + torch.arange(a.shape[1]), a.shape[1:]) * b,
    "losses": lambda a, b: (
        functional.mse_loss(a.contiguous(), b.detach())
        * functional.huber_loss(a, b.detach(), reduction="none", delta=0.7)
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_operation_and_its_gradient(plays, name):
    left = ["arange"] if name == "layer norm" else []
    for shape in [(1, 2), (5, 3), (19, 37), (32, 16)]:
        for make in (lambda: torch.randn(shape), lambda: torch.randn(shape[::-1]).T):  # noqa: B023
            function = with_gradients(FUNCTIONS[name])
            assert_same(plays, function, lambda: [make(), torch.randn(shape)], left, 2e-4, 1e-3)  # noqa: B023


@pytest.fixture(params=[4, 8, 16])
def any_processor(monkeypatch, request):
    """With that many floats in a vector."""
    for module in (kernels, layers, loops):
        monkeypatch.setattr(module, "vector_lanes", lambda: request.param)
    monkeypatch.setattr(kernels, "_addresses", {})


def test_many_small_products_as_in_attention(plays, any_processor):
    attend = with_gradients(lambda queries, keys: (queries @ keys.mT).tanh() @ keys)
    for shape in (9, 3, 16), (5, 1, 1), (6, 17, 5):
        assert_same(plays, attend, lambda: [torch.randn(shape), torch.randn(shape)], (), 1e-3, 1e-3)  # noqa: B023


def test_matrix_products_of_any_sizes(plays, any_processor):
    def products(x, weights, bias):
        copies = torch.baddbmm(bias, x.expand(2, -1, -1), weights.mT)
        return (copies + functional.linear(x, weights[0], bias) + x.mm(weights[1].T)).tanh()

    for rows, inputs, outputs in [
        (1, 1, 1),
        (7, 3, 2),
        (12, 8, 80),
        (35, 48, 33),
        (64, 32, 1),
        (33, 70, 150),
    ]:
        shapes = [(rows, inputs), (2, outputs, inputs), (outputs,)]
        assert_same(plays, with_gradients(products), lambda: [torch.randn(each) / 4 for each in shapes])  # noqa: B023


def test_convolutions_and_their_gradients(plays, any_processor):
    def two_layers(layout, stride, padding, x, first, bias, second):
        hidden = functional.conv2d(x.contiguous(memory_format=layout), first, bias, stride)
        return functional.conv2d(hidden.tanh(), second, None, stride[::-1], padding)

    shapes = [(3, 16, 11, 26), (16, 16, 3, 2), (16,), (80, 16, 2, 4)]
    for options in (torch.channels_last, (2, 1), 0), (torch.contiguous_format, (1, 3), (1, 2)):
        function = with_gradients(partial(two_layers, *options))
        assert_same(plays, function, lambda: [torch.randn(each) / 8 for each in shapes], (), 1e-4, 1e-3)


@pytest.mark.parametrize(("filters", "threads"), [(5, 1), (16, 2)])
def test_convolutions_stay_in_pytorch_with_odd_filters_or_several_threads(
    plays, monkeypatch, filters, threads
):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    layer, function = nn.Conv2d(16, filters, 3), taped(lambda layer, x: [layer(x).detach()])
    for _ in range(3):
        function(layer, torch.zeros(8, 16, 36, 36))
    assert not plays


@pytest.mark.parametrize("size", [5, 32])
def test_an_lstm_over_rows_that_an_index_lines_up(plays, size):
    def lstm(grid, rows, state, *weights):
        outputs, hidden, cell = torch.lstm(rows[grid], list(state), weights, True, 1, 0.0, True, False, True)
        return outputs.flatten(0, 1)[grid[0] - 2] + (hidden * cell).mean()

    def make():
        shapes = [(9, 7), (2, 1, 3, size), (4 * size, 7), (4 * size, size), (4 * size,), (4 * size,)]
        return [torch.randint(9, (3, 6)), *(torch.randn(each) / 2 for each in shapes)]

    def function(grid, *floats):
        return with_gradients(partial(lstm, grid))(*floats)

    assert_same(plays, function, make, ["sub"], 1e-4, 1e-4)  # of whole numbers, which gives negative indices


def test_a_large_product_and_an_operation_without_a_rule_are_left_to_pytorch(plays, monkeypatch):
    monkeypatch.setattr(loops, "_LARGEST_FOR_ONE_THREAD", 100)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    assert_same(plays, lambda x: [(x @ x).cumsum(0) + 1], lambda: [torch.randn(8, 8)], ["cumsum", "mm"])


def test_large_whole_numbers_stay_exact(plays):
    def function(a, b):
        return [torch.cat([a, b]), torch.where(a > b, a, b), a + b]

    assert_same(plays, function, lambda: list(torch.randint(2**60, (2, 21))), ["add", "gt"], 0, 0)


def test_the_first_of_equal_scores_is_the_best(plays):
    assert_same(plays, lambda x: [x.argmax(1), x.argmax(0)], lambda: [torch.randint(3, (20, 33)).float()])


def test_every_formula_is_for_an_operation_that_exists():
    assert [name for name in formulas.ELEMENTWISE if not hasattr(torch.ops.aten, name)] == []
