"""What `doctor` gives back, whether it played a scene or read a project."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dojo_trainers.core.text import counted, printable
from dojo_trainers.diagnosis.finding import Finding

WIDTH = 100


@dataclass(frozen=True)
class Diagnosis:
    """What `doctor` found. Printing it gives the command's text."""

    findings: dict[str, list[Finding]]  # by behavior; what concerns all is listed under the first
    steps_a_second: float | None  # of the scene alone, for all its behaviors
    config: str  # a starting config, as YAML, if the scene was played
    text: str

    def __repr__(self) -> str:
        return self.text


def list_findings(findings: Mapping[str, Sequence[Finding]]) -> str:
    lines = [
        _wrapped(f"{name}: {each.problem} [{each.kind}]", "- ") + "\n" + _wrapped(each.cure, "  ")
        for name, found in findings.items()
        for each in found
    ]
    return "\n".join([f"{counted(len(lines), 'finding')}:" if lines else "No findings.", *lines])


def _wrapped(text: str, start: str) -> str:
    wrapper = textwrap.TextWrapper(WIDTH, start, "  ", break_on_hyphens=False, break_long_words=False)
    return wrapper.fill(printable(text))
