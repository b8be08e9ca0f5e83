"""A likely reason for slow or failed learning, with its cure."""

from typing import NamedTuple


class Finding(NamedTuple):
    kind: str  # as docs/troubleshooting.md lists them
    problem: str
    cure: str
    subject: str = ""  # tells several of one kind apart, such as by their sensor

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.subject}" if self.subject else self.kind

    def __str__(self) -> str:
        return f"{self.problem} {self.cure}"
