"""Settings under the real commands."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from dojo_bridge.evaluation.policies import RandomPolicy
from dojo_trainers.config.run_config import read_config
from dojo_trainers.config.yaml_file import read_yaml
from tests.rewards.demos import all_signals, record
from tests.runs.commands import DIRECT, LEARN
from tests.runs.games import Side, StandIn
from tests.runs.setups import config_of, curriculum, side_config
from tests.tasks import Aim, Cue, Mixed
from tests.training import TRAINERS, quick_entry


class EmptyBranch(Side):
    spec = replace(Side.spec, branches=(2, 0))


def test_a_branch_of_no_actions_is_refused(project, driver):
    refusal = project.refusal(driver, side_config(), games=[EmptyBranch])
    assert "branch" in refusal.lower()


def test_a_lesson_that_waits_for_a_misspelt_behavior_is_refused(project, driver):
    config = {"default_settings": quick_entry("dqn")} | curriculum(1, 2, behavior="side")
    assert "Write 'Side' in the config" in project.refusal(driver, config, games=[Side])
    assert project.results(Side).saved_files() == {}


class Best(Side):
    spec = replace(Side.spec, behavior="Side-best")


def test_behaviors_that_would_share_a_model_file_are_refused(project, driver):
    refusal = project.refusal(driver, {"default_settings": quick_entry("dqn")}, games=[Side, Best])
    assert "would both write Side-best.onnx" in refusal
    assert project.results(Side).saved_files() == {}


def test_a_run_id_outside_the_results_is_refused(project, driver):
    assert "run_id: should name a folder" in project.refusal(driver, side_config(), games=[Side], run_id="..")
    assert not (project.folder / "run_logs").exists()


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


def edit_the_config_as_the_player_starts():
    def edit():
        Path("config.yaml").write_text(yaml.safe_dump(side_config(max_steps=32, batch_size=7)))

    os.register_at_fork(before=edit)


@pytest.mark.plugin
@pytest.mark.posix
def test_a_config_that_is_edited_before_play_changes_nothing(project):
    project.train(
        LEARN, side_config(max_steps=32), games=[Side], prepare=edit_the_config_as_the_player_starts
    )
    assert "batch_size: 7" in (project.folder / "config.yaml").read_text()
    assert "batch_size: 64" in project.results(Side).configuration_file.read_text()


@pytest.mark.skipif(
    "DOJO_SAMPLES" not in os.environ, reason="DOJO_SAMPLES names no folder of others' configs"
)
@pytest.mark.parametrize("trainer", TRAINERS)
def test_other_peoples_configs_train_with_one_word_changed(project, trainer):
    paths = sorted(Path(os.environ["DOJO_SAMPLES"], "configs").glob("*.yaml"))
    assert paths
    demo_path = record(StandIn, project.folder, lambda _: RandomPolicy(0), episodes=16)
    for path in paths:
        config = read_yaml(path)
        entries = [*config["behaviors"].values(), *filter(None, [config.get("default_settings")])]
        for entry in entries:
            entry["trainer_type"] = trainer
            for keys in entry.get("reward_signals", {}).get("gail"), entry.get("behavioral_cloning"):
                if keys is not None:
                    keys["demo_path"] = demo_path

        name, entry = next(iter(config["behaviors"].items()))
        sizes = read_config(config).behavior(name).hyperparameters
        on_policy = trainer in ("reinforce", "fast_ppo")
        first_update = sizes.buffer_size if on_policy else max(sizes.batch_size, sizes.buffer_init_steps)
        if on_policy and first_update > 20_480:  # a replay's size would take minutes as a rollout's
            entry["hyperparameters"]["buffer_size"] = first_update = 2048
        game = f"tests.runs.games:StandIn_{name}"
        project.train(DIRECT, config, games=[game], agents=first_update // 16 + 2, run_id=path.stem)
        results = project.results(name, path.stem)
        assert results.model.exists()
        assert results.checkpoint.progress["updates"] > 0


@pytest.mark.plugin
def test_every_signal_and_cloning_train_under_mlagents_learn_with_the_stock_statistics(project):
    path = record(Cue, project.folder)
    keys = {"reward_signals": all_signals(path), "behavioral_cloning": {"demo_path": path}}
    entry = quick_entry("fast_ppo", max_steps=400, summary_freq=320, **keys)
    project.train(LEARN, {"behaviors": {"Cue": entry}}, games=[Cue])
    results, signals = project.results(Cue), ("Extrinsic", "Curiosity", "Rnd", "Gail")
    names = {f"Policy/{signal} {what}" for signal in signals for what in ("Reward", "Value Estimate")}
    assert names | {"Losses/Pretraining Loss", "Losses/GAIL KL Loss"} <= results.statistics().keys()
    recorded = read_config(results.configuration_file).behavior("Cue")
    assert (
        recorded.reward_signals == read_config({"behaviors": {"Cue": entry}}).behavior("Cue").reward_signals
    )
