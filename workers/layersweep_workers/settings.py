"""What the environment configures."""

import os
import re

from platformdirs import user_data_path

from layersweep_engine.errors import InputError

_PASSWORD = re.compile(r"^((?:[\w+]+://)?+[^:]*:).*(?=@)|(password=)[^&]*", re.DOTALL)


def database_url() -> str:
    if url := os.environ.get("LAYERSWEEP_DATABASE_URL"):
        return url
    return f"sqlite:///{user_data_path('layersweep') / 'layersweep.db'}"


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
    return _PASSWORD.sub(r"\1\2***", url)
