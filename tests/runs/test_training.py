"""Both commands train, judged from the exported model."""

import os
import pickle
import re
import subprocess
import sys
import zlib
from collections import Counter
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import yaml

from dojo_bridge.judging import Model, play_sim
from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.experience import Ending
from tests.ports import free_port
from tests.runs.commands import DIRECT, DRIVERS, LEARN, ROOT, SCRIPTS, same_tensors
from tests.runs.games import (
    FEW_LEGALS,
    ONE_LEGALS,
    RECALLS,
    SIDES,
    STOCK_SIDES,
    Busy,
    Doubles,
    Noisy,
    Shared,
    Side,
)
from tests.runs.setups import config_of, every_trainer, side_config
from tests.tasks import Churn
from tests.training import QUICK, quick_entry, score
from tests.unity.players import complaints, probe_player


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_installed_command_finds_the_six_step_path(project, driver):
    player = [f"--base-port={free_port()}", f"--env={SCRIPTS / 'mlagents-dojo-player'}", "--env-args"]
    command = [SCRIPTS / driver, *(["train"] if driver == DIRECT else []), ROOT / "config/dqn.yaml"]
    command += ["--run-id=run", "--seed=1", *(player if driver == LEARN else []), "--sim=maze", "--agents=32"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Maze. Step: 2000. Time Elapsed" in done.stdout
    assert "\x1b" not in done.stdout  # a pipe gets plain lines
    assert set(play_sim(project.results("Maze").model, "maze", episodes=8).lengths) == {6}


@pytest.mark.plugin
def test_our_trainers_register_beside_the_stock_ones():
    from mlagents.plugins.trainer_type import register_trainer_plugins

    from dojo_trainers.plugin.trainer import DojoTrainer

    trainers, settings = register_trainer_plugins()
    assert {name for name, trainer in trainers.items() if trainer is DojoTrainer} == set(QUICK)
    assert trainers.keys() == settings.keys() == {*QUICK, "ppo", "sac", "poca"}


@pytest.mark.plugin
def test_stock_trainers_learn_and_export_in_one_run_with_ours(project):
    games = {**STOCK_SIDES, "dqn": SIDES["dqn"]}
    entries = {}
    for name in games:
        twin = {"sac": "fast_sac", "dqn": "dqn"}.get(name, "fast_ppo")
        entries[games[name]] = quick_entry(twin, max_steps=600) | {"trainer_type": name}
    project.train(LEARN, config_of(entries), games=games.values())
    for game in games.values():
        assert score(project.results(game).model, game) == 1


def test_every_trainer_learns_on_a_thread_in_one_run_of_several_behaviors(project, driver):
    output = project.train(driver, every_trainer(threaded=True, max_steps=800), games=SIDES.values())
    for trainer, game in SIDES.items():
        assert score(project.results(game).model, game) == 1
        assert f"{game.spec.behavior}: {trainer} on cpu" in output


@pytest.mark.plugin
def test_both_commands_write_the_same_statistics_under_the_stock_names(project):
    names = {}
    for driver in DRIVERS:
        config = every_trainer(max_steps=400, summary_freq=200)
        config["environment_parameters"] = {"pay": 3.0}
        project.train(driver, config, games=SIDES.values(), run_id=driver)
        statistics = {trainer: project.results(game, driver).statistics() for trainer, game in SIDES.items()}
        names[driver] = {trainer: set(scalars) for trainer, scalars in statistics.items()}
        for all_scalars in statistics.values():  # a behavior plays on while others hold their last evaluation
            scalars = {name: {at: each[at] for at in each if at <= 400} for name, each in all_scalars.items()}
            assert scalars["Side/Pay"] == {200: 3, 400: 3}
            assert scalars["Environment/Episode Length"] == {200: 0, 400: 0}  # as mlagents counts
            assert 1 < scalars["Environment/Cumulative Reward"][200] < 3

    assert names[DIRECT] == names[LEARN]
    for trainer, own in {
        "dqn": {"Policy/Epsilon", "Losses/Value Loss", "Policy/Extrinsic Value Estimate"},
        "reinforce": {"Policy/Entropy", "Losses/Policy Loss", "Losses/Value Loss"},
        "fast_ppo": {
            "Policy/Beta",
            "Policy/Approximate KL",
            "Policy/Clip Fraction",
            "Policy/Explained Variance",
        },
        "fast_sac": {"Losses/Q1 Loss", "Losses/Q2 Loss", "Policy/Discrete Entropy Coeff"},
    }.items():
        assert {"Policy/Learning Rate", "Policy/Extrinsic Reward", *own} <= names[LEARN][trainer]


def test_another_seed_gives_other_weights(project):
    for seed in "12":
        project.train(DIRECT, side_config(max_steps=200), f"--seed={seed}", games=[Side], run_id=seed)
    assert not same_tensors(*(project.results(Side, seed).checkpoint for seed in "12"))


@pytest.mark.plugin
def test_masks_hold_when_every_step_is_a_trajectory(project):
    """These games fail on a masked action."""
    config = every_trainer(FEW_LEGALS, time_horizon=1, max_steps=800)
    config["behaviors"] |= every_trainer(ONE_LEGALS, time_horizon=1, max_steps=300, summary_freq=100)[
        "behaviors"
    ]
    games = [*FEW_LEGALS.values(), *ONE_LEGALS.values()]
    assert "Restarting" not in project.train(LEARN, config, games=games, agents=16)
    for game in games:
        assert score(project.results(game).model, game) == -2
    coefficients = project.results(ONE_LEGALS["fast_sac"]).statistics()["Policy/Discrete Entropy Coeff"]
    assert coefficients[300] == pytest.approx(0.1)


def keep_experience_instead_of_learning():
    def keep(learner, experience, step):
        with Path("experience.pickle").open("ab") as file:
            pickle.dump(experience, file)
        return {}

    Learner.learn = keep


def kept_steps(folder):
    """Each step with all that a learner is told about it, and the row that follows."""
    steps, path = [], folder / "experience.pickle"
    with path.open("rb") as file:
        while file.peek(1):
            experience = pickle.load(file)
            observations, *columns, membership = experience.rows
            assert membership is None  # tests/plugin/test_groups_as_direct.py compares that
            rows = np.column_stack([*observations, *columns]).tolist()
            for row, ending in zip(experience.step_rows, experience.step_endings, strict=True):
                steps.append((tuple(rows[row]), tuple(rows[row + 1]), Ending(ending)))
    path.unlink()
    return steps


@pytest.mark.plugin
@pytest.mark.parametrize("time_horizon", [1, 2])
def test_both_commands_give_a_learner_the_same_experience(project, time_horizon):
    memory = {"memory": {"memory_size": 4, "sequence_length": 2}}
    steps = {}
    for driver, max_steps in [(LEARN, 400), (DIRECT, 600)]:
        entry = quick_entry(
            "fast_ppo",
            network=memory,
            time_horizon=time_horizon,
            max_steps=max_steps,
            batch_size=8,
            buffer_size=8,
        )
        project.train(
            driver,
            config_of({Busy: entry}),
            games=[Busy],
            agents=10,
            run_id=driver,
            prepare=keep_experience_instead_of_learning,
        )
        steps[driver] = kept_steps(project.folder)

    assert set(steps[LEARN]) <= set(steps[DIRECT])
    assert {ending for _, _, ending in steps[LEARN]} == set(Ending)
    for made in steps.values():
        places = Counter((round(1000 * row[1]), round(1000 * row[2])) for row, _, _ in made)
        assert set(places.values()) == {1}
        assert places.keys() >= {(episode, step) for episode in range(100) for step in range(Busy.LENGTH)}


def test_two_players_whose_agents_come_and_go_feed_one_learner(project, driver):
    config = config_of({Churn: quick_entry("dqn", gamma=0.5, max_steps=1500, time_horizon=2)})
    project.train(driver, config, "--num-envs=2", games=[Churn], wire=True)
    results = project.results(Churn)
    assert len(list(results.run_folder.glob("run_logs/Player-*.log"))) == 2
    assert score(results.model, Churn) == Churn.LENGTH


@pytest.mark.plugin
def test_a_cue_is_remembered_across_the_trajectories_of_mlagents(project):
    network = {"memory": {"memory_size": 16, "sequence_length": 3}}
    config = every_trainer(RECALLS, network=network, time_horizon=2, max_steps=2000)
    project.train(LEARN, config, games=RECALLS.values(), agents=64)
    for game in RECALLS.values():
        assert score(project.results(game).model, game) == 1


def test_cameras_whose_message_passes_4_mib_train(project):
    agents = 256
    [pictures] = Noisy(agents, seed=0).reset().deciding.observations
    assert len(zlib.compress(pictures.tobytes())) > 4 * 2**20
    config = side_config(max_steps=4 * agents, learning_rate=0.001, learning_rate_schedule="constant")
    project.train(DIRECT, config, games=[Noisy], agents=agents, wire=True)
    assert score(project.results(Side).model, Noisy, episodes=50) == 1


def test_a_game_that_observes_float64_is_told_so(project):
    assert "'side' as float64, not float32" in project.refusal(DIRECT, side_config(), games=[Doubles])


def pretend_to_be_a_terminal():
    os.environ.update(TERM="xterm", COLUMNS="120")
    sys.stdout.isatty = lambda: True
    import_module("dojo_bridge.training.progress")._REDRAW_SECONDS = 0


def test_a_terminal_gets_a_progress_bar(project):
    output = project.train(DIRECT, side_config(max_steps=640), games=[Side], prepare=pretend_to_be_a_terminal)
    assert re.search(r"Side .* 32/640  filling the replay: 128 to go .* left", output)
    assert re.search(r"Side .*\d+/640  reward .* left", output)
    assert re.search(r"Made 640 steps at [\d,]+ steps/s; game \d+%, acting \d+%, learning \d+%", output)


def test_help_needs_no_pytorch():
    command = [SCRIPTS / "mlagents-dojo", "train", "--help"]
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "--sim" in done.stdout
    assert "--run-id" in done.stdout
    assert re.search(r"\| +argparse$", done.stderr, re.MULTILINE)
    assert not re.search(r"\| +torch$", done.stderr, re.MULTILINE)


def test_group_rewards_are_learned_from_and_point_to_poca(project, driver):
    output = project.train(driver, side_config(max_steps=600), games=[Shared], wire=True)
    assert output.count("trainer_type: fast_poca") == 1
    assert score(project.results(Side).model, Side) == 1


def test_line_and_choice_train_together_against_unitys_client(project):
    line = quick_entry("fast_ppo", max_steps=7000, buffer_size=512, summary_freq=1000)
    config = {"behaviors": {"Line": line, "Choice": quick_entry("dqn")}}
    project.train(DIRECT, config, f"--env={probe_player('Line', 'Choice', agents=16)}", wire=True)
    assert complaints(project.folder) == []

    shown = np.eye(4, dtype=np.float32)
    choices = Model(project.results("Choice").model).act([shown], np.roll(shown, 1, axis=1) == 0)
    assert choices.discrete[:, 0].tolist() == [0, 1, 2, 3]
    goals = np.array([-1, -1, 1, 1], np.float32)
    on_the_way = np.stack([goals * [0, 0.5, 0, 0.5], goals], axis=1)
    pushes = Model(project.results("Line").model).act([on_the_way], deterministic=True).continuous[:, 0]
    assert (pushes * goals > 0.3).all()
    assert "Line/Hit" in project.results("Line").statistics()


def test_the_configuration_and_seed_of_a_run_give_the_same_weights_again(project, driver):
    config = every_trainer(max_steps=200, activation="tanh", learning_rate="1e-2")
    config["default_settings"] = {"summary_freq": 100}
    config["environment_parameters"] = {
        "pay": {"sampler_type": "uniform", "sampler_parameters": {"min_value": 1, "max_value": 2}}
    }
    project.train(driver, config, games=SIDES.values(), wire=True, run_id="first")
    written = project.results(Side, "first").configuration_file
    for other in DRIVERS if find_spec("mlagents") else [DIRECT]:
        output = project.train(other, written, f"--base-port={free_port()}", run_id=other)
        assert "WARNING" not in output
        again = project.results(Side, other).configuration_file
        assert (
            yaml.safe_load(again.read_text())["behaviors"] == yaml.safe_load(written.read_text())["behaviors"]
        )
    for game in SIDES.values():
        first, again = (project.results(game, run_id).checkpoint for run_id in ("first", driver))
        assert first.progress["updates"] > 0
        assert same_tensors(first, again)
