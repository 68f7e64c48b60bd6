import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest

import layersweep
from layersweep import tables
from layersweep.export.onnx import networks, to_onnx
from layersweep_engine.data.schema import Feature, Schema
from layersweep_engine.kernels.layout import INPUT, InputCode
from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.networks.ensemble import Ensemble, ScaledNetwork
from layersweep_engine.networks.network import Network
from layersweep_engine.spec import ReadingOptions
from layersweep_engine.sweep.preprocessing import learn_input_rules

ROWS = 120

pytestmark = pytest.mark.filterwarnings("ignore::layersweep.model.PredictionWarning")


def open_session(content):
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)


def run(content, frame):
    """Feeds a frame as the manual says to."""
    session = open_session(content)
    types = {"tensor(double)": float, "tensor(string)": object}
    inputs = session.get_inputs()
    return session.run(None, {i.name: np.asarray(frame[i.name], types[i.type]) for i in inputs})


def assert_agrees(model, frame, fed=None):
    expected = layersweep.Model(model)
    prediction, *probabilities = run(to_onnx(model), frame if fed is None else fed)
    if model.schema.task == "regression":
        assert not probabilities
        np.testing.assert_allclose(prediction, expected.predict(frame), 1e-5, 1e-5, strict=True)
    else:
        np.testing.assert_allclose(probabilities[0], expected.predict_proba(frame), atol=1e-5)
        assert prediction.tolist() == expected.predict(frame).tolist()


def mixed_frame(seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "dose": np.where(random.random(ROWS) < 0.1, np.nan, random.lognormal(size=ROWS)),
            "site": random.choice(["north", "south", "east", None], ROWS),
            "reading": 1e9 + random.normal(size=ROWS),
        }
    )


def untrained_model(frame, y, class_weights=None, **options):
    """Random networks over each kind of preprocessing, voting with unequal shares."""
    dataset = tables.read_arrays(frame, y, ReadingOptions(**options)).dataset
    schema, random = dataset.schema, np.random.default_rng(0)
    classes = len(schema.classes)
    outputs = classes if classes > 2 else len(schema.targets)
    output = "softmax" if classes > 2 else "logistic" if classes else "identity"
    networks = []
    for scaling, bins, share in ("standard", 0, 0.5), ("robust", 8, 0.3), ("robust", 8, 0.2):
        input_rules = learn_input_rules(dataset, np.arange(dataset.rows), scaling, bins, 2)
        sizes = len(input_rules), 7, outputs
        network = Network(
            sizes, "tanh", output, input_rules=input_rules, columns=len(schema.features)
        )
        network.randomise(random)
        scale, shift = (np.ones(outputs), 0) if classes else random.normal(size=(2, outputs))
        networks.append(ScaledNetwork(network, scale, shift + np.zeros(outputs)).with_share(share))
    return Ensemble(schema, networks, "three networks", class_weights)


def one_network_model(network):
    features = [Feature(column=f"x{index}") for index in range(network.columns)]
    schema = Schema(task="regression", features=features, targets=["a", "b"])
    network.randomise(np.random.default_rng(0))
    return Ensemble(schema, [ScaledNetwork(network, np.ones(2), np.zeros(2))])


def numbers(random):
    return pd.DataFrame(random.normal(0, 2, (ROWS, 3)), columns=["x0", "x1", "x2"])


def test_the_exporter_has_every_input_code_of_the_engine():
    assert networks.CODES.keys() == set(InputCode)


@pytest.mark.parametrize("unit", ACTIVATIONS)
def test_each_activation_agrees(unit):
    hidden = unit if ACTIVATIONS[unit].hidden else "tanh"
    model = one_network_model(Network((3, 5, 2), hidden, unit, slope=1.7))
    assert_agrees(model, numbers(np.random.default_rng(1)))


@pytest.mark.parametrize("code", InputCode, ids=lambda code: code.name)
def test_each_input_code_agrees(code):
    rules = [(code, 2, 1, 0.5, 0.25), (InputCode.SCALED, 1, 0, 1, 0), (code, 0, -1, 2, -3)]
    model = one_network_model(Network((3, 2), input_rules=np.array(rules, INPUT)))
    frame = numbers(np.random.default_rng(1))
    frame.loc[:5, "x2"] = [1, np.nan, np.inf, -np.inf, 1e300, 1e20]
    assert_agrees(model, frame)


@pytest.mark.parametrize(
    "labels",
    [["no", "yes"], ["007", "None", "ß"], [3, 10, -1], [False, True], [0.0, 1.0], np.int8([1, 2])],
    ids=str,
)
def test_labels_come_back_as_typed(labels):
    frame, y = mixed_frame(), np.resize(labels, ROWS)
    model = untrained_model(frame, y, task="classification")
    prediction = run(to_onnx(model), frame)[0]
    assert prediction.dtype == (object if y.dtype.kind == "U" else y.dtype)
    assert_agrees(model, frame)


@pytest.mark.parametrize("targets", [1, 3])
def test_numbers_agree_on_missing_cells_and_unseen_categories(targets):
    model = untrained_model(mixed_frame(), np.random.default_rng(0).normal(size=(ROWS, targets)))
    new = mixed_frame(seed=1)
    new.loc[:3, "site"] = ["west", "", "NA", "?"]
    new.loc[2:6, "reading"] = np.nan
    assert_agrees(model, new)


def test_class_weights_sway_the_prediction_and_not_the_probabilities():
    frame, y = mixed_frame(), np.resize(["a", "b", "c"], ROWS)
    weighted = untrained_model(frame, y, class_weights=np.array([1, 3, 0.5]))
    plain, swayed = (run(to_onnx(model), frame) for model in (untrained_model(frame, y), weighted))
    assert (swayed[0] == "b").sum() > (plain[0] == "b").sum()
    np.testing.assert_array_equal(swayed[1], plain[1])
    assert_agrees(weighted, frame)


def test_the_users_missing_markers_are_missing():
    frame = mixed_frame()
    frame.loc[:9, "dose"], frame.loc[5:15, "site"] = -200, "lost"
    assert_agrees(untrained_model(frame, np.arange(ROWS) / 7, missing=["-200", "lost"]), frame)


def test_categories_are_found_however_a_frame_spells_them():
    frame = mixed_frame().assign(grade=np.resize([1, 2, 3], ROWS))
    model = untrained_model(frame, np.arange(ROWS) / 7, category=["grade"])
    new = pl.DataFrame(
        {
            "dose": [1.0, None, 2.0, 3.0],
            "site": ["NORTH", " south", None, "East"],
            "reading": [1e9] * 4,
            "grade": [1.0, 2.0, None, 4.0],
        }
    )
    assert_agrees(model, new)


def test_a_level_called_none_is_a_level():
    frame = mixed_frame().fillna({"site": "None"})
    assert_agrees(untrained_model(frame, np.arange(ROWS) / 7), frame)


def test_a_date_is_fed_as_seconds():
    hours = np.random.default_rng(0).integers(0, 24 * 800, ROWS)
    frame = mixed_frame().assign(seen=pd.Timestamp("2021-03-01") + pd.to_timedelta(hours, "h"))
    frame.loc[3, "seen"] = pd.NaT
    model = untrained_model(frame, np.arange(ROWS) / 7)
    assert any(feature.cyclic for feature in model.schema.features)
    seconds = (frame["seen"] - pd.Timestamp("1970-01-01")).dt.total_seconds()
    assert_agrees(model, frame, fed=frame.assign(seen=seconds))


def test_a_column_may_have_any_name():
    names = ["prediction", "prediction_", "probabilities", "constant_0", "Concat_9", "größe (cm)"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 6)), columns=names)
    model = untrained_model(frame, np.resize(["a", "b"], ROWS))
    session = open_session(to_onnx(model))
    assert [each.name for each in session.get_inputs()] == names
    assert [each.name for each in session.get_outputs()] == ["prediction__", "probabilities_"]
    assert_agrees(model, frame)


@pytest.mark.parametrize("rows", [0, 1])
def test_the_file_describes_itself_and_takes_any_number_of_rows(rows):
    content = to_onnx(untrained_model(mixed_frame(), np.resize(["a", "b", "c"], ROWS)))
    about = open_session(content).get_modelmeta()
    assert about.description == "three networks"
    assert json.loads(about.custom_metadata_map["classes"]) == ["a", "b", "c"]
    assert [each.shape for each in run(content, mixed_frame()[:rows])] == [(rows,), (rows, 3)]


def test_a_swept_model_agrees():
    frame = mixed_frame()
    frame["ill"] = np.where(frame["reading"] > 1e9, "yes", "no")
    options = {"arch": ["4", "8x4"], "search": "grid", "epochs": 20, "bins": [0, 4]}
    result = layersweep.sweep(frame, "ill", class_weight={"yes": 3}, progress=False, **options)
    prediction, probabilities = run(result.model().to_bytes("onnx"), frame)
    np.testing.assert_allclose(probabilities, result.predict_proba(frame), atol=1e-5)
    assert prediction.tolist() == result.predict(frame).tolist()


def test_fill_values_and_huge_inputs_are_missing():
    frame = mixed_frame()
    frame.loc[0, "dose"] = -9999
    model = untrained_model(frame, np.linspace(0, 1, ROWS))
    assert model.schema.features[0].fill_values == (-9999,)
    new = frame.iloc[[1] * 3].assign(dose=[np.nan, -9999, 3e38])

    assert_agrees(model, new)
    assert len(set(run(to_onnx(model), new)[0].round(6))) == 1
