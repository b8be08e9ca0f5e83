"""Names from scenes and files, made safe to show."""

import logging
import re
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


def table(rows: Iterable[Iterable[str]]) -> str:
    """Rows in columns: labels to the left, and then figures to the right."""
    cells = [list(map(printable, row)) for row in rows]
    label_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ([label.ljust(label_width), *map(str.rjust, rest, widths)] for label, *rest in cells)
    return "\n".join(map("   ".join, lines))
