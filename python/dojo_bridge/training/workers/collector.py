"""The controller of a worker's environment. It acts, gathers batches, and waits when it is too far ahead."""

import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from dojo_bridge.envs.interface import Environment, Message
from dojo_bridge.training.responder import Responder
from dojo_bridge.training.workers.messages import PlayedBatch, SceneVersion, WorkerReply, WorkerUpdate
from dojo_bridge.training.workers.proxy import RunProxy
from dojo_bridge.wire.side_channels import Stats
from dojo_sims.game import Actions, GameSpec, Tick
from dojo_trainers.self_play.games import Side
from dojo_trainers.self_play.lineup import FrozenPolicy

REPLY_SECONDS = 0.25  # after which one goes out, however little it holds
MOST_MESSAGES = 4096  # that are not yet taken in; evaluations and matches make no steps

_BATCHES_IN_ALLOWANCE = 4  # the learner updates between two batches, so they decide how full its buffer gets
_BATCH_BYTES = 4 * 2**20
_REPLY_BYTES = 8 * 2**20


class _FinishedBatch(NamedTuple):
    batch: PlayedBatch
    steps: Counter[str]  # by behavior
    messages: int
    nbytes: int


class _StoppedError(Exception):
    """Ends `play` from within an answer that will never get its update."""


class RolloutCollector:
    """`answer` is called by the environment's threads, and `apply` and `reply` in turn by another."""

    def __init__(self, environment: Environment, first_player: int) -> None:
        """`first_player` sets this worker's players, and so its groups, apart from all others."""
        self.finished = False
        self._environment, self._first_player = environment, first_player
        lock = threading.Lock()
        self._may_play, self._may_reply = threading.Condition(lock), threading.Condition(lock)
        self._responder = Responder()
        self._proxies: dict[str, RunProxy] = {}
        self._lineup: dict[Side, FrozenPolicy] | None = None
        self._scene = self._next_scene = SceneVersion()  # the first message after an update is of the old one
        self._known: set[tuple[GameSpec, int]] = set()
        self._arrivals: list[tuple[GameSpec, int]] = []
        self._announced = False  # the arrivals have gone out, so the next update provides for them
        self._messages: list[Message] = []
        self._stats: list[tuple[int, Stats]] = []
        self._message_count = 0
        self._unsent: deque[_FinishedBatch] = deque()
        self._sent: list[_FinishedBatch] = []
        self._steps_ahead: Counter[str] = Counter()  # those of unsent and sent batches
        self._messages_ahead = 0
        self._answered_at: float | None = time.monotonic()  # None while the scene waits for us

    def play(self) -> None:
        """Plays until `stop`."""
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
            self._may_reply.notify_all()

    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        with self._may_play:
            self._answered_at = None
            teams = dict.fromkeys((spec, team) for message in messages for spec, team, _ in message.ticks)
            self._arrivals = [each for each in teams if each not in self._known]
            if self._arrivals:
                self._may_reply.notify()
            self._may_play.wait_for(lambda: self.finished or not (self._arrivals or self._backlog_exceeds(1)))
            if self.finished:
                raise _StoppedError
            self._stats += [(message.player, message.stats) for message in messages if message.stats]
            messages = [each._replace(player=self._first_player + each.player) for each in messages]
            if self._lineup is not None:
                self._messages += map(_for_self_play, messages)
            self._message_count += len(messages)
            replies = self._responder.answer(messages, self._lineup)
            if self._batch_is_full() or self._scene != self._next_scene:
                self._finish_batch()
                self._scene = self._next_scene
            if self._reply_is_due():
                self._may_reply.notify()
            self._answered_at = time.monotonic()
            return replies

    def apply(self, update: WorkerUpdate) -> None:
        """Takes on the learner's update, which also says that the last reply has been taken in."""
        with self._may_play:
            self._finish_batch()
            for sent in self._sent:
                self._steps_ahead -= sent.steps
                self._messages_ahead -= sent.messages
            self._sent = []
            if self._announced:
                self._admit_arrivals(update)
            for name, proxy in self._proxies.items():
                proxy.apply(update.behaviors[name])
            if update.lineup is not None:
                known = self._lineup or {}
                self._lineup = {
                    side: FrozenPolicy(known[side].weights if weights is None else weights, epsilon)
                    for side, (weights, epsilon) in update.lineup.items()
                }
            if update.scene != self._next_scene:
                reset = update.scene.resets != self._next_scene.resets
                self._environment.set_parameters(update.samplers, reset)
                self._next_scene = update.scene
            if not self._known:
                self._scene = update.scene
            self._may_play.notify()

    def reply(self) -> WorkerReply:
        with self._may_reply:
            self._may_reply.wait_for(self._reply_is_due, REPLY_SECONDS)
            self._finish_batch()
            while self._unsent and sum(each.nbytes for each in self._sent) < _REPLY_BYTES:
                self._sent.append(self._unsent.popleft())
            self._announced = bool(self._arrivals)
            behaviors = {name: proxy.take_reply() for name, proxy in self._proxies.items()}
            batches = [each.batch for each in self._sent]
            silence = 0 if self._answered_at is None else time.monotonic() - self._answered_at
            return WorkerReply(
                batches=batches, behaviors=behaviors, arrivals=list(self._arrivals), silent_seconds=silence
            )

    def _admit_arrivals(self, update: WorkerUpdate) -> None:
        for spec, _ in self._arrivals:
            if spec.behavior not in self._proxies:
                proxy = self._proxies[spec.behavior] = RunProxy(update.behaviors[spec.behavior])
                self._responder.add_behavior(proxy, spec)
        self._known.update(self._arrivals)
        self._arrivals, self._announced = [], False

    def _backlog_exceeds(self, fraction: float) -> bool:
        """Whether the messages, or any behavior's unused steps, reach this fraction of their limit."""
        return self._messages_ahead + self._message_count >= fraction * MOST_MESSAGES or any(
            self._steps_ahead[name] + proxy.step_count >= fraction * proxy.update.allowance
            for name, proxy in self._proxies.items()
        )

    def _batch_is_full(self) -> bool:
        return _BATCHES_IN_ALLOWANCE * self._message_count >= MOST_MESSAGES or any(
            _BATCHES_IN_ALLOWANCE * proxy.step_count >= proxy.update.allowance or proxy.nbytes >= _BATCH_BYTES
            for proxy in self._proxies.values()
        )

    def _reply_is_due(self) -> bool:
        """A reply goes out at half the allowance, so that the other half is played while it is under way."""
        large = sum(each.nbytes for each in self._unsent) >= _REPLY_BYTES
        return large or self._backlog_exceeds(0.5) or bool(self._arrivals) or self.finished

    def _finish_batch(self) -> None:
        if not self._message_count:
            return
        proxies = self._proxies
        steps = Counter({name: proxy.step_count for name, proxy in proxies.items()})
        nbytes = sum(proxy.nbytes for proxy in proxies.values())
        segments = {name: proxy.take() for name, proxy in proxies.items()}
        batch = PlayedBatch(self._scene, segments, self._messages, self._stats)
        self._unsent.append(_FinishedBatch(batch, steps, self._message_count, nbytes))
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
