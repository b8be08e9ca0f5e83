"""Refusing storage that cannot fit, before it fills up hours into a run."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import psutil

from dojo_trainers.errors import DojoError
from dojo_trainers.spec import SensorSpec

logger = logging.getLogger(__name__)

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def observation_bytes(sensors: Sequence[SensorSpec]) -> int:
    """For one decision, taking every rank-3 sensor to be a picture."""
    return sum(math.prod(sensor.shape) * (1 if sensor.visual else 4) for sensor in sensors)


def available_bytes() -> int:
    available = psutil.virtual_memory().available
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    return available if limit == "max" else min(available, int(limit))


def _readable(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def require_memory(size: int, purpose: str) -> None:
    available = available_bytes()
    if size > available:
        raise DojoError(
            f"{purpose} needs {_readable(size)} of memory, and {_readable(available)} is free. "
            "Lower buffer_size, or make the observations smaller."
        )
    logger.info("%s needs %s of memory.", purpose, _readable(size))
