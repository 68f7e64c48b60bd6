"""Sentences on a finished sweep that its table does not say by itself."""

from collections.abc import Sequence

from layersweep_engine.conclusion.findings import Findings, SizeAnswer
from layersweep_engine.conclusion.ranking import RankedTrial
from layersweep_engine.networks.architecture import format_architecture, parse_architecture
from layersweep_engine.sweep.fitting import is_undertrained
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.curves import read_curve

CUT_SHORT = (
    "An earlier version of layersweep began this sweep. Its fits are kept, but its search cannot "
    "go on here, so it may have tried less than a new sweep would."
)
_FAR_BEHIND = 0.25
_WIDE_RANGE = 10
"""Times the parameters, from one end to the other."""


def notes_on_result(
    problem: Problem, picks: Sequence[RankedTrial], size: SizeAnswer, findings: Findings
) -> list[str]:
    """The `picks` are `best` and `simplest`, with their curves."""
    estimate, sign = findings.estimate, problem.metric.sign
    notes = _undertrained(problem, picks)
    if sign * findings.baselines.constant >= min(sign * estimate.low, sign * estimate.high):
        return [
            *notes,
            f"By {problem.spec.metric}, the model is not clearly better than a constant guess.",
        ]
    if problem.spec.good_enough is not None and size.good_enough is None:
        notes.append(
            f"No size reaches the {problem.metric.label} of {problem.spec.good_enough:g} that "
            "--good-enough asks for, so the tolerance chose the simplest."
        )
    if size.high_parameters > _WIDE_RANGE * size.low_parameters:
        notes.append(
            f"The range of sizes is wide: the data cannot tell {size.low} from {size.high}. "
            "More rows would narrow it."
        )
    lowest = min(cell.loss for cell in size.cells)
    if (behind := problem.tolerance.excess(lowest, picks[0].standing.loss or 0.0)) > _FAR_BEHIND:
        notes.append(
            f"Every size on the map has a loss at least {behind:.0%} above the best trial's, which "
            "is larger or has richer inputs. The simplest is enough only among these sizes."
        )
    if not size.same_settings:
        notes.append(
            "The sizes were trained with different settings, so the size answer is rough. "
            "A race without --trials or --time compares them on equal terms."
        )
    linear = findings.baselines.linear
    is_enough = not picks[1].trial.architecture and size.good_enough is None
    # A linear model must match the estimate, or lie within its interval if no size beats it.
    needed = min(sign * estimate.low, sign * estimate.high) if is_enough else sign * estimate.value
    hidden = any(cell.architecture != "linear" for cell in size.cells)
    if linear is not None and sign * linear >= needed:
        return notes + ["Hidden layers do not clearly help: a linear model does as well."] * hidden
    if is_enough:
        beaten = "The best model does beat the linear one, but no plain network clearly does."
        return notes + [beaten] * hidden
    return notes + _at_the_edge(problem, size, *picks)


def _undertrained(problem: Problem, picks: Sequence[RankedTrial]) -> list[str]:
    def is_so(pick: RankedTrial) -> bool:
        settings = pick.trial.settings
        curves = [read_curve(result.curve) for result in pick.results if result.curve]
        each = [
            is_undertrained(problem, pick.trial, c[:, 0], c[:, 1], settings.epochs) for c in curves
        ]
        return not settings.teachers and 2 * sum(each) > len(each)

    names = dict.fromkeys(format_architecture(p.trial.architecture) for p in picks if is_so(p))
    if not names:
        return []
    remedy = (
        "Give more --epochs, or leave them unset." if problem.spec.epochs else "Give more --epochs."
    )
    return [
        f"{' and '.join(names)} {'is' if len(names) == 1 else 'are'} undertrained: the loss was "
        f"still falling fast when training ended, so a smaller network may be enough. {remedy}"
    ]


def _at_the_edge(
    problem: Problem, size: SizeAnswer, best: RankedTrial, simplest: RankedTrial
) -> list[str]:
    """A network that nothing larger was set beside may be enough only for want of rivals."""
    tried = [parse_architecture(cell.architecture) for cell in size.cells]
    architecture, widths = simplest.trial.architecture, {max(each, default=0) for each in tried}
    if size.good_enough is not None or len(widths - {0}) < 2 or max(architecture) < max(widths):
        return []
    shortfall = problem.tolerance.excess(simplest.standing.loss or 0.0, best.standing.loss or 0.0)
    if simplest.trial.settings.teachers and shortfall <= size.tolerance:
        return []  # It has caught up with its teachers.
    larger = format_architecture(tuple(2 * width for width in architecture))
    return [
        "The simplest network is at the edge of the space: the widest that was tried. "
        f"A larger one may do better: resume the sweep with --arch {larger}."
    ]
