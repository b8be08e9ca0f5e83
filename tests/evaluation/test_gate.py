"""`--at-least`, `--baseline`, and `--set` with several values."""

import json

import numpy as np
import pytest

import mlagents_dojo as dojo
from benchmarks.gate import REWARDS, failing_shares
from dojo_bridge.evaluation.gate import Gate
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.scan import read_settings
from dojo_bridge.evaluation.score import Score
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.evaluation.test_eval import PLAYER
from tests.ports import free_port

FOLLOW = "--sim", "tests.evaluation.games:Follow"
UNEVEN = "tests.evaluation.games:Uneven"


@pytest.fixture
def good(tmp_path):
    return str(models.table(3 * np.eye(4)).save(tmp_path / "good.onnx"))


@pytest.fixture
def echo(tmp_path):
    """With one agent and deterministic actions, it earns Uneven's `level`."""
    return str(models.echo(1).save(tmp_path / "echo.onnx"))


def run(capsys, *words):
    code = main(["eval", *map(str, words)])
    printed = capsys.readouterr()
    return code, printed.out + printed.err


def test_luck_is_students_one_sided_bound_at_99_percent():
    gate = Gate(EvaluationOptions(models=["m.onnx"], episodes=5, at_least=6))
    (verdict,) = gate.judge(Score([1, 2, 3, 4, 5]))
    assert verdict[2:4] == pytest.approx((3, 3.747 * 0.5**0.5), abs=1e-3)
    assert str(verdict) == "FAILED: 3.000 is 3.000 short of 6, and luck explains only 2.649."
    assert gate.judge(Score([2, 3, 4, 5, 6]))[0].passed


def test_one_win_leaves_more_to_luck_than_one_loss():
    gate = Gate(EvaluationOptions(models=["m.onnx"], episodes=5, at_least=6))
    win, loss = (gate.judge(Score([0, 0, 0, 0, last]))[0].luck for last in (5, -5))
    skew = (4**3 - 4) / 20**1.5
    assert (win, loss) == pytest.approx((3.747 + skew * (2 * 3.747**2 + 1) / 6, 3.747), abs=2e-3)


def test_a_sample_without_the_rare_win_is_played_on_before_it_fails(tmp_path, capsys):
    model = models.table(np.eye(4)).save(tmp_path / "any.onnx")
    words = model, "--sim", "tests.evaluation.games:Lottery", "--episodes", 4, "--at-least"
    code, printed = run(capsys, *words, 0.03, "--json")
    result = json.JSONDecoder().raw_decode(printed)[0]
    assert (code, result["rewards"], result["gate"][0]["replayed"]) == (0, [0] * 4, 300)
    code, printed = run(capsys, *words, 0.2)
    assert (code, "in 300 episodes is" in printed) == (1, True)


def test_rounding_is_no_shortfall(tmp_path, capsys):
    words = models.maze_solver().save(tmp_path / "Maze.onnx"), "--sim", "maze", "--at-least"
    assert run(capsys, *words, 0.94)[0] == 0
    code, printed = run(capsys, *words, 0.95, "--json")
    result = json.JSONDecoder().raw_decode(printed)[0]  # the log follows it
    assert (code, result["passed"]) == (1, False)
    assert result["gate"][0]["shortfall"] == pytest.approx(0.01, abs=1e-6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_baseline_passes_its_own_model_and_fails_a_worse_one(good, tmp_path, capsys, encoding):
    (baseline := tmp_path / "före.json").write_text(
        run(capsys, good, *FOLLOW, "--json")[1], encoding, newline="\r\n"
    )
    worse = models.table(np.eye(4)).save(tmp_path / "worse.onnx")
    for flags in (), ("--seed", 1, "--episodes", 50):
        assert run(capsys, good, *FOLLOW, "--baseline", baseline, *flags)[0] == 0
        code, printed = run(capsys, worse, *FOLLOW, "--baseline", baseline, *flags)
        assert (code, "short of the baseline's" in printed) == (1, True)


def test_a_match_is_judged_by_its_share_of_the_points(good, tmp_path, capsys):
    words = "--scripted", "--sim", "soccer", "--episodes", 16, "--opponent"
    code, printed = run(capsys, *words, "random", "--at-least", 0.7, "--json")
    (baseline := tmp_path / "match.json").write_text(printed)
    assert code == 0
    printed = run(capsys, *words, "scripted", "--baseline", baseline, "--max-steps", 2)[1]
    assert ("FAILED" in printed, "played with another --opponent" in printed) == (True, True)
    assert "was played with --opponent" in run(capsys, good, *FOLLOW, "--baseline", baseline)[1]


def test_false_alarms_are_rare_and_a_fall_is_caught(tmp_path):
    for name in "skewed", "won 3%, with noise":
        assert max(failing_shares(REWARDS[name], 0, 100, tmp_path)) < 0.05
    assert min(failing_shares(REWARDS["normal"], 1.2, 30, tmp_path)) >= 0.9


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"rewards": [1]}', '{"scan": []}', '{"ranking": [{}, {}]}']
)
def test_another_file_is_no_baseline_and_is_refused_before_play(good, tmp_path, capsys, text):
    (baseline := tmp_path / "b.json").write_text(text)
    assert "is not what `eval --json` prints" in run(capsys, good, "--baseline", baseline)[1]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--baseline", "absent.json"], "Cannot read the baseline"),
        (["--at-least", "1", "--episodes", "1"], "two or more"),
        (["--at-least", "60", "--opponent", "random"], "from 0 to 1"),
        (["--at-least", "nan"], "finite"),
        (["--set", "noise=3:1"], "no rising range"),
        (["--set", "noise=1,x"], "should be a number"),
        (["--set", "noise=0:inf"], "finite"),
        (["--set", "noise=0:1e30:1e-9"], "over 100"),
        (["--set", "nose=1,2"], "reads no environment parameter"),
        (["--set", "noise=1,2", "--video", "a.gif"], "needs a single value"),
    ],
)
def test_what_cannot_be_done_is_refused(good, capsys, flags, complaint):
    code, printed = run(capsys, good, *FOLLOW, *flags)
    assert (code, complaint in printed) == (1, True)


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ("1,-2.5", [1, -2.5]),
        ("0:1", [0, 0.25, 0.5, 0.75, 1]),
        ("-1..2", [-1, 0, 1, 2]),
        ("0:0.3:0.1", [0, 0.1, 0.2, 0.3]),
        (range(2), [0, 1]),
        (np.array([3.0]), [3]),
        ("2", []),
        (2.0, []),
    ],
)
def test_lists_and_ranges(given, values):
    assert read_settings({"a": given, "b": 1}) == [{"a": value} for value in values]


def test_a_scan_shows_each_value_and_where_the_gate_fails(echo, tmp_path, capsys):
    words = echo, "--sim", UNEVEN, "--agents", 1, "--deterministic", "--set"
    code, printed = run(capsys, *words, "level=0.25:1:0.25", "--at-least", 0.5)
    assert code == 1
    assert [line.count("#") for line in printed.splitlines()[3:7]] == [5, 10, 15, 20]
    assert printed.count("FAILED") == printed.count("With level = 0.25: FAILED") == 1

    (baseline := tmp_path / "scan.json").write_text(run(capsys, *words, "level=0.5,1", "--json")[1])
    assert run(capsys, *words, "level=1,0.5", "--baseline", baseline)[0] == 0
    assert "none for --set level=2" in run(capsys, *words, "level=1,2", "--baseline", baseline)[1]


def test_a_scan_and_its_gate_reach_a_built_player(echo):
    scene = {"env": PLAYER, "env_args": ["--sim", UNEVEN, "--agents", "1"], "base_port": free_port()}
    rules = {"deterministic": True, "episodes": 2, "at_least": 0.4}
    scan = dojo.evaluate(echo, parameters={"level": [0.5, 0.25]}, **rules, **scene)
    assert scan.means == [0.5, 0.25]
    assert "FAILED: 0.250 in 300 episodes" in str(scan)
