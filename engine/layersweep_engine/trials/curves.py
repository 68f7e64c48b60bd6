"""Learning curves, thinned so that a long fit stores no more than a short one."""

import numpy as np

from layersweep_engine.arrays import Floats

_MOST_POINTS = 24
_FAST = 1.5
# Losses below these are as good as none.
_CLASS_FLOOR = 0.1
_NUMBER_FLOOR = 2.5e-7


def write_curve(losses: Floats) -> bytes:
    """`losses` are (epochs, 2): training, and validation or NaN."""
    points = np.empty((len(losses), 3), "<f4")
    points[:, 0], points[:, 1:] = np.arange(1, len(losses) + 1), losses
    if len(points) > _MOST_POINTS:
        kept = np.arange(len(points))[::-1] % -(-len(points) // _MOST_POINTS) == 0
        watched = ~np.isnan(losses[:, 1])
        if watched.sum() <= _MOST_POINTS:
            kept |= watched
        kept[0] = True
        points = points[kept]
    points[np.isinf(points)] = np.nan
    return points.tobytes()


def is_improving_fast(epochs: Floats, losses: Floats, classifies: bool) -> bool:
    """Whether the second half of a fit still cut its training loss by much."""
    halfway = float(np.interp(epochs[-1] / 2, epochs, losses))
    floor = _CLASS_FLOOR if classifies else _NUMBER_FLOOR
    return bool(halfway + floor > _FAST * (losses[-1] + floor))


def read_curve(content: bytes) -> Floats:
    """(points, 3): epoch, training loss, validation loss; NaN where not measured."""
    return np.frombuffer(content, "<f4").reshape(-1, 3)
