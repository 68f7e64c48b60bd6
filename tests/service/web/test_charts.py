"""The drawings, on made-up trials whose right picture is known."""

import json
from types import SimpleNamespace

import pytest

from layersweep.presenting.charts import diagnostics, landscape, sizes
from layersweep.presenting.charts.figure import log_axis
from layersweep.presenting.charts.trials import frontier
from layersweep.presenting.formatting import describe_architecture
from layersweep.web.network import draw_network
from layersweep_engine.conclusion.findings import Findings
from layersweep_engine.data.schema import Schema
from layersweep_engine.networks.architecture import count_parameters, parse_architecture
from layersweep_engine.trials.metrics import METRICS
from layersweep_engine.trials.settings import Settings
from layersweep_workers.reports import TrialReport


def make_trials(scores, metric="accuracy", inputs=10, outputs=1):
    """Finished trials, best first, from each architecture's score."""
    ranked = sorted(scores, key=scores.get, reverse=METRICS[metric].better == "higher")
    return [
        TrialReport.model_construct(
            id=rank,
            rank=rank,
            architecture=name,
            layers=len(hidden := parse_architecture(name)),
            width=max(hidden, default=0),
            parameters=count_parameters(inputs, hidden, outputs),
            state="done",
            score=scores[name],
            standard_error=0.01,
            loss=0.1,
            fits=5,
            settings=Settings(),
        )
        for rank, name in enumerate(ranked, 1)
    ]


def draw(chart, trials, metric="accuracy"):
    sweep = SimpleNamespace(metric=metric, state="running", best=None, findings=None)
    return chart(sweep, trials)


@pytest.mark.parametrize(
    ("metric", "edge"), [("accuracy", ["linear", "4", "64"]), ("rmse", ["linear", "16"])]
)
def test_the_frontier_holds_the_trials_that_no_smaller_one_beats(metric, edge):
    trials = make_trials({"linear": 0.5, "4": 0.7, "8": 0.7, "16": 0.4, "64": 0.9}, metric)
    assert [trial.architecture for trial in frontier(trials, metric)] == edge


@pytest.mark.parametrize(("metric", "corner"), [("accuracy", 0.9), ("rmse", 0.8)])
def test_a_cell_holds_the_best_of_its_depth_and_width(metric, corner):
    scores = {"linear": 0.5, "4": 0.6, "8": 0.7, "8x8": 0.8, "8x4": 0.9}
    chart = draw(landscape.depth_by_width, make_trials(scores, metric), metric)
    hidden, linear = chart.traces
    assert chart.layout["xaxis"]["ticktext"] == ["4", "8"]
    assert chart.layout["yaxis"]["ticktext"] == ["0", "1", "2"]
    assert hidden["z"] == [[None, None], [0.6, 0.7], [None, corner]]
    assert (linear["z"], linear["x"]) == ([[0.5]], [-0.5, 1.5])
    assert hidden["reversescale"] == (metric == "rmse")


def test_a_trial_that_is_yet_to_run_has_no_cell():
    done, waiting = make_trials({"4": 0.9, "8": 0.8})
    waiting = waiting.model_copy(update={"rank": None, "score": None, "state": "running"})
    (finished,) = draw(landscape.depth_by_width, [done, waiting]).traces
    assert finished["text"] == [["0.9000"]]


def test_ten_thousand_trials_make_small_charts_that_keep_the_best():
    scores = {
        "x".join([str(width)] * depth): (width * 37 + depth) % 1009 / 1010
        for width in range(1, 2001)
        for depth in range(1, 6)
    }
    trials = make_trials(scores)
    for chart in landscape.depth_by_width, sizes.score_by_size:
        figure = json.dumps(draw(chart, trials).figure)
        assert len(figure) < 100_000
        assert f"{trials[0].architecture}, trial 1<br>" in figure


def test_a_large_confusion_matrix_keeps_the_commonest_classes_in_order():
    classes = [f"c{n}" for n in range(50)]
    confusion = [[n * (m == n) for m in range(50)] for n in range(50)]
    findings = Findings.model_construct(classes=classes, confusion=confusion, importance=[])
    (chart,) = diagnostics.draw_all(findings)
    assert chart.layout["yaxis"]["ticktext"] == classes[20:]
    assert chart.traces[0]["text"][0][:2] == ["20", "0"]
    assert "30 commonest of 50" in chart.caption


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([31, 160_000], ["100", "1,000", "10,000", "100,000"]),
        ([0.02, 0.4], ["0.02", "0.05", "0.1", "0.2"]),
        ([139], ["139"]),
    ],
)
def test_a_logarithmic_axis_has_round_ticks(values, ticks):
    assert log_axis("", values)["ticktext"] == ticks


@pytest.mark.parametrize(
    ("name", "classes", "drawn", "left_out"),
    [
        ("linear", "ab", [17, 1], None),
        ("64x3", "abc", [17, 64, 3, 3], None),
        ("x".join("123456789"), "ab", [17, 1, 2, 3, 7, 8, 9, 1], 3),
    ],
)
def test_a_network_is_drawn_with_its_own_sizes(name, classes, drawn, left_out):
    schema = Schema(task="classification", features=(), targets=("y",), classes=tuple(classes))
    (trial,) = make_trials({name: 1.0}, inputs=17, outputs=drawn[-1])
    drawing = draw_network(schema, trial)
    assert [layer.size for layer in drawing.layers] == drawn
    assert all(len(layer.units) <= layer.size for layer in drawing.layers)
    assert (drawing.gap and drawing.gap[1]) == left_out


def test_architectures_in_words():
    assert list(map(describe_architecture, ["linear", "1", "64x64", "64x32x8", "9x8x7x6x5x4"])) == [
        "no hidden layer",
        "1 hidden layer of 1 unit",
        "2 hidden layers of 64 units",
        "3 hidden layers of 64, 32 and 8 units",
        "6 hidden layers of 4 to 9 units",
    ]
