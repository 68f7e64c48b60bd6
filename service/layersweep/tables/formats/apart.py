"""Running a format's library in a process of its own.

A few wrong bytes can crash SciPy's reader or ReadStat, and that must not end a service.
"""

import atexit
import os
import pickle
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")

# Starting takes longer than reading most files, so one waits for the next. A fork starts its own.
_waiting: dict[int, list[subprocess.Popen[bytes]]] = defaultdict(list)


def call_apart(function: Callable[..., Result], *arguments: Any) -> Result:
    """Gives what the function gives or raises. A crash is an `EOFError`."""
    waiting, child = _waiting[os.getpid()], None
    with suppress(IndexError):
        child = waiting.pop()
    if child is None or child.poll() is not None:
        child = _start()
    assert child.stdin
    assert child.stdout
    try:
        child.stdin.write(pickle.dumps((function, arguments)))
        child.stdin.flush()
        result, error = pickle.load(child.stdout)  # Our own child's answer, never a user's bytes.
        if error is not None:
            raise error
    except BaseException:
        _stop(child)  # A damaged file may have left its memory unsound.
        raise
    if waiting:
        _stop(child)
    else:
        waiting.append(child)
    return result  # type: ignore[no-any-return]


def serve() -> None:
    """The child answers until its parent closes the pipe."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the answers.
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        function, arguments = pickle.load(requests)
        try:
            pickle.dump((function(*arguments), None), answers, pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            pickle.dump((None, error), answers)
        answers.flush()


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def _stop(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:
        child.kill()


@atexit.register
def _stop_waiting() -> None:
    for child in _waiting.pop(os.getpid(), []):
        _stop(child)
