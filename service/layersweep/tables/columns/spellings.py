"""One category that was typed in several ways, such as male and Male."""

import re
import unicodedata
from collections import defaultdict
from decimal import Context, Decimal

import polars as pl

from layersweep.wording import listing, quote

_MOST_LEVELS = 10_000
# A comma before three digits may group thousands.
_NUMBER = re.compile(
    r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+|[0-9]+,(?![0-9]{3}$)[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
)
_BOOLEANS = {"true": "1", "false": "0"}


def as_number(label: str) -> str:
    """One spelling for equal numbers, such as 1, +1.0 and 1e+00. Other text stays as it is."""
    text = unicodedata.normalize("NFKC", label).replace("−", "-")
    if not _NUMBER.fullmatch(text):
        return label
    return str(Decimal(text.replace(",", ".")).normalize(Context(len(text))) or 0)


def loose_spelling(label: str) -> str:
    """What stays of a label when another program saves it: TRUE for true, 7 for 007 or 7.0."""
    label = as_number(_plain(label))
    return _BOOLEANS.get(label, label)


def unify_spellings(name: str, text: pl.Series) -> tuple[pl.Series, list[str]]:
    """Give each word its commonest spelling, and say so."""
    counts = text.drop_nulls().rename("level").value_counts()
    if counts.height > _MOST_LEVELS:
        return text, []
    spellings = defaultdict(list)
    for level in counts.sort("count", "level", descending=True)["level"]:
        is_code = re.match("0[0-9]", level)  # Among words, 007 is not 7.
        spellings[_plain(level) if is_code else as_number(_plain(level))].append(level)
    twins = {word: alike for word, alike in spellings.items() if len(alike) > 1}
    if not twins:
        return text, []
    names = listing([level for alike in twins.values() for level in alike])
    # Case carries meaning in short codes, such as the letters a and A or the genotype AaBb.
    if not all(_is_word(word, alike) for word, alike in twins.items()):
        return text, [f"In {quote(name)}, {names} differ only in case, and are kept apart."]
    commonest = {level: alike[0] for alike in twins.values() for level in alike[1:]}
    note = (
        f"In {quote(name)}, spellings of one word count as one category: {names}. "
        "--category COLUMN keeps them apart."
    )
    return text.replace(commonest), [note]


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def _is_word(word: str, spellings: list[str]) -> bool:
    return (len(word) > 2 or word == "no" or not any(map(str.isalpha, word))) and all(
        each in (each.lower(), each.upper(), each.title(), each.capitalize()) for each in spellings
    )
