"""Seeds as one experiment, evaluation scores, findings, and the order of the charts."""

import json
import os
import time

import numpy as np
import pytest
import yaml

import mlagents_dojo as dojo
from dojo_bridge.report.charts import Line
from dojo_bridge.report.runs import read_runs
from dojo_bridge.report.seeds import group_seeds, mean_line
from dojo_bridge.report.training import curves_section
from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.logs.outputs import FileOutput
from dojo_trainers.results.folder import RunFolder
from tests.report.results import REWARD, Page, write_events
from tests.runs.commands import sim
from tests.runs.games import Shared
from tests.runs.setups import side_config


def write_seed(folder, seed, last=1.0, rate=0.1, game="--sim=maze"):
    write_events(folder / "Walker", 1000, [(100, 2, 0.0), (200, 4, last)])
    entry = {"trainer_type": "ppo", "hyperparameters": {"learning_rate": rate}}
    settings = yaml.dump({"behaviors": {"Walker": entry}, "env_settings": {"seed": seed}})
    (folder / "configuration.yaml").write_text(f"# To repeat this run: --run-id NEW_ID {game}\n{settings}")
    return folder


def test_the_band_is_students_interval_over_the_steps_that_all_seeds_made():
    steps = [[0, 10, 20], [0, 20, 30], [10, 20]]
    values = [[0, 1, 2], [0, 4, 9], [3, 6]]
    mean = mean_line([Line(np.array(x), np.array(y), "red") for x, y in zip(steps, values, strict=True)])
    assert (list(mean.x), list(mean.y)) == ([10, 20], [2, 4])
    assert mean.margin == pytest.approx(4.303 * np.array([1, 2]) / 3**0.5, rel=1e-3)


@pytest.mark.parametrize(
    ("second", "group"),
    [
        ({"seed": 2}, "run (2 seeds)"),
        ({"seed": -1}, "run (2 seeds)"),
        ({"seed": 1}, None),
        ({"seed": 2, "rate": 0.2}, None),
        ({"seed": 2, "game": "--sim=maze --agents=64"}, None),
    ],
    ids=str,
)
def test_only_runs_that_differ_in_their_seed_alone_are_grouped(tmp_path, second, group):
    runs = group_seeds(
        read_runs([write_seed(tmp_path / "run_9", 1), write_seed(tmp_path / "run_10", **second)])
    )
    assert [run.group for run in runs] == [group, group]
    assert (runs[0].colour == runs[1].colour) == bool(group)


@pytest.mark.parametrize("seeds", [(-1, -1), (1, 2)])
@pytest.mark.parametrize("game", ["", "--sim=my.module:Game"], ids=["unity", "own game"])
@pytest.mark.parametrize(
    ("names", "grouped"),
    [
        (("before", "after"), False),
        (("run_1", "run_2"), False),
        (("x/seed1", "y/seed2"), False),
        (("x/candidate1-seed1", "x/candidate2-seed2"), False),
        (("x/seed1", "x/seed2"), True),
        (("x/candidate1-seed1", "x/candidate1-seed2"), True),
    ],
    ids=str,
)
def test_equal_settings_do_not_show_that_the_game_stayed_the_same(tmp_path, names, grouped, game, seeds):
    folders = [write_seed(tmp_path / name, seed, game=game) for name, seed in zip(names, seeds, strict=True)]
    assert [run.group is not None for run in group_seeds(read_runs(folders))] == [grouped] * 2


def test_two_stock_runs_with_one_config_each_keep_their_own_figures(tmp_path):
    runs = (
        write_seed(tmp_path / "a", -1, last=-17, game=""),
        write_seed(tmp_path / "b", -1, last=365, game=""),
    )
    page = Page(tmp_path / "page.html", *runs)
    assert [row[:2] for row in page.rows[1:3]] == [["a", "-17.000"], ["b", "365.000"]]
    assert "±" not in str(page.rows)


def test_the_page_gives_each_experiment_its_mean_and_one_column(tmp_path):
    for seed in (1, 2, 10):
        write_seed(tmp_path / f"slow/seed{seed}", seed, last=min(seed, 3))
        write_seed(tmp_path / f"fast/seed{seed}", seed, rate=0.2)
    page = Page(tmp_path / "page.html", tmp_path / "slow", tmp_path / "fast")
    assert [row[:2] for row in page.rows[1:6]] == [
        ["slow (3 seeds)", "2.000 ± 2.484"],
        ["slow/seed1", "1.000"],
        ["slow/seed2", "2.000"],
        ["slow/seed10", "3.000"],
        ["fast (3 seeds)", "1.000 ± 0.000"],
    ]
    differing = page.rows.index(["Settings that differ", "slow (3 seeds)", "fast (3 seeds)"])
    assert page.rows[differing + 1] == ["hyperparameters.learning_rate", "0.1", "0.2"]
    assert ["env_settings.seed", "1, 2, 10", "1, 2, 10"] in page.rows


def write_statistics(folder, curves):
    for index, (tag, values) in enumerate(curves.items()):  # later steps, as a resume would replace the same
        points = [(10 * index + place, place + 1, value) for place, value in enumerate(values)]
        write_events(folder / "Walker", 1000 + index, points, tag)
    return folder


def test_what_varies_leads_and_constants_get_no_chart(tmp_path):
    varying = ["Losses/Value Loss", "Policy/Learning Rate", "Policy/Entropy", "Walker/Falls", REWARD]
    curves = dict.fromkeys(varying, (1, 2)) | {"Environment/Episode Length": (999, 999)}
    *_, leading, others, constants = curves_section(read_runs([write_statistics(tmp_path, curves)])).parts
    assert [each.caption for each in leading.pictures] == [
        "Walker/Falls",
        "Policy/Entropy",
        "Losses/Value Loss",
    ]
    assert [each.caption for each in others.pictures] == ["Policy/Learning Rate"]
    assert [row.cells for row in constants.rows] == [["Environment/Episode Length", "999"]]


def test_a_reward_that_never_changed_gives_way_to_what_varies(tmp_path):
    curves = {REWARD: (0, 0), "Policy/Entropy": (1, 2)}
    _, sentence, charts, _ = curves_section(read_runs([write_statistics(tmp_path, curves)])).parts
    assert sentence == "The reward never changed, so it has no chart."
    assert [each.caption for each in charts.pictures] == ["Policy/Entropy"]


def test_the_group_reward_leads_where_agents_earn_nothing_themselves(tmp_path):
    curves = {REWARD: (0, 0), "Environment/Group Cumulative Reward": (0.25, 0.75)}
    table, charts, _ = curves_section(read_runs([write_statistics(tmp_path, curves)])).parts
    assert (table.header[1], table.rows[0].cells[1]) == ("Last group reward", "0.750")
    assert charts.pictures[0].caption == "Group reward against steps"


@pytest.mark.parametrize(
    ("model", "age", "score"),
    [("x\\Walker.onnx", 0, "7.000"), ("Walker.onnx", 60, "0.500"), ("Other.onnx", 0, "0.500")],
)
def test_a_saved_evaluation_counts_only_for_its_own_model(tmp_path, model, age, score):
    run = write_statistics(tmp_path / "run", {"Evaluation/Cumulative Reward": (0.5,)})
    (run / "Walker.onnx").touch()
    (saved := run / "run_logs/evaluation.json").parent.mkdir()
    saved.write_text(json.dumps({"model": model, "mean_reward": 7, "stats": {}}))
    os.utime(run / "Walker.onnx", (1000, 1000))
    os.utime(saved, (1000 - age, 1000 - age))
    header, row, *_ = Page(tmp_path / "page.html", run).rows
    assert (header[1], row[1]) == ("Evaluation", score)


def test_a_model_is_scored_in_its_game_with_the_groups_reward(tmp_path, monkeypatch):
    monkeypatch.setattr("dojo_bridge.report.sections._model_sections", lambda *_, asked: [])
    result = dojo.train(side_config(max_steps=640), sim=sim(Shared), agents=32, seed=1, results_dir=tmp_path)
    write_events(result.folder / "Side", time.time() + 60, [(640, 1, 0.5)])
    assert Page(tmp_path / "page.html", result.folder, "--sim", sim(Shared)).rows[1][:3] == [
        "ppo",
        "1.000",
        "0.500",
    ]


def output_into(path):
    folder = RunFolder(path, resume=True)
    folder.claimed, output = True, FileOutput(folder)
    output.start("Walker", parse_behavior("Walker", {"trainer_type": "dqn"}))
    return output


def test_findings_lead_the_page_once_for_all_seeds_unless_withdrawn(tmp_path):
    for seed in (1, 2):
        output = output_into(write_seed(tmp_path / f"x/seed{seed}", seed))
        output.note("Walker", "no-reward", "Nothing is paid.", 100)
        output.note("Walker", "constant-input/<b>迷路", "Sensor <b>迷路 is stuck.", 1500 * seed)
        output.note("Walker", "no-reward", "", 200)
        output.flush()
    page = Page(tmp_path / "page.html", tmp_path / "x")
    heading = page.texts.index("constant-input: Walker in x/seed1, x/seed2, at step 1,500")
    assert page.texts[heading - 1] == "Findings"
    assert page.texts[heading + 1 : heading + 3] == ["Sensor <b>迷路 is stuck.", "Walker: training"]
    assert "b" not in page.tags


@pytest.mark.parametrize(("last_step", "kept"), [(1000, True), (50_000, False)])
def test_only_a_long_resume_replaces_earlier_findings(tmp_path, last_step, kept):
    output = output_into(tmp_path)
    output.note("Walker", "no-reward", "Nothing is paid.", 100)
    output.flush()
    write_events(tmp_path / "Walker", time.time() + 60, [(last_step, 1, 0.5)])
    assert bool(read_runs([tmp_path])[0].findings) == kept
