"""Where a model is guessing: at rows that are unlike any that it was trained on."""

from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from layersweep.tables.columns.features import HUGE, blank_huge
from layersweep.tables.predicting.matching import FeatureReader
from layersweep.wording import count, listing, quote
from layersweep_engine.arrays import Floats, Indices

_NAMED_IN_A_ROW = 3
_NAMED_IN_A_NOTE = 8
_SAMPLE_ROWS = 200
_FEWEST_VALUES = 3
_NO_INPUT = "no value in any input"


class Guesses:
    """Looks at each batch of features, and sums up what it saw."""

    def __init__(self, reader: FeatureReader) -> None:
        self._reader = reader
        self.rows = 0
        self._flagged, self._blank, self._first = 0, 0, 0
        self._by_feature: Counter[int] = Counter()
        self._least: Floats | None = None
        self._sizes: Indices | None = None
        self._unlike: tuple[Indices, NDArray[np.bool_]] | None = None
        self._is_blank: NDArray[np.bool_] | None = None

    def check(self, features: Floats, rows: Indices) -> Floats:
        """Features that are safe to predict from. `warnings` then tells of their rows."""
        self._unlike = self._is_blank = None
        self.rows += len(features)
        if not len(features):
            return features
        least, most = _extremes(features)
        self._least = least if self._least is None else np.fmin(least, self._least)
        lows, highs = self._reader.bounds
        if len(features) == 1 and ((least >= lows) & (most <= highs)).all():
            return features
        self._count_sizes(features)
        flagged = self._is_blank = _blank_rows(features)
        self._blank += int(np.count_nonzero(flagged))
        if len(places := np.flatnonzero((least < lows) | (most > highs))):
            cells = features[:, places]
            unlike = (cells < lows[places]) | (cells > highs[places])
            self._unlike, flagged = (places, unlike), flagged | unlike.any(axis=1)
            self._by_feature.update(dict(zip(places.tolist(), unlike.sum(0).tolist(), strict=True)))
            if (least < -HUGE).any() or (most > HUGE).any():
                features = blank_huge(features)
        if not self._flagged and flagged.any():
            self._first = int(rows[flagged.argmax()])
        self._flagged += int(np.count_nonzero(flagged))
        return features

    def warnings(self, rows: int) -> pl.Series:
        """For each row of the last batch, why its prediction is a guess, or null."""
        texts = pl.Series([None], dtype=pl.String).new_from_index(0, rows)
        if self._is_blank is not None and self._is_blank.any():
            texts = texts.scatter(np.flatnonzero(self._is_blank), _NO_INPUT)
        if self._unlike is None:
            return texts
        places, unlike = self._unlike
        phrases = pl.Series([*map(self._phrase, places.tolist()), None])
        flagged = np.flatnonzero(unlike.any(axis=1))
        left, parts = unlike[flagged], []
        for _ in range(min(_NAMED_IN_A_ROW, len(places))):
            first = left.argmax(axis=1)
            parts.append(phrases.gather(np.where(left.any(axis=1), first, len(places))))
            left[np.arange(len(left)), first] = False
        more = pl.Series(left.sum(axis=1))
        parts.append((more.cast(pl.String) + " more").set(more == 0, None))
        joined = pl.select(pl.concat_str(parts, separator="; ", ignore_nulls=True)).to_series()
        return texts.scatter(flagged, joined)

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._flagged:
            causes = [
                f"{self._phrase(place, with_range=True)} in {count(rows, 'row')}"
                for place, rows in self._by_feature.most_common(_NAMED_IN_A_NOTE)
            ]
            if (hidden := len(self._by_feature) - len(causes)) > 0:
                causes.append(f"likewise {count(hidden, 'more column')}")
            causes += [f"{_NO_INPUT} in {count(self._blank, 'row')}"] * bool(self._blank)
            notes.append(
                f"The model is guessing at {count(self._flagged, 'row')}, the first being row "
                f"{self._first}: {'; '.join(causes)}."
            )
        if self.rows > 1 and self._least is not None and np.isnan(self._least).any():
            empty = self._names(np.isnan(self._least))
            notes.append(f"No row has a value for {listing(empty)}, which the model uses.")
        if self._sizes is not None and (2 * self._sizes[1:] > self._sizes[0]).any():
            present, *counts = self._sizes
            for word, odd in zip(("smaller", "larger"), counts, strict=True):
                if names := self._names((2 * odd > present) & (present >= _FEWEST_VALUES)):
                    notes.append(
                        f"Most values of {listing(names)} are far {word} than in training. "
                        "Check that they are in the same unit."
                    )
        return notes

    def _count_sizes(self, features: Floats) -> None:
        """Kilopascals may well lie within the range of pascals, but only at its very bottom."""
        sizes = np.abs(features[:: -(-len(features) // _SAMPLE_ROWS)])
        small, large = self._reader.usual_sizes
        present = sizes > 0
        tests = present, present & (sizes < small), sizes > large
        counts = np.add.reduce(tests, axis=1, dtype=np.int64)
        self._sizes = counts if self._sizes is None else self._sizes + counts

    def _names(self, chosen: NDArray[np.bool_]) -> list[str]:
        features = self._reader.schema.features
        return list(dict.fromkeys(features[place].column for place in np.flatnonzero(chosen)))

    def _phrase(self, place: int, with_range: bool = False) -> str:
        feature = self._reader.schema.features[place]
        if feature.kind == "category":
            return f"unseen category of {quote(feature.column)}"
        phrase = f"value of {quote(feature.column)} far outside the training range"
        if not with_range or feature.span is None or feature.date_format:
            return phrase
        low, high = (each * feature.unit + feature.origin for each in feature.span)
        return f"{phrase} ({low:g} to {high:g})"


def _extremes(features: Floats) -> tuple[Floats, Floats]:
    """Of each column; NaN for one that is empty."""
    rows, width = features.shape
    if rows == 1:
        return features[0], features[0]
    if rows <= _SAMPLE_ROWS:
        return np.fmin.reduce(features), np.fmax.reduce(features)
    # NumPy is slow to reduce short rows, so many are laid end to end.
    together = max(1, min(rows, 4096 // width))
    whole = rows - rows % together
    long, rest = features[:whole].reshape(-1, together * width), features[whole:]
    least, most = (
        each.reduce(np.vstack([each.reduce(long).reshape(-1, width), rest]))
        for each in (np.fmin, np.fmax)
    )
    return least, most


def _blank_rows(features: Floats) -> NDArray[np.bool_]:
    is_blank: NDArray[np.bool_] = np.isnan(features[:, 0])
    if is_blank.any():
        is_blank[is_blank] = np.isnan(features[is_blank]).all(axis=1)
    return is_blank
