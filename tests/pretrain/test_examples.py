"""Where labelled pictures come from, and which are held out."""

import numpy as np
import pytest

from dojo_bridge.pretraining.collecting import read_demos
from dojo_bridge.pretraining.disturbance import Disturbed
from dojo_bridge.pretraining.examples import Examples
from dojo_sims.game import Actions, Decisions, GameSpec, Sensor
from dojo_trainers.core.errors import DojoError
from tests.pretrain.games import RawSpot, Spot, record

SPEC = GameSpec("Tiny", (Sensor("Eye", (1, 4, 4), picture=True), Sensor("Truth", (2,))))


def interleaved(lengths):
    """Episodes played side by side. The labels of a picture are its episode and its step."""
    examples = Examples(None, "Truth", sum(lengths))
    for step in range(max(lengths)):
        for episode in np.flatnonzero(step < np.array(lengths)):
            examples.add(SPEC, episode, [np.zeros((1, 4, 4)), np.array([episode, step])])
    return examples


@pytest.mark.parametrize("seed", range(5))
def test_whole_episodes_are_held_out(seed):
    examples = interleaved(range(10, 40))
    training, held_out, whole_episodes = examples.split(seed)
    assert whole_episodes
    assert sorted([*training, *held_out]) == list(range(examples.count))
    assert not set(examples.labels[training, 0]) & set(examples.labels[held_out, 0])
    assert 0.07 < len(held_out) / examples.count < 0.13


@pytest.mark.parametrize("lengths", [[200], [100, 100]])
def test_of_few_episodes_the_end_of_one_is_held_out(lengths):
    examples = interleaved(lengths)
    _, held_out, whole_episodes = examples.split(seed=0)
    assert not whole_episodes
    assert examples.labels[held_out, 1].tolist() == list(range(lengths[0] - 20, lengths[0]))


@pytest.mark.parametrize("game", [Spot, RawSpot])
def test_demos_give_back_what_was_recorded(tmp_path, game):
    recorded = record(tmp_path / "a.demo", game(1, 0), 55) + record(tmp_path / "b.demo", game(1, 1), 55)
    examples = Examples(None, "Truth", 1000)
    read_demos([tmp_path, tmp_path / "a.demo"], examples)  # a file named twice must not land on both sides
    pictures, labels = map(np.concatenate, zip(*recorded, strict=True))
    assert examples.count == 110
    np.testing.assert_array_equal(examples.pictures[:110], pictures)
    np.testing.assert_array_equal(examples.labels[:110], labels)
    held_out = examples.split(seed=0).held_out
    assert held_out[0] % 11 == 0  # ten decisions and the ending make an episode
    assert np.diff(held_out).tolist() == [1] * 10


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_bytes(b""), "cut off"),
        (lambda path: path.write_text("behaviors: {}\n"), "no demonstration"),
        (lambda path: record(path, RawSpot(1, 0), 5), "differ from those of the earlier pictures"),
    ],
)
def test_a_bad_demo_is_named(tmp_path, spoil, words):
    for name in ("a.demo", "b.demo"):
        record(tmp_path / name, Spot(1, 0), 5)
    spoil(tmp_path / "b.demo")
    with pytest.raises(DojoError, match=f"b.demo.*{words}"):
        read_demos([tmp_path], Examples(None, "Truth", 100))


class Still:
    def act(self, spec, deciding, starting):
        return Actions(np.zeros((len(starting), 1), np.float32), np.zeros((len(starting), 2), int))


def disturbed_actions(strength):
    """[decisions, agents, actions], while the last action of the second branch is masked."""
    spec = GameSpec("Hybrid", (), continuous_size=1, branches=(2, 3))
    deciding = Decisions(np.arange(20) * 3, [], np.zeros(20), np.tile([True] * 4 + [False], (20, 1)))
    player = Disturbed(Still(), strength, seed=0)
    actions = [player.act(spec, deciding, np.full(20, step == 0)) for step in range(200)]
    return map(np.array, zip(*actions, strict=True))


def test_pushes_last_and_stay_within_the_allowed_actions():
    continuous, discrete = disturbed_actions(1)
    assert np.abs(continuous).max() == 1
    assert (continuous[1:] == continuous[:-1]).mean() == pytest.approx(0.9, abs=0.02)
    assert set(discrete[..., 0].flat) == set(discrete[..., 1].flat) == {0, 1}


def test_no_disturbance_leaves_the_player_alone():
    continuous, discrete = disturbed_actions(0)
    assert not continuous.any()
    assert not discrete.any()
