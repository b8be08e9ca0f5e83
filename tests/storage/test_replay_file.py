from pathlib import Path

import numpy as np
import pytest
import torch

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor
from dojo_trainers.storage.replay_file import load_replay, save_replay
from tests.storage.crowd import Crowd, numbers_in
from tests.storage.replays import STACK, Camera, add, batches, new_replay

# Each was written by the release that brought its version. Never make them again.
STORED = Path(__file__).parent / "stored"


def fill(replay, seed, scale=1, first_episode=0):
    camera = Camera(seed, "uncleared")
    for experience in Crowd(seed, masked=True, camera=lambda *at: scale * camera(*at)).experiences(12):
        experience.episodes[:] += first_episode
        experience.rows.exploratory[:] = experience.rows.continuous[:, 0] % 4 == 0
        add(replay, experience)
    return replay


def assert_same_samples(first, second):
    ours, theirs = batches(first, size=500, n_step=3), batches(second, size=500, n_step=3)
    assert ours
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


@pytest.mark.parametrize("scale", [1, -3], ids=["bytes", "floats"])
@pytest.mark.parametrize("options", [{}, {"prioritised": True}, {"sequence_length": 3}], ids=str)
@pytest.mark.parametrize("capacity", [100, 2000])
def test_a_loaded_replay_goes_on_as_the_saved_one(tmp_path, capacity, options, scale, compressed):
    saved, loaded = (
        fill(new_replay(capacity, STACK, **options), 0, scale),
        new_replay(capacity, STACK, **options),
    )
    if saved.priorities:
        saved.prioritise(np.flatnonzero(saved.starts)[:3], np.array([0.1, 5, 20]))
    save_replay(saved, tmp_path / "replay")
    load_replay(loaded, tmp_path / "replay")
    assert loaded.steps_added == saved.steps_added
    assert_same_samples(saved, loaded)

    # A resumed run numbers its episodes from 0 again, and none may be joined to one that was left open.
    fill(saved, 1, scale, first_episode=10_000)
    fill(loaded, 1, scale)
    assert_same_samples(saved, loaded)


def test_an_empty_replay_loads(tmp_path):
    save_replay(new_replay(10, STACK), tmp_path / "replay")
    load_replay(loaded := new_replay(10, STACK), tmp_path / "replay")
    assert (loaded.filled, loaded.start_count) == (0, 0)


@pytest.mark.parametrize("prioritised", [False, True])
def test_priorities_can_be_switched_on_or_off_at_a_resume(tmp_path, prioritised):
    saved = fill(new_replay(100, STACK, prioritised=not prioritised), 0)
    save_replay(saved, tmp_path / "replay")
    load_replay(loaded := new_replay(100, STACK, prioritised=prioritised), tmp_path / "replay")
    assert set(loaded.draw(5000, np.random.default_rng(0))) == set(np.flatnonzero(saved.starts))


@pytest.mark.parametrize(
    ("spoil", "capacity", "message"),
    [
        (lambda content: content[:-1], 100, "cut off or damaged"),
        (lambda content: content[:20], 100, "cut off or damaged"),
        (lambda content: b"", 100, "cut off or damaged"),
        (lambda content: content + b"\0", 100, "cut off or damaged"),
        (lambda content: content.replace(b'"counters"', b'"counterz"'), 100, "cut off or damaged"),
        (lambda content: content.replace(b'"version": 3', b'"version": 1'), 100, "cut off or damaged"),
        (lambda content: content.replace(b'priority": 1.0', b'priority": 7.0'), 100, "cut off or damaged"),
        (lambda content: b"\xff" + content, 100, "cut off or damaged"),
        (lambda content: content.replace(b'"version": ', b'"version": 9'), 100, "Upgrade"),
        (lambda content: content, 50, "buffer_size 100, not 50"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(tmp_path, spoil, capacity, message, compressed):
    path = tmp_path / "replay"
    save_replay(fill(new_replay(100, STACK), 0), path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(DojoError, match=message):
        load_replay(new_replay(capacity, STACK), path)


@pytest.mark.parametrize("prioritised", [False, True])
def test_zeros_anywhere_in_a_file_of_the_right_length_are_refused(tmp_path, prioritised):
    path, content = tmp_path / "replay", (STORED / "replay_version_2.bin").read_bytes()
    for start in range(0, len(content), 200):
        part = content[start : start + 200]
        if any(part):
            path.write_bytes(content[:start] + bytes(len(part)) + content[start + 200 :])
            with pytest.raises(DojoError, match="damaged"):
                load_replay(new_replay(100, STACK, prioritised=prioritised), path)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_file_of_each_version_loads_whole(version, compressed):
    replay = new_replay(100, STACK, prioritised=True)
    load_replay(replay, STORED / f"replay_version_{version}.bin")
    slots = np.flatnonzero(replay.starts)
    numbers = np.array(numbers_in([replay.stores[0].read(slots)]))
    assert (replay.start_count, replay.stores[1].read(slots).sum()) == (8, 24865)
    assert (replay.continuous[slots, 0] == -numbers).all()
    assert (replay.discrete[slots, 0] == (numbers + 1) % 3).all()
    assert replay.priorities.leaves[slots[:4]].tolist() == [0.1, 5, 20, 1]
    # Version 1 does not say which actions were random, so no return runs through any.
    assert replay.exploratory.tolist() == [version == 1 or slot % 3 == 0 for slot in range(100)]


@pytest.mark.parametrize("compressed", [True], indirect=True)
def test_a_stored_file_of_version_3_loads_whole_with_each_way_of_compressing(compressed):
    replay = new_replay(6, Sensor("camera", (3, 16, 16)))
    load_replay(replay, STORED / "replay_version_3.bin")
    assert np.array_equal(replay.stores[1].read(np.arange(3)), stored_images())
    assert replay.rewards[:3].tolist() == [1, 2, 3]


def stored_images():
    """Flat, patterned and noisy."""
    noise = np.random.RandomState(0).randint(256, size=(3, 16, 16))
    return np.uint8([np.full_like(noise, 9), noise % 4, noise])
