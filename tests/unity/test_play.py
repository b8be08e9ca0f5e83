"""Pressing Play with no trainer: each scene's Model slot runs in Unity's own inference engine."""

import numpy as np
import pytest

from dojo_bridge.model_check.model import Model
from dojo_sims.catalog import make_game
from dojo_sims.game import Actions
from tests.unity.parity import SharedRandom
from tests.unity.players import play_models
from tests.unity.project import scene_player
from tests.unity.scenes import each_scene
from tests.unity.trials import read_actions


def replay(game, model, played):
    """Takes Unity's actions in the twin, so that rounding cannot part the two for good.

    Returns the episodes' rewards, and how far each action lies from the one that onnxruntime chooses there.
    """
    tick, total, rewards, errors = game.reset(), 0, [], []
    for row in range(len(played.discrete)):
        actions = Actions(played.continuous[[row]], played.discrete[[row]])
        choice = model.act(tick.deciding.observations, tick.deciding.masks, deterministic=True)
        errors.append(np.abs(np.hstack(actions) - np.hstack([choice.continuous, choice.discrete])).max())
        tick = game.step(actions)
        if tick.ended:
            rewards.append(total + tick.ended.rewards.item())
            total = 0
        total += tick.deciding.rewards.item()
    return rewards, errors


@each_scene
def test_the_model_in_the_slot_plays_and_scores_as_in_the_twin(scene):
    player = scene_player(scene.path, areas=scene.model_areas, models=True)
    model, agents = Model(scene.model), play_models(player, "--shared-random")
    assert len(agents) == scene.model_areas
    for index, agent in enumerate(agents):
        twin = make_game(scene.sim, 1, SharedRandom(index))
        rewards, errors = replay(twin, model, read_actions(agent["decisions"]))
        assert agent["episodeRewards"] == pytest.approx(rewards, rel=1e-4)
        # A near tie of two actions, or a pixel on a border, may round either way.
        assert np.quantile(errors, 0.99) <= 1e-4 + 10 * scene.tolerance
    assert np.mean([reward for agent in agents for reward in agent["episodeRewards"]]) >= scene.model_score
