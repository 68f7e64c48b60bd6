"""Column names: tidied, made unique, and found from what a user typed."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from itertools import count, takewhile

from layersweep.wording import listing, quote
from layersweep_engine.errors import InputError


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def fold(name: str) -> str:
    """What is left of a name when letter case and the way its words are joined are put aside."""
    words = re.sub(r"[\s_.]+", " ", tidy(name).casefold().removeprefix("# ").strip("'"))
    return re.sub(r"(?<![0-9]) | (?![0-9])", "", words)  # x1.1 is not x11.


def unique_names(headings: Sequence[str]) -> list[str]:
    """Name a column without a heading by its position, and number repeated headings."""
    wanted = [tidy(heading) or f"column_{index + 1}" for index, heading in enumerate(headings)]
    taken = set(wanted)
    copies: dict[str, int] = {}
    names = []
    for name in wanted:
        unique = name
        copies[name] = copies.get(name, 0) + 1
        while copies[name] > 1 and (unique := f"{name}_{copies[name]}") in taken:
            copies[name] += 1
        taken.add(unique)
        names.append(unique)
    return names


def is_numbered(headings: list[str]) -> bool:
    """As pandas names columns by default."""
    return headings == list(map(str, range(len(headings))))


class NameIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._exact = {name: index for index, name in enumerate(names)}
        self._folded: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            self._folded.setdefault(fold(name), []).append(index)

    def get(self, name: str) -> int | None:
        """The column of this name, or the only one that is spelled nearly so."""
        if (index := self._exact.get(tidy(name))) is not None:
            return index
        alike = self._folded.get(fold(name), [])
        return alike[0] if len(alike) == 1 else None

    def position(self, typed: str) -> int | None:
        """What a user means: a name, or else a 1-based position."""
        index = self.get(typed)
        if index is None and re.fullmatch(r"[0-9]{1,9}", typed):
            return int(typed) - 1 if 1 <= int(typed) <= len(self.names) else None
        return index

    def family(self, typed: str) -> list[int]:
        """T_1, T_2 and so on, which are a matrix's columns, if no column is called T itself."""
        if self.position(typed) is not None:
            return []
        members = (self.get(f"{typed}_{number}") for number in count(1))
        return [index for index in takewhile(lambda i: i is not None, members) if index is not None]

    def find(self, typed: str, option: str) -> int:
        if (index := self.position(typed)) is not None:
            return index
        hint = self.suggest(typed, otherwise=f"The columns are {listing(self.names)}.")
        raise InputError(
            f"There is no column {quote(typed)} for --{option}. {hint} "
            f"A position from 1 to {len(self.names)} works too."
        )

    def suggest(self, name: str, otherwise: str) -> str:
        near = difflib.get_close_matches(fold(name), self._folded, n=1)
        if near:
            return f"Did you mean {quote(self.names[self._folded[near[0]][0]])}?"
        return otherwise
