"""Which checkpoints are kept, which model is the best, and when a run stops."""

import threading
import time

import pytest

from tests.runs.commands import DIRECT
from tests.runs.games import SIDES, Side
from tests.runs.setups import curricula_in, curriculum, every_trainer, side_config
from tests.training import play, quick_entry, score, start

FOREVER = 10**9


def test_only_the_newest_checkpoints_are_kept(project, driver):
    config = every_trainer({name: SIDES[name] for name in ("dqn", "fast_ppo")}, max_steps=384)
    config["behaviors"]["Side_dqn"] |= {"checkpoint_interval": 96, "keep_checkpoints": 2}
    config["behaviors"]["Side_fast_ppo"] |= {"even_checkpoints": True, "keep_checkpoints": 3}
    project.train(driver, config, games=[SIDES["dqn"], SIDES["fast_ppo"]])
    for name, steps in {"Side_dqn": [288, 384], "Side_fast_ppo": [128, 256, 384]}.items():
        results = project.results(name)
        assert results.numbered_steps(".pt") == results.numbered_steps(".onnx") == steps
        assert [entry["steps"] for entry in results.status[name]["checkpoints"]] == steps
        assert results.status[name]["final_checkpoint"]["file_path"].endswith(f"{name}.onnx")


def test_each_behavior_stops_by_its_own_rule(project, driver):
    config = every_trainer(max_steps=FOREVER)
    rules = {
        "dqn": {"stop_reward": 0.9, "exploration_steps": 300},
        "reinforce": {"stop_reward": 0.95},
        "fast_ppo": {"stop_patience": 500},
        "fast_sac": {"stop_patience": 300},
    }
    for trainer, rule in rules.items():
        config["behaviors"][f"Side_{trainer}"]["hyperparameters"] |= rule
    output = project.train(driver, config, games=SIDES.values())
    for trainer, rule in rules.items():
        results = project.results(SIDES[trainer])
        reason = "the mean reward of" if "stop_reward" in rule else "no better model came"
        assert f"Side_{trainer}: stopping at step {results.checkpoint.step}, as {reason}" in output
        assert score(results.model, Side) == score(results.best_model, Side) == 1


def test_stop_reward_waits_for_the_last_lesson_and_its_own_rewards(project, driver):
    """The first lesson pays far past the target, and the last can never reach it."""
    lessons = curriculum(100.0, 1.0, measure="progress", threshold=0.31)
    output = project.train(
        driver, side_config(max_steps=800, stop_reward=2) | lessons, games=[Side], agents=20
    )
    results = project.results(Side)
    assert "stopping" not in output
    assert results.best.lessons == {"pay": 1}
    assert 0.8 < results.best.score <= 1


def test_evaluations_do_not_explore_and_decide_what_is_best(project, driver):
    keys = {"exploration_schedule": "constant", "eval_interval": 320, "stop_reward": 1, "summary_freq": 32}
    output = project.train(driver, side_config(max_steps=FOREVER, **keys), games=[Side])
    results = project.results(Side)
    assert "the mean reward of 50 episodes reached 1.000" in output
    assert results.best.score == score(results.best_model, Side) == 1
    statistics = results.statistics()
    assert max(statistics["Environment/Cumulative Reward"].values()) < 0.9  # training is all at random
    assert [*statistics["Evaluation/Cumulative Reward"].values()][-1] == 1


@pytest.mark.parametrize("interval", [128, FOREVER])
def test_the_last_model_is_evaluated_too(project, interval):
    """The evaluation at step 128 comes before any update."""
    late = {"buffer_init_steps": 512, "steps_per_update": 1, "learning_rate_schedule": "constant"}
    config = side_config(max_steps=640, eval_interval=interval, **late)
    output = project.train(DIRECT, config, games=[Side])
    results = project.results(Side)
    assert results.best.score == score(results.best_model, Side) == 1
    step = results.checkpoint.step
    assert results.best.step == step >= 640
    assert f"The model of step {step} was evaluated. It scores 1.000 over 50 whole episodes." in output
    assert f"Made {step} steps" in output
    assert results.statistics()["Evaluation/Cumulative Reward"][step] == 1


def test_the_last_evaluation_is_given_up_if_episodes_never_end(tmp_path, monkeypatch):
    monkeypatch.setattr("dojo_trainers.selection.model_selection.LONGEST_EPISODE", 100)
    monkeypatch.setattr(Side, "play", lambda game, actions: (0.0, False, False))
    game = Side(4, seed=0)
    run = start(game, quick_entry("dqn", max_steps=200, eval_interval=FOREVER), tmp_path)
    play(run, game)
    assert run.step == 200
    assert run.folder.best_model.read_bytes() == run.folder.model.read_bytes()


def test_an_evaluation_reports_only_whole_episodes(tmp_path, monkeypatch, caplog):
    """Agent 0 earns 1 a step for ever once it has been through its first episode."""

    def play_on(game, actions):
        game.ticks += 1
        return 1.0, (game.agents > 0) | (game.ticks <= 20), False

    monkeypatch.setattr("dojo_trainers.selection.model_selection.LONGEST_EPISODE", 30)
    monkeypatch.setattr(Side, "play", play_on)
    caplog.set_level("INFO")
    game = Side(4, seed=0)
    entry = quick_entry("dqn", max_steps=64, buffer_init_steps=8, batch_size=8, eval_interval=FOREVER)
    play(run := start(game, entry, tmp_path), game)
    assert run.logger.statistics["Evaluation/Cumulative Reward"] == [1]
    assert (
        "It scores 1.000 over 49 whole episodes. 1 episodes had not ended after 30 decisions" in caplog.text
    )


@pytest.mark.parametrize("last_lesson", [False, True])
def test_a_policy_that_no_longer_changes_stops_the_run_only_in_its_last_lesson(tmp_path, last_lesson):
    game = Side(32, seed=0)
    run = start(
        game, quick_entry("reinforce", stop_policy_change=10), tmp_path, curricula_in(int(last_lesson))
    )
    play(run, game)
    assert (run.step < 2000) == last_lesson


@pytest.mark.parametrize("trainer", ["fast_ppo", "dqn"])
def test_a_threaded_game_moves_during_an_update_but_only_one_experience_ahead(tmp_path, trainer):
    game = Side(8, seed=0)
    sizes = {"buffer_size": 128} if trainer == "fast_ppo" else {"steps_per_burst": 128}
    run = start(game, quick_entry(trainer, threaded=True, max_steps=400, **sizes), tmp_path)
    learn, release = run.learner.learn, threading.Event()
    run.learner.learn = lambda *given: release.wait() and learn(*given)

    player = threading.Thread(target=play, args=(run, game), daemon=True)
    player.start()
    while run.step < 2 * 128 and player.is_alive():
        time.sleep(0.01)
    player.join(0.2)
    held_at = run.step
    release.set()
    player.join()
    assert 2 * 128 <= held_at <= 2 * 128 + 8
    assert run.finished
