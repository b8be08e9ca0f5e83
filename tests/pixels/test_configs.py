"""The shipped pixel configs train the games that they name, shrunk to a few updates."""

from pathlib import Path

import pytest

from dojo_bridge.judging import play_sim
from dojo_sims.catalog import make_game
from dojo_trainers.config.keys import merged
from dojo_trainers.config.run_config import read_config
from tests.training import play, start

CONFIGS = Path(__file__).parents[2] / "config"
WARM_UP, STEPS = 80, 120


def start_shrunk(config_name, sim, folder):
    game = make_game(sim, 1, 0)
    entry = read_config(CONFIGS / f"{config_name}.yaml").entry(game.spec.behavior)
    shrunk = {"buffer_size": 200, "buffer_init_steps": WARM_UP, "steps_per_burst": 4}
    entry = merged(entry, {"hyperparameters": shrunk, "max_steps": STEPS})
    return game, start(game, entry, folder, seed=0)


@pytest.mark.parametrize(
    ("config_name", "sim", "weights", "updates"),
    [
        # The paper's network has 1,684,128 weights, and 513 more for each action.
        ("dqn_nature", "gym:ALE/Breakout-v5", 1_684_128 + 4 * 513, 9),
        ("dqn_nature", "arcade", 1_684_128 + 3 * 513, 9),
        ("minatar", "gym:MinAtar/Breakout-v0", 592 + 131_200 + 6 * 129, 2),
    ],
)
def test_config_trains_the_published_network_and_exports_it(config_name, sim, weights, updates, tmp_path):
    game, run = start_shrunk(config_name, sim, tmp_path)
    before = run.learner.optimiser.weights.clone()
    assert len(before) == weights

    play(run, game)
    run.close()
    assert run.learner.updates == updates
    assert not run.learner.optimiser.weights.equal(before)
    assert play_sim(run.folder.model, sim, episodes=1, agents=1, max_steps=3).lengths == [3]


def test_the_quick_nature_config_differs_from_the_paper_only_in_sizes_and_rates():
    paper, quick = (
        read_config(CONFIGS / f"dqn_nature{name}.yaml").behavior("Arcade") for name in ("", "_quick")
    )
    differing = {key for key, value in quick.hyperparameters if value != getattr(paper.hyperparameters, key)}
    assert differing <= {
        *("buffer_size", "buffer_init_steps", "steps_per_update", "steps_per_burst", "exploration_steps"),
        *("target_update_interval", "learning_rate", "rmsprop_epsilon", "bfloat16"),
    }


def test_the_shipped_arcade_model_plays_well():
    model = CONFIGS.parent / "unity_project/Assets/Dojo/Arcade/Models/Arcade.onnx"
    assert play_sim(model, "arcade", episodes=8, epsilon=0.05).mean > 25  # a cleared wall is 48
