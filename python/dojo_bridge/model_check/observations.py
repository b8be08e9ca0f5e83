"""The values that an agent's CollectObservations adds, where its C# leaves no doubt of them."""

from tree_sitter import Node

from dojo_bridge.model_check.csharp import Call, Class, Scripts, descendants, last_name, text_of

_AXES = {"Vector2": "xy", "Vector3": "xyz", "Quaternion": "xyzw"}
_SCALARS = ("float", "int", "bool")
_SPATIAL = (
    "position",
    "localPosition",
    "localScale",
    "eulerAngles",
    "localEulerAngles",
    "forward",
    "right",
    "up",
)
_MOTION = ("position", "velocity", "linearVelocity")
_MEASURES = dict.fromkeys(
    (*"xyzw", "magnitude", "sqrMagnitude", "Distance", "Dot", "Angle", "SignedAngle"), "float"
)
# The types of the members of Unity's classes that agents commonly observe.
_MEMBERS = {
    "Transform": dict.fromkeys((*_SPATIAL, "InverseTransformDirection", "InverseTransformPoint"), "Vector3")
    | dict.fromkeys(("rotation", "localRotation"), "Quaternion"),
    "Rigidbody": dict.fromkeys((*_MOTION, "angularVelocity"), "Vector3") | {"rotation": "Quaternion"},
    "Rigidbody2D": dict.fromkeys(_MOTION, "Vector2")
    | dict.fromkeys(("rotation", "angularVelocity"), "float"),
    "Vector2": _MEASURES | dict.fromkeys(("normalized", "zero"), "Vector2"),
    "Vector3": _MEASURES | dict.fromkeys(("normalized", "zero"), "Vector3"),
    "Quaternion": _MEASURES | {"eulerAngles": "Vector3"},
}


def observed_values(scripts: Scripts, agent: Class) -> tuple[str, ...] | None:
    """Each as its expression. None if a loop, a condition or an unknown type leaves them open."""
    ancestry = scripts.ancestry(agent)
    if any(each.node.has_error for each in ancestry):
        return None
    found = [(each, method) for each in ancestry for method in each.methods.get("CollectObservations", ())]
    if not found:
        return () if any(each.base == "Agent" for each in ancestry) else None
    (place, method), *inherited = found
    body = method.child_by_field_name("body")
    sensor = last_name(method.child_by_field_name("parameters"))
    if inherited or not body:
        return None
    uses = sum(text_of(name) == sensor for name in descendants(body, "identifier"))
    types, values = _Types(scripts, ancestry, body), list[str]()
    for statement in body.named_children:
        if statement.type != "expression_statement" or statement.children[0].type != "invocation_expression":
            continue
        call = Call(place, statement.children[0])
        if (call.receiver, call.name) == ("base", "CollectObservations"):
            uses -= any(each.base == "Agent" for each in ancestry)  # which adds nothing
        elif (call.receiver, call.name, len(call.arguments)) == (sensor, "AddObservation", 1):
            kind = types.of(value := call.arguments[0].named_children[-1])
            if call.conditions or call.is_optional or kind not in (*_AXES, *_SCALARS):
                return None
            text = " ".join(text_of(value).split())
            whole = f"({text})" if value.type in ("binary_expression", "conditional_expression") else text
            values += [f"{whole}.{axis}" for axis in _AXES[kind]] if kind in _AXES else [text]
            uses -= 1
    return None if uses else tuple(values)


class _Types:
    def __init__(self, scripts: Scripts, ancestry: list[Class], body: Node) -> None:
        self._scripts, self._ancestry, self._locals = scripts, ancestry, dict[str, str]()
        for statement in body.named_children:
            if statement.type == "local_declaration_statement":
                for variable in descendants(statement, "variable_declarator", skip=("variable_declarator",)):
                    kind = text_of(variable.parent and variable.parent.child_by_field_name("type"))
                    self._locals[last_name(variable)] = (
                        self.of(variable.children[-1]) if kind == "var" else kind
                    )

    def of(self, node: Node | None) -> str:
        """The name of an expression's type, or "" if it is not known."""
        if node is None:
            return ""
        child = node.child_by_field_name
        match node.type:
            case "integer_literal" | "real_literal" | "boolean_literal":
                return "float"
            case "cast_expression" | "object_creation_expression":
                return text_of(child("type"))
            case "parenthesized_expression" | "prefix_unary_expression":
                return self.of(node.named_children[-1])
            case "invocation_expression":
                return self.of(child("function"))
            case "conditional_expression":
                kinds = {self.of(child("consequence")), self.of(child("alternative"))}
                return "float" if kinds <= set(_SCALARS) else kinds.pop() if len(kinds) == 1 else ""
            case "binary_expression":
                if text_of(child("operator")) not in ("+", "-", "*", "/"):
                    return "bool" if text_of(child("operator"))[-1] in "=<>&|" else ""
                kinds = {self.of(child("left")), self.of(child("right"))}.difference(_SCALARS)
                return "" if len(kinds) > 1 else next(iter(kinds), "float")
            case "identifier":
                name = text_of(node)
                return self._locals.get(
                    name, self._member(self._ancestry, name) or name * (name in (*_AXES, "Mathf"))
                )
            case "member_access_expression":
                before, name = child("expression"), last_name(node)
                if text_of(before) == "this":
                    return self._member(self._ancestry, name)
                if (kind := self.of(before)) == "Mathf":
                    return "float"
                own = self._scripts.named(kind, self._ancestry[0])
                return _MEMBERS.get(kind, {}).get(name) or self._member(
                    self._scripts.ancestry(own) if own else [], name
                )
        return ""

    def _member(self, ancestry: list[Class], name: str) -> str:
        for each in ancestry:
            if name in each.field_types:
                return each.field_types[name]
            if kinds := {
                text_of(method.child_by_field_name("returns")) for method in each.methods.get(name, ())
            }:
                return kinds.pop() if len(kinds) == 1 else ""
        return "Transform" * (name == "transform")
