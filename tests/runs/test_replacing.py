"""--force leaves one whole run in the folder, and the user's own files, wherever it is killed."""

import errno
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path
from zipfile import ZipFile

import pytest

import mlagents_dojo as dojo
from dojo_trainers.core.errors import DojoError, WriteError
from dojo_trainers.core.files import write_whole
from dojo_trainers.results.contents import numbered_models
from dojo_trainers.results.folder import RunFolder
from dojo_trainers.results.staging import open_run
from tests.processes import kill_terminal
from tests.runs.commands import DIRECT, LEARN, sim
from tests.runs.games import SIDES, STOCK_SIDES, Side
from tests.runs.setups import config_of, side_config
from tests.training import quick_entry, score

USERS_OWN = ["notes.txt", "keep.onnx", "Side/plot.png", "Side/Side-2.onnx", "run_logs/evaluation.json"]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def add_users_files(folder):
    before = contents(folder)
    shutil.copytree(folder / "Side", folder / "keep")
    for name in USERS_OWN:
        (folder / name).write_text("mine")
    return {path: content for path, content in contents(folder).items() if path not in before}


def train_into(folder, force=False, resume=False, **keys):
    start = {"run_id": folder.name, "results_dir": folder.parent, "force": force, "resume": resume}
    return dojo.train(side_config(summary_freq=32, **keys), sim=sim(Side), agents=32, verbose=False, **start)


def test_force_leaves_nothing_of_the_earlier_run_and_all_of_the_users(project, driver):
    dropped = SIDES["fast_ppo"]
    earlier = {Side: quick_entry("dqn", max_steps=640), dropped: quick_entry("fast_ppo", max_steps=640)}
    project.train(DIRECT, config_of(earlier), games=list(earlier))
    folder = project.results(Side).run_folder
    (folder / "run_logs/Player-7.log").write_text("of the earlier run")
    old, own = contents(folder), add_users_files(folder)

    project.train(driver, side_config(max_steps=256), "--force", games=[Side])
    now = contents(folder)
    assert own.items() <= now.items()
    assert not old.items() & now.items()
    assert not [path for path in folder.rglob("*") if path.name.startswith((dropped.spec.behavior, "."))]
    ranking = project.run(DIRECT, "eval", folder, "--behavior=Side", f"--sim={sim(Side)}", "--episodes=8")
    assert "Side-640" not in ranking.succeeds()


@pytest.mark.parametrize("time", [0, 2**31 - 1])  # a copy of the folder may give either order
def test_numbered_models_that_another_trainers_force_left_are_not_the_runs(trained, time):
    os.utime(shutil.copy(trained.model, trained.folder / "Side-9000.onnx"), (time, time))
    (trained.folder / "statistics.csv").touch()  # this run was too short for a summary
    assert numbered_models(open_run(trained.run_folder).behavior("Side")) == [
        trained.folder / "Side-640.onnx"
    ]


class Killed(BaseException):
    pass


def first_save(path, hosted):
    """What a forced run does to its folder, up to the end of its first save."""
    folder = RunFolder(path, resume=False)
    folder.describe = lambda _: "behaviors: {New: {}}"
    with folder.takeover.held():
        if hosted:
            folder.takeover.protect_records()
        folder.check_start(force=True)
        folder.add_behavior("New", None)
        folder.claim()
        write_whole(folder.behavior("New").checkpoint, b"new")
        folder.finish_save()


def killed_at(moment, action, monkeypatch):
    """From that change to a file on, none is made, as after a kill. Says whether the moment came."""
    changes = count()

    def dying(change):
        def changed(*arguments, **options):
            if next(changes) >= moment:
                raise Killed
            return change(*arguments, **options)

        return changed

    with monkeypatch.context() as patch, suppress(Killed):
        for name in "replace", "unlink":
            patch.setattr(Path, name, dying(getattr(Path, name)))
        patch.setattr(os, "unlink", dying(os.unlink))  # for shutil
        patch.setattr(os, "fsync", lambda _: None)
        action()
        return False
    return True


@pytest.mark.parametrize("hosted", [False, True])
def test_a_kill_at_any_moment_leaves_the_earlier_run_or_the_new_one(trained, tmp_path, monkeypatch, hosted):
    own, outcomes = add_users_files(trained.run_folder), []
    earlier, folder = contents(trained.run_folder), tmp_path / "copy"
    new = {
        Path(name) for name in ("New/checkpoint.pt", "configuration.yaml", "run_logs/training_status.json")
    }
    for moment in count():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(trained.run_folder, folder)
        killed = killed_at(moment, lambda: first_save(folder, hosted), monkeypatch)
        killed_at(moment % 7, lambda: open_run(folder), monkeypatch)  # so is the command that mends it
        open_run(folder)
        now = {path: content for path, content in contents(folder).items() if path.suffix != ".partial"}
        outcomes.append("earlier" if now == earlier else "new")
        if now != earlier:
            assert own.items() <= now.items()
            assert {path for path in now if now[path] != earlier.get(path)} == now.keys() - own.keys() == new
        if not killed:
            break
    assert outcomes == sorted(outcomes)
    assert min(map(outcomes.count, ("earlier", "new"))) > 10


def kill_while_setting_aside():
    def replace(path, target, rename=Path.replace):
        rename(path, target)
        if Path(target).match(".earlier-run/Side/checkpoint.pt"):
            os._exit(9)

    Path.replace = replace


def test_a_run_resumes_after_the_one_that_was_replacing_it_is_killed(project, trained, driver):
    config = side_config(max_steps=704)
    command = project.start(driver, config, "--force", games=[Side], prepare=kill_while_setting_aside)
    command.wait_until((trained.run_folder / ".earlier-run/Side/checkpoint.pt").exists)
    command.exit_code()
    kill_terminal(command.pid)  # the worker of mlagents-learn
    assert "Resuming from step 640" in project.train(driver, config, "--resume", games=[Side])
    assert trained.numbered_steps() == [640, 704]


def hold_open(path, monkeypatch):
    """As on Windows, where neither an open file nor a folder around it can be renamed."""

    def replace(source, target, rename=Path.replace):
        if source == path or source in path.parents:
            raise PermissionError(errno.EACCES, "The file is in use", str(source))
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", replace)


def test_an_open_file_of_the_users_is_in_nobodys_way(trained, monkeypatch):
    add_users_files(trained.run_folder)
    hold_open(trained.folder / "plot.png", monkeypatch)
    first_save(trained.run_folder, hosted=False)
    assert sorted(path.name for path in trained.folder.iterdir()) == ["Side-2.onnx", "plot.png"]


def test_an_open_file_of_the_run_is_named_and_nothing_changes_until_it_is_closed(trained, monkeypatch):
    earlier, folder = contents(trained.run_folder), RunFolder(trained.run_folder, resume=False)
    with monkeypatch.context() as patch:
        hold_open(trained.model, patch)
        for attempt in (lambda: folder.check_start(force=True)), folder.claim:
            with pytest.raises(WriteError, match=r"Side\.onnx: The file is in use\. Close any program"):
                attempt()
    assert contents(trained.run_folder) == earlier
    folder.claim()
    assert not trained.model.exists()


@pytest.mark.plugin
def test_force_beside_a_stock_trainer_replaces_all_or_nothing(project, trained):
    stock, earlier = STOCK_SIDES["ppo"], trained.all_files()
    entries = {stock: quick_entry("fast_ppo", max_steps=256, summary_freq=128) | {"trainer_type": "ppo"}}
    refused = config_of(entries | {Side: quick_entry("dqn", hidden_sensors=["eye"])})
    project.refusal(LEARN, refused, "--force", games=[stock, Side])
    assert trained.all_files() == earlier

    config = config_of(entries | {Side: quick_entry("dqn", max_steps=256)})
    project.train(LEARN, config, "--force", games=[stock, Side])
    assert not earlier.items() & trained.all_files().items()
    assert project.results(stock).model.exists()
    assert project.results(stock).statistics()


@pytest.mark.plugin
def test_force_beside_a_stock_trainer_can_start_from_the_run_that_it_replaces(project, trained):
    stock = STOCK_SIDES["ppo"]
    ours = quick_entry("dqn", max_steps=64, init_path=str(trained.checkpoint_file))
    entries = {Side: ours, stock: quick_entry("fast_ppo", max_steps=64) | {"trainer_type": "ppo"}}
    project.train(LEARN, config_of(entries), "--force", games=entries)
    assert trained.numbered_steps() == [64]
    assert score(trained.model, Side) == 1


def test_a_single_run_cannot_join_the_runs_of_seeds(trained, tmp_path):
    shutil.copytree(trained.run_folder, tmp_path / "x/seed1")
    with pytest.raises(DojoError, match="holds the runs of --seeds"):
        dojo.train(side_config(), sim=sim(Side), run_id="x", results_dir=tmp_path, force=True)


def test_a_checkpoint_that_cannot_be_read_is_not_passed_over(trained, monkeypatch):
    def refuse(path):
        if path.name == "checkpoint.pt":
            raise PermissionError(errno.EACCES, "Permission denied")
        return ZipFile(path)

    monkeypatch.setattr("dojo_trainers.torch_file.ZipFile", refuse)
    with pytest.raises(DojoError, match=r"Cannot read .*checkpoint\.pt: Permission denied"):
        RunFolder(trained.run_folder, resume=True).behavior("Side").newest_checkpoint()


def test_force_on_a_full_disk_leaves_the_earlier_run(trained, monkeypatch):
    def replace(path, target, rename=Path.replace):
        if path.name.endswith((".pt.partial", ".onnx.partial")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return rename(path, target)

    earlier = contents(trained.run_folder)
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(WriteError, match=r"No space left on device\. Earlier files are unchanged"):
        train_into(trained.run_folder, max_steps=256, force=True)
    assert contents(trained.run_folder) == earlier


def test_a_run_with_only_numbered_checkpoints_left_resumes_from_them(trained):
    files = open_run(trained.run_folder).behavior("Side")
    for path in files.checkpoint, files.model, files.best_checkpoint:
        path.unlink()
    result = train_into(trained.run_folder, max_steps=704, resume=True)
    assert result.steps == {"Side": 704}
    assert min(curve.steps[0] for curve in result.curves["Side"].values()) > 640


def test_an_old_checkpoint_that_is_open_does_not_end_the_run(trained, monkeypatch):
    def unlink(path, remove=Path.unlink, **options):
        if path.name == "Side-640.onnx":
            raise PermissionError(errno.EACCES, "The file is in use", str(path))
        remove(path, **options)

    monkeypatch.setattr(Path, "unlink", unlink)
    train_into(trained.run_folder, max_steps=704, resume=True, keep_checkpoints=1)
    assert sorted(path.name for path in trained.folder.glob("Side-*0*.pt")) == ["Side-704.pt"]
    monkeypatch.undo()
    train_into(trained.run_folder, max_steps=736, resume=True, keep_checkpoints=1)
    assert trained.numbered_steps(".onnx") == [736]
