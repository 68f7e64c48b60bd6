"""What the environment configures."""

import os
import re
from urllib.parse import quote

from platformdirs import user_data_path

from layersweep_engine.errors import InputError

_IN_QUERY = re.compile(r"(password=)[^&]*")
_BEFORE_HOST = re.compile(r"^((?:[\w+]+://)?+[^:]*:).*(?=@)", re.DOTALL)


def database_url() -> str:
    if url := os.environ.get("LAYERSWEEP_DATABASE_URL"):
        return url
    return "sqlite:///" + quote(
        os.fsencode(user_data_path("layersweep") / "layersweep.db"), "/\\: "
    )


def broker_url() -> str | None:
    return os.environ.get("LAYERSWEEP_BROKER_URL") or None


def lease_seconds() -> float:
    """How long a silent worker keeps its packs before others may take them."""
    text = os.environ.get("LAYERSWEEP_LEASE_SECONDS") or "15"
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"LAYERSWEEP_LEASE_SECONDS is {text!r}; give it a whole number from 1.")
    return float(text)


def hide_password(url: str) -> str:
    """This works on the text, as a URL too malformed to parse is the likeliest to be shown."""
    return _BEFORE_HOST.sub(r"\1***", _IN_QUERY.sub(r"\1***", url))
