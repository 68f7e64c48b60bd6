"""Keep this version's databases, model files and pickles, for every later version to open.

Run `python -m tests.stored.keep` before a release that changes a format. Never edit what it wrote.
"""

import gzip
import json
import os
import pickle
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import layersweep
from tests.service.support import invoke, invoke_json
from tests.support.servers import PostgresServer, find_program
from tests.support.sweeps import sweep_partly

SWEEPS = [
    "--target outcome --layers 1-2 --sizes 2,8 --class-weight balanced --name race",
    "--target dose --target age --arch 4 --search grid --recipe classic --order visit",
]
UNFINISHED = [
    ({"search": "race", "sizes": "2,4,8,16"}, 12),
    ({"search": "tpe", "sizes": "2-9"}, 35),
]
"""The options of each, and the fits after which it is cancelled: both are in their second round."""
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


def retrain(table):
    """The predictions of trials whose models are not stored, but trained again when asked for."""
    return {
        f"{sweep}-{trial}": invoke_json("predict", sweep, table, "--pick", trial)[:10]
        for sweep, trial in [(1, 2), (1, 7), (2, 1)]
    }


def fill(table):
    """Two finished sweeps, and one that was cancelled before it began."""
    for flags in SWEEPS:
        invoke("run", table, "--folds=2", *flags.split())
    invoke("submit", table, "--target=outcome", "--arch=4", "--folds=2")
    invoke("cancel", "last")


def fill_unfinished(table):
    for options, fits in UNFINISHED:
        sweep_partly(table, fits, target="dose", folds=3, **options)


def examples_for(name, table):
    """Sweeps take a frame of each library, and MLPs an array."""
    target = "outcome" if name.endswith("Classifier") else "dose"
    frame = pl.read_csv(table, schema_overrides={"site": pl.String})
    X, y = frame.select("age", "weight", "site"), frame[target].to_numpy()
    if name.startswith("MLP"):
        return (X.drop("site").fill_null(70).to_numpy() - [50, 70]) / 10, y
    return (pd.DataFrame(X.to_dict(as_series=False)) if target == "outcome" else X), y


def fit_estimators(table):
    one_network = {"max_iter": 30, "batch_size": 30, "random_state": 0}
    space = {"layers": 1, "sizes": [2, 4], "folds": 2}
    estimators = [
        layersweep.MLPClassifier((128, 5), **one_network),
        layersweep.MLPRegressor(
            hidden_layer_sizes=(6,), activation="tanh", solver="sgd", **one_network
        ),
        layersweep.SweepClassifier(class_weight="balanced", **space),
        layersweep.SweepRegressor(pick="simplest", **space),
    ]
    return [each.fit(*examples_for(type(each).__name__, table)) for each in estimators]


def observe_estimator(estimator, table):
    """What a user can see of it. An MLP also trains on, with the momentum that it had."""
    X, y = examples_for(type(estimator).__name__, table)
    predict = getattr(estimator, "predict_proba", estimator.predict)
    seen = {"labels": estimator.predict(X).tolist(), "predictions": predict(X).tolist()}
    if hasattr(estimator, "loss_curve_"):
        seen["loss_curve"] = list(estimator.loss_curve_)
        estimator.partial_fit(X, y)
        seen["trained on"] = predict(X).tolist()
    else:
        for name in "best_", "simplest_", "estimate_", "sweep_":
            seen[name] = getattr(estimator, name).model_dump(mode="json")
        board = estimator.leaderboard_
        seen["leaderboard"] = [type(board).__module__.partition(".")[0], list(board["id"])]
    return json.loads(json.dumps(seen | {"parameters": estimator.get_params()}))


def keep(path, content):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    path.write_bytes(gzip.compress(content))


def keep_databases(folder, prefix, fill):
    """Fill a database of each kind, and keep it with what it shows. The SQLite one stays set."""
    table = folder / "table.csv"
    with PostgresServer() as server:
        url = os.environ["LAYERSWEEP_DATABASE_URL"] = server.create_database()
        fill(table)
        keep(folder / f"{prefix}postgresql.json.gz", observe(table))
        dump = subprocess.check_output([find_program("pg_dump"), "--no-owner", url])
        keep(folder / f"{prefix}postgresql.gz", dump)
    os.environ["LAYERSWEEP_DATABASE_URL"] = f"sqlite:///{prefix}live.db"
    fill(table)
    keep(folder / f"{prefix}sqlite.json.gz", observe(table))
    with closing(sqlite3.connect(f"{prefix}live.db")) as live:
        keep(folder / f"{prefix}sqlite.gz", live.serialize())


def keep_estimators(folder):
    for estimator in fit_estimators(folder / "table.csv"):
        name = type(estimator).__name__
        keep(folder / f"{name}.pickle.gz", pickle.dumps(estimator))
        keep(folder / f"{name}.json.gz", observe_estimator(estimator, folder / "table.csv"))


def main():
    folder = Path(__file__).parent / layersweep.__version__
    folder.mkdir()
    make_table().write_csv(folder / "table.csv")
    socket.gethostname = lambda: "host"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        keep_databases(folder, "", fill)
        keep(folder / "retrained.json.gz", retrain(folder / "table.csv"))
        for sweep in range(1, len(SWEEPS) + 1):
            invoke("export", sweep, "-o", folder / f"{sweep}-best.model")
        keep_databases(folder, "unfinished-", fill_unfinished)
    keep_estimators(folder)


if __name__ == "__main__":
    main()
