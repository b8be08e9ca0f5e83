"""What was planted in a model or a game is found, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest

import mlagents_dojo as dojo
from dojo_bridge.explanation import dependence, timelines
from dojo_bridge.explanation.cost import count_multiplications
from dojo_bridge.explanation.parts import ray_width
from dojo_bridge.model_check.model import Model
from dojo_sims.game import GameSpec, Sensor
from dojo_sims.keydoor import KeyDoor
from tests.evaluation import models
from tests.explanation.planted import Stage, chooser, echo_later, linear, sim


@pytest.fixture
def explain(tmp_path):
    def run(graph, game=Stage, **options):
        name = game if isinstance(game, str) else sim(game)
        return dojo.explain(graph.save(tmp_path / "model.onnx"), None, sim=name, **options)

    return run


def headings(explanation):
    return {remark.key: remark.heading for remark in explanation.findings}


def parts(explanation, kind):
    return {
        part.name: part for each in explanation.senses.sensors for part in each.parts if part.kind == kind
    }


def verdicts(explanation, kind):
    return [part.verdict for part in parts(explanation, kind).values()]


def staged(*sensors, continuous=1, branches=()):
    return GameSpec("Stage", sensors, continuous, branches)


class Gears(Stage):
    spec = replace(Stage.spec, continuous_size=0, branches=(3, 4))
    length = 100
    allowed = (1, 1, 1, 1, 1, 1, 0)


def test_a_bot_that_walks_sideways_and_never_takes_one_choice(explain):
    logits = [*np.log([0.07, 0.07, 0.86]), 0, 0, -30, 5]
    found = explain(chooser(np.zeros((4, 7)), logits, (3, 4)), Gears)
    walk, other = found.actions.branches
    assert found.actions.decisions == 3000
    assert walk.shares == pytest.approx([0.07, 0.07, 0.86], abs=0.02)
    assert walk.change_share == pytest.approx(1 - 0.86**2 - 2 * 0.07**2, abs=0.03)
    assert (other.shares[2:], other.allowed) == ([0, 0], [1, 1, 1, 0])
    said = headings(found)
    assert (
        said["dominant_action"] == f"It takes choice 2 of branch 0 in {walk.shares[2]:.0%} of its decisions."
    )
    assert said["unused_action"] == "It hardly ever takes choice 2 of branch 1."
    assert said["masked_action"] == "A mask always forbade choice 3 of branch 1."
    assert "blind" in said
    assert found.senses.reaction == 0  # so the random draws were the same each time


@pytest.mark.parametrize("old", [False, True], ids=["current", "without a deterministic output"])
def test_a_value_that_only_shifts_the_odds_counts(explain, old):
    weights = np.zeros((4, 7))
    weights[1, 0] = 1  # which never makes choice 0 the likeliest
    graph = chooser(weights, [-1.1, 0, -30, 0, -30, -30, 0], (3, 4))
    found = explain(graph.without("deterministic_discrete_actions") if old else graph, Gears, episodes=8)
    assert verdicts(found, "value") == ["ignored", "used", "ignored", "ignored"]
    assert found.senses.off_best_share == (None if old else pytest.approx(0.26, abs=0.05))


class Pairs(Stage):
    spec = replace(Stage.spec, continuous_size=0, branches=(2, 2))


def test_a_model_of_ml_agents_1_is_explained(explain):
    found = explain(models.legacy(4), Pairs)
    assert verdicts(found, "value") == ["used"] * 4
    assert [len(branch.shares) for branch in found.actions.branches] == [2, 2]


class Stuck(Stage):
    length = 40

    def observe(self):
        return [super().observe()[0] * [1, 1, 1, 0] + [0, 0, 0, 7]]


def test_dependence_follows_the_weights(explain):
    found = explain(linear([[0.6], [0.15], [0], [0.001]], noise=0.01), Stuck)
    values = parts(found, "value")
    assert verdicts(found, "value") == ["used", "used", "ignored", "constant"]
    assert values["value 0"].dependence / values["value 1"].dependence == pytest.approx(4, rel=0.1)
    assert (values["value 3"].low, values["value 3"].high) == (7, 7)
    said = headings(found)
    assert said["ignored_input"] == "It ignores value 2."
    assert said["constant_input"] == "Nothing ever changed in value 3."
    assert said["main_inputs"] == "It depends most on value 0 and value 1."


class Wide(Stage):
    spec = staged(Sensor("VectorSensor_size2560", (2560,)))


def test_very_many_inputs_are_taken_in_runs_and_not_ignored_for_being_many(explain):
    weights = np.full((2560, 1), 0.01)
    weights[:10], weights[10:20] = 0, 0.004  # the second run has a dependence of 2.5%
    found = explain(linear(weights), Wide)
    assert verdicts(found, "value") == ["ignored"] + ["used"] * 255
    assert headings(found)["ignored_input"] == "It ignores values 0 to 9."


def test_a_model_that_a_run_replaces_meanwhile_is_tested_as_it_played(explain, tmp_path, monkeypatch):
    def overwrite(game):
        linear([[0], [0], [1], [0]]).save(tmp_path / "model.onnx")
        return np.zeros(len(game.agents))

    monkeypatch.setattr(Stage, "last_rewards", overwrite)
    found = explain(linear([[1], [0], [0], [0]]), agents=30)
    assert verdicts(found, "value") == ["used", "ignored", "ignored", "ignored"]


def test_saturation(explain):
    found = explain(linear([[0.475], [0], [0], [0]], bias=1.1875))  # at least 0.95 from an input of -0.5
    (action,) = found.actions.continuous
    assert action.saturation == pytest.approx(0.75, abs=0.07)
    assert action.histogram[-1] > action.saturation
    assert sum(action.histogram[:17]) == 0
    assert headings(found).keys() == {"no_reward", "saturated_action", "ignored_input", "main_inputs"}


def test_twitching_is_blamed_on_sampling_only_if_that_causes_it(explain):
    def advice(graph, **options):
        return {remark.key: remark.advice for remark in explain(graph, **options).findings}.get("twitching")

    noisy = linear([[0.05], [0], [0], [0]], noise=0.5)
    assert "--deterministic" in advice(noisy)
    assert advice(noisy, deterministic=True) is None
    assert "smoothness" in advice(linear([[1], [0], [0], [0]]))


class Both(Stage):
    spec = replace(Stage.spec, branches=(2,))


def test_hybrid_actions(explain):
    graph = chooser([[0, 0], [0, 0], [50, -50], [0, 0]], [0, 0], (2,))
    steer = graph.apply("MatMul", "obs_0", graph.weight([[1], [0], [0], [0]]))
    found = explain(graph.continuous(steer, steer, 1), Both)
    assert verdicts(found, "value") == ["used", "ignored", "used", "ignored"]
    assert found.timelines["best"].actions.shape == (10, 2)
    assert found.actions.branches[0].change_share == pytest.approx(0.5, abs=0.1)


class Rays(Stage):
    """Five rays, stacked twice. Tag 1 is never hit, and tag 3 only by ray 4, once in 200 decisions."""

    spec = staged(Sensor("StackingSensor_size2_Eyes", (2 * 5 * 6,)))
    length = 60

    def observe(self):
        shape = len(self.agents), 2, 5
        hits = self.random.choice([0, 2, 4], shape)
        hits[:, :, 4] = np.where(self.random.random(shape[:2]) < 0.0025, 3, hits[:, :, 4])
        rays = np.eye(6)[hits]
        rays[..., 5] = np.where(hits == 4, 1, self.random.random(shape))
        rays[:, 0] *= self.steps > 0
        return [rays.reshape(shape[0], -1)]


def test_rays_and_tags_are_told_from_the_values_alone(explain):
    weights = np.zeros((2, 5, 6))
    weights[1, 2, 0] = 1
    found = explain(linear(weights.reshape(-1, 1)), Rays)
    assert verdicts(found, "ray") == ["ignored", "ignored", "used", "ignored", "ignored"]
    assert verdicts(found, "tag") == ["used", "constant", "ignored", "rare"]
    assert verdicts(found, "frame") == ["used", "ignored"]
    assert headings(found)["constant_input"] == "Nothing ever changed in tag 1."


def test_a_tag_that_is_seldom_seen_but_decisive_is_not_called_ignored(explain):
    weights = np.zeros((2, 5, 6))
    weights[1, 2, 0] = weights[1, 4, 3] = 1
    rare = parts(explain(linear(weights.reshape(-1, 1)), Rays), "tag")["tag 3"]
    assert rare.verdict == "used"
    assert rare.dependence < dependence.IGNORED


def test_other_vectors_are_not_taken_for_rays():
    random = np.random.default_rng(0)
    for values in random.random((50, 12)), np.eye(12)[random.integers(12, size=50)], np.zeros((50, 12)):
        assert ray_width(Sensor("Custom", (12,)), values) is None
    unnamed = replace(KeyDoor.spec.sensors[0], feature_names=())
    assert ray_width(unnamed, KeyDoor(8, 0).reset().deciding.observations[0]) == 5


class Crowd(Stage):
    spec = staged(Sensor("BufferSensor", (5, 3), entities=True))

    def observe(self):
        present = np.arange(5) < self.random.integers(1, 5, (len(self.agents), 1))
        return [super().observe()[0] * present[..., None]]


def test_a_buffer_sensors_values_are_swapped_only_among_entities(explain):
    weights = np.zeros((5, 3, 1))
    weights[:, 1] = 0.2
    found = explain(linear(weights), Crowd)
    assert verdicts(found, "value") == ["ignored", "used", "ignored"]
    buffers = Crowd(50, 0).reset().deciding.observations[0]
    swapped = dependence._other_entities(buffers, np.random.default_rng(0))
    assert np.array_equal(swapped != 0, buffers != 0)


class Camera(Stage):
    spec = staged(Sensor("CameraSensor", (3, 16, 24), picture=True))

    def observe(self):
        return [self.random.integers(256, size=(len(self.agents), 3, 16, 24), dtype=np.uint8)]


def corner_watcher():
    weights = np.zeros((3, 16, 24, 1))
    weights[1, 2:4, 21:] = 0.15
    return linear(weights)


def test_where_it_looks_in_an_image(explain):
    found = explain(corner_watcher(), Camera, episodes=8)
    regions = parts(found, "region")
    assert {name: part.dependence for name, part in regions.items() if part.dependence} == {
        "row 1, column 7": 1
    }


class Grid(Camera):
    spec = staged(Sensor("GridSensor-OneHot", (3, 16, 24), picture=True))


def test_each_tag_of_a_grid(explain):
    assert verdicts(explain(corner_watcher(), Grid, episodes=8), "channel") == ["ignored", "used", "ignored"]


def test_a_sample_keeps_to_its_bytes(explain, monkeypatch):
    monkeypatch.setattr(dependence, "_MOST_BYTES", 60 * 3 * 16 * 24)
    assert explain(corner_watcher(), Camera).senses.decisions == 60


def test_an_input_that_matters_only_through_the_memory(explain):
    found = explain(echo_later([[0], [1], [0], [0]]))
    assert verdicts(found, "value") == ["ignored", "used", "ignored", "ignored"]
    assert found.senses.memory > 0.5
    assert found.senses.off_best_share == 0  # so the replay had the memories of the play
    assert "unused_memory" not in headings(found)


def test_a_memory_that_does_nothing(explain):
    graph = models.Graph(memory=1)
    graph.output("recurrent_out", graph.input("recurrent_in", 1, 1))
    action = graph.apply("MatMul", graph.input("obs_0", 4), graph.weight(np.ones((4, 1))))
    assert "unused_memory" in headings(explain(graph.continuous(action, action, 1)))


class Fates(Stage):
    """Of ten agents, one falls, three run out of time and the others win."""

    def last_rewards(self):
        return np.array([-1, 0, 0, 0, 1, 2, 3, 4, 5, 6])

    def timed_out(self):
        return self.last_rewards() == 0


def test_how_episodes_end_and_which_are_shown(explain):
    found = explain(linear(np.ones((4, 1))), Fates, agents=10, episodes=50)
    assert [(each.ending, each.share, each.mean_reward) for each in found.endings] == [
        ("reward", 0.6, 3.5),
        ("timed_out", 0.3, 0),
        ("penalty", 0.1, -1),
    ]
    assert headings(found)["bad_ending"] == "30% of its episodes ran into Max Step."
    worst, middling, best = found.timelines.values()
    assert (worst.rewards, worst.steps) == ([0] * 10 + [-1], list(range(11)))
    assert (middling.reward in (1, 2), best.reward) == (True, 6)
    assert found.as_json()["timed_out_share"] == 0.3


def test_an_endless_episode_is_cut_and_thinned(explain, monkeypatch):
    monkeypatch.setattr(timelines, "MOST_POINTS", 10)
    found = explain(models.counter(), "tests.evaluation.games:Endless", agents=2, episodes=2, max_steps=50)
    longest = found.timelines["best"]
    assert (longest.ending, longest.steps) == ("cut_off", [0, 8, 16, 24, 32, 40, 48, 50])
    assert longest.actions[:, 0].tolist() == [1, 9, 17, 25, 33, 41, 49]
    assert longest.rewards == [step * (step + 1) / 2 for step in longest.steps]
    assert found.actions.decisions == 51


def test_multiplications_of_each_kind_of_layer(tmp_path):
    graph = models.Graph()
    seen = graph.apply("Conv", graph.input("obs_0", 3, 6, 6), graph.weight(np.ones((2, 3, 3, 3))))
    weights = graph.apply(
        "MatMul", graph.weight(np.ones((5, 7))), graph.weight(np.ones((7, 32)))
    )  # once for all
    hidden = graph.apply("Gemm", graph.apply("Flatten", seen), weights, transB=1)
    sequence = graph.apply("Unsqueeze", hidden, graph.weight([0], np.int64))
    gates = graph.weight(np.ones((1, 16, 5))), graph.weight(np.ones((1, 16, 4)))
    remembered = graph.apply("Flatten", graph.apply("LSTM", sequence, *gates, hidden_size=4), axis=3)
    action = graph.apply("MatMul", remembered, graph.weight(np.ones((4, 1))))
    model = Model(graph.continuous(action, action, 1).save(tmp_path / "model.onnx"))
    assert count_multiplications(model) == 2 * 16 * 27 + 32 * 5 + 16 * (5 + 4) + 4
