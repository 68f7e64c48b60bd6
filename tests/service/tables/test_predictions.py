"""Each prediction stays beside its own row, and a model says where it is guessing."""

import io
import random
import warnings

import numpy as np
import polars as pl
import pytest

from layersweep import tables
from layersweep.model import Model, PredictionWarning
from layersweep.tables import raw
from layersweep.tables.formats import delimited
from layersweep_engine.errors import InputError
from layersweep_engine.networks.ensemble import Ensemble, ScaledNetwork
from layersweep_engine.networks.network import Network
from layersweep_engine.sweep.preprocessing import learn_input_rules
from tests.service.tables.support import read, upload
from tests.service.tables.writers import WRITERS, as_file, saved, sideways, workbook


def model_of(source, target="y", **options):
    """With random weights, so that every row gets a prediction of its own."""
    dataset = read(source, target, **options).dataset
    rules = learn_input_rules(dataset, np.arange(dataset.rows), "standard", 0, 2)
    output = "logistic" if dataset.schema.classes else "identity"
    network = Network([len(rules), 1], "relu", output, 1, rules, len(dataset.schema.features))
    network.randomise(np.random.default_rng(0))
    return Model(Ensemble(dataset.schema, [ScaledNetwork(network, np.ones(1), np.zeros(1))]))


def predict(model, source, **options):
    source = upload(source) if isinstance(source, str | bytes) else source
    batches = model.predict_batches(source, **options)
    return pl.concat(batches, how="vertical_relaxed"), " ".join(batches.notes)


def samples(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "sample": [f"S{number:03}" for number in range(rows)],
            "site": rng.choice(["east", "north", "south"], rows),
            "a": rng.uniform(-2, 2, rows).round(3),
            "b": rng.uniform(-2, 2, rows).round(3),
            "y": rng.normal(size=rows).round(3),
        }
    )


TRAINING = samples(100)
MODEL = model_of(TRAINING.write_csv())
HEADER = "sample,site,a,b\n"
ROWS = "S1,east,0.5,1.5\nS2,north,-1.5,0.25\nS3,south,1.25,-1\n"

ODD_ROWS = {
    "empty": {"sample": None, "site": None, "a": None, "b": None},
    "only a name": {"site": None, "a": None, "b": None},
    "no name": {"sample": None},
    "no numbers": {"a": None, "b": None},
    "unseen": {"site": "west"},
    "unseen alone": {"site": "mm", "a": None, "b": None},
    "far": {"a": 250.0, "b": 9000.0},
    "huge": {"b": -3e38},
}
FLAGGED = {"only a name", "unseen", "unseen alone", "far", "huge"}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("form", [*WRITERS, "samples in columns"])
def test_every_prediction_stays_beside_its_own_id(form, seed, monkeypatch):
    rng = random.Random(f"{form} {seed}")
    if seed % 2:
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 300)
        monkeypatch.setattr(raw, "BATCH_CELLS", 1)
    rows = samples(rng.choice([4, 9, 30, 110]), seed + 1).drop("y").to_dicts()
    kinds = ["plain"] * len(rows)
    for place in {rng.choice([0, len(rows) - 1]), *rng.sample(range(len(rows)), len(rows) // 3)}:
        kinds[place] = rng.choice(list(ODD_ROWS))
        rows[place] |= ODD_ROWS[kinds[place]]
    frame = pl.DataFrame(rows, TRAINING.drop("y").schema)
    is_sideways = form not in WRITERS
    content = sideways(frame) if is_sideways else as_file(form, frame)
    options = {"samples": "columns"} if is_sideways else {}

    output, notes = predict(MODEL, content, **options)

    with warnings.catch_warnings(action="ignore", category=PredictionWarning):
        alone = [
            np.nan if k == "empty" else MODEL.predict(r)[0]
            for r, k in zip(rows, kinds, strict=True)
        ]
        array = MODEL.predict(upload(content), **options)
    # Empty rows below the last one that holds anything are a margin, and move nothing.
    assert set(kinds[len(output) :]) <= {"empty"}
    assert [(name or "").strip(" ?") or None for name in output["sample"]] == frame[
        "sample"
    ].to_list()[: len(output)]
    np.testing.assert_allclose(output["prediction"], alone[: len(output)], rtol=1e-5)
    assert np.diff(output["row"]).tolist() == [1] * (len(output) - 1)
    is_flagged = [kind in FLAGGED or kind == "empty" for kind in kinds[: len(output)]]
    assert output["warning"].is_not_null().to_list() == is_flagged
    assert notes.startswith(f"Predicted {len(rows) - kinds.count('empty')} row")
    np.testing.assert_array_equal(array, output["prediction"].to_numpy())


@pytest.mark.parametrize("seed", range(12))
def test_a_libsvm_prediction_stays_beside_its_own_line(seed, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    rng = random.Random(seed)
    model = model_of("".join(f"{n}.5 1:{n % 7}.5 2:{n % 5}\n" for n in range(30)), "label")
    odd = ["", "0", "0 2:900", "0 1:1e38"]
    lines = [rng.choice([*odd, f"0 1:{n}.5 2:1", f"0 1:0.{n}"]) for n in range(40)] + ["0 1:2.5"]

    output, _ = predict(model, "\n".join(lines) + "\n")

    alone = [
        predict(model, f"0 1:1.5\n{line}\n")[0]["prediction"][1] if line else None for line in lines
    ]
    assert output["row"].to_list() == list(range(1, 42))
    assert output["prediction"].to_list() == pytest.approx(alone)


def test_the_output_has_the_rows_number_its_identifiers_and_its_group():
    training = TRAINING.with_columns(patient=pl.int_range(100) % 10, row=pl.int_range(100))
    text = "b,row,remark,a,site,patient,sample\n1,9,fine,1,east,007,=S1\n"
    output, notes = predict(model_of(training.write_csv()), text)
    assert output.columns == ["prediction", "row", "row_2", "patient", "sample", "warning"]
    assert (output.row(0)[1:], notes) == ((2, "9", "007", "=S1", None), "Predicted 1 row.")


def test_identifiers_come_from_rows_in_memory_and_for_a_model_that_had_none():
    model = model_of(TRAINING.drop("sample"))
    for rows in TRAINING, TRAINING[:2], TRAINING[:2].to_dicts():
        assert predict(model, rows)[0].select("row", "sample")[:2].rows() == [
            (1, "S000"),
            (2, "S001"),
        ]


@pytest.mark.parametrize("row", ["S9,pending,pending,pending", ",,pending,pending", ",,n.q.,lost"])
@pytest.mark.parametrize("place", [0, 1, 3])
def test_words_in_place_of_numbers_are_refused_in_any_row(row, place):
    lines = ROWS.splitlines()
    lines.insert(place, row)
    with pytest.raises(InputError, match=f"'a' holds numbers, but row {place + 2} has"):
        predict(MODEL, HEADER + "\n".join(lines))


def test_rows_that_are_no_data_are_named_and_keep_the_others_in_place():
    text = f"{HEADER},,mm,(kg)\n{ROWS}\nSite 2: south,,,\n{HEADER}{ROWS}Total,,0.5,1.5\n"
    output, notes = predict(MODEL, text)
    assert output["row"].to_list() == list(range(3, 12))
    assert output["sample"].to_list() == ["S1", "S2", "S3", None, None, None, "S1", "S2", "S3"]
    assert "Skipped row 2, part of the header" in notes
    assert "row 7 has 'Site 2: south'" in notes


@pytest.mark.parametrize("row", [",,n/a,N/A", ",mm,,", "-,-,-,-", ",,1,2"])
def test_a_first_row_that_only_resembles_units_keeps_its_place(row):
    assert predict(MODEL, f"{HEADER}{row}\n{ROWS}")[0]["row"].to_list() == [2, 3, 4, 5]


def test_the_captions_of_the_training_file_are_known_again():
    text = TRAINING.write_csv().replace("\n", "\nname,place,width,height,result\n", 1)
    assert len(predict(model_of(text), text)[0]) == 100
    with pytest.raises(InputError, match="row 2 has 'width'"):
        predict(MODEL, text)


def test_an_empty_row_of_a_file_has_no_label():
    model = model_of(TRAINING.with_columns(y=(pl.col("y") > 0).cast(pl.Int8)))
    with pytest.warns(PredictionWarning, match="empty for 1 row"):
        labels = model.predict(upload(HEADER + ROWS.replace("\n", "\n\n", 1)))
    assert [type(label) for label in labels] == [int, type(None), int, int]


@pytest.mark.parametrize(
    ("trained", "new", "words"),
    [
        ("cp1251", "cp1251", ["юг", "да"]),
        ("cp850", "cp850", ["Adélie", "Gentoo"]),
        ("utf-8", "cp1250", ["Łódź", "Brno"]),
        ("cp1252", "utf-8", ["crème", "thé"]),
    ],
)
def test_a_few_new_rows_are_decoded_by_what_the_model_knows(trained, new, words):
    training = TRAINING.with_columns(site=pl.Series(words * 50))
    model = model_of(training.write_csv().encode(trained), encoding=trained)
    output, _ = predict(model, training[:1].write_csv().encode(new))
    assert output.row(0) == (model.predict(training[:1])[0], 2, "S000", None)


def test_the_first_sheet_with_the_models_columns_is_predicted_and_named():
    sheets = {
        "codebook": [["name", "meaning"], *([name, "text"] for name in TRAINING.columns)],
        "new": [TRAINING.columns, *TRAINING[:3].rows()],
        "old": [TRAINING.columns, *TRAINING.rows()],
    }
    output, notes = predict(MODEL, workbook(**sheets))
    assert (len(output), "Read sheet 'new'" in notes) == (3, True)
    with pytest.raises(InputError, match="'one', 'two' could each hold them"):
        predict(MODEL, workbook(one=TRAINING[:3].rows(), two=TRAINING.rows()))


NUMBERS = TRAINING.select("a", "b", "y")


@pytest.mark.parametrize("ids", [["S1", "S2", "S3"], [101, 102, 103]])
@pytest.mark.parametrize("has_header", [True, False])
def test_a_leading_id_without_a_header_moves_no_column(ids, has_header):
    model = model_of(NUMBERS.write_csv(include_header=has_header), "3")
    new = NUMBERS[:3].select(pl.Series("id", ids), "a", "b").write_csv(include_header=False)
    output, notes = predict(model, new)
    np.testing.assert_array_equal(output["prediction"], model.predict(NUMBERS[:3].to_numpy()))
    assert (output["id"].to_list(), "an identifier" in notes) == (list(map(str, ids)), True)


def test_the_training_files_own_id_may_be_left_out():
    model = model_of(NUMBERS.with_row_index("id").write_csv())
    output, _ = predict(model, NUMBERS.write_csv(include_header=False))
    np.testing.assert_array_equal(output["prediction"], model.predict(NUMBERS))


def test_what_stays_ambiguous_is_refused():
    model = model_of((NUMBERS * 10).write_csv(include_header=False), "3")
    with pytest.raises(InputError, match="could be 'column_1' or an identifier"):
        predict(model, "1,0.5,1.5\n2,1.5,0.5\n3,2.5,1.5\n")
    with pytest.raises(InputError, match="Row 1 could be a header or data"):
        predict(model, "pending,pending\n0.5,1.5\n1.5,0.5\n")
    assert predict(model, ",\n0.5,1.5\n")[0]["row"].to_list() == [1, 2]


def test_unseen_and_far_values_are_flagged_by_column_and_summed_up():
    text = HEADER + "S1,west,0,\nS2,east,250,\nS3,east,2.5,\nS4,west,-99,\n"
    output, notes = predict(MODEL, text)
    unseen, far = "unseen category of 'site'", "value of 'a' far outside the training range"
    assert output["warning"].to_list() == [unseen, far, None, f"{unseen}; {far}"]
    assert "guessing at 3 rows, the first being row 2" in notes
    assert f"{unseen} in 2 rows" in notes
    assert "No row has a value for 'b'" in notes


@pytest.mark.parametrize("least", [0, 2_000, 95_000])
def test_kilopascals_in_place_of_pascals_are_remarked(least):
    training = TRAINING.with_columns(a=np.linspace(least, 105_000, 100))
    model = model_of(training)
    with pytest.warns(
        PredictionWarning, match="Most values of 'a' are far smaller|'a' far outside"
    ):
        model.predict(training[40:50].with_columns(pl.col("a") / 1000))
    with warnings.catch_warnings(action="error"):
        model.predict(training)


@pytest.mark.parametrize("value", [1e16, 1e30, -3e38, 1e300, np.inf])
def test_a_huge_input_is_flagged_and_its_prediction_is_finite(value):
    model = model_of(NUMBERS * 1e-6)
    for rows in np.array([[value, 0]]), {"a": value, "b": 0}, upload(f"a,b\n{value},0\n"):
        with pytest.warns(PredictionWarning, match="'a' far outside"):
            assert np.isfinite(model.predict(rows)).all()


def test_a_fill_value_of_the_training_table_is_missing_in_new_rows():
    model = model_of(NUMBERS.with_columns(NUMBERS["a"].clone().scatter(0, -9999)))
    expected = model.predict({"a": None, "b": 1})
    with warnings.catch_warnings(action="error"):
        for rows in np.array([[-9999, 1]]), {"a": -9999, "b": 1}, upload("a,b\n-9999,1\n"):
            assert model.predict(rows) == expected


def test_a_spreadsheet_is_told_of_utf_8_only_where_it_matters():
    def written(name):
        return saved(lambda file: tables.write_csv(pl.DataFrame({"prediction": [name]}), file))

    assert written("Köln") == "prediction\nKöln\n".encode("utf-8-sig")
    assert written("Bonn") == b"prediction\nBonn\n"


@pytest.mark.parametrize("last", ["Łódź-7,east,0.5,1.5", "S9,east,900,1.5"])
def test_a_spreadsheet_is_told_of_a_late_identifier_or_warning(last, monkeypatch):
    model = model_of(TRAINING.rename({"a": "Größe"}).write_csv())
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
    new = upload(f"sample,site,Größe,b\n{ROWS * 200}{last}\n")
    frames = list(model.predict_batches(new))
    assert frames[0].write_csv().isascii()
    written = saved(lambda file: tables.write_csv(frames, file))
    assert written == pl.concat(frames).write_csv().encode("utf-8-sig")


def test_a_pipe_gets_each_batch_at_once():
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    def frames():
        yield pl.DataFrame({"prediction": [1]})
        assert pipe.getvalue() == b"prediction\n1\n"
        yield pl.DataFrame({"prediction": [2]})

    tables.write_csv(frames(), pipe := Pipe())
    assert pipe.getvalue() == b"prediction\n1\n2\n"
