"""The first schema: every table, and the views `leaderboard` and `fit_results`."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_MOMENT = sa.DateTime(timezone=True)
_SETTINGS = {
    "activation": "TEXT",
    "slope": "DOUBLE PRECISION",
    "solver": "TEXT",
    "epochs": "INTEGER",
    "batch_size": "BIGINT",
    "learning_rate": "DOUBLE PRECISION",
    "schedule": "TEXT",
    "momentum": "DOUBLE PRECISION",
    "weight_decay": "DOUBLE PRECISION",
    "dropout": "DOUBLE PRECISION",
    "label_smoothing": "DOUBLE PRECISION",
    "bins": "INTEGER",
}


def upgrade() -> None:
    _create_files()
    _create_sweeps()
    _create_results()
    _create_queue()
    _create_views()
    if op.get_bind().dialect.name == "postgresql":
        # Compressing arrays costs more time than it saves space.
        op.execute("ALTER TABLE chunks ALTER content SET STORAGE EXTERNAL")
        for column in ("curve", "predictions", "weights"):
            op.execute(f"ALTER TABLE fits ALTER {column} SET STORAGE EXTERNAL")


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _of_sweep() -> sa.Column[int]:
    reference = sa.ForeignKey("sweeps.id", ondelete="CASCADE")
    return sa.Column("sweep_id", sa.Integer, reference, nullable=False)


def _create_files() -> None:
    op.create_table(
        "blobs", sa.Column("hash", sa.Text, primary_key=True), *_required(sa.BigInteger, "size")
    )
    op.create_table(
        "chunks",
        sa.Column("hash", sa.Text, sa.ForeignKey("blobs.hash", ondelete="CASCADE")),
        *_required(sa.BigInteger, "start"),
        *_required(sa.LargeBinary, "content"),
        sa.PrimaryKeyConstraint("hash", "start"),
    )
    op.create_table(
        "uploads",
        sa.Column("hash", sa.Text, sa.ForeignKey("blobs.hash"), primary_key=True),
        *_required(sa.Text, "name"),
        *_required(_MOMENT, "uploaded_at"),
    )
    op.create_table(
        "datasets",
        sa.Column("hash", sa.Text, sa.ForeignKey("blobs.hash"), primary_key=True),
        *_required(sa.JSON, "schema"),
    )


def _create_sweeps() -> None:
    op.create_table(
        "sweeps",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        *_required(sa.Text, "fingerprint", "revision", "state", "task", "metric"),
        *_optional(sa.Text, "name", "source", "reason"),
        *_required(sa.Boolean, "local"),
        sa.Column("dataset", sa.Text, sa.ForeignKey("datasets.hash"), nullable=False),
        sa.Column("test_dataset", sa.Text, sa.ForeignKey("datasets.hash")),
        *_required(sa.JSON, "targets"),
        *_required(sa.Integer, "rows", "features", "round", "trials", "fits", "planned_fits"),
        *_required(_MOMENT, "created_at"),
        *_optional(_MOMENT, "finished_at"),
        *_required(sa.Double, "worked_seconds", "touched", "cost_done", "cost_total"),
        *_optional(sa.Integer, "best_trial", "simplest_trial"),
        *_optional(sa.Double, "estimate", "estimate_low", "estimate_high"),
        sa.Index("ix_sweeps_state", "state"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sweep_details",
        _of_sweep(),
        *_required(sa.JSON, "spec", "notes", "versions"),
        *_optional(sa.JSON, "inspection", "findings"),
        sa.PrimaryKeyConstraint("sweep_id"),
    )
    op.create_table(
        "attachments",
        _of_sweep(),
        *_required(sa.Text, "role"),
        sa.Column("hash", sa.Text, sa.ForeignKey("blobs.hash"), index=True),
        sa.PrimaryKeyConstraint("sweep_id", "role", "hash"),
    )


def _create_results() -> None:
    op.create_table(
        "trials",
        _of_sweep(),
        *_required(sa.Integer, "number", "layers", "width", "tier", "fits"),
        *_required(sa.Text, "architecture", "state"),
        *_required(sa.BigInteger, "parameters"),
        *_required(sa.Double, "seconds"),
        *_optional(sa.Double, "score", "standard_error", "loss", "merit"),
        *_optional(sa.Text, "reason"),
        *_required(sa.JSON, "settings"),
        sa.PrimaryKeyConstraint("sweep_id", "number"),
    )
    op.execute(
        "CREATE INDEX ix_trials_ranking ON trials (sweep_id, tier, merit DESC, loss, number)"
    )
    op.create_index("ix_trials_size", "trials", ["sweep_id", "parameters"])
    op.create_table(
        "fits",
        *_required(sa.Integer, "sweep_id", "trial", "fold", "repeat", "sample", "round", "epochs"),
        *_required(sa.Text, "state", "worker"),
        *_optional(sa.Double, "score", "loss"),
        *_required(sa.Double, "seconds"),
        *_required(sa.BigInteger, "seed"),
        *_optional(sa.Text, "reason"),
        *_optional(sa.LargeBinary, "curve", "predictions", "weights"),
        sa.PrimaryKeyConstraint("sweep_id", "trial", "fold", "repeat", "sample"),
        sa.ForeignKeyConstraint(
            ["sweep_id", "trial"], ["trials.sweep_id", "trials.number"], ondelete="CASCADE"
        ),
        sa.Index("ix_fits_round", "round", "sweep_id"),
    )


def _create_queue() -> None:
    held = sa.text("token IS NOT NULL")
    op.create_table(
        "packs",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        _of_sweep(),
        *_required(sa.Integer, "deaths"),
        *_optional(sa.Text, "token", "worker"),
        *_optional(sa.Double, "claimed", "expires"),
        *_required(sa.Double, "cost_unrecorded"),
        *_required(sa.JSON, "fits"),
        sa.Index("ix_packs_order", "sweep_id", "deaths", "id"),
        sa.Index("ix_packs_held", "sweep_id", sqlite_where=held, postgresql_where=held),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Text, "host"),
        *_required(sa.Integer, "pid", "threads"),
        *_required(_MOMENT, "started_at"),
        *_required(sa.Double, "expires"),
    )


def _create_views() -> None:
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    value = "json_extract(t.settings, '$.{}')" if on_sqlite else "t.settings ->> '{}'"
    settings = ", ".join(
        f"CAST({value.format(name)} AS {kind}) AS {name}" for name, kind in _SETTINGS.items()
    )
    op.execute(f"""
        CREATE VIEW leaderboard AS
        SELECT t.sweep_id, s.name AS sweep_name, t.number AS trial,
               CASE WHEN t.tier = 0 THEN row_number() OVER (
                   PARTITION BY t.sweep_id ORDER BY t.tier, t.merit DESC, t.loss, t.number
               ) END AS rank,
               t.architecture, t.layers, t.width, t.parameters, t.state, s.metric, t.score,
               t.standard_error, t.loss, t.fits, t.seconds,
               coalesce(t.number = s.best_trial, FALSE) AS is_best,
               coalesce(t.number = s.simplest_trial, FALSE) AS is_simplest,
               {settings}, t.settings
        FROM trials t JOIN sweeps s ON s.id = t.sweep_id
    """)
    op.execute("""
        CREATE VIEW fit_results AS
        SELECT f.sweep_id, f.trial, t.architecture, t.layers, t.width, t.parameters,
               f.fold, f.repeat, f.sample, f.round, f.state, s.metric, f.score, f.loss,
               f.epochs, f.seconds, f.seed, f.worker, f.reason
        FROM fits f
        JOIN trials t ON t.sweep_id = f.sweep_id AND t.number = f.trial
        JOIN sweeps s ON s.id = f.sweep_id
    """)
