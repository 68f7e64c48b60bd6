"""The database, which is the truth about every sweep. Only this package speaks SQL."""

from layersweep_workers.store.database import Store, open_store

__all__ = ["Store", "open_store"]
