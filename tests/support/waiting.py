"""Waiting for a condition, in place of a fixed sleep."""

import time


def wait_until(condition, timeout=60.0, what=None):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout:g} s for {what or condition.__name__}.")
        time.sleep(0.02)
    return value
