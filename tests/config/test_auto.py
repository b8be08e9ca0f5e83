"""What `auto` takes from a config, and training with none."""

import pytest
import yaml

import mlagents_dojo as dojo
from dojo_trainers.config.changed import changed_settings
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.errors import DojoError
from tests.runs.setups import curriculum

TASK = {
    "trainer_type": "auto",
    "network_settings": {"hidden_units": 64, "memory": {"sequence_length": 2000, "memory_size": 16}},
    "reward_signals": {"extrinsic": {"gamma": 0.9}},
    "max_steps": 1000,
}
TUNED = TASK | {
    "hyperparameters": {"batch_size": 2048, "beta": 0.1, "tau": 0, "save_replay_buffer": False},
    "network_settings": TASK["network_settings"] | {"normalize": False},
    "time_horizon": 5,
    "threaded": False,
}


def config_of(entry, **sections):
    return {"behaviors": {"Side": {"trainer_type": "auto", **entry}}, **sections}


def settings_of(entry, flags=None, **sections):
    return read_config(config_of(entry, **sections), flags or {}).behavior("Side")


def test_the_task_is_kept_and_the_tuning_is_set_aside_in_one_line(caplog):
    settings = settings_of(TUNED)
    assert settings == settings_of(TASK)
    assert caplog.messages == [
        "Side: auto chooses for itself, and sets aside batch_size, beta, tau, save_replay_buffer, threaded, "
        "time_horizon, normalize."
    ]
    assert (settings.network_settings.hidden_units, settings.reward_signals.extrinsic.gamma) == (64, 0.9)
    assert (settings.threaded, settings.max_steps) == (True, 1000)


def test_one_flag_turns_a_stock_config_into_one_for_auto():
    assert settings_of(
        TUNED | {"trainer_type": "sac"}, {"overrides": {"trainer_type": "auto"}}
    ) == settings_of(TASK)


@pytest.mark.parametrize(
    "entry", [{"hyperparameters": {"batchsize": 1}}, {"network_settings": {"hiden_units": 1}}]
)
def test_a_typo_is_refused(entry):
    with pytest.raises(DojoError, match="Did you mean"):
        settings_of(entry)


@pytest.mark.parametrize(
    ("entry", "flags"), [({"threaded": False}, {}), (TUNED, {"overrides": {"threaded": False}})]
)
def test_threaded_is_off_for_one_who_means_it(entry, flags, caplog):
    assert not settings_of(entry, flags).threaded
    assert "threaded is off" in caplog.text


def test_the_log_names_only_what_differs_from_autos_own_defaults():
    assert changed_settings(settings_of({})) == {"trainer_type": "auto"}
    assert changed_settings(settings_of({"max_steps": 500_000}))["max_steps"] == 500_000


def test_there_is_no_limit_unless_the_run_needs_one():
    assert not settings_of({}).has_limit
    assert not settings_of({}, **curriculum(1, 2, measure="reward")).has_limit
    assert settings_of({}, **curriculum(1, 2, measure="progress", threshold=0.5)).max_steps == 500_000
    assert settings_of({"self_play": {}}).max_steps == 500_000
    assert settings_of({"max_steps": 500_000}).has_limit


@pytest.mark.parametrize("flags", [{}, {"overrides": {"threaded": False}}])
@pytest.mark.parametrize("config", [{}, config_of(TUNED), {"default_settings": TUNED}])
def test_the_record_repeats_the_run_and_has_nothing_to_set_aside(config, flags, caplog):
    first = read_config(config, flags)
    used = first.behavior("Side")
    caplog.clear()
    record = yaml.safe_load(first.configuration_text({"Side": used}))
    assert read_config(record).behavior("Side") == used
    assert ("max_steps" in record["behaviors"]["Side"]) == used.has_limit
    assert "sets aside" not in caplog.text


def test_with_no_config_every_behavior_trains_with_auto_and_resumes(tmp_path):
    usual = {"sim": ["maze", "ball"], "results_dir": tmp_path, "verbose": False}
    result = dojo.train(max_steps=100, **usual)
    assert result.folder == tmp_path / "auto"
    recorded = read_config(result.folder / "configuration.yaml")
    assert {name: recorded.behavior(name).trainer_type for name in result.models} == {
        "Maze": "auto",
        "3DBall": "auto",
    }
    assert dojo.train(resume=True, max_steps=200, **usual).steps["Maze"] >= 200
