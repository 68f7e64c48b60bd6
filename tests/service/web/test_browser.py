"""The page, the report and the notebook display, as a person uses them in Chromium."""

import csv
import re
import struct
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

import layersweep
from layersweep.backend import connect
from layersweep.presenting.html.notebook import render_notebook
from layersweep.presenting.html.report import render_report
from layersweep_workers.embedded import EmbeddedWorker
from layersweep_workers.store import open_store
from tests.service.support import ENDLESS, EXAMPLE, QUICK

# Markup for HTML, for an embedded script, for Plotly and for its templates.
COLUMN = '<a href="//a">%{x}</a>'
TARGET = "<img src=x onerror=alert(1)>"
LABELS = ["</script><b>&lt;", "var(--ink)"]
NAME = '"><i>{{ 7 * 7 }}</i>'


@pytest.fixture
def markup_file(tmp_path):
    random = np.random.default_rng(0)
    path = tmp_path / "<u>cells.csv"
    with path.open("w", newline="") as file:
        rows = [[random.normal(2 * (n % 2)), random.normal(), LABELS[n % 2]] for n in range(120)]
        csv.writer(file).writerows([[COLUMN, "noise", TARGET], *rows])
    return path


def download(page, control, folder):
    with page.expect_download() as started:
        control.click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def assert_markup_stayed_text(page):
    expect(page.locator("#confusion-matrix .ytick")).to_have_text(LABELS)
    expect(page.locator("#importance .ytick")).to_have_text([COLUMN, "noise"])
    expect(page.locator("#roc .legendtext")).to_contain_text(LABELS[1])
    expect(page.locator("h1 bdi")).to_have_text(NAME)
    expect(page.locator("#methods")).to_contain_text(f"“{TARGET}”")
    expect(page.locator("img, i, u, svg a")).to_have_count(0)
    page.locator("#importance .point path").first.hover(force=True)
    expect(page.locator("#importance .hovertext")).to_contain_text(COLUMN)


@pytest.fixture
def no_worker(redis_url, monkeypatch):
    """A service with a broker trains nothing itself."""
    monkeypatch.setenv("LAYERSWEEP_BROKER_URL", redis_url)


def test_from_a_dropped_file_to_predictions(no_worker, page, service, markup_file, tmp_path):
    assert page.url == f"{service.url}/"
    page.get_by_label("Drop a table here").set_input_files(markup_file)
    expect(page.locator("h1")).to_have_text(markup_file.name)
    expect(page.locator(".columns tbody bdi")).to_have_text([COLUMN, "noise", TARGET])
    page.get_by_label("Name of the sweep").fill(NAME)
    page.get_by_label("Column to predict").select_option(TARGET)
    page.get_by_text("Layers, sizes and budget").click()
    page.get_by_label("Exact architectures").fill("4, 8x4")
    page.keyboard.press("Enter")
    expect(page.locator("#plan .architecture")).to_have_text(["4", "8x4"])
    expect(page.locator("#plan")).to_contain_text("It should take")
    button(page, "Start the sweep").click()

    expect(page.locator("#progress")).to_contain_text("No worker is running")
    with open_store() as store, EmbeddedWorker(store):
        expect(page.locator("h1 .badge")).to_have_text("done")
    sweep = service.client.get_sweep(2)
    expect(page.locator(".answer")).to_contain_text(f"accuracy of {sweep.estimate.value:.4f}")
    assert_markup_stayed_text(page)

    page.locator(f"#trial-{sweep.best.id}").click()
    expect(page.locator(".network .size").last).to_have_text("1")
    expect(page.locator("#folds .point")).to_have_count(sweep.spec.folds * sweep.spec.repeats)
    model = layersweep.load(download(page, button(page, "Download model"), tmp_path))
    assert f"trial {sweep.best.id}" in model.description

    page.get_by_label("Predict new rows").set_input_files(markup_file)
    expected = list(model.predict(markup_file))
    assert set(expected) == set(LABELS)
    expect(page.locator(".predictions th")).to_have_text(
        ["prediction", *(f"p_{x}" for x in LABELS), "row", "warning"]
    )
    expect(page.locator(".predictions td:first-child")).to_have_text(expected[:8])
    first = model.predict_proba(markup_file)[0, 0]
    expect(page.locator(".predictions td").nth(1)).to_have_text(f"{first:.4f}")
    with download(page, page.get_by_text("Download predictions"), tmp_path).open() as file:
        assert [row["prediction"] for row in csv.DictReader(file)] == expected


def test_a_running_sweep_is_followed_cancelled_resumed_and_deleted(page, service):
    service.client.submit(EXAMPLE, **ENDLESS)
    page.locator("#sweep-2").click()  # The list finds it without being reloaded.
    state = page.locator("h1 .badge")
    expect(state).to_have_text("running")
    expect(page.get_by_role("progressbar")).to_be_visible()
    button(page, "Cancel").click()
    expect(state).to_have_text("cancelled")
    button(page, "Resume").click()
    expect(state).to_have_text("running")

    service.client.cancel(2)
    expect(state).to_have_text("cancelled")
    button(page, "Delete").click()
    button(page, "Delete sweep").click()
    expect(page.locator(".sweeps .id")).to_have_text(["1"])


def test_a_sweep_is_extended(page, service, errors):
    page.goto(f"{service.url}/sweeps/1")
    button(page, "Extend").click()
    page.get_by_label("Architectures to add").fill("wide")
    page.keyboard.press("Enter")
    expect(page.locator("#extend [role=alert]")).to_contain_text("not an architecture")
    assert "422" in errors.pop()

    page.get_by_label("Architectures to add").fill("16x16")
    page.keyboard.press("Enter")
    expect(page.locator("#depth-by-width .xtick")).to_have_text(["4", "8", "16"])
    expect(page.locator("h1 .badge")).to_have_text("done")
    expect(page.locator(".trials tbody tr:not(.unranked)")).to_have_count(4)
    expect(page.locator("#confusion-matrix .hm")).to_be_visible()


def test_the_leaderboard_sorts_and_filters_by_keyboard(page, service):
    page.goto(f"{service.url}/sweeps/1")
    listed = page.locator(".trials .architecture")
    page.get_by_role("link", name="Parameters").press("Enter")
    expect(page.locator("[aria-sort=ascending]")).to_have_text("Parameters")
    expect(listed).to_have_text(["linear", "4", "8"])
    page.keyboard.press("Enter")  # The focus has outlived its table.
    expect(listed).to_have_text(["8", "4", "linear"])
    page.get_by_label("Layers", exact=True).fill("1")
    expect(listed).to_have_text(["8", "4"])
    page.reload()
    expect(listed).to_have_text(["8", "4"])
    page.get_by_label("State").select_option("diverged")
    expect(page.get_by_text("No trial matches")).to_be_visible()


def test_figures_follow_the_theme_save_in_light_colours_and_open_trials(page, service, tmp_path):
    page.goto(f"{service.url}/sweeps/1")
    figure = page.locator("#score-by-size")
    expect(figure.locator(".main-svg").first).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(figure.locator(".main-svg").first).to_have_css("background-color", "rgb(26, 30, 36)")

    svg = ElementTree.parse(download(page, figure.get_by_text("SVG"), tmp_path)).getroot()
    assert "Parameters" in list(svg.itertext())
    assert "rgb(255, 255, 255)" in svg[0].get("style")
    png = download(page, figure.get_by_text("PNG"), tmp_path).read_bytes()
    assert struct.unpack(">II", png[16:24]) == (2160, 1440)

    cell = page.locator("#depth-by-width .heatmap-label").filter(has_text="best")
    cell.click(force=True)
    expect(page).to_have_url(re.compile(f"/trials/{service.client.get_sweep(1).best.id}$"))


def test_mistakes_are_explained_where_they_are_made(page, service, errors, tmp_path):
    button(page, "Try the example").click()
    page.get_by_text("Folds, metric and test file").click()
    page.get_by_label("Folds", exact=True).fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("#plan")).to_contain_text("--folds cannot be '1'")
    page.get_by_label("Folds", exact=True).fill("2")
    page.get_by_label("Test file").set_input_files(EXAMPLE)
    expect(page.get_by_role("checkbox", name="breast-cancer.csv")).to_be_checked()
    page.get_by_label("Use of mean_radius").select_option(label="Ignore it")
    expect(page.locator(".columns .unranked bdi")).to_have_text(["mean_radius"])
    page.reload()
    expect(page.get_by_label("Folds", exact=True)).to_have_value("2")
    expect(page.get_by_role("checkbox", name="breast-cancer.csv")).to_be_checked()

    page.goto(f"{service.url}/sweeps/1")
    (tmp_path / "other.csv").write_text("height,weight\n1,2\n")
    page.get_by_label("Predict new rows").set_input_files(tmp_path / "other.csv")
    expect(page.locator(".use [role=alert]")).to_contain_text("mean_radius")
    assert "422" in errors.pop()


def test_no_page_is_wider_than_a_phone(page, service):
    service.client.run(EXAMPLE, **QUICK, name="W" * 200)
    page.set_viewport_size({"width": 360, "height": 740})
    upload = service.client.upload(EXAMPLE).id
    draft = f"new?upload={upload}&target=diagnosis&folds=3"
    for path in "", draft, "sweeps/2", "sweeps/2/trials/2", "compare?a=1&b=2":
        page.goto(f"{service.url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_the_report_and_the_notebook_display_need_no_network(tab, requested, markup_file, tmp_path):
    with connect() as backend:
        sweep = backend.run(markup_file, **QUICK | {"target": TARGET, "name": NAME})
        report, notebook = tmp_path / "report.html", tmp_path / "notebook.html"
        report.write_text(render_report(backend, sweep.id), "utf-8")
        notebook.write_text("<meta charset=utf-8>" + render_notebook(backend, sweep.id), "utf-8")

    tab.goto(report.as_uri())
    assert_markup_stayed_text(tab)
    saved = download(tab, tab.locator("#confusion-matrix").get_by_text("SVG"), tmp_path)
    assert set(LABELS) <= set(ElementTree.parse(saved).getroot().itertext())

    tab.goto(notebook.as_uri())
    expect(tab.get_by_text(TARGET)).to_be_visible()
    expect(tab.locator(".trials tbody tr")).to_have_count(3)
    expect(tab.frame_locator("iframe").locator("#depth-by-width .xtick")).to_have_text(["4", "8"])
    assert not [url for url in requested if not url.startswith(("file:", "data:", "blob:"))]
