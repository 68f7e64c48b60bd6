"""Keep this version's databases and model files, for every later version to open.

Run `python -m tests.stored.keep` before a release that changes a format. Never edit what it wrote.
"""

import gzip
import json
import os
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

import layersweep
from tests.service.support import invoke, invoke_json
from tests.support.servers import PostgresServer, find_program

SWEEPS = [
    "--target outcome --layers 1-2 --sizes 2,8 --class-weight balanced --name race",
    "--target dose --target age --arch 4 --search grid --recipe classic --order visit",
]
PICKS = ("best", "simplest")


def make_table(rows=90):
    """Generated, with every kind of column, a missing cell and a group."""
    random = np.random.default_rng(0)
    age, site = random.normal(50, 10, rows).round(1), random.choice(["north", "süd", "007"], rows)
    columns = {
        "patient": np.arange(rows) // 2,
        "visit": np.datetime64("2024-01-01") + 5 * np.arange(rows),
        "age": age,
        "weight": np.where(np.arange(rows) % 9, random.normal(70, 9, rows).round(1), np.nan),
        "site": site,
        "dose": (age / 10 + (site == "north") + random.normal(0, 0.2, rows)).round(2),
        "outcome": np.array(["None", "mild", "severe"])[np.digitize(age, [45, 55])],
    }
    return pl.DataFrame(columns).fill_nan(None)


def observe(table):
    """What a user can see of the database that the environment names."""
    sweeps = [invoke_json("show", sweep["id"]) for sweep in invoke_json("list")]
    done = [sweep["id"] for sweep in sweeps if sweep["state"] == "done"]
    return {
        "sweeps": sweeps,
        "trials": [invoke_json("trials", sweep["id"]) for sweep in sweeps],
        "predictions": {
            f"{sweep}-{pick}": invoke_json("predict", sweep, table, "--pick", pick)[:10]
            for sweep in done
            for pick in PICKS
        },
    }


def fill(url, folder, name):
    """Two finished sweeps, and one that was cancelled before it began."""
    os.environ["LAYERSWEEP_DATABASE_URL"] = url
    table = folder / "table.csv"
    for flags in SWEEPS:
        invoke("run", table, "--folds=2", *flags.split())
    invoke("submit", table, "--target=outcome", "--arch=4", "--folds=2")
    invoke("cancel", "last")
    seen = json.dumps(observe(table)).encode()
    (folder / f"{name}.json.gz").write_bytes(gzip.compress(seen))


def main():
    folder = Path(__file__).parent / layersweep.__version__
    folder.mkdir()
    make_table().write_csv(folder / "table.csv")
    socket.gethostname = lambda: "host"
    with PostgresServer() as server:
        fill(url := server.create_database(), folder, "postgresql")
        dump = subprocess.check_output([find_program("pg_dump"), "--no-owner", url])
        (folder / "postgresql.gz").write_bytes(gzip.compress(dump))
    with tempfile.TemporaryDirectory() as scratch:
        fill(f"sqlite:///{scratch}/live.db", folder, "sqlite")
        with closing(sqlite3.connect(f"{scratch}/live.db")) as live:
            (folder / "sqlite.gz").write_bytes(gzip.compress(live.serialize()))
        for sweep in range(1, len(SWEEPS) + 1):
            invoke("export", sweep, "-o", folder / f"{sweep}-best.model")


if __name__ == "__main__":
    main()
