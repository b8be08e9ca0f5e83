"""`eval` with an opponent or with several models, in games whose winners are known."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mlagents_dojo as dojo
from dojo_bridge.envs.exchanges import exchange_of
from dojo_bridge.envs.interface import Message
from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.evaluation.match import Leg, find_roster
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.policies import ModelPolicy
from dojo_bridge.evaluation.result import EvaluationResult
from dojo_bridge.evaluation.score import Score
from dojo_bridge.evaluation.scorer import EpisodeScorer
from dojo_bridge.evaluation.standings import Match, Standings
from dojo_bridge.judging import Model, play_sim
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.game import Decisions, Endings, Tick
from dojo_trainers.self_play.games import GameTracker
from dojo_trainers.self_play.tally import Tally
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.evaluation.test_eval import PLAYER
from tests.ports import free_port
from tests.runs.commands import ROOT, sim
from tests.runs.games import Duel, Shared, Side
from tests.self_play.games import (
    PAYING,
    Attack,
    BothLose,
    Defence,
    FiveASide,
    HomeWins,
    Points,
    ScriptedDuel,
    Sharing,
    Stalemate,
    Watched,
)

LOGITS = {"right": 30 * np.eye(2), "mostly": np.eye(2), "wrong": -30 * np.eye(2), "left": [[30, 0], [30, 0]]}
OPTIONS = EvaluationOptions(models=["a", "b"], episodes=1)


@pytest.fixture(autouse=True)
def saved_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, logits in LOGITS.items():
        models.table(logits).save(tmp_path / name)
    shutil.copy("left", "twin")


def policy(name):
    return ModelPolicy(Model(name))


@pytest.mark.parametrize(
    ("game", "model", "opponent", "tally"),
    [
        (Duel, "right", "wrong", (21, 0, 0, 0)),
        (Duel, "wrong", "right", (0, 0, 21, 0)),
        (HomeWins, "right", "wrong", (11, 0, 10, 0)),
        (BothLose, "right", "wrong", (0, 21, 0, 0)),
        (ScriptedDuel, "right", "scripted", (0, 21, 0, 0)),
        (ScriptedDuel, "wrong", "scripted", (0, 0, 21, 0)),
        (Stalemate, "right", "random", (0, 21, 0, 21)),
    ],
)
def test_a_match_swaps_sides_and_counts_for_the_model(game, model, opponent, tally):
    assert dojo.evaluate(model, opponent=opponent, sim=sim(game), episodes=21, max_steps=3).tally == tally


def test_a_single_game_does_not_claim_that_sides_were_swapped():
    played = [dojo.evaluate("right", opponent="wrong", sim=sim(Duel), episodes=games) for games in (1, 2)]
    assert [match.sides_swapped for match in played] == [False, True]


def test_the_command_prints_a_match_as_a_table_or_as_json(capsys):
    arguments = ["eval", "right", "--opponent", "random", "--sim", sim(Duel), "--episodes", "100"]
    assert main([*arguments, "--json"]) == 0
    [result] = json.loads(capsys.readouterr().out)["ranking"]
    assert 35 < result["wins"] == 100 - result["draws"] < 65
    assert (result["score"], result["decided_share"]) == (0.5 + result["wins"] / 200, 1)
    assert main(arguments) == 0
    printed = capsys.readouterr().out
    assert ["right", str(result["wins"]), str(result["draws"]), "0"] in [
        line.split()[:4] for line in printed.splitlines()
    ]
    assert "right is the best, by more than luck" in printed


def test_several_models_of_a_team_game_play_all_pairs():
    result = dojo.evaluate(["wrong", "right", "mostly"], sim=sim(Duel), episodes=100, random=True)
    assert (result.ranking, result.tied) == (["right", "mostly", "random", "wrong"], [])
    assert [tally.games for tally in result.tallies.values()] == [300] * 4
    assert dojo.evaluate(["left", "twin"], sim=sim(Duel)).tied != []


def test_with_an_opponent_each_model_plays_only_that():
    result = dojo.evaluate(["wrong", "right"], opponent="wrong", sim=sim(Duel))
    assert result.tallies == {"right": (30, 0, 0, 0), "wrong": (0, 30, 0, 0)}


def test_a_match_is_the_same_whoever_else_takes_part():
    def tallies(**entrants):
        standings = dojo.evaluate(opponent="random", sim="soccer", episodes=8, agents=16, **entrants)
        return {match.model: match.tally for match in standings.matches}

    alone = tallies(scripted=True)["scripted"]
    assert alone.wins > 0
    assert tallies(scripted=True, random=True)["scripted"] == alone


def test_play_sim_refuses_what_it_would_not_do():
    with pytest.raises(dojo.DojoError, match="For opponent, use"):
        play_sim("right", sim(Duel), episodes=4, opponent="random")


def test_a_folder_stands_for_its_different_models():
    Path("run/Side").mkdir(parents=True)
    Path("run/Side/checkpoint.pt").touch()
    files = {"Side/Side-9": "wrong", "Side/Side-10": "right", "Side/Side-11": "mostly", "Side": "mostly"}
    for name, source in {**files, "Side-best": "right"}.items():
        shutil.copy(source, f"run/{name}.onnx")
    for folder in "run", "run/Side":
        ranking = dojo.evaluate(folder, sim=sim(Duel), episodes=60).ranking
        assert [Path(path).stem for path in ranking] == ["Side-best", "Side", "Side-9"]


@pytest.mark.parametrize("game", [Side, Shared])
def test_without_teams_models_are_compared_on_the_same_episodes(game):
    result = dojo.evaluate(["left", "right", "twin"], sim=sim(game), episodes=50, agents=3)
    assert (result.best, result.tied) == ("right", [])
    assert result.scores["left"].by_game == result.scores["twin"].by_game
    assert 15 < sum(result.scores["left"].by_game) < 35
    assert "right is the best, by more than luck" in str(result)
    assert "left ranks first, but any lead over twin may be luck" in str(
        dojo.evaluate(["left", "twin"], sim=sim(game))
    )


@pytest.mark.parametrize("game", [Side, Shared, Watched])
def test_a_model_has_one_score_however_it_is_asked_for(game):
    keywords = {"sim": sim(game), "episodes": 30}
    alone = dojo.evaluate("mostly", **keywords)
    assert 0 < alone.mean == alone.as_json()["mean_reward"]
    assert alone.rewards == play_sim("mostly", **keywords).rewards
    assert alone.rewards == dojo.evaluate("mostly", random=True, **keywords).rewards
    assert alone.rewards == dojo.evaluate(["left", "mostly"], **keywords).scores["mostly"].rewards


def test_a_team_that_always_wins_has_its_groups_reward():
    result = dojo.evaluate(scripted=True, sim="escape")
    assert result.score.mean_stats["Escape/Won"] == 1
    assert result.mean == pytest.approx(2 / 3)  # the third has left the group by then


def test_the_interval_of_a_match_holds_for_teams_without_groups():
    """Equal models, five agents a team. Counting each agent as a game, 56 of the 100 hold."""
    played = [
        dojo.evaluate("left", opponent="twin", sim=sim(FiveASide), agents=40, seed=seed).tally
        for seed in range(0, 200, 2)
    ]
    assert {tally.games for tally in played} == {30}
    assert 90 <= sum(tally.interval[0] < 0.5 < tally.interval[1] for tally in played) < 100


def test_the_interval_of_a_score_holds_for_agents_that_share_their_fate():
    scores = [
        dojo.evaluate("left", sim=sim(Sharing), agents=5, episodes=100, seed=seed) for seed in range(100)
    ]
    assert {len(result.score.by_game) for result in scores} == {20}
    assert 90 <= sum(result.interval[0] < 0.5 < result.interval[1] for result in scores) < 100


def test_a_match_on_points_goes_to_the_side_that_earned_more():
    assert dojo.evaluate("right", opponent="random", sim=sim(Points)).tally == (30, 0, 0, 0)


def test_episodes_begin_alike_though_the_models_end_them_at_different_times():
    Watched.starts.clear()
    result = dojo.evaluate(["right", "mostly"], sim=sim(Watched), episodes=12, agents=1, max_steps=9)
    assert result.scores["right"].lengths != result.scores["mostly"].lengths
    assert Watched.starts[-24:-12] == Watched.starts[-12:]
    assert len(set(Watched.starts[-12:])) == 12


def test_the_members_of_a_group_are_one_sample_of_a_comparison():
    score = EpisodeScorer(policy("right"), 6).play(LocalEnvironment([Paired(4, 0)]))
    assert (len(score.rewards), len(score.by_game)) == (6, 3)


class Paired(Side):
    def _decisions(self, rewards):
        return super()._decisions(rewards)._replace(groups=1 + self.agents // 2)


def test_a_lead_is_bounded_by_students_paired_test():
    result = EvaluationResult(OPTIONS, {"a": Score([11, 22, 33]), "b": Score([10, 20, 30])})
    assert result.behind("b") == pytest.approx((2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=1e-3)
    assert result.tied == ["b"]


def test_equal_models_are_seldom_told_apart_and_the_interval_holds_the_true_score():
    random, told_apart, held = np.random.default_rng(0), 0, 0
    for _ in range(500):
        pairs = ("a", "b"), ("a", "c"), ("b", "c")
        matches = [Match(*pair, Tally(*random.multinomial(40, [0.4, 0.2, 0.4]))) for pair in pairs]
        told_apart += len(Standings(OPTIONS, matches, True).tied) < 2
        lowest, highest = Tally(*random.multinomial(40, [0.7, 0.2, 0.1])).interval
        held += lowest < 0.8 < highest
    assert 5 <= told_apart <= 35
    assert 465 <= held <= 495


def test_a_group_plays_on_until_its_last_member_ends():
    def message(deciding, ended={}, fresh=False):  # noqa: B006
        groups = np.full(len(deciding), 7)
        rewards = np.array(list(ended.values()), np.float32)
        endings = Endings(np.array(list(ended), int), [], 0 * rewards, np.zeros(len(ended), bool), rewards)
        tick = Tick(Decisions(np.array(deciding, int), [], 0.0 * groups, groups=groups), endings)
        return exchange_of(Message(0, fresh, [TeamTick(Side.spec, 0, tick)], {}))

    tracker = GameTracker(0, ["Side"], [], games=1)
    assert tracker.observe(message([1, 2, 3], fresh=True)) == []
    assert tracker.observe(message([1, 2, 3], fresh=True)) == []  # the game that was broken off did not count
    assert tracker.observe(message([2], ended={1: -5})) == []
    [outcome] = tracker.observe(message([1, 2, 3], ended={2: 1, 3: 1}))
    assert (outcome.by_last, outcome.behaviors) == (1, ("Side", "Side"))
    assert tracker.observe(message([], ended={1: 1, 2: 1, 3: 1})) == []


def test_a_match_has_the_same_result_whatever_a_win_and_a_loss_pay():
    usual, *others = (
        dojo.evaluate("mostly", opponent="random", sim=sim(game), episodes=200).tally
        for game in PAYING.values()
    )
    assert usual.wins > 1.5 * usual.losses > 0
    assert others == [usual] * 3


def test_other_behaviors_get_the_opponent_or_a_model_of_their_own():
    class Counted(Defence):
        def earn(self, right):
            rights.extend(right)
            return super().earn(right)

    environment = LocalEnvironment([Attack(4, 0), Counted(4, 1)])
    rights = []
    roster = find_roster(environment, "Attack", {})
    rights.clear()
    tracker = GameTracker(roster.home, [roster.behavior], roster.opposing, games=20)
    leg = Leg(tracker, roster, policy("wrong"), policy("right"), on_game=lambda: None)
    leg.play(environment)
    assert tracker.tally(leg.outcomes, 20) == (0, 0, 20, 0)
    assert (
        EpisodeScorer(policy("wrong"), 20, others={"Defence": policy("right")}).play(environment).mean == -1
    )
    assert rights == [True] * (20 * 4 + 20)  # four that always end together and alike may be one team
    with pytest.raises(dojo.DojoError, match="Did you mean 'Defence'"):
        EpisodeScorer(policy("wrong"), 4, behavior="Attack", others={"Defense": policy("right")}).play(
            environment
        )


def test_a_built_player_starts_again_for_each_model(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    player = {
        "env": PLAYER,
        "base_port": free_port(),
        "env_args": [f"--sim={sim(Attack)}", f"--sim={sim(Defence)}"],
    }
    result = dojo.evaluate(["left", "twin"], others={"Defence": "right"}, **player)
    assert result.scores["left"].rewards == result.scores["twin"].rewards
    assert set(result.scores["left"].rewards) == {-1, 1}


def test_the_runs_other_models_play_or_else_it_asks_for_them(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    player = {
        "env": PLAYER,
        "env_args": [f"--sim={sim(Defence)}", f"--sim={sim(Attack)}"],
        "behavior": "Attack",
    }
    shutil.copy("right", "Attack.onnx")
    with pytest.raises(dojo.DojoError, match=r"--other Defence=MODEL\.onnx"):
        dojo.evaluate("Attack.onnx", base_port=free_port(), **player)
    shutil.copy("right", "Defence.onnx")
    result = dojo.evaluate("Attack.onnx", base_port=free_port(), **player)
    assert Path(result.as_json()["others"]["Defence"]).samefile("Defence.onnx")
    assert result.scores["model"].mean_stats["Defence/Right"] == 1


def test_a_match_is_filmed():
    result = dojo.evaluate(
        opponent="random", scripted=True, sim="soccer", episodes=1, max_steps=5, video="a.gif"
    )
    with Image.open("a.gif") as video:
        assert (video.n_frames, result.tally.cut_off) == (6, 1)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"opponent": "wrong", "sim": sim(Side)}, "needs two teams"),
        ({"opponent": "scripted", "sim": sim(Duel)}, "no scripted player"),
        ({"opponent": "scripted"}, "needs --sim"),
        ({"opponent": "absent.onnx"}, "absent.onnx"),
        ({"opponent": "wrong", "sim": "soccer"}, "does not fit"),
        ({"opponent": "wrong", "sim": sim(Duel), "parameters": {"pai": 1}}, "reads no environment parameter"),
        ({"others": {"Defence": "wrong"}, "sim": sim(Duel)}, "only one behavior"),
        ({"model": ["right", "right"]}, "given twice"),
        ({"model": list(map(str, range(33)))}, "the most is 32"),
        ({"model": ["right", "wrong"], "video": "a.gif"}, "takes one model"),
        ({"model": "."}, "no run's folder"),
    ],
)
def test_what_cannot_be_played_is_refused(keywords, words):
    with pytest.raises((dojo.DojoError, dojo.GameError), match=words):
        dojo.evaluate(**{"model": "right", **keywords})
