"""Importing what a user names as `package.module:Class`."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from dojo_trainers.core.errors import DojoError


def search_current_folder() -> None:
    """A console script, unlike `python -m`, leaves it out of the search for modules."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def resolve(location: str) -> Any:
    search_current_folder()
    return pkgutil.resolve_name(location)


def import_named(location: str, role: str) -> Any:
    try:
        return resolve(location)
    except Exception as error:  # the user's code may raise anything
        raise DojoError(f"Cannot import the {role} '{location}': {error}.") from error
