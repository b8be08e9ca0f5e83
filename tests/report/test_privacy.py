"""A page is meant to be mailed."""

import yaml

from dojo_bridge.sweep.folder import SweepFolder
from dojo_bridge.sweep.record import Sweep
from dojo_bridge.sweep.search import Search
from tests.report.results import Page, write_events
from tests.sweep.sweeps import make_plan
from tests.sweep.test_search import play


def write_private_run(folder, key):
    write_events(folder / "Maze", 1000, [(100, 2, 0.5), (200, 4, 2.0)])
    (folder / "Maze.onnx").write_text("no model")
    entry = {
        "trainer_type": "ppo",
        "init_path": "secret.pt",
        "hyperparameters": {"pretrained_encoders": {"eye": "secret"}, "plugins_own": "C:\\secret\\a"},
        "reward_signals": {"gail": {"demo_path": "/home/secret"}},
    }
    scene = {"env_path": "secret", "env_args": ["--api-key", key], "seed": len(key)}
    (folder / "configuration.yaml").write_text(
        yaml.dump({"behaviors": {"Maze": entry}, "env_settings": scene})
    )
    return folder


def test_it_holds_no_arguments_or_paths_and_still_shows_that_they_differ(tmp_path):
    runs = [write_private_run(tmp_path / f"a {key}" / "run", key) for key in ("secret1", "secret22")]
    page = Page(tmp_path / "page.html", *runs)
    text = (tmp_path / "page.html").read_text("utf-8")
    assert not [word for word in ("secret", "api-key", tmp_path.name) if word in text]
    assert ["env_settings.env_args", "not shown (1)", "not shown (2)"] in page.rows
    assert any(note.startswith("run (1) is not shown. Maze.onnx is cut off") for note in page.texts)


def test_nor_does_that_of_a_sweep(tmp_path):
    space = {"reward_signals.gail.demo_path": ["secret1.demo", "/secret/2.demo"]}
    search = Search(Sweep(plan=make_plan(tmp_path, search=space)))
    play(search, lambda values, seed: None if seed else 0.625)
    SweepFolder(tmp_path / "results").write(search.sweep)
    page = Page(tmp_path / "page.html", tmp_path / "results")
    assert "secret" not in (tmp_path / "page.html").read_text("utf-8")
    assert any("not shown (2)" in row for row in page.rows)
