"""The default device of a machine with CUDA. Its GPU is only claimed to be there, so any use of it fails."""

import os
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.run import device, start
from tests.runs.commands import LEARN
from tests.runs.games import Side
from tests.runs.setups import config_of, side_config
from tests.tasks import Cue, Mixed
from tests.training import quick_entry
from tests.training import start as start_run

VECTOR, CAMERA = Sensor("vector", (20,)), Sensor("camera", (3, 84, 84))


def claim_a_gpu():
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    torch.cuda.is_available = lambda: True


def claim_a_gpu_and_keep_it_the_default():
    """As beside a stock trainer."""
    claim_a_gpu()
    torch.set_default_device("cuda")
    torch.set_default_device = lambda _: None


def settings_of(trainer_type="fast_ppo", layers=2, units=128, **keys):
    network = {"num_layers": layers, "hidden_units": units} | keys.pop("network", {})
    entry = {"trainer_type": trainer_type, "network_settings": network, "hyperparameters": keys}
    return parse_behavior("Test", entry)


@pytest.mark.parametrize(
    ("sensor", "count"),
    [
        (VECTOR, 20 * 128 + 128 * 128),
        (CAMERA, 20 * 20 * 16 * 3 * 8 * 8 + 9 * 9 * 32 * 16 * 4 * 4 + 9 * 9 * 32 * 128 + 2 * 128 * 128),
    ],
)
def test_the_multiplications_of_a_decision(sensor, count):
    counted = device.multiplications(BehaviorSpec((sensor,), 2), settings_of())
    assert counted == (0, pytest.approx(count, abs=800))  # the biases and the head count too


@pytest.mark.parametrize(
    ("sensor", "keys", "training", "quickest"),
    [
        (VECTOR, {}, True, "cpu"),
        (VECTOR, {"layers": 3, "units": 512}, True, "cpu"),
        (VECTOR, {"layers": 3, "units": 512, "num_epoch": 8}, True, "cuda"),
        (VECTOR, {"layers": 3, "units": 1024}, True, "cuda"),
        (VECTOR, {"network": {"memory": {"memory_size": 128}}}, True, "cpu"),
        (VECTOR, {"network": {"memory": {"memory_size": 1024}}}, True, "cuda"),
        (VECTOR, {"trainer_type": "fast_sac", "units": 256, "batch_size": 256}, True, "cpu"),
        (VECTOR, {"trainer_type": "fast_sac", "layers": 3, "units": 512}, True, "cuda"),
        (Sensor("entities", (20, 6), entities=True), {}, True, "cuda"),
        (Sensor("grid", (4, 20, 20)), {}, True, "cpu"),
        (CAMERA, {}, True, "cuda"),
        (CAMERA, {"trainer_type": "dqn"}, True, "cuda"),
        (CAMERA, {"trainer_type": "auto"}, True, "cpu"),
        (Sensor("camera", (3, 128, 128), picture=True), {"trainer_type": "auto"}, True, "cuda"),
        (CAMERA, {"pretrained_encoders": {"camera": "encoder.pt"}}, True, "cpu"),
        (CAMERA, {}, False, "cpu"),
    ],
)
def test_only_a_large_network_gets_the_gpu(sensor, keys, training, quickest, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(device, "_fault_of", lambda name: None)
    random_state = torch.get_rng_state()
    assert device.quickest_device(BehaviorSpec((sensor,), 2), settings_of(**keys), training) == quickest
    assert torch.get_rng_state().equal(random_state)


@pytest.mark.parametrize(
    ("keys", "size"),
    [
        ({}, 32),
        ({"batch_size": 64}, 64),
        ({"hidden_sensors": ["camera"]}, 128),
        ({"pretrained_encoders": {"camera": "encoder.pt"}}, 128),
    ],
)
def test_the_estimate_has_the_batch_that_auto_takes_for_what_it_stores(keys, size):
    assert device._batch_size(BehaviorSpec((CAMERA, VECTOR), 2), settings_of("auto", **keys)) == size


def test_a_card_that_holds_tensors_but_has_no_kernels_is_found_out():
    class NoKernels(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            if any(isinstance(each, torch.Tensor) for each in args):
                raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")
            return operation(*args, **(kwargs or {}))

    device.check_device("cpu:0")
    with NoKernels(), pytest.raises(DojoError, match=r"cpu:0 is not available: CUDA error: .* available$"):
        device.check_device("cpu:0")


def test_a_small_network_never_touches_the_gpu(project, driver):
    output = project.train(driver, side_config(max_steps=640), games=[Side], prepare=claim_a_gpu)
    assert "Side: dqn on cpu" in output
    assert "should be quicker on the CPU" in output
    assert "Actor.decide runs in PyTorch" not in output


@pytest.mark.plugin
def test_it_does_not_where_mlagents_makes_cuda_the_default_of_pytorch(project):
    config = side_config("fast_ppo", max_steps=2000)
    output = project.train(LEARN, config, games=[Side], prepare=claim_a_gpu_and_keep_it_the_default)
    assert "Ppo.update runs as machine code" in output


def test_a_large_network_falls_back_from_a_gpu_that_does_not_work_and_says_why(project, driver):
    entry = quick_entry("fast_ppo", max_steps=64, network={"hidden_units": 1024, "num_layers": 4})
    output = project.train(driver, config_of({Mixed: entry}), games=[Mixed], prepare=claim_a_gpu)
    assert f"The CPU is used, as PyTorch {torch.__version__} cannot run on this GPU: " in output
    assert "Mixed: fast_ppo on cpu" in output
    assert "--torch-device" not in output


def test_a_gpu_that_was_asked_for_is_never_swapped_for_the_cpu(project, driver):
    config = side_config() | {"torch_settings": {"device": "cuda"}}
    assert "cuda is not available" in project.refusal(driver, config, games=[Side], prepare=claim_a_gpu)


@pytest.mark.parametrize(("threaded", "acting"), [(False, "meta"), (True, "cpu")])
def test_beside_a_learners_thread_agents_act_on_the_cpu(threaded, acting, monkeypatch):
    monkeypatch.setattr(start, "check_device", lambda name: None)
    settings = parse_behavior("Test", quick_entry("fast_ppo", threaded=threaded))
    learner = start.build_learner(BehaviorSpec((VECTOR,), 2), settings, start.Launch(device="meta"))
    assert (learner.device.type, learner.acting_device.type) == ("meta", acting)


@pytest.mark.parametrize("fault", [DojoError, torch.OutOfMemoryError])
def test_a_gpu_that_is_too_small_is_left_unless_it_was_asked_for(fault, monkeypatch, caplog):
    def require_room(networks, *sizes):
        if networks.device.type != "cpu":
            raise fault("no room")

    monkeypatch.setattr(start, "check_device", lambda name: None)
    monkeypatch.setattr(start, "quickest_device", lambda *case: "meta")
    monkeypatch.setattr("dojo_trainers.algorithms.learner.require_batch_memory", require_room)
    case = BehaviorSpec((VECTOR,), 2), settings_of()
    with pytest.raises(fault, match="no room"):
        start.build_learner(*case, start.with_device(start.Launch(device="meta"), *case))
    learner = start.build_learner(*case, start.with_device(start.Launch(device=device.QUICKEST), *case))
    assert learner.device.type == "cpu"
    assert "too little free memory" in caplog.text


def test_on_mps_a_run_has_no_thread(tmp_path, monkeypatch, caplog):
    task = start.Task
    monkeypatch.setattr(start, "check_device", lambda name: None)
    monkeypatch.setattr(start, "Task", lambda **keys: replace(task(**keys), device="cpu"))
    run = start_run(Cue(4, 0), quick_entry("dqn", threaded=True), tmp_path, device="mps")
    assert run.actor is run.learner.actor
    assert "threaded has no effect on mps" in caplog.text
