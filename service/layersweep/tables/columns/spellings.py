"""One category that was typed in several ways, such as male and Male."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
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
    label = as_number(_plain(label).casefold())
    return _BOOLEANS.get(label, label)


def unify_spellings(name: str, text: pl.Series) -> tuple[pl.Series, list[str]]:
    """Give each word its commonest spelling, and say so."""
    counts = text.drop_nulls().rename("level").value_counts()
    if counts.height > _MOST_LEVELS:
        return text, []
    levels = counts.sort("count", "level", descending=True)["level"].to_list()
    twins, notes = _twins(levels, str.casefold), []
    # Case carries meaning in short codes, such as the letters a and A or the genotype AaBb.
    if not all(_is_word(word, alike) for word, alike in twins.items()):
        in_any_case, twins = twins, _twins(levels, str)
        codes = [c for alike in in_any_case.values() if alike not in twins.values() for c in alike]
        if codes:
            notes.append(
                f"In {quote(name)}, {listing(codes)} differ only in case, and are kept apart."
            )
    if not twins:
        return text, notes
    names = listing([level for alike in twins.values() for level in alike])
    notes.append(
        f"In {quote(name)}, spellings of one word count as one category: {names}. "
        "--category COLUMN keeps them apart."
    )
    return text.replace({level: alike[0] for alike in twins.values() for level in alike[1:]}), notes


def _twins(levels: list[str], fold: Callable[[str], str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for level in levels:
        word = fold(_plain(level))
        is_code = re.match("0[0-9]", level)  # Among words, 007 is not 7.
        spellings[word if is_code else as_number(word)].append(level)
    return {word: alike for word, alike in spellings.items() if len(alike) > 1}


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).removesuffix(".")


def _is_word(word: str, spellings: list[str]) -> bool:
    return (len(word) > 2 or word == "no" or not any(map(str.isalpha, word))) and all(
        each in (each.lower(), each.upper(), each.title(), each.capitalize()) for each in spellings
    )
