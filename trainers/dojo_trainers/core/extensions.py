"""Importing what a user names as `package.module:Class`."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from dojo_trainers.core.errors import DojoError


def resolve(location: str) -> Any:
    if str(Path.cwd()) not in sys.path:  # console scripts leave it out
        sys.path.append(str(Path.cwd()))
    return pkgutil.resolve_name(location)


def import_named(location: str, role: str) -> Any:
    try:
        return resolve(location)
    except Exception as error:  # the user's code may raise anything
        raise DojoError(f"Cannot import the {role} '{location}': {error}.") from error
