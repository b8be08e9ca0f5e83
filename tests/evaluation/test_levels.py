import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

import mlagents_dojo as dojo
from dojo_bridge.levels.graph import Handicap, handicapped
from dojo_bridge.levels.search import handicap_at
from dojo_bridge.model_check.model import Model
from dojo_trainers.export.metadata import read_metadata
from dojo_trainers.results.layout import RunLayout
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.evaluation.test_eval import PLAYER
from tests.ports import free_port

FOLLOW = "tests.evaluation.games:Follow"
RANDOM, PERFECT = 8 / 3, 8  # its mean rewards


@pytest.fixture
def follower(tmp_path):
    return models.table(30 * np.eye(4)).save(tmp_path / "Fölg mir.onnx")


def level_of(path, handicap):
    level = handicapped(Model(path), {False: handicap, True: handicap})
    onnx.save(level, path := path.with_name("level.onnx"))
    return Model(path)


def play(model, observations, masks=None, deterministic=True):
    """The actions, by decision and agent."""
    memory, actions = None, []
    for step, seen in enumerate(observations):
        allowed = None if masks is None else masks[step]
        *parts, memory = model.act([np.float32(seen)], allowed, memory, deterministic=deterministic)
        actions.append(np.hstack(parts))
    return np.array(actions)


@pytest.mark.parametrize("opset", [9, 15, 18])
def test_a_level_without_weakness_is_the_model_with_its_own_memory(tmp_path, opset):
    level = level_of(models.counter().save(tmp_path / "m.onnx", opset), handicap_at(0, 0, False))
    for deterministic in False, True:
        assert play(level, np.zeros((3, 1, 1)), None, deterministic).ravel().tolist() == [1, 2, 3]


def test_a_lapse_keeps_the_action_while_the_memory_goes_on(tmp_path):
    level = level_of(models.counter().save(tmp_path / "m.onnx"), Handicap(1, 4, 0, gain=0.5))
    actions = 2 * play(level, np.zeros((8, 500, 1)), deterministic=False)[..., 0]
    kept = (actions == 1).sum(axis=0)
    assert (kept.min(), kept.max(), kept.mean()) == (3, 7, pytest.approx(5, abs=0.2))
    assert (actions[kept, np.arange(500)] == kept + 1).all()


def test_a_continuous_mistake_goes_the_other_way(tmp_path):
    level = level_of(models.echo(2).save(tmp_path / "m.onnx"), Handicap(1, 4, 1))
    seen = np.random.default_rng(0).uniform(-1, 1, (1, 200, 2))
    actions = play(level, seen)
    assert (actions * seen < 0).all()
    assert np.abs(actions).max() < 1


@pytest.mark.parametrize("deterministic", [False, True])
def test_masks_hold_and_weakness_lowers_the_share_of_right_actions(follower, deterministic):
    random = np.random.default_rng(0)
    lit = random.integers(4, size=(20, 200))
    masks = (random.random((20, 200, 4)) < 0.6) | (np.arange(4) == lit[..., None])
    shares = []
    for weakness in 0, 0.45, 0.6, 1:
        level = level_of(follower, handicap_at(weakness, 0, True))
        actions = play(level, np.eye(4)[lit], masks, deterministic).astype(int)
        assert np.take_along_axis(masks, actions, axis=2).all()
        shares.append((actions[..., 0] == lit).mean())
    assert 1 == shares[0] > shares[1] > shares[2] > (1 / masks.sum(axis=2)).mean() > shares[3]


def test_deterministic_actions_repeat_and_sampled_ones_do_not(follower):
    level, seen = level_of(follower, Handicap(0.5, 2, 0.5)), np.eye(4)[np.arange(40).reshape(10, 4) % 3]
    assert (play(level, seen) == play(level, seen)).all()
    assert (play(level, seen, None, False) != play(level, seen, None, False)).any()


def test_the_command_writes_levels_that_score_their_targets_in_eval(follower, tmp_path, capsys):
    folder = tmp_path / "new folder"
    assert (
        main(["levels", str(follower), "easy=30", "hard=100", "-o", str(folder), "--sim", FOLLOW, "--json"])
        == 0
    )
    printed = json.loads(capsys.readouterr().out)
    assert sorted(path.name for path in folder.iterdir()) == ["Fölg mir-easy.onnx", "Fölg mir-hard.onnx"]
    easy = printed["levels"]["easy"]
    assert dojo.check(easy["path"], sim=FOLLOW).faults == []
    assert read_metadata(onnx.load(easy["path"])).derived == "level easy (30%) of Fölg mir.onnx"
    for kind in "sampled", "deterministic":
        rules = {"episodes": 1000, "agents": 500, "seed": 7, "deterministic": kind == "deterministic"}
        mean = dojo.evaluate(easy["path"], sim=FOLLOW, **rules).mean
        assert 100 * (mean - RANDOM) / (PERFECT - RANDOM) == pytest.approx(30, abs=5)
        assert easy[kind]["points"] == pytest.approx(30, abs=5)
        assert easy[kind]["action_changes"] <= printed[kind]["action_changes"] == pytest.approx(3 / 7)
        assert printed["levels"]["hard"][kind]["points"] == 100
    with pytest.raises(dojo.DojoError, match="is a level already"):
        dojo.levels(easy["path"], {"easier": 50}, sim=FOLLOW)


def test_one_play_in_the_editor_serves_all_and_a_level_replaces_an_earlier_one(follower):
    level_of(follower, Handicap(1, 1, 1)).path.rename(path := follower.with_name("Fölg mir-easy.onnx"))
    port = free_port()
    words = [PLAYER, "--sim", FOLLOW, "--agents", "16", "--mlagents-port", str(port), "--wait", "120"]
    with subprocess.Popen(words, cwd=Path(__file__).parents[2]) as editor:
        try:
            result = dojo.levels(follower, {"easy": 50}, base_port=port, episodes=32)
        finally:
            editor.terminate()
    assert result.paths == {"easy": path}
    assert result.levels["easy"].scores["sampled"].points == pytest.approx(50, abs=25)
    assert f"Wrote {path}" in str(result)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["easy"], "not of the form NAME=PERCENT"),
        (["easy=30", "easy=40"], "names easy twice"),
        (["easy=30", "Easy=40"], "differ only in their capitals"),
        (["easy=101"], "less than or equal to 100"),
        (["easy=101%"], "less than or equal to 100"),
        (["easy=30", "-o", "Easy.onnx"], "names the folder"),
        (["easy=30", "-o", f"{__file__}/levels"], "Cannot write into"),
        (["easy=30", "-o", "x" * 300], "error: Cannot "),
        (["easy=nan"], "levels.easy"),
        (["easy=low"], "should be a number"),
        (["../easy=30"], "cannot name a level"),
        (["best=90"], "cannot name a level"),
        (["mine=30"], "exists and is no level"),
        (["easy=30", "--episodes", "3"], "16 or more"),
        (["easy=30", "--opponent", "random"], "needs two teams"),
    ],
)
def test_what_cannot_be_done_is_refused_and_writes_nothing(follower, words, complaint, capsys):
    (mine := follower.with_name("Fölg mir-mine.onnx")).write_bytes(follower.read_bytes())
    assert main(["levels", str(follower), *words, "--sim", FOLLOW]) == 1
    assert complaint in capsys.readouterr().err
    assert set(follower.parent.iterdir()) == {follower, mine}


def test_a_runs_folder_stands_for_its_best_model(follower):
    files = RunLayout(follower.parent / "run").behavior("Follow")
    files.path.mkdir(parents=True)
    files.checkpoint.touch()
    follower.rename(files.best_model)
    result = dojo.levels(files.path.parent, {"all": 100}, sim=FOLLOW, episodes=16)
    assert result.paths == {"all": files.best_model.with_name("Follow-best-all.onnx")}


def test_models_without_levels_are_refused(tmp_path):
    with pytest.raises(dojo.DojoError, match="not clearly better"):
        dojo.levels(models.table(np.zeros((4, 4))).save(tmp_path / "a.onnx"), {"easy": 30}, sim=FOLLOW)
    with pytest.raises(dojo.DojoError, match=r"ML-Agents 1\.x"):
        dojo.levels(models.legacy(4).save(tmp_path / "b.onnx"), {"easy": 30}, sim=FOLLOW)
