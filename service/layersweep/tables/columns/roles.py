"""Which columns are features: not identifiers, constants or free text."""

import re
from dataclasses import dataclass
from itertools import chain

import numpy as np

from layersweep.tables.columns.kinds import Column
from layersweep.tables.names import NameIndex
from layersweep.wording import quote
from layersweep_engine.errors import InputError
from layersweep_engine.spec import ReadingOptions

EMPTY, CONSTANT = "empty", "constant"
ROW_NUMBER, IDENTIFIER, FREE_TEXT = "row number", "identifier", "free text"

_NUMBERING = r"(?:id|no|nr|nbr|num|number|code|key|name)"
_PERSON = (
    r"(?:subject|u?subj|patient|participant|person|individual|respondent|volunteer|donor|proband)"
)
_PERSON_PREFIX = r"(?:pat|pt|sub|animal|mouse|rat|child|student|user|customer|client|employee)"
_THING = r"(?:sample|case|record|row|serial|sr|sl|s|customer|client|user|employee|account|order)"
_SUBJECT_NAME = re.compile(
    rf"(?:id )?{_PERSON}(?: ?{_NUMBERING})*|(?:.* )?{_PERSON_PREFIX}(?: ?{_NUMBERING})+|id|mrn|seqn"
    rf"|[pser]id|(?:medical )?(?:record|chart|nhs|hospital) ?(?:no|nr|num|number)"
    r"|(?:record|study) ?id"
)
_KIND_NAME = re.compile(
    r"(?:.* )?(?:product|item|sku|article|part|brand|model|category|type|class|store|shop|site"
    r"|cent(?:er|re)|hospital|ward|department|supplier|vendor|city|county|state|country|region|zip"
    rf"|post(?:al)?|drug|treatment|diagnosis|icd ?\d*|gene|species|material)(?: ?{_NUMBERING})*"
)
_IDENTIFIER_NAME = re.compile(
    rf"id(?: .*)?|.* (?:id|uuid|guid)|(?:{_THING}|{_PERSON})(?: ?{_NUMBERING})+|{_PERSON}"
    r"|uuid|guid|no|nr|index|idx|row|rownames|obs|unnamed \d+|index level \d+"
)
_MEASURE_NAME = re.compile(
    r"(?:.* )?(?:time|t|x\d*|seconds?|minutes?|hours?|days?|weeks?|months?|years?|age|dose|step"
    r"|cycles?|temp|temperature|size|length|depth|distance|level|count)(?: .*)?"
)
_FEWEST_ROWS_TO_JUDGE = 10


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the options name, by index."""

    targets: list[int]
    ignored: set[int]
    kept: set[int]
    numbers: set[int]
    categories: set[int]
    group: int | None
    order: int | None
    weight: int | None
    finds_group: bool
    finds_order: bool
    independent: bool
    """The user says that no rows belong together."""

    @property
    def special(self) -> set[int]:
        """The columns that were given a role other than feature."""
        return {i for i in (*self.targets, self.group, self.order, self.weight) if i is not None}

    @classmethod
    def resolve(cls, options: ReadingOptions, names: list[str]) -> "NamedColumns":
        index = NameIndex(names)

        def each(option: str) -> list[int]:
            typed = getattr(options, option)
            typed = [typed] if isinstance(typed, str) else typed or []
            found = (index.family(name) or [index.find(name, option)] for name in typed)
            return list(dict.fromkeys(chain.from_iterable(found)))

        turned_off = {
            option
            for option in ("group", "order")
            if (getattr(options, option) or "").lower() == "none" and index.get("none") is None
        }
        found = {
            option: [] if option in turned_off else each(option)
            for option in (
                "target",
                "ignore",
                "keep",
                "number",
                "category",
                "group",
                "order",
                "weight",
            )
        }
        for option in ("group", "order", "weight"):
            if len(found[option]) > 1:
                raise InputError(
                    f"--{option} takes one column, such as {quote(names[found[option][0]])}."
                )
        clashes = [("target", other) for other in ("ignore", "keep", "group", "order", "weight")]
        for one, other in [*clashes, ("ignore", "keep"), ("number", "category")]:
            if both := set(found[one]) & set(found[other]):
                raise InputError(
                    f"{quote(names[min(both)])} is given to both --{one} and --{other}. Drop one."
                )
        return cls(
            targets=found["target"],
            ignored=set(found["ignore"]),
            kept=set(found["keep"]),
            numbers=set(found["number"]),
            categories=set(found["category"]),
            group=next(iter(found["group"]), None),
            order=next(iter(found["order"]), None),
            weight=next(iter(found["weight"]), None),
            finds_group=options.group is None,
            finds_order=options.order is None,
            independent="group" in turned_off,
        )


def has_identifier_name(name: str) -> bool:
    return name == "#" or has_subject_name(name) or _is_like(_IDENTIFIER_NAME, name)


def has_subject_name(name: str) -> bool:
    return _is_like(_SUBJECT_NAME, name)


def has_measure_name(name: str) -> bool:
    return name != "X" and _is_like(_MEASURE_NAME, name)  # X is R's name for its row numbers.


def names_a_kind(name: str) -> bool:
    """Whether a name is that of products, places or the like, which new rows will have too."""
    return _is_like(_KIND_NAME, name) and not has_subject_name(name)


def lacks_information(column: Column) -> str | None:
    if column.missing == len(column.values):
        return EMPTY
    # One value and blanks, as in a column of ticks, does tell rows apart.
    return CONSTANT if column.span[0] == column.span[1] and not column.missing else None


def only_names_rows(column: Column, leads_unnamed: bool, others: list[Column]) -> str | None:
    """Why a column would let a network tell rows apart without learning from them, if it would.

    `leads_unnamed` is true for a first column without a heading.
    """
    rows = len(column.values) - column.missing
    if column.kind == "category":
        return _judge_text(column, rows)
    if column.kind != "number" or column.suffix or not column.is_whole:
        return None
    is_named_so = has_identifier_name(column.name)
    is_measure = has_measure_name(column.name)
    if _counts_rows(column) and (is_named_so or (rows >= _FEWEST_ROWS_TO_JUDGE and not is_measure)):
        return ROW_NUMBER
    if is_named_so:
        return IDENTIFIER if words_of(column.name) == "id" or column.distinct > rows / 2 else None
    if leads_unnamed and column.distinct >= 0.9 * rows:
        has_headings = any(not other.name.startswith("column_") for other in others)
        return IDENTIFIER if has_headings or _looks_like_serial_numbers(column, others) else None
    return None


def _is_like(pattern: re.Pattern[str], name: str) -> bool:
    return pattern.fullmatch(words_of(name)) is not None


def words_of(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _judge_text(column: Column, rows: int) -> str | None:
    sample = column.levels[:1000]
    is_prose = sum(level.count(" ") for level in sample) >= 4 * len(sample)
    distinct = column.distinct
    if distinct == rows and (rows >= _FEWEST_ROWS_TO_JUDGE or has_identifier_name(column.name)):
        return FREE_TEXT if is_prose else IDENTIFIER
    if distinct > 20 and (distinct > rows / 2 or (is_prose and distinct > rows / 5)):
        return IDENTIFIER if has_identifier_name(column.name) else FREE_TEXT
    return None


def _counts_rows(column: Column) -> bool:
    """Whether the values are 0 or 1 and then rise by one, but for rows that were taken out."""
    low, high = column.span
    if column.missing or low not in (0, 1) or high > 1.1 * len(column.values):
        return False
    return bool((np.diff(column.values) > 0).all())


def _looks_like_serial_numbers(column: Column, others: list[Column]) -> bool:
    """Whether these are long serial numbers beside columns of far smaller measurements."""
    largest = max((other.span[1] for other in others if other.kind == "number"), default=0)
    return bool(np.median(column.present) >= max(100_000, 100 * largest))
