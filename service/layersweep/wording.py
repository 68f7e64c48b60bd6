"""Pieces of the sentences that users read."""

import shlex
from collections.abc import Sequence

COMPILING = "Compiling the kernels for this processor. This happens once."

_LONGEST_QUOTE = 60
_LONGEST_LIST = 8


def shorten(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…"


def quote(text: str) -> str:
    """Users' text inside a sentence, with control characters made harmless."""
    return repr(shorten(text))


def flag(name: str, value: str) -> str:
    """An option that can be pasted into a shell."""
    printable = "".join(character for character in shorten(value) if character.isprintable())
    return f"{flag_of(name)} {shlex.quote(printable)}"


def listing(texts: Sequence[str]) -> str:
    shown = ", ".join(quote(text) for text in texts[:_LONGEST_LIST])
    hidden = len(texts) - _LONGEST_LIST
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def count(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
