"""An Editor that pauses, freezes, or dies and plays again. The clock is shortened."""

import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import pytest

import mlagents_dojo as dojo
from dojo_bridge.doctor import random_play
from dojo_bridge.envs.interface import Message
from dojo_bridge.envs.unity import environment as unity
from dojo_bridge.wire import messages
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.catalog import make_game
from tests.ports import free_port
from tests.processes import OWN_TERMINAL, press_ctrl_c, python_behind
from tests.runs.commands import DIRECT, Project
from tests.wire.harness import (
    PLAYER,
    Client,
    Recorder,
    both_ways,
    connected,
    editor,
    sim,
    state,
    wait_until,
)
from tests.wire.test_editor import report


@pytest.fixture(autouse=True)
def _shortened_clock(monkeypatch):
    monkeypatch.setattr(unity, "_SILENT_SECONDS", 0.2)


@contextmanager
def pressing_play(port, game):
    with subprocess.Popen(
        [PLAYER, f"--sim={sim(game)}", f"--mlagents-port={port}"], **OWN_TERMINAL
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@both_ways
def test_a_paused_editor_is_waited_for_and_keeps_its_place(drive, caplog):
    controller = Recorder(10**9)
    with connected(controller, drive, timeout_wait=1) as client, closing(Client(client.port)) as other:
        client.shake_hands()
        client.send(report())
        wait_until(lambda: "has been silent for 1 seconds. Waiting" in caplog.text)
        assert other.send(messages.write_greeting("4.0.3")).closing
        assert not client.send(report()).closing
    assert [message.fresh for message in controller.messages] == [True, False]
    assert "has gone" not in caplog.text


@both_ways
def test_play_is_pressed_again_on_the_same_connection(drive):
    controller = Recorder(10**9)
    with connected(controller, drive) as client:
        for _ in range(2):
            assert client.shake_hands()[1].reset
            assert not any(client.send(report()).closing for _ in range(2))
    assert [message.fresh for message in controller.messages] == [True, False] * 2


@both_ways
def test_an_editor_freezes_then_dies_then_plays_again_and_stops(drive, caplog):
    port, controller = free_port(), Recorder(10**9)
    scene, seen = editor(port), controller.messages

    def plays_on():
        count = len(seen)
        wait_until(lambda: len(seen) > count + 10)

    with ThreadPoolExecutor(1) as pool, closing(scene):
        playing = pool.submit(drive, scene, controller)
        with pressing_play(port, "Probe") as first:
            plays_on()
            scene._options = scene._options.model_copy(update={"timeout_wait": 0.3})
            python_behind(first).suspend()
            wait_until(lambda: "has been silent" in caplog.text)
            python_behind(first).resume()
            plays_on()
        wait_until(lambda: "has gone without stopping. Press Play" in caplog.text)
        with pressing_play(port, "Probe") as second:
            plays_on()
            press_ctrl_c(second.pid)
            playing.result()
    _, again = np.flatnonzero([message.fresh for message in seen])
    assert [state(message)[0, 0] for message in seen] == [*range(again), *range(len(seen) - again)]


def shorten_the_clock():
    unity._SILENT_SECONDS = 0.2


def test_a_run_is_saved_when_the_editor_dies_and_goes_on_at_the_next_play(tmp_path):
    port, config = free_port(), {"behaviors": {"Probe": {"trainer_type": "fast_ppo", "summary_freq": 80}}}
    config["behaviors"]["Probe"]["hyperparameters"] = {"buffer_size": 64, "batch_size": 64}  # to have learned
    with closing(Project(tmp_path)) as project:
        command = project.start(DIRECT, config, f"--base-port={port}", prepare=shorten_the_clock)
        results = project.results("Probe")
        with pressing_play(port, "Probe"):
            command.wait_for("Step: 240")
        command.wait_for("has gone without stopping")
        reported = max(map(int, re.findall(r"Step: (\d+)", command.output)))
        command.wait_until(lambda: results.checkpoint_file.exists() and results.checkpoint.step >= reported)
        with pressing_play(port, "Probe") as second:
            command.wait_for(f"Step: {reported + 160}")
            press_ctrl_c(second.pid)
            assert "The Editor stopped playing" in command.succeeds()
    assert results.checkpoint.step >= reported + 160


def test_work_after_a_reply_holds_up_only_the_next_answer_and_its_error_ends_the_play():
    port, controller, replied, seen = free_port(), Recorder(10**9), threading.Event(), []

    def after_reply():
        if controller.messages:
            assert replied.wait(60)
            seen.append(len(controller.messages))
        if len(seen) == 2:
            raise ZeroDivisionError

    scene = editor(port)
    scene.after_reply = after_reply
    with ThreadPoolExecutor(1) as pool, closing(Client(port)) as client:
        playing = pool.submit(scene.play, controller)
        client.shake_hands()
        assert not client.send(report()).closing
        replied.set()
        assert [client.send(report()).closing for _ in range(2)] == [False, True]
        assert isinstance(playing.exception(), ZeroDivisionError)
    assert seen == [1, 2]


def test_each_silence_is_reported_once():
    port, controller, reports = free_port(), Recorder(10**9), []
    scene = editor(port)
    scene.on_silence = lambda: reports.append(len(controller.messages))
    with ThreadPoolExecutor(1) as pool, closing(Client(port)) as client:
        pool.submit(scene.play, controller)
        client.shake_hands()
        for count in 1, 2:
            client.send(report())
            wait_until(lambda count=count: count in reports)
            time.sleep(0.4)
    assert reports == [1, 2]


def test_a_view_waits_through_a_pause_between_an_ending_and_the_next_decision():
    def play_the_editor(client):
        client.shake_hands()
        client.send(report())
        client.send(report({"id": 1, "done": True, "reward": 3}))
        time.sleep(2.2)
        client.send(report({"id": 1, "done": True}))
        client.send(report())

    port = free_port()
    with ThreadPoolExecutor(1) as pool, closing(Client(port)) as client:
        pool.submit(play_the_editor, client)
        with dojo.gym_env(base_port=port, timeout_wait=2) as view:
            view.reset()
            assert view.step(0)[1:3] == (3, True)


def test_doctor_leaves_a_pause_out_of_its_time_and_of_the_scenes_speed(monkeypatch):
    game, play, now = make_game("maze"), random_play.RandomPlay(seconds=30, seed=0, only=None), 0
    monkeypatch.setattr(random_play, "time", type("Clock", (), {"perf_counter": lambda: now}))
    for wait in 50, 0.25, 600, 0.25:
        now += wait
        play.answer([Message(0, False, [TeamTick(game.spec, 0, game.reset())], {})])
    assert (play.scene_seconds, play.finished) == (0.75, False)
