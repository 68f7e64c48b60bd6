"""The container of datasets and model files: a zip of one JSON header and `.npy` arrays."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layersweep_engine.errors import InputError
from layersweep_engine.formats import Format

_HEADER = "layersweep.json"


def write_archive(format: Format, header: Any, arrays: Mapping[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A bare ZipInfo carries a fixed date, which keeps the bytes reproducible.
        envelope = {"kind": format.name, "version": format.version, "header": header}
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(envelope))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def read_archive(format: Format, content: bytes) -> tuple[Any, dict[str, Any]]:
    kind = format.name
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            envelope = json.loads(archive.read(_HEADER))
            if envelope["kind"] != kind:
                raise InputError(f"This is a layersweep {envelope['kind']}, not a {kind}.")
            format.check(envelope["version"])
            names = [name for name in archive.namelist() if name != _HEADER]
            arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in names}
            parts = format.upgrade(
                {"header": envelope["header"], "arrays": arrays}, envelope["version"]
            )
            return parts["header"], parts["arrays"]
    except InputError:
        raise
    except Exception as error:  # Damage surfaces as almost any error of zipfile, json or NumPy.
        raise damaged(kind) from error


def damaged(kind: str) -> InputError:
    return InputError(
        f"This is not a layersweep {kind}, or it is damaged. Export or copy it again."
    )


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # zipfile checks the CRC only at a member's end.
        if member.read(1):
            raise ValueError(f"{name} is longer than its array")
        return array
