"""Random tables, written in random dialects, read back as they were."""

import csv
import gzip
import io
import random

import numpy as np
import pytest

from layersweep import tables
from layersweep.tables.formats import delimited
from layersweep_engine.errors import InputError
from tests.service.tables.support import read, upload

WORDS = ["red", "São Paulo", "a;b", "x, y", 'say "hi"', "None", "5 €", "two\nlines", "p|q", "B12"]


def random_columns(rng, rows):
    """Columns of floats or words, with None for a missing cell. The last is the target."""

    def numbers():
        digits, scale = rng.choice([0, 1, 2, 4]), 10 ** rng.randint(1, 5)
        return [round(rng.uniform(-scale, scale), digits) for _ in range(rows)]

    def words():
        levels = rng.sample(WORDS, 3)
        return [levels[row % 3] for row in range(rows)]

    columns = [numbers(), *(rng.choice([numbers, words])() for _ in range(rng.randint(1, 5)))]
    for cells in columns:
        for row in rng.sample(range(1, rows), rng.randint(0, 2)):
            cells[row] = None
    rng.shuffle(columns)
    return [*columns, words()]


def random_file(rng, columns, has_header):
    separator = rng.choice(",;\t|")
    decimal = "." if separator == "," else rng.choice(".,")
    gap, padding = rng.choice(["", "NA", "?", "NaN"]), rng.choice(["", "", " "])
    trailing = [""] * rng.choice([0, 0, 1, 2])

    def spell(cell):
        if cell is None:
            return gap
        return padding + (cell if isinstance(cell, str) else repr(cell).replace(".", decimal))

    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending = rng.choice(["\n", "\r\n"])
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows(rng.choice([[], [], [["Results"], []], [["# exported"]]]))
    if has_header:
        writer.writerow([f"size {index}" for index in range(len(columns))] + trailing)
    for row in zip(*columns, strict=True):
        writer.writerow([*map(spell, row), *trailing])
        if rng.random() < 0.05:
            writer.writerow(rng.choice([[], [""] * len(row)]))
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if rng.random() < 0.2 else content


def cells_of(dataset):
    columns = []
    for feature, values in zip(dataset.schema.features, dataset.features.T, strict=True):
        cell = (lambda value, f=feature: f.levels[int(value)]) if feature.levels else np.float32
        columns.append([None if np.isnan(value) else cell(value) for value in values])
    return [*columns, [dataset.schema.classes[label] for label in dataset.labels]]


@pytest.mark.parametrize("seed", range(120))
def test_a_random_table_in_a_random_dialect(seed, monkeypatch):
    rng = random.Random(seed)
    if seed % 4 == 0:
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 900)
    columns = random_columns(rng, rng.randint(12, 80))
    has_header = rng.random() < 0.7
    dataset = read(random_file(rng, columns, has_header), target=str(len(columns))).dataset
    assert cells_of(dataset) == columns

    resaved = upload(random_file(rng, columns, has_header))
    np.testing.assert_array_equal(tables.read_features(resaved, dataset.schema), dataset.features)


@pytest.mark.parametrize("seed", range(80))
def test_a_damaged_file_gives_a_sound_table_or_a_message(seed):
    rng = random.Random(seed)
    columns = random_columns(rng, 12)
    content = bytearray(random_file(rng, columns, has_header=True))
    for _ in range(rng.randint(1, 8)):
        start = rng.randrange(len(content))
        content[start : start + rng.randint(0, 20)] = rng.choices(b'",;\n\t \0\xff#1e-', k=2)
    try:
        dataset = read(bytes(content), target=str(len(columns))).dataset
    except InputError:
        return
    assert len(dataset.features) == len(dataset.targets) > 0
    assert np.isfinite(dataset.targets).all()
    assert not np.isinf(dataset.features).any()
