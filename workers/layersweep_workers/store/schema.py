"""The tables. The migrations create them, with the views, and a test compares the two."""

from enum import IntEnum

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    cast,
)

from layersweep_engine import formats
from layersweep_workers.store.columns import Moment, SettingsText, SpecJson, UserText, VersionedJson

REVISION = "0003"
VERSION_TABLE = "layersweep_version"

metadata = MetaData()


class Tier(IntEnum):
    """The first key of the leaderboard's order."""

    RANKED = 0
    SCORED = 1
    UNSCORED = 2


def _of_sweep(primary_key: bool = True) -> Column[int]:
    reference = ForeignKey("sweeps.id", ondelete="CASCADE")
    return Column("sweep_id", Integer, reference, primary_key=primary_key, nullable=False)


blobs = Table(
    "blobs",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
)

chunks = Table(
    "chunks",
    metadata,
    Column("hash", Text, ForeignKey("blobs.hash", ondelete="CASCADE"), primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

uploads = Table(
    "uploads",
    metadata,
    Column("hash", UserText, ForeignKey("blobs.hash"), primary_key=True),
    Column("name", UserText, nullable=False),
    Column("uploaded_at", Moment, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("hash", Text, ForeignKey("blobs.hash"), primary_key=True),
    Column("schema", VersionedJson(formats.SCHEMA), nullable=False),
)

sweeps = Table(
    "sweeps",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", UserText, nullable=False, unique=True),
    Column("revision", Text, nullable=False),  # Changes when workers' caches of it go stale.
    Column("method", Integer, nullable=False),  # The engine's METHOD when the sweep began.
    Column("vector_widths", JSON, nullable=False, default=[]),  # Those of its fits.
    Column("name", UserText),
    Column("source", UserText),
    Column("state", Text, nullable=False, index=True),
    Column("reason", UserText),
    Column("local", Boolean, nullable=False),  # A local sweep is left alone by workers.
    Column("dataset", Text, ForeignKey("datasets.hash"), nullable=False),
    Column("test_dataset", Text, ForeignKey("datasets.hash")),
    Column("task", Text, nullable=False),
    Column("targets", JSON, nullable=False),
    Column("rows", Integer, nullable=False),
    Column("features", Integer, nullable=False),
    Column("metric", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("finished_at", Moment),
    Column("worked_seconds", Double, nullable=False, default=0),
    Column("touched", Double, nullable=False),  # When `worked_seconds` was last brought up to date.
    Column("round", Integer, nullable=False, default=0),
    Column("trials", Integer, nullable=False, default=0),
    Column("fits", Integer, nullable=False, default=0),
    Column("planned_fits", Integer, nullable=False, default=0),
    Column("cost_done", Double, nullable=False, default=0),
    Column("cost_total", Double, nullable=False, default=0),
    Column("best_trial", Integer),
    Column("simplest_trial", Integer),
    Column("estimate", Double),
    Column("estimate_low", Double),
    Column("estimate_high", Double),
    Column("scope", Text),
    Column("size_low", UserText),
    Column("size_high", UserText),
    Column("simplest_estimate", Double),
    Column("simplest_estimate_low", Double),
    Column("simplest_estimate_high", Double),
    sqlite_autoincrement=True,
)

# These are large, and a row of `sweeps` is rewritten whenever fits are recorded.
sweep_details = Table(
    "sweep_details",
    metadata,
    _of_sweep(),
    Column("spec", SpecJson(formats.SPEC), nullable=False),
    Column("notes", JSON, nullable=False),
    Column("versions", JSON, nullable=False),
    Column("inspection", VersionedJson(formats.INSPECTION)),
    Column("findings", VersionedJson(formats.FINDINGS)),
)

attachments = Table(
    "attachments",
    metadata,
    _of_sweep(),
    Column("role", Text, primary_key=True),  # upload, or the pick that a model is: best, simplest.
    Column("hash", Text, ForeignKey("blobs.hash"), primary_key=True, index=True),
)

trials = Table(
    "trials",
    metadata,
    _of_sweep(),
    Column("number", Integer, primary_key=True),
    Column("architecture", UserText, nullable=False),
    Column("layers", Integer, nullable=False),
    Column("width", Integer, nullable=False),
    Column("parameters", BigInteger, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("state", Text, nullable=False),
    Column("tier", Integer, nullable=False),
    Column("fits", Integer, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("score", Double),
    Column("standard_error", Double),
    Column("loss", Double),
    Column("merit", Double),
    Column("enough", Boolean),  # NULL unless the trial is a cell of the size map.
    Column("reason", UserText),
    Column("settings", VersionedJson(formats.SETTINGS), nullable=False),
)
SETTINGS = cast(trials.c.settings, SettingsText)
RANKING = (trials.c.tier, trials.c.merit.desc(), trials.c.loss, trials.c.number)
Index("ix_trials_ranking", trials.c.sweep_id, *RANKING)
Index("ix_trials_size", trials.c.sweep_id, trials.c.parameters)

fits = Table(
    "fits",
    metadata,
    Column("sweep_id", Integer, primary_key=True),
    Column("trial", Integer, primary_key=True),
    Column("fold", Integer, primary_key=True),
    Column("repeat", Integer, primary_key=True),
    Column("sample", Integer, primary_key=True),
    Column("round", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("score", Double),
    Column("loss", Double),
    Column("training_loss", Double),
    Column("epochs", Integer, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("vector_width", Integer),
    Column("reason", UserText),
    Column("worker", UserText, nullable=False),
    Column("curve", LargeBinary),
    Column("predictions", LargeBinary),
    Column("weights", LargeBinary),
    ForeignKeyConstraint(
        ["sweep_id", "trial"], ["trials.sweep_id", "trials.number"], ondelete="CASCADE"
    ),
    # With `round` first, no query planner takes this for a way to find one trial's fits.
    Index("ix_fits_round", "round", "sweep_id"),
)

# A pack with no fits left stands for the work between rounds: plan the next, or conclude.
packs = Table(
    "packs",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _of_sweep(primary_key=False),
    Column("deaths", Integer, nullable=False, default=0),  # Leases on it that ran out.
    Column("token", Text),  # Set while it is claimed, like the next three.
    Column("worker", UserText),
    Column("claimed", Double),
    Column("expires", Double),
    Column("cost_unrecorded", Double, nullable=False, default=0),
    Column("fits", JSON, nullable=False),  # [trial, fold, repeat, sample, cost] of each one left.
    Index("ix_packs_order", "sweep_id", "deaths", "id"),
)
QUEUED = packs.c.token.is_(None)
HELD = packs.c.token.is_not(None)
Index("ix_packs_held", packs.c.sweep_id, sqlite_where=HELD, postgresql_where=HELD)

workers = Table(
    "workers",
    metadata,
    Column("name", UserText, primary_key=True),
    Column("host", UserText, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("threads", Integer, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("expires", Double, nullable=False),
)
