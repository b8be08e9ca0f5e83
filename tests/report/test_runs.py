import base64
import re
import sys

import pytest

from dojo_bridge.report.charts import line_chart
from dojo_bridge.report.runs import read_curves, read_runs, runs_below
from dojo_bridge.report.training import curves_section, settings_section
from dojo_trainers.core.statistics import LESSON, Curve
from mlagents_dojo.cli import main
from tests.evaluation.models import echo
from tests.processes import WINDOWS
from tests.report.results import REWARD, Page, write_events, write_run


def test_a_resume_hides_its_pause_and_the_steps_that_it_repeats(tmp_path):
    write_events(tmp_path, 900, [(100, 10, 1), (200, 20, 2), (300, 30, 3)])
    write_events(tmp_path, 50_000, [(300, 5, 4), (400, 15, 5)])
    curves, (_, seconds) = read_curves(tmp_path)
    steps, values = curves[REWARD]
    assert (list(steps), list(seconds), list(values)) == (
        [100, 200, 300, 400],
        [10, 20, 35, 45],
        [1, 2, 4, 5],
    )


def test_resumes_and_lessons_are_marked_on_the_curves(tmp_path, monkeypatch):
    folder, marks = tmp_path / "run/Walker", {}
    write_events(folder, 900, [(100, 10, 1), (200, 20, 2), (300, 30, 3)])
    write_events(folder, 2000, [(400, 10, 4)])  # which the next start goes back behind
    write_events(folder, 3000, [(300, 10, 4), (400, 20, 5), (500, 30, 6)])

    def chart(caption, lines, unit, large, given):
        marks[caption] = [(mark.x, mark.lesson) for mark in given]
        return line_chart(caption, lines, unit, large, given)

    monkeypatch.setattr("dojo_bridge.report.training.line_chart", chart)
    [run] = read_runs([tmp_path / "run"])
    run.curves[LESSON + "size"] = Curve.of([(100, 0), (200, 0), (300, 0), (400, 1), (500, 2)])
    by_steps, _ = curves_section([run]).parts[1].pictures
    assert marks["Reward against steps"] == [(200, None), (400, 1), (500, 2)]
    assert marks["Reward against wall time"] == [(20, None), (60, 1), (70, 2)]
    assert re.fullmatch("Dashed.*resume.*Dotted.*lesson.", by_steps.note)
    assert b"lesson 2" in base64.b64decode(by_steps.source.partition(",")[2])


def test_the_plain_install_makes_all_but_the_map(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.manifold", None)
    run = write_run(tmp_path / "run", "Uneven")
    echo(1).save(run / "Uneven.onnx")
    texts = Page(tmp_path / "page.html", run, "--sim", "tests.evaluation.games:Uneven").texts
    assert "Reward against steps" in texts
    assert any("install mlagents-dojo[report]" in text for text in texts)


def test_a_file_that_is_still_being_written_gives_its_whole_points(tmp_path):
    path = write_events(tmp_path, 900, [(100, 10, 1), (200, 20, 2)])
    path.write_bytes(path.read_bytes()[:-9])
    assert list(read_curves(tmp_path)[0][REWARD].values) == [1]


def test_only_real_differences_are_shown_open(tmp_path):
    first = write_run(tmp_path / "a" / "run", batch_size=64, learning_rate=0.1, beta=0.5)
    second = write_run(tmp_path / "b" / "run", batch_size=64, learning_rate=0.2)
    differing, others = settings_section(read_runs([first, second])).parts
    assert differing.header[1:] == ["run (1)", "run (2)"]
    assert [row.cells for row in differing.rows] == [["hyperparameters.learning_rate", "0.1", "0.2"]]
    assert ["hyperparameters.beta", "0.5", "-"] in [row.cells for row in others.rows]


def test_the_page_stands_alone_and_names_stay_text(tmp_path):
    name = "&lt;_$_^$ {{ 7 + 7 }} & 迷路" if WINDOWS else "<script>_$\\x$ {{ 7 * 7 }} & 迷路"
    odd = write_run(tmp_path / name, note="<b>bold</b>")
    write_events(odd / "Walker", 2000, [(400, 2, float("nan"))], tag='Losses/"><u>')
    plain = write_run(tmp_path / "plain", trainer="sac")
    page = Page(tmp_path / "page.html", odd, plain)

    assert [name, "1.500", "2.000 at step 200", "ppo", "400", "8.0 seconds", "50"] in page.rows
    assert ["trainer_type", "ppo", "sac"] in page.rows
    assert ["hyperparameters.note", "<b>bold</b>", "-"] in page.rows
    assert {"Reward against steps", "Reward against wall time", 'Losses/"><u>'} <= set(page.texts)
    assert not page.tags & {"script", "b", "u", "link"}
    assert {address[:5] for address in page.addresses} == {"data:", "#sect"}


def test_a_run_killed_before_its_first_summary(tmp_path):
    write_events(tmp_path / "run" / "Maze", 900, [])
    text = " ".join(Page(tmp_path / "page.html", tmp_path / "run").texts)
    for missing in ("no reward to show", "no model file", "no configuration.yaml"):
        assert missing in text


@pytest.mark.parametrize(
    ("path", "complaint"),
    [("nowhere", "There is no folder"), ("empty", "is no run"), ("results/run/Walker", "Did you mean")],
)
def test_a_folder_that_is_no_run_is_refused(tmp_path, capsys, path, complaint):
    write_run(tmp_path / "results" / "run")
    (tmp_path / "empty").mkdir()
    assert main(["report", str(tmp_path / path), "-o", str(tmp_path / "page.html")]) == 1
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "page.html").exists()


@pytest.mark.parametrize(("ended_length", "told"), [(58, True), (999, False)])
def test_long_episodes_under_way_are_shown_beside_the_last_reward(tmp_path, ended_length, told):
    last = {
        "Episode Length": ended_length,
        "Unfinished Episode Length": 312,
        "Unfinished Episode Reward": 31.2,
    }
    for index, (tag, value) in enumerate(last.items()):
        write_events(tmp_path / "run/Walker", 1000 + index, [(300 + index, 6, value)], f"Environment/{tag}")
    text = " ".join(Page(tmp_path / "page.html", tmp_path / "run").texts)
    assert ("the episodes under way had earned 31.200 in 312 decisions" in text) == told


def test_a_folder_stands_for_every_run_below_it(tmp_path):
    names = ["seed1", "a", "b/seed2", "b/seed10", "c/d"]
    for name in [*names, ".hidden"]:
        write_run(tmp_path / "results" / name)
    (tmp_path / "results/never began/run_logs").mkdir(parents=True)
    (tmp_path / "results/notes.txt").touch()
    assert (
        runs_below(tmp_path / "results")
        == runs_below(tmp_path)
        == [tmp_path / "results" / each for each in names]
    )


@pytest.mark.parametrize(
    "text", ["behaviors: !!python/name:mlagents.trainers.settings.TrainerSettings ''\n", "behaviors: {Wal"]
)
def test_the_curves_are_shown_whatever_the_configuration_holds(tmp_path, text):
    (write_run(tmp_path / "results/old") / "configuration.yaml").write_text(text)
    page = Page(tmp_path / "page.html", tmp_path / "results")
    assert ["old", "1.500", "2.000 at step 200"] in [row[:3] for row in page.rows]
