import re

import numpy as np
import pytest

from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import ModelPolicy
from dojo_bridge.model_check.model import Model
from dojo_bridge.report import embedding
from dojo_bridge.report.games.maze import action_numbers
from dojo_bridge.report.probe import ModelProbe
from dojo_bridge.report.runs import read_runs
from dojo_sims.catalog import make_game
from dojo_sims.maze import GOAL, ONE_HOT, OPEN
from dojo_sims.race import FEATURE_NAMES
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.evaluation.games import Uneven
from tests.report.results import Page, write_run


def train(folder, sim, behavior, trainer, hyperparameters):
    config = folder / "config.yaml"
    config.write_text(
        f"behaviors: {{{behavior}: {{trainer_type: {trainer}, hyperparameters: {hyperparameters}, "
        "network_settings: {hidden_units: 16}, max_steps: 600, summary_freq: 200}}"
    )
    assert (
        main(
            [
                "train",
                str(config),
                "--sim",
                sim,
                "--results-dir",
                str(folder),
                "--run-id",
                "run",
                "--seed",
                "1",
            ]
        )
        == 0
    )
    return folder / "run"


def linear_policy(spec, weights, bias):
    """Its hidden layer is the tanh of the joined sensors."""
    graph = models.Graph()
    inputs = [graph.input(f"obs_{index}", *sensor.shape) for index, sensor in enumerate(spec.sensors)]
    hidden = graph.apply("Tanh", graph.apply("Concat", *inputs, axis=1))
    action = graph.apply("Gemm", hidden, graph.weight(weights), graph.weight(bias))
    return graph.continuous(action, action, spec.continuous_size)


def test_a_stock_runs_maze_probabilities_come_from_its_model(tmp_path):
    folder = write_run(tmp_path / "stock", "Maze")
    models.maze_solver(confidence=np.log(3)).save(folder / "Maze.onnx")
    numbers, _ = action_numbers(ModelProbe(*read_runs([folder]), best=False))
    assert numbers[:3] == pytest.approx(
        np.array([[0, 0.75, 0.25, 0], [0, 0.2, 0.6, 0.2], [0, 0, 0, 1]]), abs=0.015
    )

    models.table(np.tile([1, 0, 2, 0], (16, 1))).save(folder / "Maze-best.onnx")
    assert "0 -> 1 -> 5 -> 9 -> 10 -> 11 -> 15 (6 steps)" in Page(tmp_path / "last.html", folder).texts
    assert (
        "0 -> 4 -> 8 -> 12 -> 8 (4 steps, goal not reached)"
        in Page(tmp_path / "best.html", folder, "--best").texts
    )


@pytest.mark.parametrize(("trainer", "kind"), [("dqn", "Q values"), ("fast_ppo", "probabilities")])
def test_the_arrows_of_a_trained_run_are_those_of_its_model(tmp_path, trainer, kind):
    hyperparameters = {"batch_size": 32, "buffer_size": 256} | (
        {"buffer_init_steps": 200} if trainer == "dqn" else {}
    )
    folder = train(tmp_path, "maze", "Maze", trainer, hyperparameters)
    [run] = read_runs([folder])
    numbers, found_kind = action_numbers(ModelProbe(run, best=False))
    exported = Model(folder / "Maze.onnx").act([ONE_HOT], OPEN, deterministic=True).discrete[:, 0]
    assert (found_kind, list(numbers.argmax(axis=1)[:GOAL])) == (kind, list(exported[:GOAL]))


def test_a_dqn_is_mapped_in_the_game_that_is_named(tmp_path):
    folder = train(
        tmp_path,
        "gym:CartPole-v1",
        make_game("gym:CartPole-v1", 1).spec.behavior,
        "dqn",
        {"buffer_init_steps": 200},
    )
    page = Page(tmp_path / "page.html", folder, "--sim", "gym:CartPole-v1")
    assert any(text.endswith("states of 12 episodes") for text in page.texts)
    assert any(address.startswith("data:image/png") for address in page.addresses)


def test_a_stock_models_hidden_layer_is_what_enters_its_last_dense_layer(tmp_path):
    folder = write_run(tmp_path / "stock", "3DBall")
    linear_policy(make_game("ball").spec, np.zeros((8, 2)), [0, 0]).save(folder / "3DBall.onnx")
    observations = np.random.default_rng(0).normal(size=(300, 8)).astype(np.float32)
    insight = ModelProbe(*read_runs([folder]), best=False).inspect([observations], None)
    assert insight.hidden == pytest.approx(np.tanh(observations), abs=1e-5)
    assert "3DBall: the hidden layer" in Page(tmp_path / "page.html", folder, "--sim", "ball").texts


def test_without_q_values_a_state_is_worth_the_reward_that_followed(tmp_path):
    game = Uneven(2, seed=0)
    states = embedding.States(game)
    player = ModelPolicy(Model(models.echo(1).save(tmp_path / "m.onnx")), deterministic=True)
    play_game(player, game, episodes=2, watchers=[states])
    # Step 0 of an episode of 1, then steps 3 and 7 of one of 10, at +1 a step.
    assert states.returns(0.5) == pytest.approx([1, 2 - 0.5**6, 1.75])


def test_a_car_that_steers_but_never_brakes_is_slow_and_meets_the_wall(tmp_path):
    folder = write_run(tmp_path / "stock", "Race")
    spec = make_game("race").spec
    features = sum(sensor.shape[0] for sensor in spec.sensors)
    weights = np.zeros((features, 2))
    for feature in ("lateral error", "heading"):
        weights[FEATURE_NAMES.index(feature) - len(FEATURE_NAMES), 0] = 2
    linear_policy(spec, weights, [0, 1]).save(folder / "Race.onnx")
    notes = [text for text in Page(tmp_path / "page.html", folder).texts if "scripted driver:" in text]
    assert len(notes) == 2
    for note in notes:
        own, contacts, scripted = map(float, re.findall(r"[\d.]+", note))
        assert own > scripted
        assert contacts > 10


def test_a_model_of_another_game_costs_only_its_picture(tmp_path):
    folder = write_run(tmp_path / "other", "Maze")
    models.echo(3).save(folder / "Maze.onnx")
    texts = Page(tmp_path / "page.html", folder).texts
    assert "Reward against steps" in texts
    assert any("not trained on the game maze" in text for text in texts)
