"""The map of depth by width. Every cell is a finished trial."""

from collections.abc import Sequence

from layersweep_workers.reports import SweepReport, TrialReport

DepthAndWidth = tuple[int, int]
"""Hidden layers, and the width of the widest."""


def map_trials(
    sweep: SweepReport, trials: Sequence[TrialReport]
) -> dict[DepthAndWidth, TrialReport]:
    """Those that the size answer compared. Without one, the best finished trial of each size."""
    finished = [trial for trial in trials if trial.rank]
    if sweep.state == "done" and sweep.findings and sweep.findings.size:
        compared = {cell.trial for cell in sweep.findings.size.cells}
        finished = [trial for trial in finished if trial.id in compared]
    finished.sort(key=lambda trial: -(trial.rank or 0))
    return {(trial.layers, trial.width): trial for trial in finished}
