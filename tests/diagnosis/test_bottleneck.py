from types import SimpleNamespace

import pytest
import torch

from dojo_trainers.config.sections import UnitySettings
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.run import bottleneck


def watch(monkeypatch, game, learning, *, threaded=False, pause=0, pace=None, sensors=(), **unity):
    """Plays 200 rounds of a second by a made-up clock. The rest of each second is acting."""
    clock, found = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(bottleneck, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    run = SimpleNamespace(
        learner=SimpleNamespace(
            updates=0, actor=SimpleNamespace(spec=BehaviorSpec(sensors)), device=torch.device("cpu")
        ),
        learning=SimpleNamespace(seconds=0.0),
        settings=SimpleNamespace(threaded=threaded, self_play=None),
        monitor=SimpleNamespace(say=found.append),
        pace=pace,
        saver=SimpleNamespace(has_learned=True),
    )
    watcher = bottleneck.BottleneckWatch(UnitySettings(**unity), [run])
    for second in range(200):
        started = clock.now + game + pause * (second == 5)
        clock.now = started + 1 - game
        run.learning.seconds += learning
        run.learner.updates += 1
        watcher.add_work(started)
    return found


def test_a_slow_editor_is_told_to_build(monkeypatch):
    [finding] = watch(monkeypatch, game=0.9, learning=0.05, time_scale=1)
    assert (finding.kind, finding.problem) == ("slow-game", "The trainer waits for the game 90% of the time.")
    assert "built player" in finding.cure
    assert "--time-scale to 20" in finding.cure


def test_a_slow_player_is_told_only_the_flags_that_it_lacks(monkeypatch):
    [lacking] = watch(monkeypatch, game=0.9, learning=0.05, env_path="Game")
    assert lacking.cure.endswith("or add --num-envs 7, or add --no-graphics.")
    [having] = watch(monkeypatch, game=0.9, learning=0.05, env_path="Game", num_envs=7, no_graphics=True)
    assert "--" not in having.cure


def test_slow_updates_are_told_to_take_a_thread(monkeypatch):
    [finding] = watch(monkeypatch, game=0.3, learning=0.6)
    assert (finding.kind, finding.problem) == ("slow-trainer", "The game waits for updates 60% of the time.")
    assert "threaded: true" in finding.cure


def test_auto_calls_a_game_slow_only_once_it_has_time_to_spare(monkeypatch):
    busy, idle = (SimpleNamespace(fills_the_time=each, given=None) for each in (True, False))
    assert watch(monkeypatch, game=0.9, learning=0, threaded=True, pace=busy) == []
    [finding] = watch(monkeypatch, game=0.9, learning=0, threaded=True, pace=idle)
    assert finding.kind == "slow-game"


def test_a_given_pace_that_holds_the_game_back_is_named(monkeypatch):
    pace = SimpleNamespace(fills_the_time=False, given=2)
    [finding] = watch(monkeypatch, game=0.1, learning=0.8, threaded=True, pace=pace)
    assert finding.cure.startswith("To go faster, remove updates_per_step")


@pytest.mark.parametrize("fault", [None, "no kernel image is available"])
def test_only_a_gpu_that_works_is_advised(monkeypatch, fault):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("dojo_trainers.run.device._fault_of", lambda name: fault)
    found = watch(monkeypatch, game=0.05, learning=0.9, sensors=(Sensor("camera", (3, 84, 84)),))
    assert ["--torch-device cuda" in each.cure for each in found] == ([] if fault else [True])


@pytest.mark.parametrize(
    "case",
    [
        {"game": 0.5, "learning": 0.3},
        {"game": 0.5, "learning": 0.3, "pause": 600},
        {"game": 0.3, "learning": 0.6, "threaded": True},
        {"game": 0.05, "learning": 0.9},
    ],
    ids=str,
)
def test_nothing_is_said_where_no_flag_would_help(monkeypatch, case):
    assert watch(monkeypatch, **case) == []
