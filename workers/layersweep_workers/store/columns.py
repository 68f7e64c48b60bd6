"""Column types and a clock that behave alike on SQLite and PostgreSQL."""

import json
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import JSON, DateTime, Dialect, Double, Text, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from layersweep_engine import formats
from layersweep_engine.spec import Spec
from layersweep_engine.spec.sweep import read_stored_spec
from layersweep_engine.trials.settings import Settings, read_stored_settings


class UserText(TypeDecorator[str]):
    """Takes any Python string, though databases refuse NUL and lone surrogates."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode(errors="backslashreplace").decode().replace("\0", r"\0")


class Moment(TypeDecorator[float]):
    """Seconds since 1970 in Python, and a timestamp in UTC to whoever writes SQL."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: float | None, dialect: Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> float | None:
        return None if value is None else value.replace(tzinfo=value.tzinfo or UTC).timestamp()


class VersionedJson(TypeDecorator[Any]):
    """An object that is written with its format's version, and upgraded as it is read."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, format: formats.Format) -> None:
        super().__init__()
        self.format = format

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self.format.write(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self.format.read(value)


class SpecJson(VersionedJson):
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return super().process_bind_param(value.model_dump(mode="json"), dialect)

    def process_result_value(self, value: Any, dialect: Dialect) -> Spec:
        return read_stored_spec(super().process_result_value(value, dialect))


class SettingsText(TypeDecorator[Settings]):
    """Reads a trial's JSON as its settings. Most trials share theirs, so each is parsed once."""

    impl = Text
    cache_ok = True

    def process_result_value(self, value: str | None, dialect: Dialect) -> Settings | None:
        return None if value is None else _parse_settings(value)


@lru_cache(maxsize=1024)
def _parse_settings(text: str) -> Settings:
    return read_stored_settings(formats.SETTINGS.read(json.loads(text)))


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the only one that all workers share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_on_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(Now, "postgresql")
def _now_on_postgresql(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"
