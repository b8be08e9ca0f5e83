"""What a run reports, and that reporting never ends it."""

import errno
import json
import math
import os
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import pytest

from dojo_bridge.report.runs import read_curves
from dojo_bridge.training.train import train
from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.logs.logger import Logger
from dojo_trainers.logs.outputs import FileOutput
from dojo_trainers.results.folder import RunFolder
from tests.runs.commands import DIRECT, Results, same_tensors, sim
from tests.runs.games import Side
from tests.runs.setups import curriculum, side_config
from tests.training import quick_entry, score


@pytest.fixture
def logger(tmp_path):
    folder = RunFolder(tmp_path, resume=False)
    folder.claim()
    return Logger("Side", parse_behavior("Side", quick_entry("dqn")), [FileOutput(folder)])


def curves(folder):
    return {
        name: dict(zip(each.steps, each.values, strict=True)) for name, each in read_curves(folder)[0].items()
    }


def test_each_aggregation_gives_its_own_figure(logger, tmp_path):
    for aggregation in Aggregation:
        for value in (1.0, 2.0, 9.0):
            logger.add(aggregation.name, value, aggregation)
    logger.summarise(10, True)
    logger.summarise(20, True)
    expected = {"AVERAGE": {10: 4}, "MOST_RECENT": {10: 9}, "SUM": {10: 12}, "HISTOGRAM": {10: 4}}
    assert curves(tmp_path / "Side") == expected


@pytest.mark.parametrize("aggregation", Aggregation)
def test_a_statistic_that_is_not_finite_is_named_once_and_left_out(logger, tmp_path, caplog, aggregation):
    for step, value in enumerate([math.nan, math.inf, 3e38, 0.0]):
        logger.add("Speed", value, aggregation)
        logger.summarise(step, True)
    assert caplog.messages == ["Side: the statistic 'Speed' is nan, which is left out."]
    assert curves(tmp_path / "Side") == {"Speed": {2: pytest.approx(3e38), 3: 0}}


def test_statistics_that_are_never_summarised_take_no_more_memory(logger):
    def held_after(ticks):
        for tick in range(ticks):
            for aggregation in Aggregation:
                logger.add(aggregation.name, float(tick), aggregation)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -held_after(5000) + held_after(5000) < 10_000
    finally:
        tracemalloc.stop()


def train_here(folder, config, run_id="run"):
    flags = {"results_dir": folder, "run_id": run_id, "seed": 1}
    train(read_config(config, flags), {"sim": sim(Side), "agents": 32})
    return Results(folder / run_id, "Side")


def test_a_disk_that_is_full_for_a_moment_costs_a_warning(tmp_path, monkeypatch, caplog):
    """From the summary of step 192 to that of step 448, a file takes ten bytes more and then fails."""
    steps, summarise, open_file = [0], Logger.summarise, Path.open

    def open_on_a_full_disk(path, mode="r", *arguments, **options):
        if mode in ("wb", "ab") and 192 <= steps[-1] < 448:
            with open_file(path, mode) as file:
                file.write(b"0123456789")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return open_file(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_on_a_full_disk)
    monkeypatch.setattr(Logger, "summarise", lambda *given: steps.append(given[1]) or summarise(*given))
    results = train_here(tmp_path, side_config(max_steps=640, summary_freq=64, checkpoint_interval=256))
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    statistics, checkpoint = (each for each in warnings if "replay.bin" not in each)  # it goes by the clock
    assert "Cannot write the statistics" in statistics
    assert "No space left on device" in checkpoint
    assert list(results.statistics()["Environment/Cumulative Reward"]) == list(range(64, 641, 64))
    assert results.numbered_steps() == [480, 512, 640]
    assert score(results.model, Side) == 1


def test_two_trainings_in_one_process_do_not_touch_each_other(tmp_path):
    plain = side_config(max_steps=256, summary_freq=128)
    first = train_here(tmp_path, plain, "first")
    files = first.all_files()
    other = train_here(tmp_path, plain | curriculum(1.0, 5.0, measure="progress", threshold=0.1), "other")
    again = train_here(tmp_path, plain, "again")
    assert first.all_files() == files
    assert other.status["pay"] == {"lesson_num": 1}
    assert "pay" not in again.status
    assert again.statistics() == first.statistics()
    assert same_tensors(first.checkpoint, again.checkpoint)


def test_a_start_names_the_scene_and_only_the_settings_that_differ(project, driver):
    output = project.train(driver, side_config(max_steps=32), games=[Side])
    assert "Side: dqn on cpu. Sensors: 'side' (2). Actions: discrete branches of 2." in output
    [settings] = [line for line in output.splitlines() if "Side: settings that differ" in line]
    assert "hidden_units=16" in settings
    assert "keep_checkpoints" not in output
    assert "keep_checkpoints" in project.train(driver, side_config(max_steps=32), "--debug", games=[Side])


WRITER = """
from mlagents.trainers.stats import StatsWriter

class Printer(StatsWriter):
    heard = 0

    def on_add_stat(self, category, key, value, aggregation):
        self.heard += key == "Environment/Cumulative Reward"

    def write_stats(self, category, values, step):
        rewards = values["Environment/Cumulative Reward"]
        print("Heard", category, step, self.heard, rewards.num, values["Side/Pay"].mean, flush=True)

def writers(options):
    print("Writing for", options.checkpoint_settings.run_id, options.behaviors["Side"].max_steps, flush=True)
    return [Printer()]
"""


def install_stats_writer(folder):
    (folder / "printer.py").write_text(WRITER)
    (information := folder / "printer-1.dist-info").mkdir()
    (information / "METADATA").write_text("Name: printer\nVersion: 1\n")
    (information / "entry_points.txt").write_text("[mlagents.stats_writer]\nprinter = printer:writers\n")
    sys.path.append(str(folder))


@pytest.mark.plugin
def test_stats_writer_plugins_hear_both_commands(project, driver):
    install = partial(install_stats_writer, project.folder)
    output = project.train(driver, side_config(max_steps=96, summary_freq=96), games=[Side], prepare=install)
    episodes = 64 if driver == DIRECT else 96  # mlagents-learn counts a step once it has its outcome
    assert "Writing for run 96" in output
    assert f"Heard Side 96 {episodes} {episodes} 1.0" in output
    assert output.count("Step: 96") == 1
    gauges = json.loads((project.results(Side).run_folder / "run_logs/timers.json").read_text())["gauges"]
    assert gauges["Side.Side.Pay.mean"] == {"value": 1, "min": 1, "max": 1, "count": 1}
