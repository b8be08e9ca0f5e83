"""Two ways to get an answer for the handler thread that holds a player's message."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dojo_bridge.envs.interface import Answers, Controller, Message
from dojo_sims.game import Actions


@dataclass
class _Question:
    """A player's message, and its actions once they are chosen."""

    message: Message
    actions: Sequence[Actions] | None = None


class Dispatcher(ABC):
    def __init__(self) -> None:
        self.closed = False  # once set, no new answer begins
        self.answered = False  # the scene has been accepted, as a message of it has had an answer
        self.error: BaseException | None = None

    @abstractmethod
    def ask(self, message: Message) -> Sequence[Actions] | None:
        """Gives None if the run ended first."""

    @abstractmethod
    def close(self) -> None:
        """Returns when no answer is in progress."""

    def follow_up(self) -> None:  # noqa: B027
        """Called by the handler's thread once its reply has been sent."""

    def fail(self, error: BaseException) -> None:
        """Ends the run, keeping its first error."""
        self.error = self.error or error
        self.closed = True


class RequestBatcher(Dispatcher):
    """For `play`. The thread that finds the controller idle answers for all who wait, with no handover."""

    def __init__(self, controller: Controller, after_reply: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self._controller, self._after_reply = controller, after_reply
        self._turn = threading.Condition()
        self._waiting: list[_Question] = []
        self._busy = False
        self._silent_since: float | None = None  # the last answer, until `report_silence` has reported it

    def ask(self, message: Message) -> Sequence[Actions] | None:
        question = _Question(message)
        with self._turn:
            self._waiting.append(question)
            while self._busy and question.actions is None:
                self._turn.wait()
            if question.actions is not None or self.closed:
                return question.actions
            questions, self._waiting, self._busy = self._waiting, [], True
        self._use_turn(self._answer, questions)
        return question.actions

    def follow_up(self) -> None:
        with self._turn:
            if self._busy or self.closed:
                return
            self._busy = True
        self._use_turn(self._after_reply)

    def report_silence(self, seconds: float, report: Callable[[], None]) -> None:
        """Calls `report` between two answers, once, if no player has asked for that long."""
        with self._turn:
            since = self._silent_since
            if since is not None and time.monotonic() - since > seconds and not (self._busy or self.closed):
                self._silent_since = None
                report()

    def close(self) -> None:
        with self._turn:
            self.closed = True
            self._turn.wait_for(lambda: not self._busy)

    def _answer(self, questions: list[_Question]) -> None:
        answers = self._controller.answer([each.message for each in questions])
        for each, actions in zip(questions, answers, strict=True):
            each.actions = actions
        self.answered = True

    def _use_turn(self, work: Callable[..., None], *arguments: object) -> None:
        """Call it after setting `_busy`, which it clears."""
        try:
            work(*arguments)
            if self._controller.finished:
                self.closed = True
        except BaseException as error:
            self.fail(error)
        with self._turn:
            self._busy, self._silent_since = False, time.monotonic()
            self._turn.notify_all()


class Lockstep(Dispatcher):
    """For `step`. Each handler waits until the caller has gathered every player's message and answered."""

    def __init__(self, players: int) -> None:
        super().__init__()
        lock = threading.Lock()
        self._all_asked, self._all_answered = threading.Condition(lock), threading.Condition(lock)
        # A queue for each player, since its restart may ask before the last words of its crash are answered.
        self._queues: list[list[_Question]] = [[] for _ in range(players)]

    def ask(self, message: Message) -> Sequence[Actions] | None:
        question = _Question(message)
        with self._all_answered:
            self._queues[message.player].append(question)
            if all(self._queues):
                self._all_asked.notify()
            self._all_answered.wait_for(lambda: question.actions is not None or self.closed)
        return question.actions

    def gather(self, seconds: float) -> list[Message] | None:
        """Gives None if a player has not asked within that time."""
        with self._all_asked:
            if self._all_asked.wait_for(lambda: all(self._queues), seconds):
                return [queue[0].message for queue in self._queues]
        return None

    def answer(self, answers: Answers) -> None:
        with self._all_answered:
            for queue, actions in zip(self._queues, answers, strict=True):
                if actions is not None:
                    queue.pop(0).actions = actions
            self.answered = True
            self._all_answered.notify_all()

    def close(self) -> None:
        with self._all_answered:
            self.closed = True
            self._all_answered.notify_all()
