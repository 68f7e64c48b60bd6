import numpy as np
import pytest
from numpy.testing import assert_array_equal

from layersweep_engine import archive, formats
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.errors import InputError, NewerVersionError
from layersweep_engine.networks.ensemble import Ensemble
from tests.engine.sweeping import make_dataset, sweep

X = np.random.default_rng(0).normal(size=(60, 3))
DATASET = make_dataset(X, X.argmax(axis=1), 3, groups=np.arange(60) // 2)


@pytest.fixture(scope="module")
def model():
    options = {"arch": "4,3x2", "search": "grid", "epochs": 5, "class_weight": "c1=3", "bins": 4}
    return sweep(DATASET, **options).conclude().models["best"]


def test_a_model_survives_its_file(model):
    loaded = Ensemble.from_bytes(model.to_bytes())
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.class_weights.tolist() == [1, 3, 1]
    assert (loaded.schema, loaded.description) == (model.schema, model.description)


def test_a_row_is_predicted_the_same_alone_and_among_many(model):
    many = model.predict(np.tile(X, (1200, 1)), threads=2)
    assert_array_equal(many[-1:], model.predict(X[-1:]))
    assert model.predict(X[:0]).shape == (0, 3)


def test_damage_anywhere_is_refused_or_harmless(model):
    content, refused = model.to_bytes(), 0
    for place in range(0, len(content), 23):
        flipped = content[:place] + bytes([content[place] ^ 0x41]) + content[place + 1 :]
        for damaged in flipped, content[:place]:
            try:
                assert_array_equal(Ensemble.from_bytes(damaged).predict(X), model.predict(X))
            except InputError:
                refused += 1
    assert refused > 1.8 * len(content) / 23


def test_a_file_cannot_point_the_kernels_outside_a_row(model):
    header, arrays = archive.read_archive(formats.MODEL, model.to_bytes())
    arrays["encodings"]["column"][0] = -1
    with pytest.raises(InputError, match="damaged"):
        Ensemble.from_bytes(archive.write_archive(formats.MODEL, header, arrays))


def test_another_kind_or_a_newer_format_is_named(model, monkeypatch):
    with pytest.raises(InputError, match="dataset, not a model"):
        Ensemble.from_bytes(DATASET.to_bytes())
    with monkeypatch.context() as patch:
        patch.setattr(formats, "MODEL", formats.Format("model", (dict,)))
        newer = model.to_bytes()
    with pytest.raises(NewerVersionError, match="format is 2, not 1"):
        Ensemble.from_bytes(newer)


def test_an_activation_of_a_later_version_is_not_taken_for_damage(model):
    header, arrays = archive.read_archive(formats.MODEL, model.to_bytes())
    header["voters"][0]["hidden"] = "later"
    with pytest.raises(NewerVersionError, match="activation 'later'"):
        Ensemble.from_bytes(archive.write_archive(formats.MODEL, header, arrays))


def test_a_new_model_format_upgrades_old_files_and_changes_no_dataset(model, monkeypatch):
    def shout(parts):
        return parts | {"header": parts["header"] | {"description": "UPGRADED"}}

    old_model, old_dataset = model.to_bytes(), DATASET.to_bytes()
    monkeypatch.setattr(formats, "MODEL", formats.Format("model", (shout,)))

    assert Ensemble.from_bytes(old_model).description == "UPGRADED"
    assert Ensemble.from_bytes(model.to_bytes()).description == model.description
    assert DATASET.to_bytes() == old_dataset


def test_a_dataset_survives_its_bytes():
    loaded = Dataset.from_bytes(DATASET.to_bytes())
    assert loaded.to_bytes() == DATASET.to_bytes()
    assert_array_equal(loaded.groups, DATASET.groups)
    assert loaded.order is None
