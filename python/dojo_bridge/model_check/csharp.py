"""A project's C# classes, parsed with tree-sitter, and the calls that their methods lead to."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import tree_sitter_c_sharp
from tree_sitter import Language, Node, Parser

from dojo_bridge.model_check.unity_files import read_text
from dojo_trainers.core.errors import DojoError

_DEFERRED = ("lambda_expression", "anonymous_method_expression", "local_function_statement")
_JUMPS = ("return_statement", "continue_statement", "break_statement")
# For each kind of node that may leave its other children out, the child that decides.
_DECIDERS = {
    **dict.fromkeys(("if_statement", "while_statement", "conditional_expression"), "condition"),
    "switch_statement": "value",
    "binary_expression": "left",
}


def text_of(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def descendants(node: Node, *kinds: str, skip: tuple[str, ...] = ()) -> Iterator[Node]:
    """In the order of the text."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if node.type in kinds:
            yield node
        if node.type not in skip:
            waiting += reversed(node.named_children)


def last_name(node: Node | None) -> str:
    """`C` of `a.b.C`, `a?.C<T>` or `a.C[0]`."""
    while node and node.type != "identifier":
        inner = node.child_by_field_name("name") or node.child_by_field_name("expression")
        last = node.type == "conditional_access_expression"
        node = inner or next(iter(node.named_children[-1:] if last else node.named_children), None)
    return text_of(node)


@dataclass(eq=False)
class Class:
    """One declaration. A partial class has several."""

    path: Path
    source: bytes
    node: Node

    @cached_property
    def name(self) -> str:
        return text_of(self.node.child_by_field_name("name"))

    @cached_property
    def base(self) -> str:
        return last_name(next((each for each in self.node.children if each.type == "base_list"), None))

    @cached_property
    def is_partial(self) -> bool:
        return any(each.type == "modifier" and text_of(each) == "partial" for each in self.node.children)

    @cached_property
    def methods(self) -> dict[str, list[Node]]:
        methods = defaultdict(list)
        for method in self._members("method_declaration"):
            methods[text_of(method.child_by_field_name("name"))].append(method)
        return dict(methods)

    @cached_property
    def field_types(self) -> dict[str, str]:
        return {
            last_name(variable): text_of(variable.parent and variable.parent.child_by_field_name("type"))
            for field in self._members("field_declaration")
            for variable in descendants(field, "variable_declarator", skip=("variable_declarator",))
        }

    def line_of(self, node: Node) -> int:
        return self.source.count(b"\n", 0, node.start_byte) + 1

    def _members(self, kind: str) -> list[Node]:
        body = self.node.child_by_field_name("body")
        return [member for member in (body.named_children if body else ()) if member.type == kind]


@dataclass(frozen=True)
class Call:
    place: Class
    node: Node

    @property
    def name(self) -> str:
        return last_name(self.node.child_by_field_name("function"))

    @property
    def receiver(self) -> str:
        """`b` of `a.b.C()` or `b?.C()`, and "" of `C()` or `this.C()`."""
        function = self.node.child_by_field_name("function")
        assert function is not None
        if function.type == "member_binding_expression" and self.node.parent:
            return last_name(self.node.parent.child_by_field_name("condition")) or "?"
        if function.type != "member_access_expression":
            return ""
        before = function.child_by_field_name("expression")
        return {"this": "", "base": "base"}.get(text_of(before), last_name(before) or "?")

    @property
    def arguments(self) -> list[Node]:
        given = self.node.child_by_field_name("arguments")
        return [each for each in (given.named_children if given else ()) if each.type == "argument"]

    @property
    def conditions(self) -> list[Node]:
        """What decides, within its method, whether it is made. The nearest comes first."""
        conditions, node = [], self.node
        while (above := node.parent) and above.type != "declaration_list":
            decider = above.child_by_field_name(_DECIDERS.get(above.type, "none"))
            if (decider and decider != node) or above.type == "catch_clause":
                conditions.append(decider or above)
            if above.type == "block":
                earlier = above.named_children[: above.named_children.index(node)]
                conditions += [each for each in earlier if any(descendants(each, *_JUMPS, skip=_DEFERRED))]
            node = above
        return conditions

    @property
    def is_optional(self) -> bool:
        """Whether it lies within #if, and so may not be compiled."""
        before = self.place.source[: self.node.start_byte]
        directives = re.findall(rb"^\s*#\s*(if|endif)\b", before, re.MULTILINE)
        return directives.count(b"if") > directives.count(b"endif")


class Scripts:
    """A file is parsed only once a search of its text shows that it may matter."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._parser = Parser(Language(tree_sitter_c_sharp.language()))
        self._parsed: dict[Path, list[Class]] = {}
        self._texts: dict[Path, str] = {}
        self._homes: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            with suppress(DojoError):
                self._texts[path] = read_text(path)
                for name in set(re.findall(r"class\s+(\w+)", self._texts[path])):
                    self._homes[name].append(path)

    def component(self, path: Path | None) -> Class | None:
        """The class that a script file stands for in a scene: that of its name, or else its first."""
        classes = self._classes(path) if path in self._texts else []
        return next((each for each in classes if path and each.name == path.stem), next(iter(classes), None))

    def mentioning(self, *words: str) -> Iterator[Class]:
        for path, text in self._texts.items():
            if any(word in text for word in words):
                yield from self._classes(path)

    def named(self, name: str, near: Class) -> Class | None:
        """Of namesakes, the one whose file is closest."""
        found = [each for each in self._namesakes(name) if each is not near]
        return max(found, key=lambda each: len(os.path.commonpath([each.path, near.path])), default=None)

    def ancestry(self, first: Class) -> list[Class]:
        """Its declarations, and then those of its bases as far as the project has them."""
        ancestry: list[Class] = []
        current: Class | None = first
        while current and current not in ancestry:
            others = self._namesakes(current.name) if current.is_partial else []
            ancestry += (
                parts := [current, *(each for each in others if each.is_partial and each != current)]
            )
            current = self.named(next((each.base for each in parts if each.base), ""), current)
        return ancestry

    def derives(self, declared: Class, suffix: str) -> bool:
        """Whether it comes from a class of a package whose name ends so."""
        return any(
            each.base.endswith(suffix) and each.base not in self._homes for each in self.ancestry(declared)
        )

    def calls_from(self, component: Class, method: str, keep: Callable[[Call], bool]) -> Iterator[Call]:
        """The calls out of the project's code that a method leads to, through calls that all pass `keep`."""
        reached = [(component, *found) for found in self._methods(self.ancestry(component), method, None)]
        for owner, place, body in reached:
            for node in descendants(body, "invocation_expression", skip=_DEFERRED):
                call = Call(place, node)
                target, methods = self._resolve(call, owner)
                if not methods:
                    yield from filter(keep, [call])
                elif len(methods) == 1 and (target, *methods[0]) not in reached and keep(call):
                    reached += [(target, *methods[0])] * _runs_at_once(methods[0][1])

    def _resolve(self, call: Call, owner: Class) -> tuple[Class, list[tuple[Class, Node]]]:
        """The object's class, and the project's methods that the call may mean."""
        ancestry = self.ancestry(owner)
        if call.receiver == "base":
            ancestry = [each for each in self.ancestry(call.place) if each.name != call.place.name]
        elif call.receiver:
            types = (each.field_types.get(call.receiver) for each in ancestry)
            other = self.named(next(filter(None, types), call.receiver), call.place)
            owner, ancestry = (other, self.ancestry(other)) if other else (owner, [])
        return owner, self._methods(ancestry, call.name, len(call.arguments))

    def _methods(self, ancestry: list[Class], name: str, arguments: int | None) -> list[tuple[Class, Node]]:
        """Those of the most derived class that has any."""
        for each in ancestry:
            if overloads := each.methods.get(name):
                fitting = [method for method in overloads if _parameter_count(method) == arguments]
                return [(each, method) for method in fitting or overloads]
        return []

    def _namesakes(self, name: str) -> list[Class]:
        return [
            each for path in self._homes.get(name, ()) for each in self._classes(path) if each.name == name
        ]

    def _classes(self, path: Path) -> list[Class]:
        if path not in self._parsed:
            source = self._texts[path].encode()
            found = descendants(self._parser.parse(source).root_node, "class_declaration", skip=("block",))
            self._parsed[path] = [Class(path, source, node) for node in found]
        return self._parsed[path]


def _parameter_count(method: Node) -> int:
    parameters = method.child_by_field_name("parameters")
    return parameters.named_child_count if parameters else 0


def _runs_at_once(method: Node) -> bool:
    """Unlike a coroutine, or a method that a build may leave out."""
    head = "".join(text_of(each) for each in method.named_children if each.type == "attribute_list")
    return last_name(method.child_by_field_name("returns")) != "IEnumerator" and "Conditional" not in head
