"""Names from scenes and files, made safe to show and to paste into a shell."""

import io
import logging
import re
import shlex
import sys
from collections.abc import Iterable

# What moves the cursor, starts an escape sequence, breaks a line or reverses the direction of writing.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(name: object) -> str:
    """On one line, with each control character spelt as in a string literal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(name))


def printable_lines(text: object) -> str:
    """The same for a text of several lines, which keeps its line breaks and tabs."""
    return re.sub(r"[^\n\t]+", lambda found: printable(found[0]), str(text).replace("\r\n", "\n"))


def escape_record(record: logging.LogRecord) -> bool:
    """A filter for log handlers that makes each message one line, unless it quotes a log in indented ones."""
    message = record.getMessage()
    if (escaped := printable_lines(message) if "\n    " in message else printable(message)) != message:
        record.msg, record.args = escaped, ()
    return True


def escape_unencodable_output() -> None:
    """A character that the output's encoding lacks is then spelt as in a string literal, and is no error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def shell_word(word: object) -> str:
    """Quoted for a POSIX shell, or on Windows for both cmd.exe and PowerShell."""
    if sys.platform != "win32":
        return shlex.quote(str(word))
    if re.fullmatch(r"[\w.:/\\=+-]+", text := str(word)):
        return text
    # Backslashes before a quote are doubled, and a backtick keeps PowerShell from running what follows a $.
    text = re.sub(r'(\\*)(?="|\Z)', r"\1\1", re.sub("[$`“”„]", r"`\g<0>", text))
    return '"' + text.replace('"', '""') + '"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Iterable[object], most: int = 5) -> str:
    """As in "a, b and c", or "a, b and 7 more". A single one more is named, which is no longer."""
    names = list(map(str, items))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def table(rows: Iterable[Iterable[str]]) -> str:
    """Rows in columns: labels to the left, and then figures to the right."""
    cells = [list(map(printable, row)) for row in rows]
    label_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ([label.ljust(label_width), *map(str.rjust, rest, widths)] for label, *rest in cells)
    return "\n".join(map("   ".join, lines))
