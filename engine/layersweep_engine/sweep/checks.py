"""Refuse a sweep that cannot work, and note what may mislead in one that can."""

import numpy as np

from layersweep_engine.arrays import Doubles, Floats
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.errors import InputError
from layersweep_engine.limits import MAX_CLASSES, MAX_LEVELS
from layersweep_engine.search.catalogue import SEARCHES
from layersweep_engine.spec import Spec
from layersweep_engine.sweep.preprocessing import most_levels
from layersweep_engine.trials.metrics import DOMINANT_SHARE, default_metric, metrics_of

_MOST_REPEATS = 3
_MOST_FITS = 15
_SCORED_ROWS = 1500
_MOST_REPEATED_CELLS = 100_000
_GIVEAWAY = 0.85
"""A column that alone explains this share of the target's variance is named."""
_GIVEAWAY_IN_TIME = 0.98
"""Any two columns that drift explain much of each other."""
_GIVEAWAY_ROWS = range(40, 4000)


def resolve_spec(dataset: Dataset, spec: Spec) -> Spec:
    """The spec with its task, metric, repeats and early stopping filled in."""
    task = dataset.schema.task
    metrics = metrics_of(task)
    if spec.metric not in (None, *metrics):
        raise InputError(f"{spec.metric} is no metric for {task}. Use {', '.join(metrics)}.")
    if not dataset.schema.features:
        raise InputError("No column is left to learn from. Check the file with layersweep inspect.")
    _check_folds(dataset, spec)
    if task == "classification":
        _check_classes(dataset, spec)
    else:
        _check_numbers(dataset, spec)
    stops = spec.recipe == "classic" if spec.early_stopping is None else spec.early_stopping
    default = default_metric(
        task, len(dataset.schema.targets) > 1, has_rare_class(dataset, spec.folds)
    )
    filled = {"task": task, "metric": spec.metric or default, "early_stopping": stops}
    resolved = spec.model_copy(update=filled | {"repeats": spec.repeats or _repeats(dataset, spec)})
    metric, wanted = resolved.validation.metric, spec.good_enough
    if wanted is not None and not metric.low <= wanted <= metric.high:
        raise InputError(
            f"--good-enough cannot be {wanted:g}: {metric.label} runs from {metric.low:g} to "
            f"{metric.high:g}. Give a score, or choose another --metric."
        )
    return resolved


def _repeats(dataset: Dataset, spec: Spec) -> int:
    """On few rows, the luck of one split would decide the size answer."""
    is_bounded = spec.trials or spec.time or dataset.features.size > _MOST_REPEATED_CELLS
    if is_bounded or dataset.order is not None or not SEARCHES[spec.search].compares_sizes:
        return 1
    return max(1, min(_MOST_REPEATS, _SCORED_ROWS // dataset.rows, _MOST_FITS // spec.folds))


def has_rare_class(dataset: Dataset, folds: int) -> bool:
    """Whether one class so outnumbers the rest that accuracy says little, though AUC is defined."""
    if dataset.schema.task != "classification":
        return False
    totals = np.bincount(dataset.labels, dataset.weights)
    counted = dataset.labels if dataset.weights is None else dataset.labels[dataset.weights > 0]
    others = np.count_nonzero(counted != totals.argmax())
    return bool(totals.max() >= DOMINANT_SHARE * totals.sum() and others >= folds)


def _check_folds(dataset: Dataset, spec: Spec) -> None:
    units, count = "rows", dataset.rows
    if dataset.groups is not None:
        units, count = "groups", len(np.unique(dataset.groups))
    if count < spec.folds:
        remedy = f"Use --folds {count}, or more data." if count > 1 else "At least two are needed."
        raise InputError(f"There are too few {units} ({count}) for {spec.folds} folds. {remedy}")
    if dataset.weights is not None and not dataset.weights.any():
        raise InputError("Every sample weight is zero, so there is nothing to learn from.")


def _check_classes(dataset: Dataset, spec: Spec) -> None:
    target, classes = dataset.schema.targets[0], dataset.schema.classes
    if len(classes) < 2:
        raise InputError(
            f"The target {target!r} has only one class, {classes[0]!r}. At least two are needed."
        )
    if len(classes) > MAX_CLASSES or len(classes) == dataset.rows:
        raise InputError(
            f"The target {target!r} has {len(classes):,} classes in {dataset.rows:,} rows. Classes "
            f"must repeat, and the limit is {MAX_CLASSES:,}. Is it the right column?"
        )
    for label in spec.class_weight if isinstance(spec.class_weight, dict) else ():
        if label not in classes:
            known = ", ".join(map(repr, classes[:20]))
            raise InputError(f"--class-weight names {label!r}, but the classes are {known}.")


def _check_numbers(dataset: Dataset, spec: Spec) -> None:
    for target, values in zip(dataset.schema.targets, dataset.targets.T, strict=True):
        if values.min() == values.max():
            raise InputError(f"The target {target!r} is constant, so there is nothing to learn.")
        if not 1e-100 < np.abs(values).max() < 1e100:
            raise InputError(f"The target {target!r} is too large or small to square. Rescale it.")
    if spec.class_weight is not None:
        raise InputError("--class-weight needs classes. For regression, use a --weight column.")
    if "threshold" in spec.activation:
        raise InputError("A threshold unit gives only 0 or 1, so it cannot do regression.")


def notes_on_data(dataset: Dataset, spec: Spec) -> list[str]:
    notes = []
    if dataset.schema.task == "classification":
        counts = np.bincount(dataset.labels, minlength=len(dataset.schema.classes))
        rare = [
            f"{label!r} ({count})"
            for label, count in zip(dataset.schema.classes, counts, strict=True)
            if count < spec.folds
        ]
        if rare:
            notes.append(
                f"Classes with fewer rows than the {spec.folds} folds are kept, but cannot be "
                f"learned or scored well: {', '.join(rare[:10])}{', ...' * (len(rare) > 10)}."
            )
        if has_rare_class(dataset, spec.folds) and spec.metric == default_metric(
            "classification", rare_class=True
        ):
            notes.append(
                f"{dataset.schema.classes[counts.argmax()]!r} is the class of "
                f"{counts.max() / dataset.rows:.0%} of the rows, so trials are ranked by "
                f"{spec.validation.metric.label}; --metric chooses another measure."
            )
    most = most_levels(dataset.schema)
    notes += [
        f"{feature.column!r} has {len(feature.levels):,} levels. The {most:,} commonest get an "
        f"input each and the rest are merged, as the limit is {MAX_LEVELS:,} in all."
        for feature in dataset.schema.features
        if len(feature.levels) > most
    ][:5]
    for column, share in list(_giveaways(dataset).items())[:5]:
        notes.append(
            f"{column!r} alone explains {share:.0%} of the target. If it would not be known "
            "when you predict, it gives the answer away: leave it out with --ignore."
        )
    return notes


def _giveaways(dataset: Dataset) -> dict[str, float]:
    schema = dataset.schema
    if dataset.rows < _GIVEAWAY_ROWS.start or len(schema.inputs) == 1:
        return {}
    rows = np.random.default_rng(0).permutation(dataset.rows)[: _GIVEAWAY_ROWS.stop]
    targets = dataset.targets[rows]
    if schema.task == "classification":
        commonest = np.argsort(-np.bincount(dataset.labels), kind="stable")[:32]
        targets = (targets == commonest).astype(np.float64)
    shares = [
        (_explained(dataset.features[rows, index], feature.kind == "category", targets), feature)
        for index, feature in enumerate(schema.features)
        if not (feature.date_format or feature.column == schema.order)  # Time is always known.
    ]
    shares.sort(key=lambda pair: -pair[0])
    least = _GIVEAWAY if dataset.order is None else _GIVEAWAY_IN_TIME
    return {feature.column: share for share, feature in shares if share >= least}


def _explained(cells: Floats, is_category: bool, targets: Doubles) -> float:
    """The share of variance removed by predicting each row from the other rows of its bin."""
    values, bins, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    most_bins = min(64, len(cells) // 6)
    if not is_category and len(values) > most_bins:
        bins = ((np.cumsum(sizes) - sizes) * most_bins // len(cells))[bins]
    centred = targets - targets.mean(axis=0)
    sums = np.stack([np.bincount(bins, column) for column in centred.T], axis=1)
    others = np.maximum(np.bincount(bins) - 1, 1)[bins, None]
    errors, variance = centred - (sums[bins] - centred) / others, (centred**2).sum()
    return float(1 - (errors**2).sum() / variance) if variance else 0.0
