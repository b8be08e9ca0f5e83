"""Lets the players' handler threads share one brain."""

import threading
from dataclasses import dataclass

from dojo_bridge.envs.interface import Controller, Message
from dojo_sims.game import Actions


@dataclass
class _Question:
    message: Message
    actions: list[Actions] | None = None


class RequestBatcher:
    """The thread that finds the brain idle answers for all who wait, so nothing is handed to another."""

    def __init__(self, brain: Controller) -> None:
        self._brain = brain
        self._turn = threading.Condition()
        self._waiting: list[_Question] = []
        self._busy = False
        self.closed = False  # once set, no new answer begins
        self.error: BaseException | None = None

    def ask(self, message: Message) -> list[Actions] | None:
        """Gives None if the run ended first."""
        question = _Question(message)
        with self._turn:
            self._waiting.append(question)
            while self._busy and question.actions is None:
                self._turn.wait()
            if question.actions is not None or self.closed:
                return question.actions
            questions, self._waiting, self._busy = self._waiting, [], True
        try:
            answers = self._brain.answer([each.message for each in questions])
            for each, actions in zip(questions, answers, strict=True):
                each.actions = actions
            if self._brain.finished:
                self.closed = True
        except BaseException as error:
            self.fail(error)
        with self._turn:
            self._busy = False
            self._turn.notify_all()
        return question.actions

    def fail(self, error: BaseException) -> None:
        """Ends the run, keeping its first error."""
        self.error = self.error or error
        self.closed = True

    def close(self) -> None:
        """Waits for the answer in progress."""
        with self._turn:
            self.closed = True
            self._turn.wait_for(lambda: not self._busy)
