"""Each feature is learned on a task that cannot be solved without it. Chance scores 0.5."""

import pytest

from tests.tasks import Aim, Flip, Grid, Marked, Recall
from tests.training import TRAINERS, quick_entry, score, train

MEMORY = {"memory": {"sequence_length": 4, "memory_size": 16}}


def learned_score(folder, game, trainer_type, **keys):
    max_steps = 12_000 if trainer_type == "reinforce" else 2000
    run = train(game, quick_entry(trainer_type, max_steps=max_steps, **keys), folder)
    return score(run.folder.model, game, episodes=400)


@pytest.mark.parametrize("trainer_type", TRAINERS)
class TestFeatures:
    def test_a_cue_is_recalled_with_memory(self, tmp_path, trainer_type):
        assert learned_score(tmp_path, Recall, trainer_type, network=MEMORY) > 0.9

    def test_a_cue_is_lost_without_memory(self, tmp_path, trainer_type):
        assert learned_score(tmp_path, Recall, trainer_type) < 0.62

    def test_the_marked_entity_is_found(self, tmp_path, trainer_type):
        assert learned_score(tmp_path, Marked, trainer_type) > 0.9

    def test_the_marked_entity_is_not_found_with_its_sensor_hidden(self, tmp_path, trainer_type):
        assert learned_score(tmp_path, Marked, trainer_type, hidden_sensors=["entities"]) < 0.62

    @pytest.mark.parametrize("conditioning", ["hyper", "none"])
    def test_a_goal_flips_the_action(self, tmp_path, trainer_type, conditioning):
        network = {"goal_conditioning_type": conditioning}
        assert learned_score(tmp_path, Flip, trainer_type, network=network) > 0.9

    def test_a_hidden_goal_cannot_be_followed(self, tmp_path, trainer_type):
        assert learned_score(tmp_path, Flip, trainer_type, hidden_sensors=["wish"]) < 0.62

    def test_a_rank_2_sensor_is_read_through_a_users_own_layers(self, tmp_path, trainer_type):
        custom = {"layer_sizes": [24, 12], "activation": "tanh", "layer_norm": True}
        custom["custom_encoders"] = {"grid": "tests.networks.encoders:Small"}
        assert learned_score(tmp_path / "own", Grid, trainer_type, **custom) > 0.9
        assert learned_score(tmp_path / "plain", Grid, trainer_type) > 0.9

    def test_the_grid_cannot_be_read_without_a_hidden_layer(self, tmp_path, trainer_type):
        """A line through it gets at most three of its four cases right."""
        assert learned_score(tmp_path, Grid, trainer_type, layer_sizes=[]) < 0.85


def test_sac_aims_by_the_state_with_no_hidden_layer_in_its_policy(tmp_path):
    assert learned_score(tmp_path, Aim, "fast_sac", network={"num_layers": 0}) > 0.8
