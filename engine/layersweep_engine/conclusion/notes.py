"""Sentences on a finished sweep that its table does not say by itself."""

from collections.abc import Sequence

from layersweep_engine.conclusion.findings import Findings
from layersweep_engine.networks.architecture import format_architecture
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import Trial

CUT_SHORT = (
    "An earlier version of layersweep began this sweep. Its fits are kept, but its search cannot "
    "go on here, so it may have tried less than a new sweep would."
)


def notes_on_result(
    problem: Problem, trials: Sequence[Trial], best: Trial, simplest: Trial, findings: Findings
) -> list[str]:
    estimate, baselines = findings.estimate, findings.baselines
    sign = problem.metric.sign
    if sign * baselines.constant >= min(sign * estimate.low, sign * estimate.high):
        return [f"By {problem.spec.metric}, the model is not clearly better than a constant guess."]
    linear_matches = (
        baselines.linear is not None and sign * (baselines.linear - estimate.value) >= 0
    )
    if linear_matches or not (best.architecture and simplest.architecture):
        hidden = any(trial.architecture for trial in trials)
        return ["Hidden layers do not clearly help: a linear model does as well."] * hidden
    return _at_the_edge(trials, best, simplest)


def _at_the_edge(trials: Sequence[Trial], best: Trial, simplest: Trial) -> list[str]:
    depths = {len(trial.architecture) for trial in trials}
    widths = {max(trial.architecture, default=0) for trial in trials}
    depth, width = len(best.architecture), max(best.architecture)
    edges = {}
    if len(widths) > 1 and width == max(widths):
        edges["widest"] = tuple(2 * size for size in best.architecture)
    if len(depths) > 1 and depth == max(depths):
        edges["deepest"] = (*best.architecture, best.architecture[-1])
    if not edges:
        return []
    note = f"The best trial is at the edge of the space: the {' and '.join(edges)} that was tried."
    if simplest.architecture != best.architecture:
        return [f"{note} A smaller one does about as well, so a larger may gain little."]
    flags = " ".join(f"--arch {format_architecture(larger)}" for larger in edges.values())
    return [f"{note} A larger one may do better: resume the sweep with {flags}."]
