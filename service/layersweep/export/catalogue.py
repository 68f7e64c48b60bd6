"""The formats that a model is written in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from layersweep.errors import needs_extra

if TYPE_CHECKING:
    from layersweep_engine.networks.ensemble import Ensemble


@dataclass(frozen=True)
class ExportFormat:
    label: str
    """Follows "Download" on a button."""
    suffix: str
    write: Callable[[Ensemble], bytes]


def _onnx(ensemble: Ensemble) -> bytes:
    with needs_extra("onnx"):
        from layersweep.export.onnx import to_onnx
    return to_onnx(ensemble)


NATIVE = "native"
EXPORT_FORMATS = {
    NATIVE: ExportFormat("model", ".model", lambda ensemble: ensemble.to_bytes()),
    "onnx": ExportFormat("ONNX", ".onnx", _onnx),
}


def format_of(path: str | Path) -> str:
    """By the name's suffix. One that no format claims gets the native file."""
    suffix = Path(path).suffix.lower()
    return next((name for name, each in EXPORT_FORMATS.items() if each.suffix == suffix), NATIVE)
