"""Which trials run when, with threads for actors and made-up progress for training."""

import time

import pytest

from dojo_bridge.cluster.files import FilePiece
from dojo_bridge.cluster.interface import ActorLostError
from dojo_bridge.sweep.folder import SweepFolder
from dojo_bridge.sweep.record import Sweep, Trial
from dojo_bridge.sweep.resources import Resources
from dojo_bridge.sweep.scheduler import Scheduler
from dojo_bridge.sweep.search import Search
from dojo_bridge.sweep.trial import TrialProgress
from dojo_trainers.core.errors import DojoError
from tests.sweep.sweeps import RATE, make_plan
from tests.workers.threads import Cluster


def scores_one(job, node):
    yield TrialProgress(node, {}, [])
    yield TrialProgress(node, {}, [], Trial(score=1))


@pytest.fixture
def schedule(tmp_path, monkeypatch):
    def schedule(trial=scores_one, cluster=None, resources=None, **keys):
        monkeypatch.setattr("dojo_bridge.sweep.scheduler.open_cluster", cluster or Cluster())
        monkeypatch.setattr("dojo_bridge.sweep.trial.run_trial", trial)
        folder = SweepFolder(tmp_path / "results")
        Scheduler(Search(Sweep(plan=make_plan(tmp_path, **keys))), folder, resources or Resources()).run()
        return folder.read()

    return schedule


@pytest.mark.parametrize(
    ("resources", "most"),
    [
        (Resources(), 4),
        (Resources(cpus=3), 1),
        (Resources(gpus=0.5), 2),
        (Resources(parallel=3), 3),
    ],
)
def test_as_many_trials_run_at_once_as_fit(schedule, resources, most):
    cluster = Cluster(cpus=4, gpus=1)
    assert schedule(scores_one, cluster, resources, seeds=list(range(6))).finished
    assert len(cluster.actors) == most


@pytest.mark.parametrize(("share", "fit"), [(0.6, 2), (0.5, 4), (0.2, 10), (0.1, 20), (1, 2)])
def test_no_trial_spans_two_gpus(share, fit):
    assert Resources(gpus=share).trials_in(cpus=64, gpus=2) == fit


@pytest.mark.parametrize(("address", "processes"), [(None, 2), ("head:1", 4)])
def test_a_process_takes_the_next_trial_unless_it_failed_or_is_on_a_cluster(schedule, address, processes):
    def second_fails(job, node):
        yield TrialProgress(node, {}, [], Trial(error="No.") if job.seed == 1 else Trial(score=job.seed))

    cluster, resources = Cluster(), Resources(address=address, parallel=1)
    [candidate] = schedule(second_fails, cluster, resources, seeds=[0, 1, 2, 3]).candidates
    assert (candidate.scores, len(cluster.actors)) == ({0: 0, 2: 2, 3: 3}, processes)


@pytest.mark.parametrize(("gpus", "variables"), [(0, {"CUDA_VISIBLE_DEVICES": "-1"}), (0.5, {})])
def test_a_trial_sees_a_gpu_only_if_it_was_given_one(schedule, gpus, variables):
    schedule(cluster=(cluster := Cluster(gpus=1)), resources=Resources(gpus=gpus))
    assert [actor.variables for actor in cluster.actors] == [variables] * 2


def test_a_machine_without_room_or_without_the_player_is_named(schedule):
    with pytest.raises(DojoError, match="No node has room for a trial of --cpus 9"):
        schedule(resources=Resources(cpus=9))
    with pytest.raises(DojoError, match=r"There is no player .*absent on thread"):
        schedule(scene={"env_path": "absent"})


def test_a_lost_trial_starts_again_three_times(schedule):
    def is_lost(job, node):
        starts[job.seed] += 1
        if job.seed == 1 or starts[job.seed] <= 3:
            raise ActorLostError("Its node is gone.")
        yield from scores_one(job, node)

    starts = [0, 0]
    [candidate] = schedule(is_lost).candidates
    assert starts == [4, 4]
    assert candidate.trials == {
        0: Trial(score=1),
        1: Trial(error="It was lost 4 times: Its node is gone."),
    }


def test_a_candidate_that_falls_behind_is_stopped_on_all_its_seeds_and_leaves_no_replay(schedule, tmp_path):
    def trial(job, node):
        if job.values[RATE] == 0.1:
            yield TrialProgress(node, {200: 5}, [], Trial(score=5))
        while True:
            replay = FilePiece("Maze/replay.bin", 0, b"steps")
            is_compared = SweepFolder(job.results_dir).read().best is not None
            yield TrialProgress(node, {200: 1} if is_compared else {}, [replay])
            time.sleep(0.01)

    rule = {"after_steps": 200, "after_candidates": 1}
    sweep = schedule(trial, search={RATE: [0.1, 0.2]}, stop_early=rule)
    assert [candidate.stopped_at for candidate in sweep.candidates] == [None, 200]
    assert not list(tmp_path.rglob("replay.bin"))


def test_on_a_cluster_a_trials_files_replace_those_of_its_earlier_start(schedule, tmp_path):
    def trial(job, node):
        assert job.results_dir is None
        yield TrialProgress(node, {}, [FilePiece("logs/new", 0, b"ab")])
        yield TrialProgress(node, {}, [FilePiece("logs/new", 2, b"c")], Trial(score=1))

    (run := tmp_path / "results/candidate1-seed0").mkdir(parents=True)
    (run / "old").touch()
    schedule(trial, Cluster(cpus=0), Resources(address="head:1"))  # it waits for a node
    assert {path.name: path.read_text() for path in run.rglob("*") if path.is_file()} == {"new": "abc"}
