"""What the in-process scene and the scene over gRPC have in common, and their options."""

import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from dojo_bridge.envs.options import SceneOptions
from dojo_sims.game import Actions, GameError
from dojo_trainers.config.samplers import ConstantSampler, GaussianSampler, MultiRangeSampler, UniformSampler
from dojo_trainers.core.errors import DojoError
from tests.wire.harness import (
    PLAYER,
    Recorder,
    actions_by_id,
    assert_same,
    both_ways,
    in_process,
    is_alive,
    launched,
    play,
    state,
    step_through,
)

both_scenes = pytest.mark.parametrize("make_scene", [in_process, launched])


def comparable(team_tick):
    """Without what must differ: the process id, and the masks of nobody."""
    spec, team, (deciding, ended) = team_tick
    if spec.behavior == "Probe":
        deciding.observations[0][:, 2] = 0
    return spec, team, deciding if len(deciding.agents) else deciding[:3], ended


def test_the_wire_changes_nothing(tmp_path):
    def record(make_scene, drive):
        controller, scene = (
            Recorder(80),
            make_scene(tmp_path, "Medley", "Probe", "ball", "maze", agents=5, seed=4),
        )
        scene.set_parameters({"wind": UniformSampler(seed=2, min_value=1, max_value=3)}, reset=True)
        drive(scene, controller)
        return controller.messages

    wired, direct = record(launched, step_through), record(in_process, play)
    for found, expected in zip(wired, direct, strict=True):
        assert_same([*map(comparable, found.ticks)], [*map(comparable, expected.ticks)])
        assert (found.fresh, found.stats) == (expected.fresh, expected.stats)
    assert [message.fresh for message in wired] == [True] + [False] * 79
    medley = [
        (team, tick.deciding)
        for spec, team, tick in wired[-1].ticks + wired[-2].ticks
        if spec.behavior == "Medley"
    ]
    assert sum(len(deciding.agents) for _, deciding in medley)
    for team, deciding in medley:  # each agent got its own action
        assert all(deciding.agents % 2 == team)
        assert deciding.observations[2].tolist() == [
            [n, n + 0.25, n + 0.5, n % 3, n % 2] for n in deciding.agents
        ]


@both_ways
@both_scenes
def test_a_lesson_changes_parameters_and_may_reset(tmp_path, make_scene, drive):
    scene = make_scene(tmp_path, "Probe", agents=2, num_areas=3)

    def lessons(seen):
        if len(seen) in (2, 4):
            scene.set_parameters({"wind": ConstantSampler(value=len(seen))}, reset=len(seen) == 4)
        return len(seen) == 6

    drive(scene, controller := Recorder(lessons))
    seen = [(message.fresh, state(message)[0, 0], state(message)[3, 0]) for message in controller.messages]
    assert seen == [(True, 0, -1), (False, 1, -1), (False, 2, 2), (False, 3, 2), (True, 0, 4), (False, 1, 4)]
    assert len(state(controller.messages[0])[0]) == 6


@both_ways
@both_scenes
def test_a_nan_is_named_and_never_reaches_the_controller(tmp_path, make_scene, drive):
    with pytest.raises(DojoError, match="Behavior 'Probe', agent 2, sent NaN at index 3 of sensor 'state'"):
        drive(make_scene(tmp_path, "Poisoned"), controller := Recorder(10))
    assert len(controller.messages) == 1


@both_scenes
def test_an_error_of_the_controller_is_raised_as_it_is(tmp_path, make_scene):
    with pytest.raises(ZeroDivisionError):
        make_scene(tmp_path, "Probe").play(controller := Recorder(lambda seen: 1 / (3 - len(seen)) < 0))
    assert len(controller.messages) == 3
    assert is_alive(state(controller.messages[0])[2, 0]) == (make_scene is in_process)


@both_scenes
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_play_after_a_whole_answer(tmp_path, make_scene, number):
    handler, whole = signal.getsignal(number), []

    def interrupt(seen):
        if len(seen) == 3:
            signal.raise_signal(number)
            signal.raise_signal(number)  # as when a wrapper passes it on
        whole.append(len(seen))

    make_scene(tmp_path, "Probe").play(controller := Recorder(interrupt))
    assert whole[-1] == len(controller.messages) >= 3
    assert signal.getsignal(number) == handler


def answer(messages):
    return [[actions_by_id(spec, tick.deciding.agents) for spec, _, tick in each.ticks] for each in messages]


@both_scenes
def test_reset_step_and_close_and_then_again_off_the_main_thread(tmp_path, make_scene):
    environment = make_scene(tmp_path, "Probe")

    def visit():
        with environment:
            seen = [environment.reset()]
            seen.append(environment.step(answer(seen[-1])))
            seen.append(environment.reset())
            seen.append(environment.step(answer(seen[-1])))
        assert [(message.fresh, state(message)[0, 0]) for [message] in seen] == [(True, 0), (False, 1)] * 2
        assert is_alive(state(seen[0][0])[2, 0]) == (make_scene is in_process)
        with pytest.raises(DojoError, match=r"Call reset\(\)"):
            environment.step(answer(seen[-1]))

    visit()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(visit).result()


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        ([], r"of lengths \[1\], not \[\]"),
        ([[Actions(np.zeros((3, 0)), np.zeros((3, 1), int))]], r"\(4, 1\)\), not \(\(3, 0\)"),
        ([[Actions(np.zeros((4, 0)), np.full((4, 1), 9))]], "outside its branches"),
        ([[Actions(np.zeros((4, 0)), np.full((4, 1), -1))]], "outside its branches"),
    ],
)
def test_actions_that_do_not_fit_are_refused_and_may_be_given_again(tmp_path, actions, words):
    with in_process(tmp_path, "maze") as environment:
        messages = environment.reset()
        with pytest.raises(DojoError, match=words):
            environment.step(actions)
        assert not environment.step(answer(messages))[0].fresh


@pytest.mark.parametrize(
    ("sampler", "quartiles"),
    [
        (ConstantSampler(value=2.5), [2.5, 2.5, 2.5]),
        (UniformSampler(seed=1, min_value=4, max_value=6), [4.5, 5, 5.5]),
        (GaussianSampler(mean=-3, st_dev=2), [-4.35, -3, -1.65]),
        (MultiRangeSampler(seed=1, intervals=[(0, 3), (10, 15)]), [2, 11, 13]),
    ],
)
def test_parameters_are_drawn_from_their_distributions(tmp_path, sampler, quartiles):
    environment = in_process(tmp_path, "Probe", agents=10_000)
    environment.set_parameters({"wind": sampler})
    wind = state(environment.reset()[0])[3]
    np.testing.assert_allclose(np.quantile(wind, [0.25, 0.5, 0.75]), quartiles, atol=0.12)


def test_a_game_that_never_decides_is_reported(tmp_path):
    with pytest.raises(DojoError, match="No agent asked for a decision"):
        in_process(tmp_path, "Mute", timeout_wait=0.1).play(Recorder(10**9))


def test_a_game_that_breaks_its_spec_is_reported(tmp_path):
    with pytest.raises(GameError, match=r"shapes \[\(4, 4\)\], but declares \[\(4, 5\)\]"):
        in_process(tmp_path, "Misshapen").play(Recorder(1))


def test_a_parameter_name_that_unity_cannot_read_is_refused(tmp_path):
    with pytest.raises(DojoError, match="größe"):
        in_process(tmp_path, "Probe").set_parameters({"größe": ConstantSampler(value=1)}, reset=False)


@pytest.mark.parametrize(
    ("settings", "options", "words"),
    [
        ({"env_path": PLAYER}, {"sim": ["maze"]}, "Choose one"),
        ({"num_envs": 2}, {}, "num_envs must be 1 without --env"),
        ({}, {"agents": 3}, "--agents needs --sim"),
        ({"env_args": ["--fast"]}, {"sim": ["maze"]}, "--env-args needs --env"),
        ({"env_args": ["--fast"]}, {}, "--env-args needs --env"),
        ({}, {"sim": ["maze"], "listen": "127.0.0.1"}, "--listen has no use"),
        ({"env_path": "Builds/Missing"}, {}, "Builds/Missing is not a player"),
    ],
)
def test_contradictory_options_are_refused(settings, options, words):
    with pytest.raises(DojoError, match=words):
        SceneOptions(**settings, **options).open()


@pytest.mark.parametrize(
    ("game", "agents", "areas"),
    [("maze", 10**10, 1), ("gym:CartPole-v1", 10**10, 1), ("maze", 8, 10**9), ("arcade", 100_000, 1)],
)
def test_more_agents_than_the_memory_holds_are_refused(tmp_path, monkeypatch, game, agents, areas):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**9))
    with pytest.raises(
        GameError, match=rf"{agents * areas:,} agents of {game} need at least .* Lower --agents"
    ):
        SceneOptions(num_areas=areas, sim=game, agents=agents).open()
    assert len(in_process(tmp_path, "maze", agents=100_000).games[0].agents) == 100_000


def test_settings_without_effect_are_logged(caplog):
    scene = SceneOptions(sim="ball", seed=1, time_scale=5, no_graphics=True).open()
    assert "no effect on a --sim game: no_graphics, time_scale." in caplog.text
    np.testing.assert_array_equal(scene.games[0].agents, np.arange(12))
