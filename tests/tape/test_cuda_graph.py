"""Tapes on a real GPU."""

import pytest
import torch
from torch import nn

from dojo_trainers import tape
from dojo_trainers.tape import taped
from dojo_trainers.tape.cuda_graph import CudaGraph
from tests.device import DEVICE
from tests.tasks import Cue
from tests.training import quick_entry, score, train

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def log(caplog):
    caplog.set_level("INFO", tape.__name__)


@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize("trainer_type", ["dqn", "fast_ppo", "fast_sac", "fast_poca"])
def test_acting_and_updates_are_graphs_and_learn(tmp_path, trainer_type, threaded, plays, caplog):
    run = train(Cue, quick_entry(trainer_type, threaded=threaded), tmp_path)
    assert "Actor.decide runs as a CUDA graph." in caplog.messages
    assert f"{type(run.learner).__name__}.update runs as a CUDA graph." in caplog.messages
    assert "runs in PyTorch" not in caplog.text
    assert len(plays) > run.learner.updates
    assert score(run.folder.model, Cue) == 1


@pytest.mark.parametrize(("device", "kind"), [("cpu", "machine code"), (DEVICE, CudaGraph.KIND)])
@pytest.mark.parametrize("trainer_type", ["dqn", "fast_ppo", "fast_sac"])
def test_tapes_are_made_where_cuda_is_the_default(
    tmp_path, trainer_type, device, kind, plays, monkeypatch, caplog
):
    """As it is under mlagents-learn."""
    monkeypatch.setattr("tests.training.DEVICE", device)
    with torch.device(DEVICE):
        run = train(Cue, quick_entry(trainer_type), tmp_path)
    assert f".update runs as {kind}" in caplog.text
    assert "runs in PyTorch" not in caplog.text
    assert score(run.folder.model, Cue) == 1


def test_a_broken_capture_warns_and_leaves_the_gpu_fit_for_work(plays, caplog):
    layer, values = nn.Linear(1, 1, device=DEVICE), torch.arange(4.0, device=DEVICE)
    # histc reads its range back from the GPU, which no capture allows.
    counted = taped(lambda layer, values: [values.histc(2), torch.rand_like(values)])
    for _ in range(4):
        assert counted(layer, values)[0].tolist() == [2, 2]
    [record] = caplog.records
    assert record.levelname == "WARNING"
    assert "runs in PyTorch, as making its tape failed" in record.message
    assert not plays

    doubled = taped(lambda layer, values: [2 * values])
    assert [doubled(layer, values + shift)[0][0].item() for shift in range(4)] == [0, 2, 4, 6]
    assert len(plays) == 2
