"""What a sweep's numbers depend on, beside its table and its spec."""

from functools import cache

METHOD = 3
"""The version of the way that trials are chosen, seeded and judged.

Raise it with any change to a recipe, a search, the seeds or the conclusion. A sweep keeps the
method that it began with: an earlier one's search is not replayed, and a later one is left alone.
"""


@cache
def library_versions() -> dict[str, str]:
    # These are slow to import, and the command line's start needs only METHOD.
    import platform
    from importlib.metadata import version

    packages = {name: version(name) for name in ("layersweep", "numpy", "numba")}
    return packages | {"python": platform.python_version(), "cpu": platform.machine()}
