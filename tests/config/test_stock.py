"""Stock configs as they stand, and the flags that change a config."""

import pytest
import yaml

import mlagents_dojo as dojo
from dojo_trainers.config.behavior import NO_LIMIT
from dojo_trainers.config.run_config import read_config
from dojo_trainers.core.errors import DojoError
from mlagents_dojo.cli import main
from tests.runs.setups import curriculum


def with_entry(**keys):
    return {"behaviors": {"Side": keys}}


def settings_of(config, name="Side", **flags):
    config = read_config(config, flags)
    config.refuse_unsupported()
    return config.behavior(name)


@pytest.mark.parametrize("trainer", ["ppo", "sac", "poca"])
def test_a_stock_name_means_our_version(trainer, caplog):
    ours = settings_of(with_entry(trainer_type=f"fast_{trainer}"))
    assert settings_of(with_entry(trainer_type=trainer)) == ours
    assert settings_of(with_entry() | {"default_settings": {"trainer_type": trainer}}) == ours
    assert settings_of({"default_settings": {"trainer_type": trainer}}) == ours
    assert settings_of(with_entry(trainer_type="dqn"), overrides={"trainer_type": trainer}) == ours
    assert (
        read_config(with_entry(trainer_type="dqn")).settings_with("Side", {"trainer_type": trainer}) == ours
    )
    assert caplog.text == ""


@pytest.mark.parametrize(
    "config",
    [
        with_entry(),
        {"default_settings": {}},
        {"default_settings": {"max_steps": 500_000}, "behaviors": {"side": {"trainer_type": "sac"}}},
        {"behaviors": {"Side": {}, "Other": {"trainer_type": "dqn"}}},
    ],
)
def test_no_trainer_type_means_ppo(config):
    assert settings_of(config) == settings_of(with_entry(trainer_type="fast_ppo"))


@pytest.mark.parametrize(
    ("written", "meant", "logged"),
    [
        ({"network_settings": {"use_recurrent": True}}, {}, "use_recurrent is set aside"),
        ({"network_settings": {"hiden_units": 8}}, {}, "Did you mean 'hidden_units'?"),
        ({"network_settings": {"normalize": None}}, {}, "None is taken as False"),
        ({"network_settings": {"num_layers": 0}}, {"network_settings": {"num_layers": 1}}, "taken as 1"),
        ({"self_play": {"swap_steps": 0, "elo": 1}}, {"self_play": {}}, "0 is taken as 2000"),
        ({"keep_checkpoints": -1}, {"keep_checkpoints": 0}, "-1 is taken as 0"),
        ({"time_horizon": 12.5}, {"time_horizon": 12}, "12.5 is taken as 12"),
        ({"hyperparameters": {"learning_rate": 0}}, {"hyperparameters": {"learning_rate": 1e-10}}, "1e-10"),
        ({"hyperparameters": {"buffer_size": 100}}, {"hyperparameters": {"buffer_size": 1024}}, "raised to"),
    ],
)
def test_what_only_stock_takes_is_mended_and_logged(written, meant, logged, caplog):
    assert settings_of(with_entry(**written)) == settings_of(with_entry(trainer_type="fast_ppo", **meant))
    assert logged in caplog.text


@pytest.mark.parametrize("trainer", ["sac", "fast_sac"])
def test_stocks_idioms_work_under_both_names(trainer, caplog):
    keys = {"hyperparameters": {"init_entcoef": 0}, "self_play": {"team_change": 0}, "max_steps": "2e31"}
    settings = settings_of(with_entry(trainer_type=trainer, **keys))
    assert (settings.hyperparameters.init_entcoef, settings.hyperparameters.tune_entcoef) == (1e-10, False)
    assert (settings.self_play.turn_steps, settings.max_steps) == (100_000, NO_LIMIT)
    assert [word for word in ("init_entcoef", "team_change", "max_steps") if word not in caplog.text] == []


@pytest.mark.parametrize("hosted", [False, True])
@pytest.mark.parametrize("trainer", ["fast_ppo", "auto"])
def test_under_our_names_an_ignored_key_is_set_aside_and_a_typo_is_refused(trainer, hosted, caplog):
    def read(**network):
        return read_config(with_entry(trainer_type=trainer, network_settings=network), hosted=hosted)

    assert read(use_recurrent=True, memory_size=8, num_layers=0).parsed == read(num_layers=0).parsed
    assert "use_recurrent is set aside" in caplog.text
    for key in "hiden_units", "normalise", "layer_sizes":
        with pytest.raises(DojoError, match=f"unknown key '{key}'"):
            read(**{key: 1})


@pytest.mark.parametrize("keys", [{"max_step": 1}, {"hyperparameters": {"batchsize": 1}}])
def test_a_typo_that_stock_refuses_is_refused(keys):
    with pytest.raises(DojoError, match="Did you mean"):
        read_config(with_entry(trainer_type="ppo", **keys))


def test_a_lesson_that_waits_for_no_behavior_is_logged(caplog):
    settings_of(with_entry() | curriculum(1, 2, behavior="Sid"))
    assert "would never end" in caplog.text


def test_of_a_key_that_is_given_twice_the_last_wins(tmp_path, caplog):
    (path := tmp_path / "twice.yaml").write_text("default_settings:\n max_steps: 1\n max_steps: 2")
    assert settings_of(path).max_steps == 2
    assert "is given again in line 3" in caplog.text


@pytest.mark.parametrize("key", ["force", "resume", "inference"])
def test_stocks_record_starts_a_new_run_and_replaces_none(tmp_path, key):
    for name in ("configuration.yaml", "mine.yaml"):
        (tmp_path / name).write_text(yaml.safe_dump(with_entry() | {"checkpoint_settings": {key: True}}))
    assert not getattr(read_config(tmp_path / "configuration.yaml").checkpoint_settings, key)
    assert getattr(read_config(tmp_path / "configuration.yaml", {key: True}).checkpoint_settings, key)
    assert getattr(read_config(tmp_path / "mine.yaml").checkpoint_settings, key)


def test_an_override_reaches_listed_and_unlisted_behaviors():
    config = with_entry(hyperparameters={"beta": 0.1, "epsilon": 0.3}) | {"default_settings": {}}
    side, other = (
        settings_of(config, name, overrides={"hyperparameters.beta": 0.2}) for name in ("Side", "B")
    )
    assert (side.hyperparameters.beta, side.hyperparameters.epsilon) == (0.2, 0.3)
    assert (other.hyperparameters.beta, other.hyperparameters.epsilon) == (0.2, 0.2)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--override", "network_settings.hiden_units=8"], "Did you mean 'hidden_units'?"),
        (["--override", "max_steps=[1"], "The value of max_steps is not valid YAML"),
        (["--override", "hyperparameters=3"], "hyperparameters: should hold keys"),
        (["--max-steps", "0"], "max_steps: should be greater than 0"),
        (["--set", "textbook_rewad=1"], "Did you mean 'textbook_reward'?"),
        (["--set", "textbook_reward=much"], "textbook_reward: should be a valid number"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_is_written(tmp_path, monkeypatch, capsys, flags, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.freeze", lambda: None)
    (tmp_path / "stock.yaml").write_text("default_settings: {}")
    assert main(["train", "stock.yaml", "--sim=maze", *flags]) == 1
    assert words in capsys.readouterr().err
    assert not (tmp_path / "results").exists()


def test_a_stock_config_trains_and_the_flags_last_to_a_resume_without_it(tmp_path):
    keys = {"trainer_type": "ppo", "hyperparameters": {"batch_size": 32, "buffer_size": 64}}
    usual = {"sim": "maze", "results_dir": tmp_path, "run_id": "first", "verbose": False}
    flags = {"parameters": {"textbook_reward": 1}, "overrides": {"hyperparameters.beta": 0.01}}
    first = dojo.train({"behaviors": {"Maze": keys}}, max_steps=200, **flags, **usual)
    assert 200 <= first.steps["Maze"] < 300
    assert 400 <= dojo.train(resume=True, max_steps=400, **usual).steps["Maze"] < 500
    recorded = read_config(first.folder / "configuration.yaml")
    settings = recorded.behavior("Maze")
    assert (settings.trainer_type, settings.max_steps, settings.hyperparameters.beta) == (
        "fast_ppo",
        400,
        0.01,
    )
    assert recorded.environment_parameters["textbook_reward"].curriculum[0].value.value == 1
