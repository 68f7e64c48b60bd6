"""The script that Alembic runs to apply migrations."""

from alembic import context

from layersweep_workers.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
