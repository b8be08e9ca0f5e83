"""Our reader, flags and lessons against those of mlagents."""

import argparse
import os
import random
from collections import defaultdict, deque
from pathlib import Path

import cattr
import pytest
import yaml
from mlagents.trainers import cli_utils
from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.settings import RunOptions
from mlagents.trainers.training_status import GlobalTrainingStatus

from dojo_trainers.config.run_config import read_config
from dojo_trainers.config.samplers import write_sampler
from dojo_trainers.curriculum import Curricula
from mlagents_dojo.commands.train_flags import add_stock_flags, given_flags
from tests.plugin.hosts import host

SECTIONS = ("env_settings", "engine_settings", "checkpoint_settings", "torch_settings", "debug")
TWINS = {"ppo": "fast_ppo", "poca": "fast_poca", "sac": "fast_sac"}


def plain(value):
    return yaml.safe_load(yaml.safe_dump(value))


def recorded(config):
    return yaml.safe_load(config.configuration_text({}))


@pytest.fixture(scope="module")
def parser():
    parser = argparse.ArgumentParser()
    add_stock_flags(parser)
    return parser


STOCK_FLAGS = {
    action.option_strings[0]: action for action in cli_utils.parser._actions if action.option_strings
}
del STOCK_FLAGS["-h"]


def test_we_have_the_same_flags_and_so_the_same_abbreviations(parser):
    assert set(parser._option_string_actions) == set(cli_utils.parser._option_string_actions)


@pytest.mark.parametrize("flag", STOCK_FLAGS)
def test_a_flag_sets_what_it_sets_in_mlagents(tmp_path, parser, flag):
    words = ["--env", "game", flag, *([] if STOCK_FLAGS[flag].nargs == 0 else ["3"])]
    config = {"behaviors": {"A": {"trainer_type": "dqn"}}, "engine_settings": {"width": 9, "time_scale": 1}}
    read = read_config(config, given_flags(parser.parse_args(words)))
    ours = recorded(read) | {"checkpoint_settings": read.checkpoint_settings.model_dump()}
    with host(tmp_path, config, *words) as options:
        theirs = options.as_dict()
    if flag == "--load":  # mlagents means to resume, and forgets to
        theirs["checkpoint_settings"]["resume"] = True
    assert {key: ours[key] for key in SECTIONS} == {key: theirs[key] for key in SECTIONS}
    assert ours["behaviors"]["A"]["network_settings"] == theirs["behaviors"]["A"]["network_settings"]


def random_parameters(draw):
    def sampler():
        return draw.choice(
            [
                draw.random(),
                {"sampler_type": "uniform", "sampler_parameters": {"max_value": 2}},
                {"sampler_type": "gaussian", "sampler_parameters": {"mean": 3, "seed": 5}},
                {"sampler_type": "multirangeuniform", "sampler_parameters": {"intervals": [[0, 1], [2, 3]]}},
            ]
        )

    def lesson(number):
        criteria = {
            "behavior": draw.choice("AB"),
            "measure": draw.choice(["reward", "reward", "progress"]),
            "min_lesson_length": draw.choice([0, 1, 5, 20]),
            "signal_smoothing": draw.random() < 0.5,
            "threshold": draw.random(),
            "require_reset": draw.random() < 0.5,
        }
        return {"name": f"Lesson{number}", "value": sampler(), "completion_criteria": criteria}

    curricula = {name: {"curriculum": [lesson(n) for n in range(draw.randint(2, 5))]} for name in "xyz"}
    return {"fixed": sampler(), **curricula}


@pytest.mark.filterwarnings("ignore:Your final lesson")
@pytest.mark.parametrize("seed", range(20))
def test_lessons_change_at_the_same_ticks(monkeypatch, seed):
    monkeypatch.setattr(GlobalTrainingStatus, "saved_state", defaultdict(dict))
    draw = random.Random(seed)
    config = {"behaviors": {"A": {}, "B": {}}, "environment_parameters": random_parameters(draw)}
    ours = Curricula(read_config(config).environment_parameters, seed)
    theirs = EnvironmentParameterManager(RunOptions.from_dict(config).environment_parameters, seed)
    buffers = {name: deque(maxlen=theirs.get_minimum_reward_buffer_size(name)) for name in "AB"}

    for tick in range(200):
        steps = {"A": tick} if tick < 20 else {"A": tick, "B": tick - 20}
        for name in steps:
            rewards = [draw.gauss(tick / 150, 0.3) for _ in range(draw.choice([0, 0, 1, 4]))]
            ours.add_rewards(name, rewards)
            buffers[name].extendleft(rewards)
        expected = theirs.update_lessons(steps, dict.fromkeys(steps, 200), buffers)
        assert ours.advance({name: step / 200 for name, step in steps.items()}) == expected
        assert ours.lessons == theirs.get_current_lesson_number()
        if expected[0]:
            for buffer in buffers.values():
                buffer.clear()
            samplers = theirs.get_current_samplers()
            for name, sampler in ours.samplers().items():
                assert write_sampler(sampler) == {
                    "sampler_type": cattr.unstructure(samplers[name])["sampler_type"],
                    "sampler_parameters": sampler.model_validate(vars(samplers[name])).model_dump(),
                }
                assert str(sampler) == str(samplers[name])
    assert any(ours.lessons.values())


@pytest.mark.skipif(
    "DOJO_SAMPLES" not in os.environ, reason="DOJO_SAMPLES names no folder of others' configs"
)
def test_other_peoples_configs_mean_what_they_mean_to_mlagents(tmp_path):
    paths = sorted(Path(os.environ["DOJO_SAMPLES"], "configs").rglob("*.yaml"))
    assert paths
    for path in paths:
        with host(tmp_path, path) as options:
            theirs = plain(options.as_dict())
        (record := tmp_path / "configuration.yaml").write_text(yaml.dump(theirs))
        for source in (path, record):
            ours = recorded(read_config(source))
            for key in (*SECTIONS, "environment_parameters"):
                assert ours[key] == theirs[key], (path, key)
            for name, entry in theirs["behaviors"].items():
                assert_same_behavior(ours["behaviors"][name], entry, (path, name))


def assert_same_behavior(ours, theirs, where):
    expected = plain(theirs) | {"trainer_type": TWINS[theirs["trainer_type"]]}
    hyperparameters = ours["hyperparameters"]
    for key, value in expected.pop("hyperparameters").items():
        if key in ("beta_schedule", "epsilon_schedule"):
            assert (hyperparameters[key] or hyperparameters["learning_rate_schedule"]) == value, (where, key)
        elif key == "reward_signal_steps_per_update":
            assert (hyperparameters[key] or hyperparameters["steps_per_update"]) == value, (where, key)
        else:
            assert hyperparameters[key] == value, (where, key)
    extrinsic = expected["reward_signals"].setdefault("extrinsic", {"gamma": 0.99, "strength": 0})
    extrinsic.pop("network_settings", None)
    if ours["self_play"]:
        ours["self_play"].setdefault("team_change", 5 * ours["self_play"]["save_steps"])
    assert {key: ours[key] for key in expected} == expected, where
