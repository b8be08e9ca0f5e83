"""What stays out of a page, which is meant to be mailed: a player's arguments, and paths."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

_PRIVATE_KEY = re.compile(r"(env_args|_path|_dir|pretrained_encoders)(\.|$)")
# Under a key that is not known to hold one: what starts at a root, or ends in a folder's file.
_PATH = re.compile(r"""_path"|(^|[\s"=])(\w:|~|\.*)[/\\]|[/\\][^/\\]*\.\w""")
_UNSET = ("null", "")


def shown_values(key: str, values: Sequence[str]) -> dict[str, str]:
    """What the page says for each value of one setting. Private ones are numbered, so differences show."""
    private = [
        value
        for value in dict.fromkeys(values)
        if value not in _UNSET and (_PRIVATE_KEY.search(key) or _PATH.search(value))
    ]
    labels = {value: f"not shown ({number})" for number, value in enumerate(private, 1)}
    return {value: labels.get(value, value) for value in values}


def without_folders(message: str, folder: Path) -> str:
    """Leaves the files' own names. `folder` is known apart, as only then may it hold spaces."""
    return re.sub(r"[^\s'\"(]*[/\\]", "", message.replace(f"{folder}{os.sep}", ""))
