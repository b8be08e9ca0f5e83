"""Convolutions and the LSTM as kernel calls. Both are matrix products over views of their tensors."""

from typing import Any

import torch
from torch import Tensor

from dojo_trainers.tape import formulas
from dojo_trainers.tape.llvm import vector_lanes
from dojo_trainers.tape.loops import Loops, is_for_one_thread, require


def _pixels(loops: Loops, images: Tensor, padding: list[int]) -> Tensor:
    """[images, rows, columns, channels], side by side in memory and within a frame of zeros."""
    pixels = images.permute(0, 2, 3, 1)
    if pixels.is_contiguous() and not any(padding):
        return pixels
    framed, inside = _framed_like(loops, pixels, padding)
    if any(padding):
        loops.copy(framed, 0)
    loops.copy(inside, pixels)
    return framed


def _framed_like(loops: Loops, pixels: Tensor, padding: list[int]) -> tuple[Tensor, Tensor]:
    (count, height, width, channels), (above, beside) = pixels.shape, padding
    framed = loops.temporary(count, height + 2 * above, width + 2 * beside, channels)
    return framed, framed[:, above : above + height, beside : beside + width]


def _windows(pixels: Tensor, weight: Tensor, stride: list[int]) -> Tensor:
    """What each filter sees: [images, rows, filter rows, columns, filter columns x channels]."""
    channels, (height, width) = pixels.shape[-1], weight.shape[2:]
    along_rows = pixels.flatten(2).unfold(2, width * channels, stride[1] * channels)
    return along_rows.unfold(1, height, stride[0]).permute(0, 1, 4, 2, 3)


def _require_plain(out: Tensor, weight: Tensor, dilation: list[int], transposed: bool, groups: int) -> None:
    require(out.ndim == 4 and weight.dtype == torch.float32 and weight.shape[0] % vector_lanes() == 0)
    require(list(dilation) == [1, 1] and not transposed and groups == 1)
    require(is_for_one_thread(out.numel() * weight[0].numel()))


def convolution(
    loops: Loops, out: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any
) -> None:
    stride, padding, dilation, transposed, _, groups = options
    _require_plain(out, weight, dilation, transposed, groups)
    filters = loops.contiguous(weight.permute(2, 3, 1, 0)).flatten(1, 2)
    wanted = out.permute(0, 2, 3, 1)
    product = wanted if wanted.is_contiguous() else loops.temporary(*wanted.shape)
    loops.multiply_tiles(
        product[:, :, None], _windows(_pixels(loops, x, padding), weight, stride), filters, bias
    )
    if product is not wanted:
        loops.copy(wanted, product)


def convolution_backward(loops: Loops, *given: Any) -> None:
    *outputs, gradient, x, weight, _, stride, padding, dilation, transposed, _, groups, is_wanted = given
    _require_plain(gradient, weight, dilation, transposed, groups)
    require(len(outputs) == sum(is_wanted))
    to_x, to_weight, to_bias = (outputs.pop(0) if wanted else None for wanted in is_wanted)
    slopes, (count, _, height, _) = _pixels(loops, gradient, [0, 0]), weight.shape

    if to_bias is not None:
        loops.reduce("sum", formulas.copy, to_bias[None], slopes.flatten(0, 2))
    if to_weight is not None:
        filters = loops.temporary(*weight.permute(2, 3, 1, 0).shape)
        loops.copy(filters, 0)
        windows = _windows(_pixels(loops, x, padding), weight, stride).permute(0, 2, 1, 4, 3)
        loops.multiply_tiles(filters.flatten(1, 2)[:, None], windows, slopes[:, None], adds=True)
        loops.copy(to_weight.permute(2, 3, 1, 0), filters)
    if to_x is not None:
        filters = loops.contiguous(weight.permute(2, 0, 3, 1)).view(height, 1, count, -1)
        require(filters.shape[-1] % vector_lanes() == 0)
        wanted = to_x.permute(0, 2, 3, 1)
        direct = wanted.is_contiguous() and not any(padding)
        framed, inside = (wanted, wanted) if direct else _framed_like(loops, wanted, padding)
        loops.copy(framed, 0)
        windows = _windows(framed, weight, stride)[:, :, :, None]
        loops.multiply_tiles(windows, slopes[:, :, None, None], filters, adds=True)
        if not direct:
            loops.copy(wanted, inside)


def _unroll(loops: Loops, x: Tensor, *given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The gates at each step, and the hidden and cell states before the first step and after each."""
    input_weight, hidden_weight, input_bias, hidden_bias, first_hidden, first_cell = given
    (steps, count, _), size = x.shape, hidden_weight.shape[1]
    require(x.is_contiguous() and is_for_one_thread(count * hidden_weight.numel()))
    gates, recurrent = loops.temporary(steps, count, 4 * size), loops.temporary(count, 4 * size)
    hidden, cell = (loops.temporary(steps + 1, count, size) for _ in range(2))
    loops.copy(hidden[0], first_hidden)
    loops.copy(cell[0], first_cell)
    loops.multiply(gates.flatten(0, 1), x.flatten(0, 1), input_weight.T, input_bias)
    packed = loops.contiguous(hidden_weight.T)
    for step, gate in enumerate(gates):
        loops.multiply(recurrent, hidden[step], packed, hidden_bias)
        outputs = hidden[step + 1], cell[step + 1], *gate.chunk(4, 1)
        loops.map(formulas.lstm_cell, outputs, cell[step], *gate.chunk(4, 1), *recurrent.chunk(4, 1))
    return gates, hidden, cell


def lstm(loops: Loops, out: Tensor, last_hidden: Tensor, last_cell: Tensor, *given: Any) -> None:
    *_, x, w1, w2, b1, b2, first_hidden, first_cell, reverse, _, _, _, _, has_biases, _, _, _ = given
    require(has_biases and not reverse)
    _, hidden, cell = _unroll(loops, x, w1, w2, b1, b2, first_hidden, first_cell)
    for result, source in (out, hidden[1:]), (last_hidden, hidden[-1]), (last_cell, cell[-1]):
        loops.copy(result, source)


def lstm_backward(loops: Loops, *given: Any) -> None:
    """Runs forwards once more, as what PyTorch keeps from that pass has no known layout."""
    to_x, to_input_weight, to_hidden_weight, to_input_bias, to_hidden_bias, to_hidden, to_cell = given[:7]
    x, input_weight, hidden_weight = given[7:10]
    from_out, from_hidden, from_cell, reverse, _, _, _, has_biases = given[17:25]
    require(has_biases and not reverse and from_out is not None and to_x.is_contiguous())
    gates, hidden, cell = _unroll(loops, *given[7:14])
    loops.copy(to_hidden, 0 if from_hidden is None else from_hidden)
    loops.copy(to_cell, 0 if from_cell is None else from_cell)
    for step in reversed(range(len(x))):  # each gate gives way to its slope
        parts = gates[step].chunk(4, 1)
        inputs = from_out[step], to_hidden, to_cell, cell[step], cell[step + 1], *parts
        loops.map(formulas.lstm_cell_backward, [to_cell, *parts], *inputs)
        loops.multiply(to_hidden, gates[step], hidden_weight, None)
    slopes = gates.flatten(0, 1)
    loops.multiply(to_x.flatten(0, 1), slopes, input_weight, None)
    loops.multiply(to_input_weight, slopes.T, x.flatten(0, 1), None)
    loops.multiply(to_hidden_weight, slopes.T, hidden[:-1].flatten(0, 1), None)
    loops.reduce("sum", formulas.copy, to_input_bias[None], slopes)
    loops.copy(to_hidden_bias, to_input_bias)
