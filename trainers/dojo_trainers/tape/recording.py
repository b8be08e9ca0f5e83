"""The operations of one real call of a function, those of its backward pass too."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from numbers import Number
from typing import Any, NamedTuple
from weakref import WeakMethod

import torch
from torch import Tensor

# A tape draws these before it starts, with PyTorch's own generator.
NOISE = {"rand": "uniform_", "rand_like": "uniform_", "randn": "normal_", "randn_like": "normal_"}
TOO_LARGE = "its tensors are so large that nearly all of its time is spent on arithmetic"
_MOST_BYTES = 1 << 29  # that a recording keeps alive


class NotTapeableError(Exception):
    """Its message ends the sentence "It runs in PyTorch, as ..."."""


class Operation(NamedTuple):
    function: Any  # an overload of torch.ops.aten
    arguments: dict[str, Any]  # all of them by name, with the defaults
    outputs: list[Tensor]

    @property
    def name(self) -> str:
        """The same for the variant that works in place."""
        return self.function.overloadpacket.__name__.removesuffix("_")

    def bound(self) -> partial:
        """What is not given is recorded as None, and a position cannot be told from a name after the fact."""
        schema = self.function._schema.arguments
        positional = [self.arguments[each.name] for each in schema if not each.kwarg_only]
        named = {each.name: self.arguments[each.name] for each in schema if each.kwarg_only}
        return partial(self.function, *positional, **named)


class Recording:
    """Keeps every tensor alive, so that an address tells which memory a tensor is a view of."""

    def __init__(self, arguments: Sequence[Tensor], state: Sequence[Tensor]) -> None:
        self.mode = _dispatch_mode()(self._dispatch)  # what runs within it is recorded
        self.trained = [tensor for tensor in state if tensor.requires_grad]
        self.arguments = [frozen(tensor) for tensor in arguments]
        self.results: list[Tensor] = []
        self.operations: list[Operation] = []
        self.noise: list[tuple[Tensor, Tensor, str]] = []  # where it lay, what it was, and how it is drawn
        self.changed: dict[int, tuple[Tensor, Tensor]] = {}  # a part of the state, and a copy from before
        self.made: set[int] = set()
        self.refusal: str | None = None
        self.changes_arguments = False
        self._state = {memory_of(tensor) for tensor in state}
        self._given = {memory_of(tensor) for tensor in arguments}
        self._kept: list[Any] = []
        self.nbytes = 0

    def copies_of_given(self) -> dict[int, torch.UntypedStorage]:
        """For each piece of memory that is filled in before the operations run, a new one."""
        given = *self.arguments, *(noise for noise, _, _ in self.noise)
        return {memory_of(tensor): tensor.untyped_storage().clone() for tensor in given}

    def undo(self) -> None:
        """Puts the state back as it was before the call."""
        for state, before in self.changed.values():
            state.copy_(before)

    def _dispatch(self, function: Any, args: Any, kwargs: Any) -> Any:
        if self.refusal is not None:
            return function(*args, **kwargs)
        if torch.is_inference_mode_enabled():  # in which nothing has split `linear` and the like into parts
            with self.mode:
                if (result := _in_parts(function, args, kwargs)) is not NotImplemented:
                    return result

        schema = function._schema.arguments
        named = {each.name: each.default_value for each in schema} | kwargs
        named |= {each.name: value for each, value in zip(schema, args, strict=False)}
        writes = [named[each.name] for each in schema if each.alias_info and each.alias_info.is_write]
        written = [] if torch.Tag.inplace_view in function.tags else list(tensors_in(writes))
        named = with_tensors(named, frozen)
        self._note_use(list(tensors_in(named)), written)
        result = function(*args, **kwargs)
        self._note(
            Operation(function, named, [frozen(each) for each in written or tensors_in(result)]), written
        )
        if isinstance(result, int | float):
            self.refusal = "it looks at the value of a tensor"
        return result

    def finish(self, results: Any) -> None:
        """Takes what the function returned, and refuses a call that a tape could not repeat."""
        tensors = list(tensors_in(results))
        if self.refusal is None:
            self._note_use(tensors, [])
        if list(tensors_in(results, Number)):
            self.refusal = "it returns a Python number, which a tape would freeze"
        if any(tensor.requires_grad for tensor in tensors):
            self.refusal = "a gradient may be taken of its results"
        if any(tensor.dtype == torch.bfloat16 for tensor in (*self.arguments, *tensors)):
            self.refusal = "it takes or gives bfloat16"
        if self.refusal is not None:
            raise NotTapeableError(self.refusal)
        self.results = [frozen(tensor) for tensor in tensors]

    def _note_use(self, used: list[Tensor], written: list[Tensor]) -> None:
        for tensor in used:
            memory = memory_of(tensor)
            if memory and not (memory in self.made or memory in self._state or memory in self._given):
                self.refusal = "it reads a tensor that is no argument, parameter or buffer"
        for tensor in written:
            if (memory := memory_of(tensor)) in self._given and memory:
                self.refusal, self.changes_arguments = "it changes an argument", True
            elif memory in self._state and memory not in self.changed:
                whole = view_of(tensor.untyped_storage(), tensor.dtype)
                self.changed[memory] = whole, whole.clone()

    def _note(self, operation: Operation, written: list[Tensor]) -> None:
        tags, outputs = operation.function.tags, operation.outputs
        used = {memory_of(tensor) for tensor in tensors_in(operation.arguments)}
        new = {memory_of(tensor) for tensor in outputs} - used
        self.made |= new
        self._kept.append(operation)
        self.nbytes += sum(tensor.nbytes for tensor in outputs if memory_of(tensor) in new)
        if operation.name == "index":
            finds = any(index.dtype == torch.bool for index in tensors_in(operation.arguments["indices"]))
        else:
            finds = torch.Tag.dynamic_output_shape in tags
        if self.nbytes > _MOST_BYTES:
            self.refusal = TOO_LARGE
        elif finds:
            self.refusal = "a shape in it depends on the values of a tensor"
        elif operation.name in NOISE and not operation.arguments.get("generator"):
            self.noise.append((outputs[0], outputs[0].clone(), NOISE[operation.name]))
        elif torch.Tag.nondeterministic_seeded in tags and operation.arguments.get("dropout") != 0:
            self.refusal = f"it draws random numbers with {operation.name}"
        elif (written or new) and "empty" not in operation.name and any(map(Tensor.numel, outputs)):
            self.operations.append(operation)  # and otherwise it only makes a view, or room


@cache
def _dispatch_mode() -> Any:
    """Imported late, as it is private to PyTorch, and training must go on without it."""
    from torch.utils._python_dispatch import TorchDispatchMode

    class Mode(TorchDispatchMode):
        def __init__(self, dispatch: Callable[..., Any]) -> None:
            super().__init__()
            self._dispatch = WeakMethod(dispatch)  # a cycle would keep the recorded tensors alive

        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # which spares importing it, a matter of seconds

        def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            dispatch = self._dispatch()
            assert dispatch is not None
            return dispatch(function, args, kwargs or {})

    return Mode


def _in_parts(function: Any, args: Any, kwargs: Any) -> Any:
    key = torch._C.DispatchKey.CompositeImplicitAutograd
    if torch._C._dispatch_has_kernel_for_dispatch_key(function.name(), key):
        return function._op_dk(key, *args, **kwargs)
    return NotImplemented


def memory_of(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def last_uses(steps: Sequence[Any]) -> dict[int, int]:
    """For each piece of memory, the last of the steps that holds a tensor in it."""
    return {memory_of(tensor): index for index, step in enumerate(steps) for tensor in tensors_in(step)}


def view_of(storage: torch.UntypedStorage, dtype: torch.dtype, *layout: Any) -> Tensor:
    """Unknown to autograd. `layout` is the offset, shape and strides, or nothing for the whole."""
    with torch.inference_mode(False):
        return torch.empty(0, dtype=dtype, device=storage.device).set_(storage, *layout)


def frozen(tensor: Tensor, storage: torch.UntypedStorage | None = None) -> Tensor:
    """The same view, which stays as it is when the tensor is reshaped. With `storage`, a view of that."""
    storage = tensor.untyped_storage() if storage is None else storage
    return view_of(storage, tensor.dtype, tensor.storage_offset(), tensor.shape, tensor.stride())


def tensors_in(nest: Any, kind: type = Tensor) -> Iterator[Any]:
    if isinstance(nest, kind):
        yield nest
    elif isinstance(nest, tuple | list | dict):
        for part in nest.values() if isinstance(nest, dict) else nest:
            yield from tensors_in(part, kind)


def with_tensors(nest: Any, swap: Callable[[Any], Any], kind: type = Tensor) -> Any:
    """The nest with each of its tensors swapped."""
    if isinstance(nest, kind):
        return swap(nest)
    if isinstance(nest, dict):
        return {name: with_tensors(part, swap, kind) for name, part in nest.items()}
    if isinstance(nest, tuple | list):
        parts = [with_tensors(part, swap, kind) for part in nest]
        return type(nest)(*parts) if hasattr(nest, "_fields") else type(nest)(parts)
    return nest
