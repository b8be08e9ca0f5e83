"""Saves come by the clock, and each file is written whatever became of the others."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest

from dojo_sims.escape import Escape
from dojo_trainers.core.errors import WriteError
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.run import saving
from tests.runs.commands import DIRECT
from tests.runs.games import DUELS, SIDES, STOCK_SIDES, Side
from tests.runs.setups import config_of, side_config
from tests.tasks import Churn
from tests.training import play, quick_entry, score, start

FOREVER = 10**9
EVERY_SIDE = SIDES | {"fast_poca": STOCK_SIDES["poca"]}


def shorten_the_clock():
    saving.SECONDS_BETWEEN_SAVES /= 100


def test_a_killed_run_with_default_settings_resumes(project, driver):
    config = config_of({game: {"trainer_type": trainer} for trainer, game in EVERY_SIDE.items()})
    command = project.start(driver, config, games=EVERY_SIDE.values(), prepare=shorten_the_clock)
    results = [project.results(game) for game in EVERY_SIDE.values()]
    command.wait_until(lambda: all(each.checkpoint_file.exists() for each in results))
    first_steps = [each.checkpoint.step for each in results]
    command.wait_until(lambda: all(map(int.__gt__, [each.checkpoint.step for each in results], first_steps)))
    command.kill()

    steps = [each.checkpoint.step for each in results]
    assert [each.numbered_steps() for each in results] == [[]] * 5
    command = project.start(driver, config, "--resume", games=EVERY_SIDE.values())
    command.wait_until(lambda: command.output.count("Resuming from") == 5)
    for step, each in zip(steps, results, strict=True):
        assert (
            f"Resuming from step {step} of {each.checkpoint_file.relative_to(project.folder)}"
            in command.output
        )


def test_inference_shows_a_run_that_is_still_training(project):
    config = side_config(max_steps=FOREVER, checkpoint_interval=FOREVER, summary_freq=640)
    training = project.start(DIRECT, config, games=[Side], prepare=shorten_the_clock)
    results = project.results(Side)
    training.wait_until(lambda: results.checkpoint_file.exists() and results.checkpoint.step >= 640)
    watching = project.start(DIRECT, config, "--resume", "--inference", games=[Side])
    watching.wait_for("Mean Reward: 1.000. Std of Reward: 0.000. Not Training")


def test_a_run_that_is_killed_before_its_first_save_resumes_from_the_start(project, driver):
    config = side_config(max_steps=FOREVER, checkpoint_interval=FOREVER, summary_freq=FOREVER)
    command = project.start(driver, config, games=[Side])
    command.wait_until(project.results(Side).folder.exists)
    command.kill()
    project.train(driver, side_config(max_steps=640), "--resume", games=[Side])
    assert score(project.results(Side).model, Side) == 1


def test_a_scene_that_falls_silent_has_its_steps_saved(tmp_path):
    play(run := start(game := Side(32, seed=0), quick_entry("dqn"), tmp_path), game, until=320)
    run.save_progress()
    assert Checkpoint.read(run.folder.checkpoint).step == 320
    run.folder.checkpoint.unlink()
    run.save_progress()
    assert not run.folder.checkpoint.exists()  # nothing was new


def leave_no_room_for(pattern, patch=setattr):
    replace = Path.replace

    def fail(path, target):
        if target.match(pattern):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(path, target)

    patch(Path, "replace", fail)


FILES = "checkpoint.pt", "Side.onnx", "Side-best.onnx", "Side-best.pt", "training_status.json"


@pytest.mark.parametrize("lost", FILES)
def test_only_the_file_that_does_not_fit_is_lost(tmp_path, monkeypatch, lost):
    entry = quick_entry("dqn", max_steps=640, checkpoint_interval=128, keep_checkpoints=3, summary_freq=32)
    play(run := start(game := Side(32, seed=0), entry, tmp_path), game, until=64)
    for path in tmp_path.rglob(lost):
        path.unlink()
    leave_no_room_for(lost, monkeypatch.setattr)
    with pytest.raises(WriteError, match=f"{lost}: No space"):
        play(run, game)
    numbered = {f"Side-{step}{suffix}" for step in (384, 512, 640) for suffix in (".pt", ".onnx")}
    found = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert found == {*FILES, "replay.bin", *numbered} - {lost}


def test_half_a_numbered_checkpoint_is_not_kept_and_pushes_out_no_older_one(tmp_path, monkeypatch):
    entry = quick_entry(
        "dqn", max_steps=FOREVER, checkpoint_interval=128, keep_checkpoints=2, summary_freq=32
    )
    play(run := start(game := Side(32, seed=0), entry, tmp_path), game, until=288)
    with monkeypatch.context() as patch:
        leave_no_room_for("Side-[0-9]*.onnx", patch.setattr)
        play(run, game, until=480)
    assert sorted(path.name for path in run.folder.path.glob("Side-[0-9]*")) == [
        f"Side-{step}{suffix}" for step in (128, 256) for suffix in (".onnx", ".pt")
    ]
    assert Checkpoint.read(run.folder.checkpoint).step == 480
    play(run, game, until=512)
    assert sorted(path.name for path in run.folder.path.glob("Side-[0-9]*.pt")) == [
        "Side-256.pt",
        "Side-512.pt",
    ]


def leave_no_room_for_the_replay():
    leave_no_room_for("replay.bin")


def test_self_play_with_no_room_for_its_replay_saves_all_else(project):
    game = DUELS["dqn"]
    config = config_of({game: quick_entry("dqn", max_steps=640, self_play={"save_steps": 128})})
    output = project.train(DIRECT, config, games=[game], prepare=leave_no_room_for_the_replay)
    assert "replay.bin: No space" in output
    results = project.results(game)
    assert {
        results.folder / "snapshots.pt",
        results.best_model,
        results.model,
    } <= results.saved_files().keys()


@pytest.mark.parametrize(
    ("trainer", "game"), [("fast_ppo", Churn), ("reinforce", Churn), ("fast_poca", Escape)]
)
def test_steps_that_wait_long_for_an_update_are_learned_after_a_kill(tmp_path, monkeypatch, trainer, game):
    """The default buffer of 10,240 steps takes a slow game many minutes."""
    entry = {"trainer_type": trainer, "hyperparameters": {"buffer_size": 2400}, "max_steps": FOREVER}
    play(first := start(played := game(12, seed=0), entry, tmp_path), played, until=1500)
    monkeypatch.setattr(saving, "SECONDS_BETWEEN_SAVES", 0)
    first.save_progress()
    monkeypatch.undo()
    waiting = first.recorder.step_count
    assert (first.learner.updates, waiting > 1300) == (0, True)

    run = start(played := game(12, seed=1), entry, tmp_path, resume=True)
    assert run.recorder.step_count == waiting
    learned, learn = [], run.learner.learn
    run.learner.learn = lambda experience, step: learned.append(experience) or learn(experience, step)
    play(run, played, until=2800)
    [experience] = learned
    assert 2400 <= len(experience.step_rows) < 2450
    expected = first.recorder.take()
    assert np.array_equal(experience.step_rewards[:waiting], expected.step_rewards)
    assert np.array_equal(experience.step_endings[:waiting], expected.step_endings)

    run.close()
    assert start(played, entry, tmp_path, resume=True).recorder.step_count == 0  # they are used only once
