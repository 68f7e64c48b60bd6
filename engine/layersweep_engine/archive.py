"""The container of datasets and model files: a zip of one JSON header and `.npy` arrays."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layersweep_engine.errors import InputError

FORMAT_VERSION = 1
_HEADER = "layersweep.json"


def write_archive(kind: str, header: Any, arrays: Mapping[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A bare ZipInfo carries a fixed date, which keeps the bytes reproducible.
        envelope = {"kind": kind, "version": FORMAT_VERSION, "header": header}
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(envelope))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def read_archive(kind: str, content: bytes) -> tuple[Any, dict[str, Any]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            envelope = json.loads(archive.read(_HEADER))
            if envelope["kind"] != kind:
                raise InputError(f"This is a layersweep {envelope['kind']}, not a {kind}.")
            if envelope["version"] > FORMAT_VERSION:
                raise InputError(f"A newer layersweep wrote this {kind}. Upgrade to open it.")
            names = [name for name in archive.namelist() if name != _HEADER]
            arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in names}
            return envelope["header"], arrays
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
