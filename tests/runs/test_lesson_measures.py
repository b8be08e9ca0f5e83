"""What ends a lesson in a game of groups, and the measures that cannot be had."""

import pytest

from dojo_trainers.config.lessons import check_measures
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.errors import DojoError
from dojo_trainers.curriculum import Curricula
from tests.runs.commands import DIRECT, LEARN
from tests.runs.games import Shared
from tests.runs.setups import curriculum, side_config


def parameters(**criteria):
    return read_config(side_config() | curriculum(1, 2, **criteria)).environment_parameters


@pytest.mark.parametrize(
    ("command", "measure"),
    [(DIRECT, "reward"), (DIRECT, "group_reward"), pytest.param(LEARN, "reward", marks=pytest.mark.plugin)],
)
def test_group_rewards_alone_end_a_lesson(project, command, measure):
    lessons = curriculum(1.0, 2.0, measure=measure, threshold=0.3, min_lesson_length=50)
    project.train(command, side_config("fast_poca", max_steps=400) | lessons, games=[Shared])
    assert project.results(Shared).status["pay"]["lesson_num"] == 1


def test_group_reward_leaves_out_what_agents_earn_themselves():
    curricula = Curricula(parameters(measure="group_reward", threshold=1, signal_smoothing=False), 0)
    for of_groups, changes in ([], False), ([1], False), ([1.5], True):
        curricula.add_rewards("Side", [9], of_groups)
        assert curricula.advance({"Side": 0.0})[0] == changes


@pytest.mark.parametrize(("measure", "words"), [("elo", "no self_play"), ("group_reward", "and fast_poca")])
def test_a_measure_that_the_behavior_never_has_is_refused(measure, words):
    check_measures(parameters(measure=measure), "Side", self_play=True, uses_groups=True)
    with pytest.raises(DojoError, match=words):
        check_measures(parameters(measure=measure), "Side", self_play=False, uses_groups=False)


@pytest.mark.plugin
def test_mlagents_learn_names_the_command_that_knows_the_measure(project):
    config = side_config(self_play={}) | curriculum(1, 2, measure="elo")
    assert "Use mlagents-dojo train" in project.refusal(LEARN, config)
