"""What the pages say about each kind of sweep, and about mistakes."""

import html
import re
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest

from layersweep import tables
from layersweep.backend import connect
from layersweep.presenting import answer, methods
from layersweep.presenting.formatting import format_score
from layersweep.presenting.html.overview import Overview
from layersweep.presenting.html.report import render_report
from layersweep.web.form import COLUMN_USES, SECTIONS, FormValues
from layersweep_engine.errors import InputError
from layersweep_engine.spec import Spec, parse_spec
from layersweep_engine.trials.settings import Scaling
from tests.service.support import EXAMPLE, QUICK


def words(markup):
    """What a person would read."""
    visible = re.sub(r"<(script|style)\b.*?</\1>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", visible)).split())


def read(service, path, status=200):
    response = service.http.get(path, headers={"Accept": "text/html"})
    assert response.status_code == status, response.text
    assert response.headers["content-type"].startswith("text/html")
    return words(response.text)


def measurements(rows=90):
    random = np.random.default_rng(0)
    dose = random.normal(size=rows)
    return {
        "patient": [f"p{row // 3}" for row in range(rows)],
        "day": list(range(rows)),
        "dose": dose,
        "y": dose + random.normal(size=rows),
        "z": random.normal(size=rows),
    }


def test_the_answer_is_the_sweeps_own(service):
    sweep = service.client.get_sweep(1)
    estimate, baselines = sweep.estimate, sweep.findings.baselines
    sentence = (
        f"should reach accuracy of {estimate.value:.4f} on new rows (95% interval "
        f"{estimate.low:.4f} to {estimate.high:.4f}), against {baselines.linear:.4f} for a linear "
        "model and "
        f"{baselines.constant:.4f} for a constant guess."
    )
    for text in read(service, "/sweeps/last"), words(render_report(service.client, 1)):
        assert sentence in text
        assert f"Expect accuracy of {sweep.findings.simplest_model.estimate.value:.4f}" in text
        assert f"Best {sweep.best.architecture} {sweep.best.parameters} parameters" in text
        assert "layersweep run breast-cancer.csv --target diagnosis" in text


def test_every_view_takes_its_words_from_the_answer(service, monkeypatch):
    monkeypatch.setattr(answer, "describe_interval", lambda *_: "somewhere near there")
    result = service.client.result(1)
    report = render_report(service.client, 1)

    for view in repr(result), result._repr_html_(), report, read(service, "/sweeps/1"):
        assert "somewhere near there" in view
        assert "95% interval" not in view
    assert "somewhere near there" in Overview(service.client, 1).methods


def test_a_failed_sweep_says_why_and_claims_no_answer(service):
    options = {"target": "y", "arch": "8", "solver": "sgd", "learning_rate": 1e9, "group": "none"}
    sweep = service.client.run(measurements(), **options, search="grid", recipe="classic")
    for text in read(service, "/sweeps/2"), words(render_report(service.client, 2)):
        assert f"This sweep failed. {sweep.reason}" in text
        assert "Expect" not in text
    assert "This trial diverged." in read(service, "/sweeps/2/trials/1")
    assert sweep.reason in read(service, "/")
    assert "cannot be compared" in read(service, "/compare?a=1&b=2")


def test_stopped_trials_are_never_shown_as_finished(service):
    service.client.run(EXAMPLE, target="diagnosis", layers="1-2", sizes="2-7", epochs=3, folds=3)
    overview = Overview(service.client, 2)
    stopped = [trial for trial in overview.trials if trial.state == "stopped"]
    listing = read(service, "/sweeps/2/leaderboard?state=stopped")
    assert f"– {stopped[0].architecture} stopped ({stopped[0].score:.4f})" in listing
    assert "It has no rank" in read(service, f"/sweeps/2/trials/{stopped[0].id}")

    assert len(overview.search_charts) == 3
    for chart in overview.search_charts:
        drawn = {each for trace in chart.traces for each in np.ravel(trace.get("customdata", ()))}
        assert overview.sweep.simplest.id in drawn
        assert drawn.isdisjoint(trial.id for trial in stopped)


def test_several_targets_and_a_test_file(service):
    table = measurements()
    sweep = service.client.run(table, test=table, **QUICK | {"target": ["y", "z"]})
    text = read(service, "/sweeps/2")
    assert text.count("Predicted against actual") == 2
    for each in sweep.findings.targets:
        scores = "".join(format_score(each.test[name], name) for name in ("r2", "rmse", "mae"))
        assert f"Best {each.target} Test file {scores}" in text
    assert f"its R² was {sweep.findings.test['r2']:.4f}" in text


def test_a_comparison_names_what_differs(service):
    service.client.run(EXAMPLE, **QUICK | {"seed": 5})
    text = read(service, "/compare?a=1&b=2")
    assert "Neither is clearly ahead" in text
    assert text.endswith("Options that differ Seed05")


def test_mistakes_in_an_address_get_a_page(service):
    mistakes = {
        "/sweeps/7": (404, "There is no sweep 7"),
        "/sweeps/1/trials/99": (404, "no trial 99"),
        "/sweeps/1/trials/x": (422, "The value of trial"),
        "/sweeps/1?sort=colour": (422, "cannot be listed by that sort"),
        "/compare?a=1": (422, "The value of b"),
        "/new?upload=gone": (404, "upload"),
        "/assets/0/secrets.txt": (404, "no such file"),
        "/nowhere": (404, "no page at this address"),
    }
    for path, (status, message) in mistakes.items():
        assert message in read(service, path, status)
    assert service.http.get("/api/nowhere").json() == {"detail": "Not Found"}


def test_a_draft_keeps_its_columns_in_view_beside_a_mistake(service):
    upload = service.client.upload(EXAMPLE).id
    text = read(service, f"/new?upload={upload}&target=diagnosis&layers=3-1")
    assert "runs backwards" in text
    assert "31 columns" in text
    empty = service.client.upload(tables.NamedFile("empty.csv", b"")).id
    assert "The file could not be read" in read(service, f"/new?upload={empty}")


def test_a_wide_table_lists_some_columns_and_finds_the_rest(service):
    upload = service.client.upload({f"gene{n}": np.arange(9) * n % 7 for n in range(300)}).id
    assert "100 of 300 columns" in read(service, f"/new?upload={upload}")
    assert "2 of 300" in read(service, f"/new?upload={upload}&find=E299&use=ignore:gene200")


def test_the_form_offers_every_option():
    offered = {field.name for section in SECTIONS for field in section.fields}
    assert offered | COLUMN_USES.keys() | {"name"} == Spec.model_fields.keys() - {"added"}


def test_answers_become_options():
    uses = ["ignore:a, b:c", "ignore:d", "target:z", "group:who", "ignore:y", ""]
    typed = [("target", "y"), ("layers", " 1-2 "), ("early_stopping", "off"), ("seed", "")]
    options = FormValues(typed + [("use", use) for use in uses]).options()
    expected = {"target": ["y", "z"], "ignore": ["a, b:c", "d"], "group": "who", "layers": [1, 2]}
    assert parse_spec(options) == parse_spec(expected | {"early_stopping": False})
    with pytest.raises(InputError, match="Only one column can be the group"):
        FormValues([("use", "group:a"), ("use", "group:b")]).options()


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        (
            {"repeats": 2, "seed": 9},
            ["3-fold cross-validation", "2 times", "same “patient”", "seed 9", "on the folds"],
            ["periods", "Training stopped", "test set"],
        ),
        (
            {"order": "day", "group": "none", "recipe": "classic", "patience": 4},
            ["3 successive periods of “day”", "after 4 epochs", "trained on all rows"],
            ["stratified", "patient"],
        ),
    ],
)
def test_the_methods_say_what_was_done(options, said, unsaid):
    with connect() as backend:
        sweep = backend.run(measurements(), **QUICK | {"target": "y"} | options)
        paragraph = Overview(backend, sweep.id).methods
    for phrase in [*said, "90 rows", "3 architectures", f"NumPy {np.__version__}"]:
        assert phrase in paragraph
    assert [phrase for phrase in unsaid if phrase in paragraph] == []


def test_the_methods_have_words_for_every_scaling():
    assert methods.SCALINGS.keys() == set(get_args(Scaling))


def test_a_column_that_gives_the_target_away_is_named_beside_the_answer(service):
    table = measurements()
    service.client.run(table | {"copy": table["y"] * 2}, **QUICK | {"target": "y"})
    assert "'copy'" in read(service, "/sweeps/2").partition("Depth by width")[0]


def test_a_report_imports_no_server_or_chart_library():
    program = (
        "import sys, layersweep.presenting.html.report, layersweep.presenting.html.notebook;"
        "print(*{'fastapi', 'plotly', 'numba'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
