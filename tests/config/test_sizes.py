"""Sizes that cannot fit in memory are refused before they are allocated."""

from dataclasses import replace

import pytest

import mlagents_dojo as dojo
from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.results.checkpoint import Checkpoint
from dojo_trainers.run.start import Launch, build_learner
from dojo_trainers.storage import network_budget
from tests.rewards.demos import record
from tests.tasks import Cue
from tests.training import QUICK

SPEC = BehaviorSpec((Sensor("vector", (8,)),), 0, (3,))
WIDE = {"network_settings": {"hidden_units": 100_000}}
TOO_LARGE = {
    "wide": WIDE,
    "deep": {"network_settings": {"num_layers": 10**10}},
    "both": {"network_settings": {"num_layers": 1000, "hidden_units": 1000}},
    "layer_sizes": {"hyperparameters": {"layer_sizes": [10**10]}},
    "memory": {
        "network_settings": {"memory": {"memory_size": 10**6}},
        "hyperparameters": {"memory_traces": False},
    },
    "signal": {"reward_signals": {"rnd": {"encoding_size": 10**5}}},
    "batch": {"hyperparameters": {"batch_size": 10**6, "buffer_size": 10**6}},
}


@pytest.fixture(autouse=True)
def one_gigabyte_free(monkeypatch):
    monkeypatch.setattr(network_budget, "available_bytes", lambda: 10**9)


def build(trainer, spec=SPEC, **entry):
    return build_learner(spec, parse_behavior("A", {"trainer_type": trainer, **entry}), Launch())


@pytest.mark.parametrize("trainer", QUICK)
@pytest.mark.parametrize("case", TOO_LARGE)
def test_by_every_trainer(trainer, case):
    with pytest.raises(
        DojoError, match=r"MB of memory, and 1,000 MB is free|1000, as each layer takes memory"
    ):
        build(trainer, **TOO_LARGE[case])


@pytest.mark.parametrize(
    "keys", [{"critic_layer_sizes": [10**5] * 2}, {"n_step": 10**9}, {"steps_per_burst": 10**10}]
)
def test_in_the_keys_of_one_trainer(keys):
    with pytest.raises(DojoError, match=rf"MB of memory.*{next(iter(keys)).removeprefix('critic_')}"):
        build("fast_sac", hyperparameters=keys)


@pytest.mark.parametrize("trainer", QUICK)
def test_the_defaults_fit_with_a_camera(trainer):
    camera = replace(SPEC, sensors=(Sensor("camera", (3, 36, 36)),))
    assert build(trainer, camera, hyperparameters={"buffer_size": 2048}).updates == 0


def test_by_clone(tmp_path):
    config = {"default_settings": {"trainer_type": "fast_ppo", **WIDE}}
    with pytest.raises(DojoError, match="MB of memory"):
        dojo.clone(record(Cue, tmp_path), tmp_path / "a.onnx", config=config)


def test_in_a_checkpoint_that_claims_them(tmp_path):
    checkpoint = Checkpoint.of(build("dqn"), "A", "dqn", 0)
    checkpoint.blueprint["network"]["hidden_units"] = 100_000
    (tmp_path / "a.pt").write_bytes(checkpoint.encode())
    with pytest.raises(DojoError, match=r"checkpoint's network would need at least [\d,]+ MB of memory"):
        dojo.export(tmp_path / "a.pt")
