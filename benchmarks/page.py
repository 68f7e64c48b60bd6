"""How soon the page of a large sweep opens, and how much an open page slows a running sweep.

    python -m benchmarks.page [--trials 10000] [--pairs 3] [--epochs 5000]

The service, its training and headless Chromium all share this machine. The watched sweep's time
includes opening its page, which weighs more in a shorter sweep.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks import measuring
from layersweep import Client, example_path

DRAWN = """() => [...document.querySelectorAll(".plot")].every((plot) => plot.firstChild)"""


@contextmanager
def signed_in(browser: Browser, link: str) -> Iterator[Page]:
    """A first visit: nothing of the chart library is cached."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(link)
        yield page


def seconds_to_open(page: Page, address: str) -> float:
    """Until every chart is drawn."""
    start = time.perf_counter()
    page.goto(address)
    page.wait_for_function(DRAWN)
    return time.perf_counter() - start


def load_in_new_browser(address: str) -> tuple[float, str]:
    """Seconds and HTML. Without Playwright, under which a first visit takes longer."""
    flags = ["--headless", "--dump-dom", "--disable-gpu", "--disable-background-networking"]
    flags += ["--disable-component-update", *["--no-sandbox"] * (os.geteuid() == 0)]
    with tempfile.TemporaryDirectory() as profile:
        start = time.perf_counter()
        command = ["chromium", *flags, f"--user-data-dir={profile}", address]
        html = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True)
        return time.perf_counter() - start, html


def time_opening(browser: Browser, service: dict[str, str], client: Client, trials: int) -> None:
    sizes = f"1-{trials // 100}"
    rates = [round(0.001 * step, 3) for step in range(1, 21)]
    options = {"layers": "1-5", "sizes": sizes, "learning_rate": rates, "epochs": 1, "folds": 2}
    sweep = client.run(example_path(), target="diagnosis", search="grid", **options)
    address = f"{service['url']}/sweeps/{sweep.id}"
    first, again, plain = [], [], []
    for _ in range(5):
        with signed_in(browser, service["link"]) as page:
            first.append(seconds_to_open(page, address))
            again.append(seconds_to_open(page, address))
        seconds, html = load_in_new_browser(f"{address}?token={service['token']}")
        assert html.count('class="plot js-plotly-plot"') == html.count("<figure") > 0
        plain.append(seconds - load_in_new_browser("about:blank")[0])
    print(f"A sweep of {sweep.trials:,} trials, opened until its charts are drawn (median of 5)")
    print(f"  first visit {median(plain):.2f} s, beyond the time that Chromium takes to start")
    print(f"  under Playwright: first visit {median(first):.2f} s, again {median(again):.2f} s")


def time_watching(
    browser: Browser, service: dict[str, str], client: Client, pairs: int, epochs: int
) -> None:
    options = {"layers": "1-3", "sizes": "16-64:8", "epochs": epochs, "search": "grid"}

    def run(page: Page | None) -> float:
        sweep = client.submit(example_path(), target="diagnosis", **options)
        if page:
            page.goto(f"{service['url']}/sweeps/{sweep.id}")
        return client.wait(sweep.id).seconds

    alone, watched = [], []
    for _ in range(pairs):
        alone.append(run(None))
        with signed_in(browser, service["link"]) as page:
            seconds_to_open(page, f"{service['url']}/sweeps/1")  # Not a first visit.
            watched.append(run(page))
    changes = sorted(after / before - 1 for before, after in zip(alone, watched, strict=True))
    print(f"A sweep, with its page opened as it starts (median of {pairs} pairs)")
    print(f"  alone {median(alone):.1f} s, watched {median(watched):.1f} s")
    print(f"  slower by {median(changes):.1%} (from {changes[0]:.1%} to {changes[-1]:.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000, help="in hundreds; 0 skips it")
    parser.add_argument("--pairs", type=int, default=3, help="0 skips it")
    parser.add_argument("--epochs", type=int, default=5000, help="of the watched sweep")
    arguments = parser.parse_args()
    with (
        measuring.scratch_database(),
        measuring.service() as service,
        Client(service["url"], service["token"]) as client,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        client.run(example_path(), target="diagnosis")  # Loads the kernels.
        if arguments.trials:
            time_opening(browser, service, client, arguments.trials)
        if arguments.pairs:
            time_watching(browser, service, client, arguments.pairs, arguments.epochs)


if __name__ == "__main__":
    main()
