"""How a message names an import's options: as the command line does, or as a page's controls.

Like a language, the wording belongs to whoever shows the message, so it is set around a call and
not handed to every reader.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Wording(Protocol):
    """Gives a phrase that can follow "with", as in "Name its encoding with ..."."""

    def option(self, name: str, value: str) -> str: ...

    def column(self, field: str, column: str | None) -> str: ...


class _CommandLine:
    def option(self, name: str, value: str) -> str:
        placeholders = {"venue": "ID", "role": "venue|block", "source": "NAME"}
        return f"--{name.replace('_', '-')} {value or placeholders.get(name, '')}".strip()

    def column(self, field: str, column: str | None) -> str:
        return f"--column {field}={'NAME' if column is None else column}"


_COMMAND_LINE = _CommandLine()
_wording: ContextVar[Wording] = ContextVar("wording", default=_COMMAND_LINE)


@contextmanager
def worded_as(wording: Wording) -> Iterator[None]:
    """Use another wording for the messages that this thread makes meanwhile."""
    token = _wording.set(wording)
    try:
        yield
    finally:
        _wording.reset(token)


def option(name: str, value: str = "") -> str:
    """Name a field of `ReadOptions`, with the value to give it, if that is known.

    >>> option("date_order", "dmy")
    '--date-order dmy'
    """
    return _wording.get().option(name, value)


def column_option(field: str, column: str | None = None) -> str:
    """Name the choice of a field's column. An empty `column` leaves the field out.

    >>> column_option("lat"), column_option("user_id", "")
    ('--column lat=NAME', '--column user_id=')
    """
    return _wording.get().column(field, column)
