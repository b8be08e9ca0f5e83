"""Small networks spend most of their time in Python and autograd. A tape runs only their arithmetic.

A `taped` function that keeps getting arguments of the same shapes has its operations noted once, those of
its backward pass too. TorchScript then runs that list, with the same results and without holding the GIL.
"""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import cache, wraps
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

logger = logging.getLogger(__name__)

CALLS_BEFORE_TAPING = 50  # making a tape costs about what it saves in as many calls
_MOST_TAPES = 64
_MOST_COUNTED = 4096
_KNOWN_MODULES = ("dojo_trainers.", "torch.nn.")  # a user's own may keep state in Python

Function = TypeVar("Function", bound=Callable[..., Any])


def taped(function: Function) -> Function:
    """For a function of a module and of nested tensors, which gives nested tensors.

    Whatever varies between calls must be an argument, a parameter or a buffer. The function is simply called
    every time if it reads any other tensor, looks at a value, runs a user's module or is not on the CPU.
    """
    shelves: WeakKeyDictionary[nn.Module, _Shelf] = WeakKeyDictionary()

    @wraps(function)
    def call(module: nn.Module, *arguments: Any) -> Any:
        shelf = shelves.get(module) or shelves.setdefault(module, _Shelf({}, Counter()))
        tensors: list[Tensor] = []
        outline = _outline(arguments, tensors)
        if tape := shelf.tapes.get(outline):
            return tape.play(tensors)
        if not (shelf.is_due(outline) and _can_tape()):
            return function(module, *arguments)
        with _Listener() as listener:
            results = function(module, *arguments)
        shelf.tapes[outline] = listener.tape(module, tensors, results)
        return results

    return cast(Function, call)


@cache
def _can_tape() -> bool:
    if not (available := hasattr(torch.jit, "trace")):
        logger.info("PyTorch %s has no torch.jit.trace, so small networks run slower.", torch.__version__)
    return available


class _Tape(NamedTuple):
    script: Callable[..., tuple[Tensor, ...]]
    weights: list[Tensor]
    results: Any  # an earlier call's, for their nesting

    def play(self, arguments: list[Tensor]) -> Any:
        with torch.inference_mode(), torch.jit.optimized_execution(False):
            outputs = iter(self.script(*arguments, *self.weights))
        return _with_tensors(self.results, lambda _: next(outputs))


class _Shelf(NamedTuple):
    tapes: dict[Hashable, _Tape | None]
    calls: Counter[Hashable]

    def is_due(self, outline: Hashable) -> bool:
        if len(self.calls) > _MOST_COUNTED:
            self.calls.clear()
        self.calls[outline] += 1
        has_room = outline not in self.tapes and len(self.tapes) < _MOST_TAPES
        return has_room and self.calls[outline] >= CALLS_BEFORE_TAPING


class _Listener(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self._steps: list[tuple[Any, tuple[Any, ...], dict[str, Any], Any]] = []

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operation(*args, **(kwargs or {}))
        self._steps.append((operation, args, kwargs or {}, result))
        return result

    def tape(self, module: nn.Module, arguments: list[Tensor], results: Any) -> _Tape | None:
        read = {id(tensor): tensor for _, *given, _ in self._steps for tensor in _tensors(given)}
        weights = [weight for weight in (*module.parameters(), *module.buffers()) if id(weight) in read]
        sources = [*arguments, *weights]
        made = [tensor for *_, result in self._steps for tensor in _tensors(result)]
        if (
            read.keys() - map(id, [*sources, *made])
            or len(set(map(id, sources))) < len(sources)
            or not all(tensor.is_cpu for tensor in sources)
            or not all(type(part).__module__.startswith(_KNOWN_MODULES) for part in module.modules())
            or any(_looks_at_values(operation, args, result) for operation, args, _, result in self._steps)
        ):
            return None

        def repeat(*inputs: Tensor) -> tuple[Tensor, ...]:
            twins = dict(zip(map(id, sources), inputs, strict=True))
            for operation, args, kwargs, result in self._steps:
                args, kwargs = _with_tensors((args, kwargs), lambda tensor: twins[id(tensor)])
                again = args[0] if operation is torch.ops.aten.detach.default else operation(*args, **kwargs)
                twins.update(zip(map(id, _tensors(result)), _tensors(again), strict=True))
            return tuple(twins[id(tensor)] for tensor in _tensors(results))

        with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.no_grad():
            copies = [tensor.detach().clone() for tensor in sources]  # tracing runs it all once more
            try:
                script = torch.jit.trace(repeat, copies, check_trace=False)
            except (RuntimeError, ValueError):  # the backward pass of a convolution, layer norm or LSTM
                return None
        return _Tape(script, weights, results)


def _looks_at_values(operation: Any, args: Any, result: Any) -> bool:
    """Whether a number or a shape comes of a tensor's values, and so could differ at the next call."""
    if operation is torch.ops.aten.index.Tensor:
        return any(index.dtype == torch.bool for index in _tensors(args[1]))
    finds = operation is torch.ops.aten.where.default or torch.Tag.dynamic_output_shape in operation.tags
    return finds or isinstance(result, int | float)


def _outline(nest: Any, tensors: list[Tensor]) -> Hashable:
    """All that a tape takes for granted about its arguments. Appends the tensors among them."""
    if isinstance(nest, Tensor):
        tensors.append(nest)
        return nest.shape, nest.stride(), nest.dtype
    return tuple([_outline(part, tensors) for part in nest]) if isinstance(nest, tuple | list) else nest


def _tensors(nest: Any) -> Iterator[Tensor]:
    if isinstance(nest, Tensor):
        yield nest
    elif isinstance(nest, tuple | list | dict):
        for part in nest.values() if isinstance(nest, dict) else nest:
            yield from _tensors(part)


def _with_tensors(nest: Any, swap: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(nest, Tensor):
        return swap(nest)
    if isinstance(nest, dict):
        return {name: _with_tensors(part, swap) for name, part in nest.items()}
    return [_with_tensors(part, swap) for part in nest] if isinstance(nest, tuple | list) else nest
