"""Time every command as a whole process, every route and every Python call, small and large.

python -m benchmarks.interfaces [--rows 200000] [--columns 50] [--trials 2000] [--repeats 3]

Small is the bundled example. Large is a generated table for what reads rows, and a sweep of many
trials for what reads sweeps. Training is cut to one small network and one epoch, so that the
figures show the interfaces. Each is the least of its repeats.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import httpx
import polars as pl

import layersweep
from benchmarks.measuring import scratch_database, service, timed
from benchmarks.reading import write_file

BRIEF = {"arch": "8", "search": "grid", "recipe": "classic", "epochs": 1, "folds": 2}
PROGRAM = [sys.executable, "-m", "layersweep"]

Cases = Iterator[tuple[str, Callable[[], object]]]


@dataclass
class Size:
    path: Path
    target: str
    trained: int
    """A sweep of that table."""
    listed: int
    """A sweep whose trials are listed."""


def command(*arguments: object) -> bytes:
    words = [*PROGRAM, *map(str, arguments)]
    return subprocess.run(words, check=True, capture_output=True).stdout


def command_cases(size: Size) -> Cases:
    sweep = [size.path, "--target", size.target, *(f"--{k}={v}" for k, v in BRIEF.items())]
    lines = {
        "--help": ["--help"],
        "run --help": ["run", "--help"],
        "example": ["example"],
        "inspect": ["inspect", size.path],
        "run": ["run", *sweep],
        "submit": ["submit", *sweep],
        "cancel": ["cancel", "last"],
        "delete": ["delete", "last"],
        "wait": ["wait", size.listed],
        "resume, with nothing left": ["resume", size.listed],
        "list": ["list"],
        "show": ["show", size.listed],
        "trials": ["trials", size.listed],
        "trials --json": ["trials", size.listed, "--json"],
        "trials --csv": ["trials", size.listed, "--csv"],
        "report": ["report", size.listed, "-o", "report.html"],
        "export": ["export", size.trained, "-o", "best.model"],
        "export ONNX": ["export", size.trained, "-o", "best.onnx"],
        "predict ID": ["predict", size.trained, size.path, "-o", "predictions.csv"],
        "predict MODEL_FILE": ["predict", "best.model", size.path, "-o", "predictions.csv"],
        "workers": ["workers"],
        "migrate": ["migrate"],
    }
    for name, arguments in lines.items():
        yield name, lambda arguments=arguments: command(*arguments)
    yield "serve, until it answers", start_and_stop_service


def route_cases(size: Size, http: httpx.Client) -> Cases:
    def call(method: str, path: str, **details: object) -> Callable[[], httpx.Response]:
        return lambda: http.request(method, path, **details).raise_for_status()

    form = {"file": (size.path.name, size.path.read_bytes())}
    upload = call("POST", "/api/uploads", files=form)().json()["id"]
    body = {"upload": upload, "spec": BRIEF | {"target": size.target}}
    row = {"rows": pl.read_csv(size.path, n_rows=1).to_dicts()}
    listed, trained = f"/api/sweeps/{size.listed}", f"/api/sweeps/{size.trained}"
    for path in "/health", "/ready", "/metrics", "/api/workers", "/api/sweeps":
        yield f"GET {path}", call("GET", path)
    trials = ["/trials?limit=50", "/trials", "/trials.csv", "/trials/1", "/trials/1/fits"]
    for path in "", "/summary", "/events", *trials, "/report":
        yield f"GET sweep{path}", call("GET", listed + path)
    for path in "/model", "/model?format=onnx":
        yield f"GET sweep{path}", call("GET", trained + path)
    yield "POST sweep/predictions, one row", call("POST", f"{trained}/predictions", json=row)
    yield "POST sweep/predictions.csv", call("POST", f"{trained}/predictions.csv", files=form)
    yield "POST /api/uploads, again", call("POST", "/api/uploads", files=form)
    yield "GET upload", call("GET", f"/api/uploads/{upload}")
    yield "POST /api/inspections", call("POST", "/api/inspections", json={"upload": upload})
    yield "POST /api/previews", call("POST", "/api/previews", json=body)
    yield "POST /api/sweeps", call("POST", "/api/sweeps", json=body)
    for action in "cancel", "resume":
        yield f"POST sweep/{action}", call("POST", f"/api/sweeps/last/{action}")
    yield "DELETE sweep", call("DELETE", "/api/sweeps/last")


def python_cases(size: Size, client: layersweep.Client) -> Cases:
    frame = pl.read_csv(size.path)
    result = layersweep.sweep(frame, size.target, progress=False, **BRIEF)
    result.save("best.model")
    model, row = layersweep.load("best.model"), frame.row(0, named=True)
    array = frame.drop(size.target).to_numpy()
    yield "sweep", lambda: layersweep.sweep(frame, size.target, progress=False, **BRIEF)
    yield "save", lambda: result.save("best.model")
    yield "load", lambda: layersweep.load("best.model")
    yield "predict, a frame", lambda: model.predict(frame)
    yield "predict, an array", lambda: model.predict(array)
    yield "predict, one dict", lambda: model.predict(row)
    yield "predict, one row of an array", lambda: model.predict(array[:1])
    yield "Client.sweep", lambda: client.sweep(frame, target=size.target, **BRIEF)
    yield "leaderboard, by a Client", lambda: client.result(size.listed).leaderboard
    yield "print, by a Client", lambda: repr(client.result(size.listed))
    yield "notebook, by a Client", lambda: client.result(size.listed)._repr_html_()


def start_and_stop_service() -> None:
    with service() as started:
        httpx.get(f"{started['url']}/health", timeout=60).raise_for_status()


def least_seconds(call: Callable[[], object], repeats: int) -> float:
    first = timed(call)
    return min([first, *(timed(call) for _ in range(100 if first < 0.001 else repeats - 1))])


def report(title: str, sizes: list[Size], cases: Callable[[Size], Cases], repeats: int) -> None:
    small, large = ({name: least_seconds(call, repeats) for name, call in cases(s)} for s in sizes)
    print(f"\n| {title} | small, ms | large, ms |\n| --- | ---: | ---: |")
    for name in small:
        print(f"| {name} | {small[name] * 1e3:,.2f} | {large[name] * 1e3:,.2f} |", flush=True)


def prepare(rows: int, columns: int, trials: int) -> list[Size]:
    example, table = layersweep.example_path(), Path("large.csv")
    write_file(table, rows, columns, {})
    default = layersweep.sweep(example, "diagnosis", progress=False).id
    brief = layersweep.sweep(table, "y", progress=False, **BRIEF).id
    rates = [(index + 1) / trials / 10 for index in range(trials // 20)]
    space = BRIEF | {"arch": [], "layers": "1-2", "sizes": "1-10", "learning_rate": rates}
    many = layersweep.sweep(example, "diagnosis", progress=False, **space).id
    return [Size(example, "diagnosis", default, default), Size(table, "y", brief, many)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"rows": 200_000, "columns": 50, "trials": 2_000, "repeats": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with scratch_database() as database, chdir(database.parent):
        sizes = prepare(given.rows, given.columns, given.trials)
        print(f"Large: {given.rows:,} rows by {given.columns} columns, or {given.trials:,} trials.")
        example = ["run", layersweep.example_path(), "--target", "diagnosis"]
        seconds = least_seconds(lambda: command(*example), given.repeats)
        print(f"The default sweep of the example, as a whole process: {seconds:.2f} s.")
        report("command", sizes, command_cases, given.repeats)
        with service() as started, layersweep.Client(started["link"]) as client:
            headers = {"Authorization": f"Bearer {started['token']}"}
            with httpx.Client(base_url=started["url"], headers=headers, timeout=None) as http:
                report("route", sizes, lambda size: route_cases(size, http), given.repeats)
            report("Python call", sizes, lambda size: python_cases(size, client), given.repeats)


if __name__ == "__main__":
    main()
