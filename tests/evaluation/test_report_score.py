"""The report's score is that of `eval`."""

import json

import pytest

import mlagents_dojo as dojo
from dojo_bridge.report.runs import read_runs
from dojo_bridge.report.scores import run_score
from dojo_trainers.core.statistics import GROUP_REWARD
from tests.evaluation import models
from tests.report.results import write_events
from tests.runs.commands import sim
from tests.runs.games import Shared


@pytest.fixture
def folder(tmp_path):
    """A run whose model earns its group 3 in every episode."""
    write_events(tmp_path / "Side", 1000, [(100, 2, 0.0)])
    models.table([[30, 0], [0, 30]]).save(tmp_path / "Side.onnx")
    (tmp_path / "configuration.yaml").write_text("environment_parameters: {pay: 3}")
    (tmp_path / "run_logs").mkdir()
    return tmp_path


def test_a_model_is_played_as_it_trained(folder):
    assert run_score(*read_runs([folder]), sim(Shared), best=False).mean == 3


def test_a_saved_score_counts_the_groups_reward_once(folder):
    model = str(folder / "Side.onnx")
    apart = {"model": model, "mean_reward": 0, "stats": {GROUP_REWARD: 3}}  # as release 0.2.0 wrote it
    for saved in apart, dojo.evaluate(model, sim=sim(Shared)).as_json():
        (folder / "run_logs/evaluation.json").write_text(json.dumps(saved))
        assert run_score(*read_runs([folder]), None, best=False).mean == 3
