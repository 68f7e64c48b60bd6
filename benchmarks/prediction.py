"""Prediction by one network, in layersweep, in scikit-learn's pipeline and in onnxruntime.

    python -m benchmarks.prediction [FILE]

FILE is a CSV file whose last column is a class; its numeric columns are used. Every contender
gets the same float64 rows, standardises them and gives probabilities from the same weights.
"""

import argparse
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from onnx import helper
from sklearn import datasets, neural_network
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import layersweep
from layersweep.export.onnx.graph import ROWS, Graph
from layersweep_engine.control import available_cores
from layersweep_engine.data.schema import Feature, Schema
from layersweep_engine.kernels.layout import INPUT
from layersweep_engine.networks.ensemble import Ensemble, ScaledNetwork
from layersweep_engine.networks.network import Network

Call = Callable[[], np.ndarray]


def load(path: Path | None) -> tuple[np.ndarray, np.ndarray]:
    if path is None:
        return datasets.load_breast_cancer(return_X_y=True)
    frame = pd.read_csv(path).dropna()
    return frame.iloc[:, :-1].select_dtypes("number").to_numpy(float), frame.iloc[:, -1].to_numpy()


def as_model(pipeline: Pipeline) -> layersweep.Model:
    """What a sweep would give, had it trained these weights."""
    scaler, mlp = pipeline
    input_rules = np.zeros(mlp.n_features_in_, INPUT)
    input_rules["column"] = range(len(input_rules))
    input_rules["shift"], input_rules["scale"] = scaler.mean_, 1 / scaler.scale_
    sizes = len(input_rules), *mlp.hidden_layer_sizes, mlp.n_outputs_
    network = Network(sizes, mlp.activation, mlp.out_activation_, input_rules=input_rules)
    for own, given in zip(
        network.weights + network.biases, mlp.coefs_ + mlp.intercepts_, strict=True
    ):
        own[:] = given
    names = [f"column_{index + 1}" for index in range(len(input_rules))]
    schema = Schema(
        task="classification",
        features=[Feature(column=name) for name in names],
        targets=["y"],
        classes=list(map(str, mlp.classes_)),
        columns=names,
        named=False,
    )
    scaled = ScaledNetwork(network, np.ones(mlp.n_outputs_), np.zeros(mlp.n_outputs_))
    return layersweep.Model(Ensemble(schema, [scaled]))


def as_estimator(pipeline: Pipeline, X: np.ndarray, y: np.ndarray) -> Pipeline:
    scaler, mlp = pipeline
    ours = layersweep.MLPClassifier(**mlp.get_params()).fit(scaler.transform(X), y)
    for own, given in zip(
        ours.coefs_ + ours.intercepts_, mlp.coefs_ + mlp.intercepts_, strict=True
    ):
        own[:] = given
    return make_pipeline(scaler, ours)


def as_plain_onnx(pipeline: Pipeline) -> bytes:
    """onnxruntime's best case: one matrix in, float32 throughout, and no care for missing cells."""
    scaler, mlp = pipeline
    graph = Graph(reserved=["X"])
    values = graph("Sub", graph.cast("X", np.float32), graph.constant(scaler.mean_))
    values = graph("Mul", values, graph.constant(1 / scaler.scale_))
    for depth, layer in enumerate(zip(mlp.coefs_, mlp.intercepts_, strict=True)):
        values = graph(
            "Gemm", graph("Relu", values) if depth else values, *map(graph.constant, layer)
        )
    if mlp.n_outputs_ == 1:
        second = graph("Sigmoid", values)
        values = graph("Concat", graph("Sub", 1, second), second, axis=1)
    else:
        values = graph("Softmax", values)
    graph.output("probabilities", values, np.float32, [ROWS, len(mlp.classes_)])
    built = graph.build("plain")
    double = helper.np_dtype_to_tensor_dtype(np.dtype(float))
    built.input.append(helper.make_tensor_value_info("X", double, [ROWS, mlp.n_features_in_]))
    operators = [helper.make_opsetid("", 13)]
    return helper.make_model(built, opset_imports=operators, ir_version=7).SerializeToString()


def onnx_call(content: bytes, inputs: dict[str, np.ndarray]) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = available_cores()
    session = onnxruntime.InferenceSession(content, options)
    return lambda: session.run(["probabilities"], inputs)[0]


def contenders(theirs: Pipeline, ours: Pipeline, rows: np.ndarray) -> dict[str, Callable[[], Call]]:
    """Each is set up only when its turn comes, so that no idle thread pool spins beside it."""
    model, scaled = as_model(theirs), theirs[0].transform(rows)
    return {
        "scikit-learn's pipeline": lambda: lambda: theirs.predict_proba(rows),
        "onnxruntime, a plain graph": lambda: onnx_call(as_plain_onnx(theirs), {"X": rows}),
        "onnxruntime, our export": lambda: onnx_call(
            model.to_bytes("onnx"), dict(zip(model.inputs, rows.T.copy(), strict=True))
        ),
        "layersweep's model": lambda: lambda: model.predict_proba(rows),
        "our MLPClassifier in that pipeline": lambda: lambda: ours.predict_proba(rows),
        "scikit-learn's MLPClassifier alone": lambda: lambda: theirs[1].predict_proba(scaled),
        "our MLPClassifier alone": lambda: lambda: ours[1].predict_proba(scaled),
    }


def time_all(theirs: Pipeline, ours: Pipeline, rows: np.ndarray) -> dict[str, float]:
    expected, seconds = theirs.predict_proba(rows), {}
    number = max(1, 200 // len(rows))
    for name, set_up in contenders(theirs, ours, rows).items():
        call = set_up()
        np.testing.assert_allclose(call(), expected, atol=1e-4, err_msg=name)
        seconds[name] = min(timeit.repeat(call, number=number, repeat=3 + number // 20)) / number
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="by default, the breast cancer set")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--hidden", type=int, nargs="+", default=[64, 64])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    X, y = load(arguments.file)
    mlp = neural_network.MLPClassifier(tuple(arguments.hidden), max_iter=5, random_state=0)
    theirs = make_pipeline(StandardScaler(), mlp).fit(X, y)
    ours = as_estimator(theirs, X, y)
    rows = X[np.random.default_rng(0).integers(len(X), size=arguments.rows)]
    one, many = time_all(theirs, ours, rows[:1]), time_all(theirs, ours, rows)
    sizes = "-".join(map(str, [X.shape[1], *arguments.hidden, len(mlp.classes_)]))
    print(f"A {sizes} network. Each ratio is a time over that of layersweep's model.")
    print(f"{'':36}{'one row':>20}{f'{len(rows):,} rows':>20}")
    for name in one:
        ratios = [times[name] / times["layersweep's model"] for times in (one, many)]
        print(
            f"{name:36}{one[name] * 1e6:9.1f} µs{ratios[0]:7.1f}×"
            f"{many[name] * 1e3:9.0f} ms{ratios[1]:7.1f}×"
        )


if __name__ == "__main__":
    main()
