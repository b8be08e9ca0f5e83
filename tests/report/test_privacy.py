"""A page is meant to be mailed."""

import yaml

from tests.report.results import Page, write_events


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
