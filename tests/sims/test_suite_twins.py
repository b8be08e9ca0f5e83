"""The benchmark's twins of Unity's examples."""

import numpy as np
import pytest

from benchmarks.suite.rays import Rays, Stack, to_boxes, to_discs, to_walls


def places(*values):
    return np.array(values, np.complex64)


def test_rays_read_ahead_then_right_then_left():
    rays = Rays(per_side=1, degrees=90, length=10, tags=3)
    directions = rays.aim(places(1j))
    distances = [
        to_discs(places([5j + 0.6]), 1, directions),
        to_boxes(places([3]), 1 + 1j, directions),
        to_walls(places(0), 20 + 8j, directions),
    ]
    reading = rays.read(np.concatenate(distances))
    assert reading.dtype == np.float32
    assert reading[0] == pytest.approx([1, 0, 0, 0, 0.42, 0, 1, 0, 0, 0.2, 0, 0, 0, 1, 1])


def test_a_ray_misses_what_it_starts_in_and_what_lies_behind():
    offsets, ahead = places([0.5], [-3]), places([1])
    assert np.isinf(to_discs(offsets, 1, ahead)).all()
    assert np.isinf(to_boxes(offsets, 1 + 1j, ahead)).all()


def test_a_stack_forgets_an_episode_and_leaves_its_results_alone():
    stack = Stack(agents=2, size=1, depth=3)
    stack.push(np.float32([[1], [2]]))
    before = stack.push(np.float32([[3], [4]]))
    assert stack.restart(np.array([1]), np.float32([[5]])).tolist() == [[0, 1, 3], [0, 0, 5]]
    assert before.tolist() == [[0, 1, 3], [0, 2, 4]]
