"""The controller of a worker's environment. It acts, gathers batches, and waits when it is too far ahead."""

import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from dojo_bridge.envs.interface import Environment, Message
from dojo_bridge.training.opponents import FrozenPolicy, Side
from dojo_bridge.training.responder import Responder
from dojo_bridge.training.workers.messages import Batch, Delivery, Orders, SceneVersion
from dojo_bridge.training.workers.proxy import RunProxy
from dojo_bridge.wire.side_channels import Stats
from dojo_sims.game import Actions, GameSpec, Tick

DELIVERY_SECONDS = 0.25  # after which one goes out, however little it holds
MOST_MESSAGES = 4096  # that are not yet taken in; evaluations and matches make no steps

_BATCHES_IN_ALLOWANCE = 4  # the learner updates between two batches, so they decide how full its buffer gets
_BATCH_BYTES = 4 * 2**20
_DELIVERY_BYTES = 8 * 2**20


class _Sealed(NamedTuple):
    batch: Batch
    steps: Counter[str]  # by behavior
    messages: int
    nbytes: int


class _StoppedError(Exception):
    """Ends `play` from within an answer that will never get its orders."""


class Collector:
    """`answer` is called by the environment's threads, and `follow` and `deliver` in turn by another."""

    def __init__(self, environment: Environment, first_player: int) -> None:
        """`first_player` sets this worker's players, and so its groups, apart from all others."""
        self.finished = False
        self._environment, self._first_player = environment, first_player
        lock = threading.Lock()
        self._may_play, self._may_deliver = threading.Condition(lock), threading.Condition(lock)
        self._responder = Responder()
        self._proxies: dict[str, RunProxy] = {}
        self._lineup: dict[Side, FrozenPolicy] | None = None
        self._scene = self._ordered_scene = SceneVersion()  # the first message after orders is of the old one
        self._known: set[tuple[GameSpec, int]] = set()
        self._arrivals: list[tuple[GameSpec, int]] = []
        self._announced = False  # the arrivals have gone out, so the next orders provide for them
        self._messages: list[Message] = []
        self._stats: list[tuple[int, Stats]] = []
        self._message_count = 0
        self._sealed: deque[_Sealed] = deque()
        self._delivered: list[_Sealed] = []
        self._steps_ahead: Counter[str] = Counter()  # those of sealed and delivered batches
        self._messages_ahead = 0
        self._answered_at: float | None = time.monotonic()  # None while the scene waits for us

    def play(self) -> None:
        """Until `stop`."""
        try:
            self._environment.play(self)
        except _StoppedError:
            pass
        finally:
            self.stop()

    def stop(self) -> None:
        with self._may_play:
            self.finished = True
            self._may_play.notify_all()
            self._may_deliver.notify_all()

    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        with self._may_play:
            self._answered_at = None
            teams = dict.fromkeys((spec, team) for message in messages for spec, team, _ in message.ticks)
            self._arrivals = [each for each in teams if each not in self._known]
            if self._arrivals:
                self._may_deliver.notify()
            self._may_play.wait_for(lambda: self.finished or not (self._arrivals or self._is_ahead_by(1)))
            if self.finished:
                raise _StoppedError
            self._stats += [(message.player, message.stats) for message in messages if message.stats]
            messages = [each._replace(player=self._first_player + each.player) for each in messages]
            if self._lineup is not None:
                self._messages += map(_for_self_play, messages)
            self._message_count += len(messages)
            replies = self._responder.answer(messages, self._lineup)
            if self._batch_is_full() or self._scene != self._ordered_scene:
                self._seal()
                self._scene = self._ordered_scene
            if self._delivery_is_due():
                self._may_deliver.notify()
            self._answered_at = time.monotonic()
            return replies

    def follow(self, orders: Orders) -> None:
        """New orders also say that the last delivery has been taken in."""
        with self._may_play:
            self._seal()
            for sealed in self._delivered:
                self._steps_ahead -= sealed.steps
                self._messages_ahead -= sealed.messages
            self._delivered = []
            if self._announced:
                self._admit_arrivals(orders)
            for name, proxy in self._proxies.items():
                proxy.follow(orders.behaviors[name])
            if orders.lineup is not None:
                known = self._lineup or {}
                self._lineup = {
                    side: FrozenPolicy(known[side].weights if weights is None else weights, epsilon)
                    for side, (weights, epsilon) in orders.lineup.items()
                }
            if orders.scene != self._ordered_scene:
                reset = orders.scene.resets != self._ordered_scene.resets
                self._environment.set_parameters(orders.samplers, reset)
                self._ordered_scene = orders.scene
            if not self._known:
                self._scene = orders.scene
            self._may_play.notify()

    def deliver(self) -> Delivery:
        with self._may_deliver:
            self._may_deliver.wait_for(self._delivery_is_due, DELIVERY_SECONDS)
            self._seal()
            while self._sealed and sum(each.nbytes for each in self._delivered) < _DELIVERY_BYTES:
                self._delivered.append(self._sealed.popleft())
            self._announced = bool(self._arrivals)
            news = {name: proxy.take_news() for name, proxy in self._proxies.items()}
            batches = [each.batch for each in self._delivered]
            silence = 0 if self._answered_at is None else time.monotonic() - self._answered_at
            return Delivery(
                batches=batches, behaviors=news, arrivals=list(self._arrivals), silent_seconds=silence
            )

    def _admit_arrivals(self, orders: Orders) -> None:
        for spec, _ in self._arrivals:
            if spec.behavior not in self._proxies:
                proxy = self._proxies[spec.behavior] = RunProxy(orders.behaviors[spec.behavior])
                self._responder.add_behavior(proxy, spec)
        self._known.update(self._arrivals)
        self._arrivals, self._announced = [], False

    def _is_ahead_by(self, share: float) -> bool:
        """Of the allowance of any behavior."""
        return self._messages_ahead + self._message_count >= share * MOST_MESSAGES or any(
            self._steps_ahead[name] + proxy.step_count >= share * proxy.orders.allowance
            for name, proxy in self._proxies.items()
        )

    def _batch_is_full(self) -> bool:
        return _BATCHES_IN_ALLOWANCE * self._message_count >= MOST_MESSAGES or any(
            _BATCHES_IN_ALLOWANCE * proxy.step_count >= proxy.orders.allowance or proxy.nbytes >= _BATCH_BYTES
            for proxy in self._proxies.values()
        )

    def _delivery_is_due(self) -> bool:
        """At half the allowance, so that the other half is played while the delivery is under way."""
        large = sum(each.nbytes for each in self._sealed) >= _DELIVERY_BYTES
        return large or self._is_ahead_by(0.5) or bool(self._arrivals) or self.finished

    def _seal(self) -> None:
        if not self._message_count:
            return
        proxies = self._proxies
        steps = Counter({name: proxy.step_count for name, proxy in proxies.items()})
        nbytes = sum(proxy.nbytes for proxy in proxies.values())
        segments = {name: proxy.take() for name, proxy in proxies.items()}
        batch = Batch(self._scene, segments, self._messages, self._stats)
        self._sealed.append(_Sealed(batch, steps, self._message_count, nbytes))
        self._steps_ahead += steps
        self._messages_ahead += self._message_count
        self._messages, self._stats, self._message_count = [], [], 0


def _for_self_play(message: Message) -> Message:
    """Who decided and how each episode ended, without what anyone saw."""
    ticks = []
    for team_tick in message.ticks:
        deciding, ended = team_tick.tick
        ended = None if ended is None else ended._replace(observations=[])
        ticks.append(team_tick._replace(tick=Tick(deciding._replace(observations=[], masks=None), ended)))
    return Message(message.player, message.fresh, ticks, {})
