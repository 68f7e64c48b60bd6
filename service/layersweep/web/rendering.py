"""The pages' own templates, scripts and styles, on top of those that the report shares."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment

from layersweep.export.catalogue import EXPORT_FORMATS
from layersweep.presenting.html import assets
from layersweep.presenting.html.rendering import make_environment


def render_page(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


@cache
def static_files() -> dict[str, Path]:
    own = sorted((Path(__file__).parent / "static").iterdir())
    return assets.files() | {path.name: path for path in own}


@cache
def _environment() -> Environment:
    content = b"".join(path.read_bytes() for path in static_files().values())
    edition = hashlib.sha256(content).hexdigest()[:12]
    environment = make_environment(Path(__file__).parent / "templates")
    environment.globals["asset"] = lambda name: f"/assets/{edition}/{name}"
    environment.globals["EXPORT_FORMATS"] = EXPORT_FORMATS
    return environment
