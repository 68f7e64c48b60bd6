"""The command that repeats a sweep."""

import shlex
from typing import Any

from layersweep.wording import flag_of
from layersweep_engine.spec import ReadingOptions, Spec
from layersweep_workers.reports import SweepReport


def repeat_command(sweep: SweepReport) -> str:
    """One line for a POSIX shell. DATA and TEST_FILE stand for files whose names are not known."""
    source = sweep.source or "DATA"
    words = ["layersweep", "run", f"./{source}" if source.startswith("-") else source]
    options = sweep.spec.model_dump(exclude_defaults=True)
    added = options.pop("added", ())
    for name in Spec.model_fields:
        if name in options:
            words += _flag_words(name, options[name])
    if sweep.findings and sweep.findings.test:
        words += ["--test", "TEST_FILE"]
    command = shlex.join(words)
    return f"{command} && layersweep resume last --arch {','.join(added)}" if added else command


def _flag_words(name: str, value: Any) -> list[str]:
    flag = flag_of(name)
    if isinstance(value, bool):
        return [flag if value else flag_of(f"no_{name}")]
    if isinstance(value, dict):
        return [flag, ",".join(f"{label}={weight}" for label, weight in value.items())]
    if not isinstance(value, tuple):
        return [flag, "tab" if value == "\t" else str(value)]
    if name in ReadingOptions.model_fields:  # Column names may hold commas.
        return [word for item in value for word in (flag, item)]
    return [flag, ",".join(map(str, value))]
