"""A Unity project's packages: where they lie, and which release of com.unity.ml-agents is among them."""

import json
import logging
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)

_PACKAGE = "com.unity.ml-agents"
_BY_ENGINE = {"com.unity.barracuda": "2.x", "com.unity.sentis": "3.x", "com.unity.ai.inference": "4.x"}


def package_version(file: Path) -> str:
    """Of the project that a file lies in, or "" if that is not known.

    For a package from a folder or from Git no version is written down, but the engine that it needs is.
    """
    for folder in file.resolve().parents:
        if (manifest := folder / "Packages/manifest.json").is_file():
            if (version := str(_entries(manifest).get(_PACKAGE)))[:1].isdigit():
                return version
            locked = _entries(manifest.with_name("packages-lock.json")).get(_PACKAGE)
            locked = locked if isinstance(locked, dict) else {}
            if (version := str(locked.get("version")))[:1].isdigit():
                return version
            needs = locked.get("dependencies") or ()
            return next((release for engine, release in _BY_ENGINE.items() if engine in needs), "")
    return ""


def package_folders(project: Path) -> list[Path]:
    """Of those that are embedded, those that Unity has fetched, and those that lie elsewhere on the disk."""
    embedded = project / "Packages"
    sources = map(str, _entries(embedded / "manifest.json").values())
    on_disk = (source.removeprefix("file:") for source in sources if source.startswith("file:"))
    return [embedded, project / "Library/PackageCache", *((embedded / each).resolve() for each in on_disk)]


def _entries(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())["dependencies"])
    except (FileNotFoundError, LookupError):
        return {}
    except (OSError, ValueError, TypeError) as error:
        log.warning(f"Cannot read the list of packages in {path}: {error}.")
        return {}
