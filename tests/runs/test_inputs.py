"""Numbers and episodes that no learner could take are refused while the weights are good."""

import numpy as np
import pytest

from dojo_trainers.core.errors import DojoError
from tests.runs.commands import LEARN
from tests.runs.games import Outlier, Side
from tests.runs.setups import side_config
from tests.training import TRAINERS, play, quick_entry, score, start

OUTLIERS = [
    ("reward", 1e25, False, "agent 2, sent 1e+25 as its reward"),
    ("observation", 1e15, True, "agent 2, sent 1e+15 at index 1 of sensor 'side'"),
    ("observation", -1e30, False, "agent 2, sent -1e+30 at index 1 of sensor 'side'"),
]


def outlier_game(name, value):
    game = Outlier(32, seed=0)
    game.parameter = lambda asked, default, count: np.full(count, value if asked == name else default)
    return game


def is_finite(checkpoint):
    return all(tensor.isfinite().all() for tensor in checkpoint.tensors.values())


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize(("name", "value", "normalize", "words"), OUTLIERS)
def test_a_huge_number_is_named_and_the_last_good_state_saved(
    tmp_path, trainer, name, value, normalize, words
):
    game = outlier_game(name, value)
    run = start(game, quick_entry(trainer, network={"normalize": normalize}), tmp_path)
    with pytest.raises(DojoError, match="Behavior 'Side'") as refusal:
        play(run, game)
    assert words in str(refusal.value)
    run.close()
    assert is_finite(run.folder.read_checkpoint())
    assert score(run.folder.model, Side) == 1


@pytest.mark.parametrize(
    ("name", "keys"), [("reward", {"reward_clip": 1}), ("observation", {"network": {"normalize": True}})]
)
def test_a_large_number_is_taken_where_it_is_scaled(tmp_path, name, keys):
    game = outlier_game(name, 1e12)
    play(run := start(game, quick_entry("dqn", max_steps=800, **keys), tmp_path), game)
    assert is_finite(run.folder.read_checkpoint())


@pytest.mark.plugin
@pytest.mark.parametrize(("name", "value", "normalize", "words"), OUTLIERS[:2])
def test_a_huge_number_is_named_under_mlagents_learn(project, name, value, normalize, words):
    config = side_config(network={"normalize": normalize}) | {"environment_parameters": {name: value}}
    assert words in project.refusal(LEARN, config, games=[Outlier])
    assert score(project.results(Side).model, Side) == 1


def test_episodes_that_never_end_are_refused_before_they_fill_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("dojo_trainers.acting.recorder.MOST_UNFINISHED_BYTES", 100_000)
    monkeypatch.setattr(Side, "play", lambda game, actions: (0.0, False, False))
    game = Side(32, seed=0)
    run = start(game, quick_entry("reinforce", max_steps=10**9), tmp_path)
    with pytest.raises(DojoError, match=r"GB of memory .* Set the agent's Max Step"):
        play(run, game)
    assert 100_000 / 40 < run.step < 100_000 / 20  # a row holds 26 bytes
