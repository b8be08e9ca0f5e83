"""No work is lost, however a run ends, and either command takes it up again."""

import os
import shutil
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from dojo_trainers.algorithms.dqn import Dqn
from dojo_trainers.run.saving import Saver
from tests.ports import free_port
from tests.processes import OWN_TERMINAL, press_ctrl_c
from tests.runs.commands import (
    DIRECT,
    DRIVERS,
    LEARN,
    ROOT,
    SCRIPTS,
    Project,
    expect_a_dead_worker,
    same_tensors,
    sim,
)
from tests.runs.games import SIDES, STOCK_SIDES, Glitch, GridGlitch, Side, WiderSide
from tests.runs.setups import config_of, curriculum, every_trainer, side_config
from tests.training import TRAINERS, quick_entry, score

FOREVER = 10**9


@pytest.mark.parametrize(("first", "second"), [DRIVERS, DRIVERS[::-1]])
def test_each_command_goes_on_where_the_other_stopped(project, first, second):
    def config(max_steps):
        config = every_trainer(max_steps=max_steps, summary_freq=64, network={"normalize": True})
        entries = config["behaviors"]
        entries["Side_dqn"]["hyperparameters"] |= {"exploration_steps": 1000, "exploration_final_eps": 0}
        entries["Side_dqn"]["hyperparameters"] |= {"save_replay_buffer": False}
        return config

    project.train(first, config(640), games=SIDES.values())
    results = {trainer: project.results(game) for trainer, game in SIDES.items()}
    before = {trainer: each.checkpoint for trainer, each in results.items()}
    project.train(second, config(960), "--resume", games=SIDES.values())

    updates = {}
    for trainer, each in results.items():
        old, new = before[trainer], each.checkpoint
        assert (old.step, new.step) == (640, 960)
        assert new.tensors["optimiser.steps"] == new.progress["updates"]
        updates[trainer] = new.progress["updates"] - old.progress["updates"]
        [count] = [name for name in new.tensors if "normaliser" in name and name.endswith("count")]
        assert 200 < new.tensors[count] - old.tensors[count] <= 320
        assert each.statistics()["Environment/Cumulative Reward"][704] > 0.65
        assert score(each.model, SIDES[trainer]) == 1

    # An update is due every 8 steps, but with no saved replay only after a new warm-up of 128, and
    # then by the share of the 640 steps that the replay has regained.
    assert updates["fast_sac"] == pytest.approx(320 / 8, abs=4)
    assert updates["dqn"] == pytest.approx((320 - 128) / 8 * 224 / 640, abs=2)
    assert updates["fast_ppo"] > 0 < updates["reinforce"]
    dqn, sac = results["dqn"].statistics(), results["fast_sac"].statistics()
    assert dqn["Policy/Epsilon"][704] == pytest.approx(1 - (704 - 128) / 1000, abs=0.03)
    assert dqn["Policy/Learning Rate"][896] == pytest.approx(0.01 * (1 - 896 / 960), abs=4e-4)
    coefficients = sac["Policy/Discrete Entropy Coeff"]
    assert coefficients[704] == pytest.approx(coefficients[640], rel=0.15)
    assert coefficients[704] != pytest.approx(0.1, rel=0.15)


def test_a_resume_that_learns_nothing_keeps_every_tensor(project):
    project.train(DIRECT, every_trainer(max_steps=320), games=SIDES.values())
    before = [project.results(game).checkpoint for game in SIDES.values()]
    project.train(DIRECT, every_trainer(max_steps=352), "--resume", "--seed=2", games=SIDES.values())
    for old, game in zip(before, SIDES.values(), strict=True):
        assert project.results(game).checkpoint.step == 352
        assert same_tensors(old, project.results(game).checkpoint)


def test_resuming_a_finished_run_says_so_and_changes_nothing(project, trained, driver):
    files = trained.saved_files()
    assert "max_steps already" in project.train(driver, side_config(max_steps=640), "--resume", games=[Side])
    assert trained.saved_files() == files


def test_a_runs_own_checkpoint_wins_over_init_path(project, trained, driver):
    shutil.copy(trained.checkpoint_file, project.folder / "start.pt")
    project.train(DIRECT, side_config(max_steps=320, init_path="start.pt"), games=[Side], run_id="next")
    own = project.results(Side, "next").checkpoint
    config = side_config(max_steps=352, init_path="start.pt", save_replay_buffer=False)  # so no update comes
    project.train(driver, config, "--resume", games=[Side], run_id="next")
    assert not same_tensors(own, trained.checkpoint)
    assert same_tensors(own, project.results(Side, "next").checkpoint)


def test_initialize_from_starts_at_step_0_with_the_other_runs_weights(project, trained, driver):
    project.train(driver, side_config(max_steps=64), "--initialize-from=run", games=[Side], run_id="next")
    started = project.results(Side, "next").checkpoint
    assert started.step == 64
    assert same_tensors(started, trained.checkpoint)


def test_initialize_from_never_passes_over_a_behavior_of_default_settings(project, trained, driver):
    config = {"default_settings": quick_entry("dqn", max_steps=64)}
    project.train(driver, config, "--initialize-from=run", games=[Side], run_id="next")
    assert same_tensors(project.results(Side, "next").checkpoint, trained.checkpoint)


def test_a_used_run_id_needs_force_which_forgets_the_old_best_model_and_replay(project, trained, driver):
    (trained.folder / "replay.bin").write_text("of the earlier run")
    files, config = trained.saved_files(), side_config(max_steps=32, save_replay_buffer=False)
    assert trained.best_model in files
    command = project.start(driver, config, games=[Side])
    assert command.exit_code() == 1
    assert "--force" in command.output
    assert trained.saved_files() == files

    assert "its model is untrained" in project.train(driver, config, "--force", games=[Side])
    assert trained.checkpoint.step == 32
    assert not {trained.best_model, trained.best_checkpoint_file, trained.folder / "replay.bin"} & {
        *trained.saved_files()
    }


def test_a_forced_run_that_is_killed_does_not_resume_the_earlier_one(project, trained):
    config = side_config(max_steps=FOREVER, checkpoint_interval=FOREVER, summary_freq=32)
    command = project.start(DIRECT, config, "--force", games=[Side])
    command.wait_for("Step: 320")
    command.kill()
    assert trained.numbered_steps() == []
    trained.checkpoint_file.unlink()
    for path in trained.run_folder.rglob("*"):
        if path.stem in ("Side", "Side-best") and path.is_file():
            path.unlink()
    assert "starts from step 0" in project.train(DIRECT, side_config(max_steps=32), "--resume", games=[Side])


def test_a_fixed_entropy_coefficient_is_the_configs_after_a_resume(project):
    project.train(DIRECT, side_config("fast_sac", max_steps=192), games=[Side])
    config = side_config("fast_sac", max_steps=512, summary_freq=512, tune_entcoef=False, init_entcoef=0.007)
    project.train(DIRECT, config, "--resume", games=[Side])
    assert project.results(Side).statistics()["Policy/Discrete Entropy Coeff"][512] == pytest.approx(0.007)


@pytest.mark.parametrize(
    ("driver", "config", "game", "words"),
    [
        (LEARN, side_config(network={"hidden_units": 8}), Side, "hidden_units is 16 there and 8 here"),
        (DIRECT, side_config(network={"hidden_units": 8}), Side, "hidden_units is 16 there and 8 here"),
        (DIRECT, side_config(), WiderSide, "'side' (2) there and 'side' (3) here"),
        (DIRECT, side_config("fast_sac"), Side, "trainer_type is dqn there and fast_sac here"),
        (DIRECT, side_config(dueling=True), Side, "dueling is False there and True here"),
    ],
)
def test_a_resume_that_does_not_fit_names_the_difference(project, trained, driver, config, game, words):
    files = trained.all_files()
    assert words in project.refusal(driver, config, "--resume", games=[game])
    assert trained.all_files() == files


CHECKPOINTED = side_config("fast_ppo", max_steps=768, checkpoint_interval=256) | curriculum(
    1.0, 2.0, measure="progress", threshold=0.1
)


@pytest.fixture(scope="module")
def checkpointed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("checkpointed"))
    project.train(DIRECT, CHECKPOINTED, games=[Side])
    return project.results(Side).run_folder


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-100])])
def test_a_resume_falls_back_to_the_newest_sound_checkpoint(project, checkpointed, driver, damage):
    results = project.results(Side)
    shutil.copytree(checkpointed, results.run_folder)
    for name in "checkpoint.pt", "Side-768.pt", "Side-best.pt":
        damage(results.folder / name)
    output = project.train(driver, CHECKPOINTED, "--resume", games=[Side])
    assert "Resuming from step 512" in output
    assert "'Pays1.0'" not in output
    assert results.checkpoint.step == 768
    assert score(results.best_model, Side) == 1


@pytest.mark.plugin
def test_a_stock_run_is_never_changed_and_a_new_one_goes_on_from_it(project):
    game, entry = STOCK_SIDES["ppo"], quick_entry("fast_ppo", max_steps=640)
    project.train(LEARN, config_of({game: entry | {"trainer_type": "ppo"}}), games=[game])
    files, config = project.results(game).all_files(), config_of({game: entry | {"max_steps": 32}})
    for driver in DRIVERS:
        assert "--initialize-from=run," in project.refusal(driver, config, "--resume", games=[game])
        project.train(driver, config, "--initialize-from=run", games=[game], run_id=driver)
        assert score(project.results(game, driver).model, game) == 1
    flags = "--initialize-from=run", "--force"
    assert "Give a new --run-id" in project.refusal(DIRECT, config, *flags, games=[game])
    assert project.results(game).all_files() == files


def test_a_killed_run_resumes_in_its_lesson(project, driver):
    lessons = curriculum(1.0, 5.0, threshold=0.8, min_lesson_length=64)
    config = side_config(max_steps=FOREVER, exploration_steps=200, checkpoint_interval=128, summary_freq=64)
    command, results = project.start(driver, config | lessons, games=[Side]), project.results(Side)
    command.wait_until(lambda: command.output.partition("'Pays5.0'")[2].count("Exported") >= 3)
    command.kill()

    step = results.checkpoint.step
    assert score(results.model, Side) == 1
    config["behaviors"]["Side"]["max_steps"] = step + 64
    output = project.train(driver, config | lessons, "--resume", games=[Side])
    assert "'Pays5.0'" in output
    assert "'Pays1.0'" not in output
    assert results.checkpoint.step == step + 64
    assert results.statistics()["Side/Pay"][step + 64] == 5

    if driver == DIRECT:
        assert "in lesson 2 of pay" in project.refusal(
            driver, config | curriculum(1.0), "--resume", games=[Side]
        )


def test_a_kill_loses_no_finished_behavior_and_strands_no_unsaved_one(project):
    done, unsaved = SIDES["dqn"], SIDES["fast_ppo"]
    entries = {
        done: quick_entry("dqn", max_steps=640),
        unsaved: quick_entry("fast_ppo", max_steps=FOREVER, checkpoint_interval=FOREVER, summary_freq=1000),
    }
    command = project.start(DIRECT, config_of(entries), games=entries)
    command.wait_for("Step: 2000")
    command.kill()
    assert score(project.results(done).model, done) == 1
    shutil.rmtree(project.results(unsaved).folder)
    for model in project.results(unsaved).run_folder.glob("Side_fast_ppo*.onnx"):
        model.unlink()  # should the clock have saved it

    entries[unsaved]["max_steps"] = 128
    output = project.train(DIRECT, config_of(entries), "--resume", games=entries)
    assert "Side_fast_ppo has no checkpoint in this run" in output
    assert [project.results(game).checkpoint.step for game in entries] == [640, 128]


def die_at_a_write_of(name, number):
    fsync, writes = os.fsync, []

    def die(descriptor):
        if any(os.path.samestat(os.fstat(descriptor), path.stat()) for path in Path().rglob(f"{name}*")):
            writes.append(descriptor)
        if len(writes) == number:
            os.ftruncate(descriptor, 10)
            os._exit(9)
        fsync(descriptor)

    os.fsync = die


@pytest.mark.parametrize(
    ("name", "write", "step"),
    [("checkpoint.pt", 2, 64), ("Side.onnx", 2, 128), ("training_status.json", 3, 128)],
)
def test_a_kill_in_the_middle_of_a_save_leaves_the_last_checkpoint_whole(project, name, write, step):
    config = side_config(max_steps=256, checkpoint_interval=64)
    command = project.start(DIRECT, config, games=[Side], prepare=partial(die_at_a_write_of, name, write))
    assert command.exit_code() == 9
    assert 0 <= score(project.results(Side).model, Side) <= 1
    assert f"Resuming from step {step}" in project.train(DIRECT, config, "--resume", games=[Side])


def limit_files_to(size):
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.posix
def test_a_save_that_finds_no_room_leaves_the_last_checkpoint_whole(project, driver):
    def config(max_steps):
        return side_config(max_steps=max_steps, checkpoint_interval=64, layer_sizes=[64, 64])

    project.train(DIRECT, config(64), games=[Side])
    results = project.results(Side)
    checkpoint = results.checkpoint_file.read_bytes()
    no_room = partial(limit_files_to, len(checkpoint) // 2)
    assert "Cannot write" in project.refusal(driver, config(256), "--resume", games=[Side], prepare=no_room)
    assert results.checkpoint_file.read_bytes() == checkpoint
    assert not list(results.run_folder.rglob("*.partial"))
    assert "Resuming from step 64" in project.train(DIRECT, config(96), "--resume", games=[Side])


def test_resuming_a_copy_of_a_run_removes_nothing_of_the_original(project):
    config = side_config(max_steps=384, checkpoint_interval=192, keep_checkpoints=2, buffer_init_steps=0)
    project.train(DIRECT, config, games=[Side])
    original, copy = project.results(Side), project.results(Side, "copy")
    shutil.copytree(original.run_folder, copy.run_folder)
    config["behaviors"]["Side"]["max_steps"] = 768
    project.train(DIRECT, config, "--resume", games=[Side], run_id="copy")
    assert original.numbered_steps() == [192, 384]
    assert copy.numbered_steps() == [576, 768]


@pytest.mark.parametrize(
    ("driver", "trainer", "threaded"),
    [*((DIRECT, trainer, False) for trainer in TRAINERS), (DIRECT, "dqn", True), (LEARN, "fast_ppo", True)],
)
def test_a_run_that_diverges_stops_and_saves_nothing_over_good_weights(project, driver, trainer, threaded):
    config = side_config(trainer, learning_rate=1000, checkpoint_interval=96, threaded=threaded)
    assert "diverged" in project.refusal(driver, config, games=[Side])
    assert project.results(Side).checkpoint.progress["updates"] == 0


def test_a_resume_that_diverges_keeps_the_trained_model(project, trained):
    files = trained.saved_files()
    config = side_config(learning_rate=1000, learning_rate_schedule="constant")
    assert "diverged" in project.refusal(DIRECT, config, "--resume", games=[Side])
    assert trained.saved_files() == files


def break_the_twentieth_update():
    update = Dqn.update
    Dqn.update = lambda learner, *given: update(learner, *given) if learner.updates < 20 else 1 / 0


def test_an_error_on_the_learners_thread_ends_the_run_with_its_work_saved(project, driver):
    config = side_config(threaded=True, max_steps=FOREVER)
    command = project.start(driver, config, games=[Side], prepare=break_the_twentieth_update)
    assert command.exit_code() == 1
    assert "ZeroDivisionError" in command.output
    assert project.results(Side).checkpoint.progress["updates"] == 20


@pytest.mark.parametrize(
    ("driver", "game", "words"),
    [
        (DIRECT, Glitch, "Behavior 'Side', agent 2, sent NaN at index 1 of sensor 'side'"),
        (LEARN, GridGlitch, "'Side', agent 2, sent NaN at index 0, 0, 1 of sensor 'grid' (1x1x2)"),
        (LEARN, Glitch, "NaN"),  # in the words of mlagents, which sees it first
    ],
)
def test_a_nan_observation_ends_the_run_with_its_model_saved(project, driver, game, words):
    config = side_config(network={"vis_encode_type": "fully_connected"})
    command = project.start(driver, config, games=[game], wire=True, prepare=expect_a_dead_worker)
    assert command.exit_code() == 1
    assert words in command.output
    checkpoint = project.results(Side).checkpoint
    assert checkpoint.step >= 19 * 32
    assert all(tensor.isfinite().all() for tensor in checkpoint.tensors.values())
    assert project.results(Side).model.exists()


@pytest.mark.parametrize(("driver", "wire"), [(LEARN, True), (DIRECT, True), (DIRECT, False)])
def test_ctrl_c_saves_the_model_and_exits_0(project, driver, wire):
    config = side_config(max_steps=FOREVER, summary_freq=640, threaded=not wire)
    command = project.start(driver, config, games=[Side], wire=wire)
    command.wait_for("Step: 640")
    command.press_ctrl_c()
    assert command.exit_code() == 0, command.output
    assert project.results(Side).checkpoint.step >= 640
    assert score(project.results(Side).model, Side) == 1


def press_ctrl_c_during_the_save():
    save = Saver.save

    def interrupted(saver, newest, best, final=False):
        if final:
            signal.raise_signal(signal.SIGINT)
        save(saver, newest, best, final)

    Saver.save = interrupted


@pytest.mark.parametrize("first", ["SIGINT", pytest.param("SIGHUP", marks=pytest.mark.posix)])
def test_a_closed_terminal_and_a_hasty_second_ctrl_c_lose_nothing(project, first):
    config = side_config(max_steps=FOREVER, checkpoint_interval=FOREVER, summary_freq=640)
    command = project.start(DIRECT, config, games=[Side], prepare=press_ctrl_c_during_the_save)
    command.wait_for("Step: 640")
    command.press_ctrl_c() if first == "SIGINT" else command.send(signal.SIGHUP)
    command.succeeds()
    assert project.results(Side).checkpoint.step >= 640


def test_stop_in_the_editor_saves_the_model_and_exits_0(project):
    port = free_port()
    command = project.start(DIRECT, side_config(max_steps=FOREVER, summary_freq=640), f"--base-port={port}")
    command.wait_for("Press Play")
    play = [SCRIPTS / "mlagents-dojo-player", f"--sim={sim(Side)}", "--agents=32", f"--mlagents-port={port}"]
    with subprocess.Popen(play, cwd=ROOT, **OWN_TERMINAL) as editor:
        try:
            command.wait_for("Step: 640")
        finally:
            press_ctrl_c(editor.pid)
    assert "The Editor stopped playing" in command.succeeds()
    assert score(project.results(Side).model, Side) == 1


def test_inference_plays_the_model_and_writes_nothing_into_the_run(project, trained, driver):
    files = trained.all_files()
    command = project.start(driver, side_config(summary_freq=320), "--inference", "--resume", games=[Side])
    command.wait_for("Step: 1280")
    trained.checkpoint_file.touch()  # as a command that is still training would
    command.press_ctrl_c()
    assert command.exit_code() == 0, command.output
    assert "Mean Reward: 1.000. Std of Reward: 0.000. Not Training" in command.output
    assert trained.all_files() == files


def test_inference_with_no_model_is_refused(project, driver):
    assert "needs a trained model" in project.refusal(driver, side_config(), "--inference", games=[Side])
    assert project.results(Side).saved_files() == {}


def test_inference_with_an_untrained_model_is_refused(project):
    project.train(DIRECT, side_config(max_steps=32), games=[Side])
    assert "made no update" in project.refusal(DIRECT, side_config(), "--inference", "--resume", games=[Side])


def test_deterministic_stops_exploration_even_under_default_settings(project, trained, driver):
    """Without the flag, these first steps would all be random."""
    entry = quick_entry("dqn", max_steps=96, summary_freq=96, init_path=str(trained.checkpoint_file))
    project.train(driver, {"default_settings": entry}, "--deterministic", games=[Side], run_id="next")
    assert project.results(Side, "next").statistics()["Environment/Cumulative Reward"] == {96: 1}
