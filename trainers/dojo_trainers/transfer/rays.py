"""The layout of a ray sensor that has changed its size. Unity sends only a name and a number of values.

A frame holds an odd number of rays. Each has one value for each tag, then "missed", then the distance.
"""

import re

from dojo_trainers.core.spec import Sensor

AFTER_TAGS = 2
_WIDTHS = range(AFTER_TAGS, AFTER_TAGS + 11)  # of one ray; more tags are too rare to be guessed at
_FEWEST_UNNAMED = 5  # rays; three would as likely be a vector that has gained a Vector3
_RAY_NAME = re.compile(r"Ray|(?<![A-Za-z])ray")
_VECTOR_NAME = re.compile(r"[Vv]ector|_size\d+$")


def may_be_rays(old: Sensor, new: Sensor) -> bool:
    """Whether the values of a frame may have shifted, and not only been added or dropped at its end."""
    sizes = _frame_sizes(old, new)
    if len(new.shape) != 1 or new.goal or sizes[0] == sizes[1]:
        return False
    if _RAY_NAME.search(new.name):
        return True
    fits = max(_ray_counts(sizes), default=1) > 1 or _may_have_other_rays(sizes)
    return fits and not _VECTOR_NAME.search(new.name)


def kept_rays(old: Sensor, new: Sensor) -> int | None:
    """How many rays there are, if only the tags have changed. Other rays point in other directions."""
    sizes = _frame_sizes(old, new)
    counts, one_tag = _ray_counts(sizes), abs(sizes[1] - sizes[0])
    if one_tag % 2 and not sizes[0] % one_tag and min(sizes) >= AFTER_TAGS * one_tag:
        rays = one_tag  # which no other number of rays can explain
    elif len(counts) == 1 and not _may_have_other_rays(sizes):
        [rays] = counts
    else:
        return None
    return rays if rays >= _FEWEST_UNNAMED or _RAY_NAME.search(new.name) else None


def _frame_sizes(*sensors: Sensor) -> list[int]:
    return [sensor.size // sensor.stack_depth for sensor in sensors]


def _ray_counts(sizes: list[int]) -> set[int]:
    """Those that fit all the sizes."""
    return set.intersection(*({size // width for width in _widths(size)} for size in sizes))


def _may_have_other_rays(sizes: list[int]) -> bool:
    return bool(set.intersection(*map(_widths, sizes)))


def _widths(size: int) -> set[int]:
    return {width for width in _WIDTHS if size % (2 * width) == width}
