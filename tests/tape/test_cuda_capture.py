"""What can be shown of CUDA graphs without a GPU, with a stand-in that captures operations on the CPU."""

from contextlib import nullcontext
from unittest.mock import Mock

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from dojo_trainers import tape
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.tape import taped
from dojo_trainers.tape.cuda_graph import CudaGraph
from dojo_trainers.tape.recording import tensors_in, with_tensors
from tests.networks.actors import CAMERA, CPU, VECTOR, new_learner, random_experience


class StandInGraph(TorchDispatchMode):
    """As on a GPU, a capture changes no tensor, and a replay writes where the capture's results lay."""

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def capture_begin(self, capture_error_mode):
        self.launches = []
        self.__enter__()

    def capture_end(self):
        self.__exit__(None, None, None)

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        given = args, kwargs or {}
        if function.overloadpacket.__name__ in ("empty", "set_"):
            return function(*args, **given[1])
        args, kwargs = with_tensors(given, torch.clone) if function._schema.is_mutable else given
        results = function(*args, **kwargs)
        self.launches.append((function, *given, results))
        return results

    @torch.no_grad()
    def replay(self):
        for function, args, kwargs, places in self.launches:
            for place, result in zip(tensors_in(places), tensors_in(function(*args, **kwargs)), strict=True):
                place.copy_(result)


@pytest.fixture(autouse=True)
def stand_in(monkeypatch, caplog):
    caplog.set_level("INFO", tape.__name__)
    monkeypatch.setattr(tape._Tapes, "_program", lambda _, recording: CudaGraph(recording, CPU))
    parts = {"CUDAGraph": StandInGraph, "stream": nullcontext, "Stream": Mock(), "synchronize": Mock()}
    for name, part in parts.items():
        monkeypatch.setattr(torch.cuda, name, part)


@pytest.mark.parametrize("trainer_type", ["dqn", "fast_ppo", "fast_sac"])
def test_a_captured_update_learns_what_pytorch_does(trainer_type, plays, monkeypatch, caplog):
    spec = BehaviorSpec((CAMERA, VECTOR), 0 if trainer_type == "dqn" else 2, (3, 2))
    keys = {"batch_size": 8, "bfloat16": False}
    keys |= {} if trainer_type == "fast_ppo" else {"buffer_init_steps": 0, "steps_per_update": 2}
    experience = random_experience(new_learner(trainer_type, spec, **keys).actor, [16, 8])
    assert caplog.messages == ["Actor.decide runs as a CUDA graph."]

    def weights_after_learning():
        learner = new_learner(trainer_type, spec, **keys)
        learner.learn(experience, 100)
        return learner.optimiser.weights

    plays.clear()
    weights = weights_after_learning()
    assert len(plays) > 4
    monkeypatch.setenv(tape.SWITCH, "1")
    torch.testing.assert_close(weights, weights_after_learning())


def test_a_broken_capture_warns_and_is_followed_by_one_that_ends_well(plays, monkeypatch, caplog):
    errors, end = [None, RuntimeError("the capture was invalidated")], StandInGraph.capture_end

    def capture_end(graph):
        end(graph)
        if error := errors.pop():
            raise error

    monkeypatch.setattr(StandInGraph, "capture_end", capture_end)
    layer, doubled = nn.Identity(), taped(lambda layer, values: [2 * values])
    assert [doubled(layer, torch.tensor(float(value)))[0] for value in range(4)] == [0, 2, 4, 6]
    assert not errors
    assert not plays
    [record] = caplog.records
    assert record.levelname == "WARNING"
    assert "runs in PyTorch, as its tape failed with RuntimeError('the capture was" in record.message
