"""Configs and flags: what is refused and in which words, and what is only logged."""

import os
from pathlib import Path

import pytest
import yaml
from mlagents.trainers.settings import TrainerSettings

from dojo_bridge.training.options import run_options
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.errors import DojoError
from dojo_trainers.plugin.settings import behavior_settings
from tests.runs.commands import DIRECT, LEARN, ROOT
from tests.runs.games import Side
from tests.runs.setups import config_of, curriculum, side_config
from tests.tasks import Aim, Mixed
from tests.training import TRAINERS, quick_entry


@pytest.fixture(autouse=True)
def no_default_settings_left_behind(monkeypatch):
    monkeypatch.setattr(TrainerSettings, "default_override", None)


def settings_of(config, name="Side"):
    return behavior_settings(name, run_options(config, {}).behaviors[name], config)


def with_entry(**keys):
    return {"behaviors": {"Side": {"trainer_type": "dqn", **keys}}}


REFUSED = {
    "upgrade_config": {"default": {"trainer": "ppo"}},
    "unknown key 'behaviours'. Did you mean 'behaviors'?": {"behaviours": {}},
    "has no behaviors": {"debug": True},
    "unknown key 'max_step'. Did you mean 'max_steps'?": with_entry(max_step=1),
    "hyperparameters: unknown key 'batchsize'. Did you mean 'batch_size'?": side_config(batchsize=1),
    "network_settings: unknown key 'hiden_units'": side_config(network={"hiden_units": 1}),
    "memory: unknown key 'size'": side_config(network={"memory": {"size": 2}}),
    "normalize: should be a valid boolean": side_config(network={"normalize": "flase"}),
    "learning_rate: should be greater than 0": side_config(learning_rate=-1),
    "batch_size 5000 is above buffer_size 4000": side_config(batch_size=5000),
    "buffer_init_steps 5000 is above buffer_size 4000": side_config(buffer_init_steps=5000),
    "even_checkpoints needs a keep_checkpoints": side_config(even_checkpoints=True, keep_checkpoints=0),
    "Change it to fast_ppo": with_entry(trainer_type="ppo"),
    "Change it to fast_sac": with_entry(trainer_type="sac"),
    "poca. Run this config with mlagents-learn": with_entry(trainer_type="poca"),
    "Did you mean 'fast_ppo'?": with_entry(trainer_type="fastppo"),
    "Did you mean 'dqn'?": {"behaviors": {"A": {"trainer_type": "dqn"}, "B": {"trainer_type": "DQN"}}},
    "environment_parameters.pay: should be a valid number": with_entry() | curriculum(1, "much"),
    "does not support curiosity": with_entry(reward_signals={"curiosity": {}}),
    "does not support gail": with_entry(reward_signals={"gail": {"demo_path": "a"}}),
    "does not support rnd": with_entry(reward_signals={"rnd": {}}),
    "does not support behavioral_cloning": with_entry(behavioral_cloning={"demo_path": "a"}),
    "engine_settings.no_graphics: should be a valid boolean": with_entry()
    | {"engine_settings": {"no_graphics": "flase"}},
    "env_settings.env_args: should be a valid list": with_entry() | {"env_settings": {"env_args": "--fast"}},
    "debug: should be a valid boolean": with_entry() | {"debug": "flase"},
    "32 bits": with_entry() | {"env_settings": {"seed": 2**31}},
    "environment_parameters: should hold keys": with_entry() | {"environment_parameters": ["pay"]},
    "unknown key 'treshold'. Did you mean 'threshold'?": with_entry() | curriculum(1, 2, treshold=1),
    "require_reset: should be a valid boolean": with_entry() | curriculum(1, 2, require_reset="flase"),
    "would never end, as it waits for the behavior 'Sid'": with_entry() | curriculum(1, 2, behavior="Sid"),
    "as it waits for the behavior 'Sde'": with_entry()
    | curriculum(1, 2, behavior="Sde")
    | {"default_settings": {"max_steps": 10}},
    "memory_size 7 should be even": side_config(network={"memory": {"memory_size": 7}}),
    "sequence_length 65 is above batch_size 64": side_config(network={"memory": {"sequence_length": 65}}),
    "pay.curriculum: List should have at least 1 item": with_entry() | curriculum(),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_bad_config_is_refused_before_anything_starts(words):
    with pytest.raises(DojoError) as refusal:
        run_options(REFUSED[words], {})
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (side_config(network={"hiden_units": 1}), "unknown key 'hiden_units'"),
        (side_config(double="flase"), "double: should be a valid boolean"),
        (side_config() | curriculum(1, 2, treshold=1), "unknown key 'treshold'"),
        (side_config(self_play={}, threaded=True), "self_play does not work with threaded"),
    ],
)
def test_mlagents_learn_refuses_what_its_own_parser_lets_through(project, config, words):
    assert words in project.refusal(LEARN, config, games=[Side])
    assert project.results(Side).saved_files() == {}


def test_dqn_refuses_continuous_actions(project, driver):
    refusal = project.refusal(driver, config_of({Aim: quick_entry("dqn")}), games=[Aim])
    assert "only discrete actions" in refusal
    assert "fast_sac" in refusal


def test_a_picture_too_small_for_its_encoder_is_refused(project):
    config = {"default_settings": quick_entry("fast_ppo", network={"vis_encode_type": "nature_cnn"})}
    refusal = project.refusal(DIRECT, config, games=["tests.runs.games:StandIn"])
    assert "vis_encode_type" in refusal
    assert "'camera'" in refusal


def test_a_device_that_is_not_there_is_refused(project, driver):
    refusal = project.refusal(
        driver, config_of({Mixed: quick_entry("dqn")}), "--torch-device=xla", games=[Mixed]
    )
    assert "--torch-device xla is not available" in refusal


@pytest.mark.parametrize("device", ["cuda:99", "meta", "gpu"])
def test_the_direct_bridge_refuses_a_device_before_it_makes_a_folder(project, device):
    assert "is not available" in project.refusal(
        DIRECT, side_config(), f"--torch-device={device}", games=[Side]
    )
    assert not (project.folder / "results").exists()


@pytest.mark.parametrize("defaults", [None, {"max_steps": 10}])
def test_a_behavior_that_the_config_lacks_gets_the_near_name(project, defaults):
    config = {"behaviors": {"Si de": quick_entry("dqn")}, "default_settings": defaults}
    assert "Did you mean 'Si de'?" in project.refusal(DIRECT, config, games=[Side])


def test_a_behavior_that_falls_to_default_settings_is_pointed_out(caplog):
    config = side_config(max_steps=7) | {"default_settings": {"trainer_type": "dqn"}}
    assert settings_of(config, "side").max_steps == 500_000
    assert "side is not under behaviors, and takes default_settings. Did you mean 'Side'?" in caplog.text


def test_default_settings_with_no_trainer_type_bring_none_of_ppos_values(project, driver):
    config = with_entry() | {"default_settings": {"max_steps": 32, "network_settings": {"hidden_units": 8}}}
    project.train(driver, config, games=[Side])
    used = yaml.safe_load(project.results(Side).configuration_file.read_text())["behaviors"]["Side"]
    assert (used["max_steps"], used["network_settings"]["hidden_units"]) == (32, 8)
    assert used["hyperparameters"] == settings_of(with_entry()).hyperparameters.model_dump()


def edit_the_config_as_the_player_starts():
    def edit():
        Path("config.yaml").write_text(yaml.safe_dump(side_config(max_steps=32, batch_size=7)))

    os.register_at_fork(before=edit)


def test_a_config_that_is_edited_before_play_changes_nothing(project):
    project.train(
        LEARN, side_config(max_steps=32), games=[Side], prepare=edit_the_config_as_the_player_starts
    )
    assert "batch_size: 7" in (project.folder / "config.yaml").read_text()
    assert "batch_size: 64" in project.results(Side).configuration_file.read_text()


@pytest.mark.parametrize(
    ("config", "key"),
    [
        (side_config(num_epoch=3), "num_epoch"),
        (side_config("fast_ppo", tau=0.1), "tau"),
        (side_config(time_horizon=5), "time_horizon"),
        (side_config(priority_exponent=0.1), "priority_exponent"),
        (side_config(layer_norm=True, layer_sizes=[]), "layer_norm"),
        (side_config(even_checkpoints=True, checkpoint_interval=9), "checkpoint_interval"),
    ],
)
def test_a_key_without_effect_is_logged(caplog, config, key):
    settings_of(config)
    assert f"Side: {key} has no effect" in caplog.text


def test_quoted_words_mean_what_they_say():
    quoted = side_config(threaded="false", even_checkpoints="no", network={"normalize": "false"})
    assert settings_of(quoted) == settings_of(side_config())


def test_a_parameter_may_be_a_quoted_number():
    config = with_entry() | curriculum("1", "2.5")
    config["environment_parameters"]["size"] = "3"
    parameters = run_options(config, {}).environment_parameters
    assert [lesson.value.value for each in parameters.values() for lesson in each.curriculum] == [1, 2.5, 3]


def test_a_behavior_name_that_is_a_path_is_refused():
    with pytest.raises(DojoError, match="cannot be a folder's"):
        settings_of({"default_settings": {"trainer_type": "dqn"}}, "Red/Blue")


def test_a_number_can_name_a_behavior_or_a_run():
    config = {"behaviors": {2048: quick_entry("dqn")}, "checkpoint_settings": {"run_id": 7}}
    assert settings_of(config, "2048").max_steps == 2000
    assert run_options(config, {}).checkpoint_settings.run_id == "7"


def test_the_default_warm_up_shrinks_to_fit_a_small_replay():
    assert (
        settings_of(with_entry(hyperparameters={"buffer_size": 500})).hyperparameters.buffer_init_steps == 500
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_as_a_clean_one(tmp_path, encoding):
    text = "behaviors:\n Side:\n  trainer_type: dqn\n  summary_freq: 1e4\n  hyperparameters:\n   tau: 3e-4\n"
    (tmp_path / "saved.yaml").write_text(text, encoding, newline="\r\n")
    clean = with_entry(summary_freq=10_000, hyperparameters={"tau": 0.0003})
    assert settings_of(read_yaml(tmp_path / "saved.yaml")) == settings_of(clean)


@pytest.mark.parametrize(
    ("text", "words"), [("a: 1\na: 2", "'a' is given twice"), ("a: [", "line 1"), ("", "holds no settings")]
)
def test_a_file_that_is_no_config_is_refused(tmp_path, text, words):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(DojoError, match=words):
        read_yaml(tmp_path / "bad.yaml")


EXAMPLES = sorted(set((ROOT / "config").rglob("*.yaml")) - {ROOT / "config/sweep.yaml"})


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_key_of_an_example_has_an_effect(path, caplog):
    config = read_yaml(path)
    for name in config.get("behaviors", ["Any"]):
        assert settings_of(config, name).trainer_type in TRAINERS
    assert caplog.text == ""


def test_flags_win_over_the_config():
    config = read_yaml(ROOT / "config/dqn.yaml") | {"env_settings": {"seed": 1, "num_areas": 3}}
    environment = run_options(config, {"seed": 2}).env_settings
    assert (environment.seed, environment.num_areas) == (2, 3)


@pytest.mark.skipif(
    "DOJO_SAMPLES" not in os.environ, reason="DOJO_SAMPLES names no folder of others' configs"
)
@pytest.mark.parametrize("trainer", TRAINERS)
def test_other_peoples_configs_train_with_one_word_changed(project, trainer):
    paths = sorted(Path(os.environ["DOJO_SAMPLES"], "configs").glob("*.yaml"))
    assert paths
    for path in paths:
        config = read_yaml(path)
        entries = [*config["behaviors"].values(), *filter(None, [config.get("default_settings")])]
        for entry in entries:
            entry["trainer_type"] = trainer
        signals = {signal for entry in entries for signal in entry.get("reward_signals", ())} - {"extrinsic"}
        if signals or any("behavioral_cloning" in entry for entry in entries):
            with pytest.raises(DojoError, match=r"does not support (curiosity|gail|rnd|behavioral_cloning)"):
                run_options(config, {})
            continue

        name, entry = next(iter(config["behaviors"].items()))
        sizes = settings_of(config, name).hyperparameters
        on_policy = trainer in ("reinforce", "fast_ppo")
        first_update = sizes.buffer_size if on_policy else max(sizes.batch_size, sizes.buffer_init_steps)
        if on_policy and first_update > 20_480:  # a replay's size would take minutes as a rollout's
            entry["hyperparameters"]["buffer_size"] = first_update = 2048
        game = f"tests.runs.games:StandIn_{name}"
        project.train(DIRECT, config, games=[game], agents=first_update // 16 + 2, run_id=path.stem)
        results = project.results(name, path.stem)
        assert results.model.exists()
        assert results.checkpoint.progress["updates"] > 0
