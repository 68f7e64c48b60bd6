"""A method for each sweep, a seed for each trial, and a vector width for each fit."""

import hashlib
import statistics
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_details = sa.table("sweep_details", sa.column("sweep_id"), sa.column("spec", sa.JSON))
_trials = sa.table(
    "trials",
    *map(sa.column, ("sweep_id", "number", "architecture", "seed")),
    sa.column("settings", sa.JSON),
)
_fits = sa.table("fits", *map(sa.column, ("sweep_id", "trial", "sample", "state", "epochs")))


def upgrade() -> None:
    op.add_column("sweeps", sa.Column("method", sa.Integer, nullable=False, server_default="1"))
    op.add_column(
        "sweeps", sa.Column("vector_widths", sa.JSON, nullable=False, server_default="[]")
    )
    op.add_column("trials", sa.Column("seed", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("fits", sa.Column("vector_width", sa.Integer))
    # It hashed the whole spec, so any new option would have made a repeated submit a conflict.
    op.drop_column("sweeps", "fingerprint")
    connection = op.get_bind()
    # PostgreSQL cannot drop a view that a user's own view reads, and SQLite cannot replace one.
    create = "CREATE OR REPLACE"
    if connection.dialect.name == "sqlite":
        create = "CREATE"
        op.execute("DROP VIEW fit_results")
    op.execute(f"""
        {create} VIEW fit_results AS
        SELECT f.sweep_id, f.trial, t.architecture, t.layers, t.width, t.parameters,
               f.fold, f.repeat, f.sample, f.round, f.state, s.metric, f.score, f.loss,
               f.epochs, f.seconds, f.seed, f.worker, f.reason, f.vector_width
        FROM fits f
        JOIN trials t ON t.sweep_id = f.sweep_id AND t.number = f.trial
        JOIN sweeps s ON s.id = f.sweep_id
    """)
    for sweep_id, spec in connection.execute(sa.select(_details)).all():
        _store_seeds(connection, sweep_id, spec)


def _store_seeds(connection: sa.Connection, sweep_id: int, spec: dict[str, Any]) -> None:
    """Those that method 1 worked out afresh, whenever it trained a trial on all rows."""
    epochs = defaultdict(list)
    if spec["early_stopping"]:
        full = (_fits.c.sweep_id == sweep_id, _fits.c.sample == 0, _fits.c.state == "done")
        for trial, ended in connection.execute(
            sa.select(_fits.c.trial, _fits.c.epochs).where(*full)
        ):
            epochs[trial].append(ended)
    of_sweep = _trials.c.sweep_id == sweep_id
    rows = [
        {
            "trial": row.number,
            "seed": _seed(spec, row.architecture, row.settings, epochs[row.number]),
        }
        for row in connection.execute(sa.select(_trials).where(of_sweep))
    ]
    connection.execute(
        _trials.update().where(of_sweep, _trials.c.number == sa.bindparam("trial")), rows
    )


def _seed(
    spec: dict[str, Any], architecture: str, settings: dict[str, Any], ended: list[int]
) -> int:
    if ended:
        best = [n if n == settings["epochs"] else max(1, n - spec["patience"]) for n in ended]
        settings = settings | {"epochs": round(statistics.median(best))}
    sizes = () if architecture == "linear" else tuple(map(int, architecture.split("x")))
    written = ", ".join(f"{name}={value!r}" for name, value in settings.items())
    text = f"({spec['seed']}, {sizes}, Settings({written}), 'whole', 0)"
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4).digest()) >> 1
