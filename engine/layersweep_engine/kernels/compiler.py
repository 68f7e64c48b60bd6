"""The one home of compiler flags, tile sizes and the on-disk cache."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import config
from numba.core.codegen import get_host_cpu_features

Function = TypeVar("Function", bound=Callable[..., Any])

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_NATIVE_LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES.split(",") else 4

# LLVM lowers any vector width on any CPU, so tests can force each of them.
LANES = int(os.environ.get("LAYERSWEEP_VECTOR_LANES", _NATIVE_LANES))
TILE_HEIGHTS = (8, 4, 4, 4) if LANES == 16 or "+neon" in _FEATURES else (8, 6)
"""The rows of a tile that is one vector wide, two wide, and so on.

Its sums and a row of operands must fit in the registers: 32 on AVX-512 and NEON, or else 16.
With under eight sums, each would wait for its last addition.
"""
SHORT_TILE = 4
"""The rows of a tile at a matrix's lower edge."""
PANEL_DEPTH = 128 if LANES == 16 else 64
"""A tile's operand panel of this depth stays in the first-level cache."""

# No fastmath: it would hide NaN, which marks both a missing cell and a diverged fit.
# No runtime: kernels allocate nothing, so they need not count references.
_FLAGS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = _FLAGS | {"_nrt": False, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """A function that only other kernels call."""
    return cast(Function, _compiled_once(numba.njit(**_INNER)(function)))


def inlined(function: Function) -> Function:
    """A kernel small or hot enough that a call would cost more than its work."""
    return cast(Function, _compiled_once(numba.njit(forceinline=True, **_INNER)(function)))


def _compiled_once(dispatcher: Any) -> Any:
    """Numba would compile a copy for each constant passed, and for prange's unsigned indices."""
    resolve, types = dispatcher.get_call_template, numba.types

    def plain(kind: Any) -> Any:
        return (
            types.int64 if isinstance(kind, types.Integer) else getattr(kind, "literal_type", kind)
        )

    dispatcher.get_call_template = lambda given, named: resolve(list(map(plain, given)), named)
    return dispatcher


def cache_folder() -> Path:
    """Named after every kernel source, as Numba itself checks only the file of the entry point."""
    digest = hashlib.sha256(f"{numba.__version__} {config.CPU_NAME} {_FEATURES} {LANES}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("LAYERSWEEP_CACHE_DIR") or platformdirs.user_cache_path("layersweep")
    return Path(root) / f"kernels-{digest.hexdigest()[:16]}"


def entry_point(function: Any, parallel: bool, folder: Path | None) -> Any:
    """A kernel that Python calls, cached in `folder`. Nothing is compiled until it is asked for."""
    # The cache tells functions apart by name, not by flags, so each variant needs its own.
    variant = FunctionType(function.__code__, function.__globals__)
    variant.__qualname__ = function.__name__ + ("_parallel" if parallel else "_serial")
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        return numba.njit(parallel=parallel, cache=folder is not None, **_FLAGS)(variant)
    finally:
        config.CACHE_DIR = users_folder
