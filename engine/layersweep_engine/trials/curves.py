"""Learning curves, thinned so that a long fit stores no more than a short one."""

import numpy as np

from layersweep_engine.arrays import Floats

_MOST_POINTS = 24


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


def read_curve(content: bytes) -> Floats:
    """(points, 3): epoch, training loss, validation loss; NaN where not measured."""
    return np.frombuffer(content, "<f4").reshape(-1, 3)
