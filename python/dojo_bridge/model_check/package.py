"""Which release of com.unity.ml-agents a Unity project uses."""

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
            if (version := str(_entry(manifest)))[:1].isdigit():
                return version
            locked = _entry(manifest.with_name("packages-lock.json"))
            locked = locked if isinstance(locked, dict) else {}
            if (version := str(locked.get("version")))[:1].isdigit():
                return version
            needs = locked.get("dependencies") or ()
            return next((release for engine, release in _BY_ENGINE.items() if engine in needs), "")
    return ""


def _entry(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())["dependencies"][_PACKAGE]
    except (FileNotFoundError, LookupError):
        return ""
    except (OSError, ValueError, TypeError) as error:
        log.warning(f"Cannot read the version of ML-Agents from {path}: {error}.")
        return ""
