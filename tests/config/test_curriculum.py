"""Lessons, on hand-worked rewards."""

import logging

import pytest

from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.errors import DojoError
from dojo_trainers.curriculum import Curricula
from tests.runs.setups import curriculum, side_config

PLAYING = {"Side": 0.0}


def curricula_of(*pays, lessons=None, **criteria):
    config = side_config() | curriculum(*pays, **criteria)
    config["environment_parameters"]["size"] = 7
    return Curricula(read_config(config).environment_parameters, 10, lessons)


def test_a_lesson_ends_on_the_mean_of_its_last_episodes(caplog):
    caplog.set_level(logging.INFO, "dojo_trainers")
    curricula = curricula_of(1, 2, 3, threshold=4, min_lesson_length=2, signal_smoothing=False)
    for reward, changes in [(9, False), (-1, False), (10, True), (10, False), (10, True), (10, False)]:
        curricula.add_rewards("Side", [reward])
        assert curricula.advance(PLAYING) == (changes, False)
    assert curricula.lessons == curricula.last_lessons == {"pay": 2, "size": 0}
    assert "Parameter 'pay' is in lesson 'Pays2' and has value 'Float: value=2.0'." in caplog.text


def test_smoothing_moves_three_quarters_of_the_way_at_each_tick():
    curricula = curricula_of(1, 2, threshold=15.5, require_reset=True)
    curricula.add_rewards("Side", [16])  # 12, 15, 15.75
    assert [curricula.advance(PLAYING) for _ in range(3)] == [(False, False), (False, False), (True, True)]


def test_progress_is_that_of_the_named_behavior():
    curricula = curricula_of(1, 2, measure="progress", threshold=0.5)
    assert not curricula.advance({"Other": 0.9})[0]
    assert not curricula.advance({"Side": 0.5})[0]
    assert curricula.advance({"Side": 0.51})[0]


def test_a_resumed_run_has_its_lessons_sampler_and_seed():
    samplers = curricula_of(1, 2, lessons={"pay": 1, "removed": 4}).samplers()
    assert {name: (each.value, each.seed) for name, each in samplers.items()} == {
        "pay": (2, 11),
        "size": (7, 12),
    }


def test_a_lesson_that_the_config_no_longer_has_is_refused():
    with pytest.raises(DojoError, match="lesson 3 of pay, and the config has only 2"):
        curricula_of(1, 2, lessons={"pay": 2})
