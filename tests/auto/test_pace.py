"""The pace of `auto`, by a made-up clock."""

from types import SimpleNamespace

import pytest

from dojo_trainers.run import pace
from dojo_trainers.run.pace import FEWEST_UPDATES, MOST_UPDATES, MOST_WAITING_STEPS, Pace

UPDATE = 0.002  # seconds


class Timeline:
    """A game of one agent, and a learner on a thread beside it."""

    def __init__(self, monkeypatch, given=None, fewest=0.0):
        self.now = self.idle_at = self.waited = self.round_seconds = 0.0
        self.step = self.waiting = self.choices = 0
        self.delay = 0.0  # of the next round
        monkeypatch.setattr(pace, "time", SimpleNamespace(perf_counter=lambda: self.now))
        self.learner = SimpleNamespace(
            updates=0, steps_wanted=32, steps_per_update=2.0, fewest_updates=fewest
        )
        self.pace = Pace(self.learner, self, given)

    @property
    def busy(self):
        return self.now < self.idle_at

    def start(self, steps, step):
        updates = steps / self.learner.steps_per_update
        self.learner.updates += updates
        self.round_seconds, self.delay = updates * UPDATE + self.delay, 0.0
        self.idle_at = self.now + self.round_seconds

    def play(self, steps, seconds):
        """Gives the updates for each of these steps, which take that many seconds each."""
        before = self.learner.updates
        for _ in range(steps):
            self.now, self.step, self.waiting = self.now + seconds, self.step + 1, self.waiting + 1
            if self.pace.is_due(self.waiting):
                self.waited += max(self.idle_at - self.now, 0)
                self.now = max(self.now, self.idle_at)
                self.choices += self.pace.start_round(self.waiting, self.waiting, self.step)
                self.waiting = 0
        return (self.learner.updates - before) / steps


@pytest.mark.parametrize(("seconds", "chosen"), [(0.001, 0.5), (0.0015, 0.75), (0.1, MOST_UPDATES)])
def test_updates_fill_the_games_time_and_it_never_waits(monkeypatch, seconds, chosen):
    timeline = Timeline(monkeypatch)
    timeline.play(3000, seconds)
    assert timeline.play(3000, seconds) == pytest.approx(chosen, rel=0.06)
    assert (timeline.pace.chosen, timeline.choices) == (pytest.approx(chosen, rel=0.06), 1)
    assert timeline.waited == 0
    assert timeline.pace.fills_the_time == (chosen < MOST_UPDATES)
    assert f"takes {1000 * seconds:.2g} ms and an update 2 ms" in str(timeline.pace)


@pytest.mark.parametrize(("own", "fewest"), [(0, FEWEST_UPDATES), (0.5, 0.5), (2, 2)])
def test_a_quick_game_waits_for_the_fewest_updates(monkeypatch, own, fewest):
    timeline = Timeline(monkeypatch, fewest=own)
    timeline.play(20_000, 1e-5)
    assert timeline.play(20_000, 1e-5) == pytest.approx(fewest, rel=0.02)
    assert timeline.waited > 0


def test_a_pause_changes_nothing_and_a_slower_game_does(monkeypatch):
    timeline = Timeline(monkeypatch)
    timeline.play(1000, 0.001)
    timeline.play(1, 600)
    assert timeline.play(640, 0.001) == pytest.approx(0.5, rel=0.1)
    assert timeline.waited == 0
    timeline.play(300, 0.002)
    assert timeline.play(3000, 0.002) == pytest.approx(1, rel=0.06)


def test_a_late_round_neither_stops_the_game_nor_leaves_a_debt(monkeypatch):
    timeline = Timeline(monkeypatch)
    timeline.play(1000, 0.001)
    timeline.delay = 1.0
    assert timeline.play(2000, 0.001) == pytest.approx(0.25, rel=0.1)
    assert timeline.waited == 0


def test_only_so_many_steps_pile_up_behind_a_learner_that_hangs(monkeypatch):
    timeline = Timeline(monkeypatch)
    timeline.delay = 100.0
    timeline.play(32 + MOST_WAITING_STEPS, 0.001)
    assert timeline.waited > 90


def test_a_given_pace_is_kept_though_the_game_waits(monkeypatch):
    timeline = Timeline(monkeypatch, given=1.5)
    timeline.play(1000, 0.001)
    assert timeline.play(3200, 0.001) == pytest.approx(1.5, rel=0.02)
    assert (timeline.choices, timeline.pace.fills_the_time) == (0, False)
    assert timeline.waited > 0
