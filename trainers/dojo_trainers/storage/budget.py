"""Refusing storage that cannot fit, before it fills up hours into a run."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

import psutil

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor

logger = logging.getLogger(__name__)

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
# Zeroed arrays take no memory until they are written, so the system cannot tell what is spoken for.
_reserved: WeakKeyDictionary[object, int] = WeakKeyDictionary()


def observation_bytes(sensors: Sequence[Sensor]) -> int:
    """For one decision, taking every rank-3 sensor to be a picture."""
    return sum(math.prod(sensor.shape) * (1 if sensor.visual else 4) for sensor in sensors)


def available_bytes() -> int:
    available = psutil.virtual_memory().available
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    return available if limit == "max" else min(available, int(limit))


def _readable(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 0.1):.1f} MB"


def _unwritten_bytes() -> int:
    """Of what is reserved. All that the process holds is taken to be a part of it."""
    return max(sum(_reserved.values()) - psutil.Process().memory_info().rss, 0)


def require_memory(owner: object, size: int, purpose: str) -> None:
    """Reserves `size` more, for as long as `owner` lives."""
    unwritten = _unwritten_bytes()
    available = max(available_bytes() - unwritten, 0)
    if size > available:
        beside = " beside the run's other buffers" if unwritten else ""
        raise DojoError(
            f"{purpose} needs {_readable(size)} of memory, and {_readable(available)} is free{beside}. "
            "Lower buffer_size, or make the observations smaller."
        )
    _reserved[owner] = _reserved.get(owner, 0) + size
    logger.info("%s needs %s of memory.", purpose, _readable(size))
