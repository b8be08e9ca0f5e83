"""Writing functions in LLVM's language with Python's operators, and compiling them for this processor."""

import ctypes
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import llvmlite.binding as llvm

FLOAT, INTEGER, BIT = "float", "i64", "i1"


@cache
def _features() -> llvm.FeatureMap:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_features()


def vector_lanes() -> int:
    """How many floats fill one of this processor's vector registers."""
    return 16 if _features().get("avx512f") else 8 if _features().get("avx") else 4


def _operator(of_floats: str, of_integers: str, result: str | None = None, swapped: bool = False) -> Any:
    def apply(self: "Value", other: "Value | float") -> "Value":
        first, second = (self.like(other), self) if swapped else (self, self.like(other))
        name = of_floats if self.kind == FLOAT else of_integers
        return self.code.value(result or self.kind, self.lanes, f"{name} {first}, {second.name}")

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A number, or a vector of them. Using it writes the instruction that does so."""

    code: "Code"
    kind: str
    lanes: int
    name: str

    __add__ = __radd__ = _operator("fadd contract", "add")
    __mul__ = __rmul__ = _operator("fmul contract", "mul")
    __sub__, __rsub__ = (_operator("fsub contract", "sub", swapped=swapped) for swapped in (False, True))
    __truediv__, __rtruediv__ = (_operator("fdiv", "sdiv", swapped=swapped) for swapped in (False, True))
    __and__, __or__ = _operator("", "and"), _operator("", "or")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr")
    __lt__, __gt__ = _operator("fcmp olt", "icmp slt", BIT), _operator("fcmp ogt", "icmp sgt", BIT)
    __le__, __ge__ = _operator("fcmp ole", "icmp sle", BIT), _operator("fcmp oge", "icmp sge", BIT)
    equals, differs = _operator("fcmp oeq", "icmp eq", BIT), _operator("fcmp une", "icmp ne", BIT)

    def __neg__(self) -> "Value":
        return self.code.value(FLOAT, self.lanes, f"fneg {self}")

    def __abs__(self) -> "Value":
        return self.call("fabs")

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def type(self) -> str:
        return type_name(self.kind, self.lanes)

    def like(self, other: "Value | float") -> "Value":
        return other if isinstance(other, Value) else self.code.constant(other, self.kind, self.lanes)

    def quick_reciprocal(self, of_root: bool = False) -> "Value":
        """For a finite number above 0. The processor's estimate, refined, is twice as fast as dividing."""
        divisor = self.call("sqrt", "afn ninf contract") if of_root else self
        return self.code.value(FLOAT, self.lanes, f"fdiv arcp ninf contract {self.like(1)}, {divisor.name}")

    def call(self, intrinsic: str, flags: str = "") -> "Value":
        suffix = f"v{self.lanes}f32" if self.lanes > 1 else "f32"
        self.code.declarations.add(f"declare {self.type} @llvm.{intrinsic}.{suffix}({self.type})")
        return self.code.value(
            FLOAT, self.lanes, f"call {flags} {self.type} @llvm.{intrinsic}.{suffix}({self})"
        )

    def cast(self, instruction: str, kind: str) -> "Value":
        return self.code.value(kind, self.lanes, f"{instruction} {self} to {type_name(kind, self.lanes)}")

    def shuffle(self, other: "Value", places: Sequence[int]) -> "Value":
        """The lanes at `places` of the two vectors laid end to end."""
        listed = ", ".join(f"i32 {place}" for place in places)
        text = f"shufflevector {self}, {other}, <{len(places)} x i32> <{listed}>"
        return self.code.value(self.kind, len(places), text)

    def spread(self, lanes: int) -> "Value":
        """This number in every lane."""
        if lanes == 1:
            return self
        text = f"insertelement {type_name(self.kind, lanes)} poison, {self}, i32 0"
        vector = self.code.value(self.kind, lanes, text)
        return vector.shuffle(vector, [0] * lanes)

    def fold(self, combine: Callable[["Value", "Value"], "Value"]) -> "Value":
        """All lanes combined into one number."""
        value = self
        for shift in (8, 4, 2, 1):
            if shift < self.lanes:
                value = combine(value, value.shuffle(value, [lane ^ shift for lane in range(self.lanes)]))
        return self.code.value(self.kind, 1, f"extractelement {value}, i32 0")

    def load(self, kind: str, lanes: int = 1) -> "Value":
        """What lies at this address."""
        return self.code.value(kind, lanes, f"load {type_name(kind, lanes)}, {self._pointer()}, align 1")

    def store(self, value: "Value") -> None:
        self.code.lines.append(f"store {value}, {self._pointer()}, align 1")

    def run(self, argument: "Value") -> None:
        """Calls the function at this address."""
        self.code.lines.append(f"call void {self._pointer().name}({argument})")

    def _pointer(self) -> "Value":
        return self.cast("inttoptr", "ptr")


def where(condition: Value, chosen: Value | float, otherwise: Value | float) -> Value:
    """A condition that is a number holds unless it is 0."""
    code, lanes = condition.code, condition.lanes
    known = next(
        (each for each in (chosen, otherwise) if isinstance(each, Value)), code.constant(0, FLOAT, lanes)
    )
    condition = condition if condition.kind == BIT else condition.differs(0)
    return code.value(known.kind, lanes, f"select {condition}, {known.like(chosen)}, {known.like(otherwise)}")


def type_name(kind: str, lanes: int) -> str:
    return kind if lanes == 1 else f"<{lanes} x {kind}>"


class Code:
    """The body of a function, which takes the address of an array of integers."""

    def __init__(self) -> None:
        self.lines = ["start:"]
        self.declarations: set[str] = set()
        self.arguments = Value(self, INTEGER, 1, "%arguments")
        self._block = "start"
        self._taken = 0

    def take(self, count: int) -> list[Value]:
        """The next integers of the array."""
        self._taken += count
        return [
            (self.arguments + 8 * index).load(INTEGER) for index in range(self._taken - count, self._taken)
        ]

    def value(self, kind: str, lanes: int, instruction: str) -> Value:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return Value(self, kind, lanes, f"%v{len(self.lines) - 1}")

    def constant(self, number: float, kind: str, lanes: int = 1) -> Value:
        # A float is written as the bits of the double that equals it.
        text = (
            f"0x{struct.pack('>d', ctypes.c_float(number).value).hex()}"
            if kind == FLOAT
            else str(int(number))
        )
        return Value(self, kind, lanes, text if lanes == 1 else f"splat ({kind} {text})")

    def loop(
        self, start: Value | int, stop: Value, step: int, body: Callable[..., Any], *carried: Value
    ) -> list[Value]:
        """Calls `body(index, *carried)` while a whole step fits. It returns the next `carried`.

        Returns the index at which the loop ended, and the last `carried`.
        """
        name, entry, first = f"loop{len(self.lines)}", self._block, [stop.like(start), *carried]
        self.lines += [f"br label %{name}", f"{name}:"]
        phis_at = len(self.lines)
        current = [
            self.value(each.kind, each.lanes, f"phi {each.type} [{each.name}, %{entry}]") for each in first
        ]
        fits = current[0] + step <= stop
        self.lines += [f"br {fits}, label %{name}.body, label %{name}.end", f"{name}.body:"]
        self._block = f"{name}.body"
        results = body(*current)
        for line, following in enumerate([current[0] + step, *(results if carried else ())], phis_at):
            self.lines[line] += f", [{following.name}, %{self._block}]"
        self.lines += [f"br label %{name}", f"{name}.end:"]
        self._block = f"{name}.end"
        return current


def compile_functions(bodies: Sequence[Code]) -> tuple[list[int], llvm.ExecutionEngine]:
    """Their addresses, which hold while the engine lives."""
    features = _features().flatten()
    texts = sorted({line for body in bodies for line in body.declarations})
    for index, body in enumerate(bodies):
        texts += [f"define void @f{index}(i64 %arguments) nounwind {{", *body.lines, "ret void", "}"]
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        llvm.get_host_cpu_name(), features, jit=True
    )
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("\n".join(texts)), machine)
    engine.finalize_object()
    return [engine.get_function_address(f"f{index}") for index in range(len(bodies))], engine
