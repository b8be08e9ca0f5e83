"""The search, its record and its report, with scores that the test makes up in place of training."""

import json
import math
from statistics import median

import pytest

from dojo_bridge.sweep.folder import SweepFolder
from dojo_bridge.sweep.record import Sweep, Trial
from dojo_bridge.sweep.search import RANDOM_CANDIDATES, Search
from dojo_bridge.sweep.summary import as_text, doubts, ranking_table
from dojo_trainers.core.errors import DojoError
from mlagents_dojo.cli import main
from tests.sweep.sweeps import RATE, make_plan

RATES = {RATE: [0.1, 0.2, 0.3]}


def play(search, score=lambda values, seed: 0.0, limit=math.inf):
    """Returns each trial's candidate number and seed. A score of None is a failure."""
    played = []
    while len(played) < limit and (upcoming := search.next_trial()):
        candidate, seed = upcoming
        played.append((candidate.number, seed))
        result = score(candidate.values, seed)
        search.note_rewards(candidate, seed, dict.fromkeys([100, 200, 300], result or 0))
        if candidate.stopped_at is None:
            search.note_end(
                candidate, seed, Trial(score=result, error="<b>crash</b>" if result is None else None)
            )
    return played


def resumed(search, folder, plan=None):
    folder = SweepFolder(folder / "results")
    folder.write(search.sweep)
    with folder.opened(plan or search.sweep.plan, resume=True) as sweep:
        return Search(sweep)


def test_lists_alone_give_every_combination_with_every_seed(tmp_path):
    space = {RATE: [0.1, 0.2], "hyperparameters.layer_sizes": [None, [8, 4]]}
    search = Search(Sweep(plan=make_plan(tmp_path, search=space)))
    assert play(search) == [(number, seed) for number in (1, 2, 3, 4) for seed in (0, 1)]
    tried = [tuple(candidate.values.values()) for candidate in search.sweep.candidates]
    assert tried == [(0.1, None), (0.1, [8, 4]), (0.2, None), (0.2, [8, 4])]
    assert search.sweep.finished


def test_the_ranking_is_by_the_mean_over_all_seeds(tmp_path):
    scores = {0.1: [9.0, 1.0], 0.2: [5.0, 7.0], 0.3: [99.0, None]}
    search = Search(Sweep(plan=make_plan(tmp_path, search=RATES)))
    play(search, lambda values, seed: scores[values[RATE]][seed])
    assert ranking_table(search.sweep)[1] == [
        ["1", "2", "6.000", "1.000", "5.000", "0.2", "complete"],
        ["2", "1", "5.000", "4.000", "1.000", "0.1", "complete"],
        ["-", "3", "99.000", "-", "99.000", "0.3", "failed, 1 of 2 seeds scored"],
    ]


def test_the_search_closes_in_on_a_peak_and_remembers_it_after_a_resume(tmp_path):
    def score(values, seed=0):
        return -abs(math.log10(values[RATE]) + 7)

    space = {RATE: {"low": 1e-8, "high": 1, "log": True}}
    search = Search(Sweep(plan=make_plan(tmp_path, search=space, candidates=30, seeds=[0])))
    play(search, score, limit=30 - RANDOM_CANDIDATES)
    search = resumed(search, tmp_path)
    play(search, score)
    late = search.sweep.candidates[-RANDOM_CANDIDATES:]
    assert median(score(candidate.values) for candidate in late) > -1  # about -3 for random draws


def test_no_candidate_is_tried_twice(tmp_path):
    space = {"hyperparameters.n_step": {"low": 1, "high": 7}, "hyperparameters.double": [True, False]}
    search = Search(Sweep(plan=make_plan(tmp_path, search=space, candidates=13)))
    play(search, lambda values, seed: values["hyperparameters.n_step"])
    assert len({tuple(candidate.values.values()) for candidate in search.sweep.candidates}) == 13


def test_a_candidate_that_falls_behind_gets_no_more_seeds_even_after_a_resume(tmp_path):
    def score(values, seed):
        return {0.1: 5.0, 0.2: 1.0, 0.3: 6.0}[values[RATE]]

    plan = make_plan(tmp_path, search=RATES, stop_early={"after_steps": 200, "after_candidates": 1})
    search = Search(Sweep(plan=plan))
    play(search, score, limit=2)
    search = resumed(search, tmp_path)
    assert play(search, score) == [(2, 0), (3, 0), (3, 1)]
    assert [candidate.stopped_at for candidate in search.sweep.candidates] == [None, 200, None]
    assert play(resumed(search, tmp_path)) == []


def test_a_resume_runs_the_failed_and_the_missing_trials_only(tmp_path):
    search = Search(Sweep(plan=make_plan(tmp_path, search=RATES)))
    play(search, lambda values, seed: None if seed else 1.0, limit=3)
    search.next_trial()  # running when the sweep ends
    assert play(resumed(search, tmp_path)) == [(1, 1), (2, 1), (3, 0), (3, 1)]


def test_a_resume_may_add_seeds_but_change_nothing(tmp_path):
    search = Search(Sweep(plan=make_plan(tmp_path, search=RATES)))
    play(search)
    with pytest.raises(DojoError, match="other settings: evaluation"):
        resumed(search, tmp_path, make_plan(tmp_path, search=RATES, evaluation={"episodes": 2}))
    longer = make_plan(tmp_path, search=RATES, seeds=[0, 1, 7])
    assert play(resumed(search, tmp_path, longer)) == [(1, 7), (2, 7), (3, 7)]


def test_earlier_and_running_sweeps_are_left_alone(tmp_path):
    plan, folder = make_plan(tmp_path), SweepFolder(tmp_path / "results")
    with pytest.raises(DojoError, match="no sweep to resume"), folder.opened(plan, resume=True):
        pass
    with folder.opened(plan, resume=False) as sweep:
        folder.write(sweep)
        with pytest.raises(DojoError, match="Another command"), folder.opened(plan, resume=True):
            pass
    with pytest.raises(DojoError, match="Add --resume"), folder.opened(plan, resume=False):
        pass


def test_a_sweep_of_format_1_on_a_built_player_resumes_and_a_later_format_is_refused(tmp_path):
    base = {"env_settings": {"seed": 4, "base_port": 6000, "num_areas": 2}, "engine_settings": {"width": 9}}
    base["environment_parameters"] = {"life_ends_episode": 1}
    plan = make_plan(tmp_path, {"env_path": "game", "env_args": ["-x"]}, base=base)
    scene = {
        "sim": None,
        "agents": None,
        "env": plan.scene.env_path,
        "env_args": ["-x"],
        "no_graphics": False,
    }
    scene |= {"timeout_wait": 60, "time_scale": 20.0}
    folder = SweepFolder(tmp_path)
    assert plan.evaluation.parameters == {}
    stored = plan.model_dump() | {"scene": scene, "players": 1}
    stored["evaluation"]["parameters"] = {"life_ends_episode": 1}
    folder.record.write_text(json.dumps({"plan": stored}))
    with folder.opened(plan, resume=True) as sweep:
        assert sweep.plan == folder.read().plan
    folder.record.write_text('{"version": 3}')
    with pytest.raises(DojoError, match="Upgrade"):
        folder.read()


def test_the_report_shows_a_sweep_that_has_no_winner(tmp_path):
    space = {RATE: {"low": 1e-4, "high": 1, "log": True}, "hyperparameters.double": [True, False]}
    search = Search(Sweep(plan=make_plan(tmp_path, search=space, candidates=2)))
    play(search, lambda values, seed: None if seed else 0.625)
    SweepFolder(tmp_path / "results").write(search.sweep)
    assert main(["report", str(tmp_path / "results"), "-o", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text()
    assert "0.625" in page
    assert "These trials failed: candidate1-seed1, candidate2-seed1." in page
    assert "crash" not in page  # a cause may quote a player's arguments
    assert page.count("<img") == 2


@pytest.mark.filterwarnings("error:constrained_layout")
def test_long_options_leave_a_chart_its_room(tmp_path):
    search = Search(
        Sweep(plan=make_plan(tmp_path, search={"hyperparameters.layer_sizes": [[8], [128] * 20]}))
    )
    play(search, lambda values, seed: None if seed else 0.625)
    SweepFolder(tmp_path / "results").write(search.sweep)
    assert main(["report", str(tmp_path / "results"), "-o", str(tmp_path / "page.html")]) == 0
    assert str([128] * 20) in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        # With errors of 1 / sqrt(3) and 4 degrees of freedom, a lead counts from 2.776 x sqrt(2 / 3) = 2.27.
        ([[9, 10, 11], [6.8, 7.8, 8.8], [6.7, 7.7, 8.7]], "the lead of candidate 1 over 2 may be luck"),
        ([[9, 10, 11], [6, 7, 8], [0, 0, 0]], None),
        ([[0, 0, 0], [1, 1, 1], [1, 1, 1]], "All their scores are equal"),
        ([[1], [2], [3]], "With one seed"),
    ],
)
def test_a_sweep_says_when_its_best_are_tied(tmp_path, scores, words):
    search = Search(Sweep(plan=make_plan(tmp_path, search=RATES, seeds=list(range(len(scores[0]))))))
    play(search, lambda values, seed: scores[RATES[RATE].index(values[RATE])][seed])
    assert words in as_text(search.sweep) if words else doubts(search.sweep) == []
