"""Changing the keys of a config as it is written. Nothing here checks them, or changes what it is given."""

from collections.abc import Mapping
from typing import Any

PARAMETERS = "environment_parameters."


def merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """A section that both have is merged key by key."""
    keys = dict(below)
    for key, value in above.items():
        both_sections = isinstance(value, Mapping) and isinstance(keys.get(key), Mapping)
        keys[key] = merged(keys[key], value) if both_sections else value
    return keys


def overridden(config: Mapping[str, Any], behavior: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Sets dotted keys: one of the behavior, as `hyperparameters.beta`, or `environment_parameters.NAME`."""
    for key, value in values.items():
        path = key.split(".", 1) if key.startswith(PARAMETERS) else ["behaviors", behavior, *key.split(".")]
        config = _replaced(config, path, value)
    return dict(config)


def overridden_everywhere(config: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Sets dotted keys for every behavior: those that are listed, and those that take `default_settings`."""
    for name in config.get("behaviors") or {}:
        config = overridden(config, name, values)
    for key, value in values.items():
        if key.startswith(PARAMETERS):
            config = _replaced(config, key.split(".", 1), value)
        elif config.get("default_settings"):
            config = _replaced(config, ["default_settings", *key.split(".")], value)
    return dict(config)


def _replaced(node: Any, path: list[str], value: Any) -> Any:
    """Copies along the path, as a YAML anchor may share a node with another behavior."""
    if not path:
        return value
    node = node if isinstance(node, Mapping) else {}
    return {**node, path[0]: _replaced(node.get(path[0]), path[1:], value)}
