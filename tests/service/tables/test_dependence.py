"""Rows that are not independent, and cells that would silence their column."""

import numpy as np
import polars as pl
import pytest

from layersweep import tables
from layersweep_engine.spec import ReadingOptions

ROWS = 400
SUBJECT = np.arange(ROWS) // 5
DAYS = np.datetime64("2023-01-01") + np.arange(ROWS)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def read(features, y, options=None, **columns):
    numbered = {f"v{i}": column for i, column in enumerate(np.transpose(features))}
    frame = pl.DataFrame(numbered | columns | {"y": y})
    return tables.read_table(frame, ReadingOptions(target="y", **options or {}))


def said(table):
    return " ".join(table.inspection.notes)


def same_partition(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


def visits(random):
    features = random.normal(size=(80, 4))[SUBJECT] + 0.4 * random.normal(size=(ROWS, 4))
    return features, random.integers(2, size=80)[SUBJECT]


def drift(random, *shape):
    return random.normal(size=(ROWS, *shape)).cumsum(axis=0)


@pytest.mark.parametrize("name", ["id", "MRN", "pid", "PatID", "ptid", "record_id", "eye_id"])
@pytest.mark.parametrize("options", [{}, {"ignore": "4"}])
def test_an_identifier_that_repeats_is_a_group_by_its_name(random, name, options):
    table = read(random.normal(size=(ROWS, 3)), random.random(ROWS), options, **{name: SUBJECT * 7})
    assert same_partition(table.dataset.groups, SUBJECT)
    assert name not in table.dataset.schema.inputs
    assert table.dataset.schema.group == name


@pytest.mark.parametrize("form", ["serial", "long", "text"])
def test_or_by_its_values(random, form):
    codes = {
        "serial": SUBJECT + 1,
        "long": random.choice(np.arange(100_000, 999_999), 80, replace=False)[SUBJECT],
        "text": [f"K{number:03}" for number in SUBJECT],
    }[form]
    features, y = visits(random)
    table = read(features, y, kennung=codes)
    assert same_partition(table.dataset.groups, SUBJECT)
    assert "kennung" not in table.dataset.schema.inputs
    ungrouped = read(features, y, {"group": "none"}, kennung=codes).dataset
    assert ungrouped.groups is None
    assert "kennung" not in ungrouped.schema.inputs


def test_a_subject_is_preferred_to_other_identifiers(random):
    dataset = read(*visits(random), visit_id=np.arange(ROWS) % 5, ptid=SUBJECT).dataset
    assert dataset.schema.group == "ptid"
    assert dataset.schema.inputs == ("v0", "v1", "v2", "v3")


def test_a_measurement_of_each_subject_stays_a_feature(random):
    features, _ = visits(random)
    pay = random.integers(20_000, 90_000, 80)[SUBJECT]
    table = read(features, random.normal(pay, 5000), pay=pay, years=pay // 2000)
    assert {"pay", "years"} <= set(table.dataset.schema.inputs)


@pytest.mark.parametrize("name", ["product_id", "store_id"])
def test_numbered_products_are_categories(random, name):
    dataset = read(random.normal(size=(ROWS, 2)), SUBJECT / 7, **{name: SUBJECT}).dataset
    assert dataset.groups is None
    assert len(dataset.schema.features[-1].levels) == 80


def test_rows_with_the_same_features_stay_together(random):
    source = random.integers(150, size=ROWS)
    features, y = random.normal(size=(150, 3))[source], random.random(ROWS)
    features[features > 1] = np.nan
    table = read(features, y)
    assert same_partition(table.dataset.groups, source)
    assert "--group none" in said(table)
    assert read(features, y, {"group": "none"}).dataset.groups is None


def test_subjects_that_share_a_row_stay_together(random):
    features, y = visits(random)
    features[0] = features[-1]
    groups = read(features, y, patient=SUBJECT).dataset.groups
    assert same_partition(groups, np.where(SUBJECT == 79, 0, SUBJECT))


def test_replicates_of_a_design_and_a_common_row_are_not_copies(random):
    design = np.array(list(np.ndindex(3, 3, 3)))[np.arange(108) % 27]
    assert read(design, random.random(108)).dataset.groups is None
    features = random.normal(size=(ROWS, 3))
    features[:100] = 0
    assert read(features, random.random(ROWS)).dataset.groups is None


@pytest.mark.parametrize(
    "times",
    [{"when": DAYS}, {"t (s)": np.arange(ROWS) / 4}, {"u": 1.7e9 + 60.0 * np.arange(ROWS)}],
)
def test_a_drifting_log_is_validated_forward(random, times):
    features, y = drift(random, 3), drift(random)
    table = read(features, y, **times)
    assert (np.diff(table.dataset.order) > 0).all()
    assert all(f.cyclic for f in table.dataset.schema.features if f.column in times)
    assert "--order none" in said(table)
    assert read(features, y, {"order": "none"}, **times).dataset.order is None


def test_a_drift_is_found_beneath_the_columns_and_among_interleaved_series(random):
    features = random.normal(size=(ROWS, 2))
    assert read(features, 100 * features[:, 0] + drift(random), when=DAYS).dataset.schema.order
    station, day = np.arange(ROWS) % 8, np.arange(ROWS) // 8
    y = random.normal(size=(50, 8)).cumsum(axis=0)[day, station]
    table = read(features, y, when=DAYS[day], station=[chr(65 + each) for each in station])
    assert table.dataset.schema.order == "when"


def test_a_day_and_a_time_of_day_in_two_columns_are_one_time(random):
    hour = np.arange(ROWS)
    y = np.convolve(random.normal(size=ROWS + 2), np.ones(3), "valid")  # Alike for hours only.
    clock = [f"{each % 24:02}:00:00" for each in hour]
    dataset = read(random.normal(size=(ROWS, 2)), y, day=DAYS[hour // 24], clock=clock).dataset
    assert dataset.schema.order == "day"
    assert set(np.diff(dataset.order)) == {3600}


def test_a_slow_drift_is_found_beneath_noise(random):
    y = random.normal(0.5 * np.sin(np.arange(ROWS) / 60))
    assert read(random.normal(size=(ROWS, 2)), y, when=DAYS).dataset.schema.order == "when"


def test_a_steady_trend_stays_a_feature(random):
    y = random.normal(np.arange(ROWS) / 20)
    features = read(random.normal(size=(ROWS, 2)), y, when=DAYS).dataset.schema.features
    assert any(feature.column == "when" and not feature.cyclic for feature in features)


def test_times_that_change_nothing(random):
    features = random.normal(size=(ROWS, 2))
    y = random.normal(features[:, 0])
    rising, shuffled = np.argsort(y), random.permutation(ROWS)
    unchanged = [
        read(features, y, when=DAYS),
        read(features[rising], y[rising], when=DAYS),
        read(features[rising], y[rising], when=DAYS[shuffled]),
        read(features[rising], y[rising] > 0, when=DAYS),
        read(features, y + shuffled / 50, date_of_birth=DAYS[shuffled]),
        read(features, y + shuffled / 50, time=shuffled),
        read([[]], np.sin(np.arange(ROWS) / 30), t=np.arange(ROWS) / 30),
    ]
    assert [table.dataset.order for table in unchanged] == [None] * len(unchanged)


@pytest.mark.parametrize(("centre", "fill"), [(20, 9.97e36), (20, -3.4e38), (1e9, 0), (5, -9900)])
def test_a_fill_value_is_missing_and_named(random, centre, fill):
    values = random.normal(centre, 1, ROWS)
    values[7] = fill
    table = read(values[:, None], random.random(ROWS))
    column = table.dataset.features[:, 0]
    assert np.flatnonzero(np.isnan(column)).tolist() == [7]
    assert np.nanstd(column) / table.dataset.schema.features[0].unit == pytest.approx(1, abs=0.1)
    assert "in row 8 of 'v0'" in said(table)
    assert read(random.random((ROWS, 1)), values).dataset.rows == ROWS - 1
    assert read(random.random((ROWS, 1)), values, {"keep_extremes": True}).dataset.rows == ROWS


def test_a_huge_fill_value_may_be_common(random):
    values = np.where(random.random(ROWS) < 0.6, 9.97e36, random.normal(size=ROWS))
    assert np.nanmax(read(values[:, None], random.random(ROWS)).dataset.features) < 10


def test_long_tails_and_two_states_are_kept_whole(random):
    off_and_on = np.where(random.random(ROWS) < 0.2, 0, random.normal(1e6, 1, ROWS))
    for y in *random.lognormal(0, 3, (20, ROWS)), off_and_on, 1e25 * random.random(ROWS):
        assert read(random.random((ROWS, 1)), y).dataset.rows == ROWS
