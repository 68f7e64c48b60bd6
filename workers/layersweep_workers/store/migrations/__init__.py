"""Alembic's migrations, run inside the caller's transaction."""

import threading

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from layersweep_workers.errors import StoreError

_ONE_AT_A_TIME = threading.Lock()  # Alembic keeps the running migration in module globals.


def upgrade(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "layersweep_workers.store:migrations")
    try:
        with _ONE_AT_A_TIME:
            command.upgrade(config, "head")
    except CommandError as error:
        raise StoreError("A newer layersweep wrote this database. Upgrade to open it.") from error
