"""On the page: settling the cells that stop a table, and seeing where a model guesses."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.service.support import EXAMPLE
from tests.service.tables.support import csv_of, measurements


@pytest.mark.parametrize("way", ["by column", "by markers"])
def test_values_past_a_labs_limits_are_settled_on_the_page(page, tmp_path, way):
    (tmp_path / "lab.csv").write_text(csv_of(level=[*measurements(38), "<0.5", ">200"]))
    page.get_by_label("Drop a table here").set_input_files(tmp_path / "lab.csv")
    page.get_by_label("Column to predict").select_option("y")
    expect(page.locator("#plan")).to_contain_text("row 40 has '<0.5'")

    if way == "by column":
        page.get_by_label("Use of level").select_option("Read as numbers")
    else:
        page.get_by_text("For a file that was misread").click()
        for number, marker in enumerate(["<0.5", ">200"], 1):
            page.get_by_label("Missing markers").fill(marker)
            page.keyboard.press("Tab")
            expect(page.get_by_label(f"Marker {number}")).to_have_value(marker)

    expect(page.locator("#plan")).to_contain_text("It should take")
    expect(page.locator(".columns tbody tr").first).to_contain_text("number 2")


def test_predictions_show_their_rows_ids_and_notes(page, service, tmp_path):
    header, first, second = Path(EXAMPLE).read_text().splitlines()[:3]
    (tmp_path / "new.csv").write_text(f"id,{header}\n007,{first}\n\n<b>ü</b>,9{second}\n")
    page.goto(f"{service.url}/sweeps/1")

    page.get_by_label("Predict new rows").set_input_files(tmp_path / "new.csv")

    expect(page.locator(".predictions td:nth-child(4)")).to_have_text(["2", "3", "4"])
    expect(page.locator(".predictions td:nth-child(5)")).to_have_text(["007", "", "<b>ü</b>"])
    expect(page.locator(".predictions td:nth-child(2)").nth(1)).to_have_text("")
    expect(page.locator(".predictions .notes")).to_contain_text("'mean_radius' far outside")
