from contextlib import closing

import pytest

import mlagents_dojo as dojo
from dojo_bridge.training.workers.worker import RolloutWorker
from tests.runs.commands import Project, sim
from tests.workers.threads import Cluster


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr("dojo_bridge.training.workers.pool.open_cluster", cluster := Cluster())
    monkeypatch.setattr(RolloutWorker, "_adopt_process", lambda worker: None)  # its log is the test's
    return cluster


@pytest.fixture
def train(cluster, tmp_path):
    def train(config, *games, **keywords):
        usual = {"workers": 2, "agents": 16, "seed": 1, "run_id": "run", "verbose": False, "threads": 1}
        return dojo.train(config, sim=list(map(sim, games)), results_dir=str(tmp_path), **usual | keywords)

    return train


@pytest.fixture
def project(tmp_path):
    with closing(Project(tmp_path)) as project:
        yield project
