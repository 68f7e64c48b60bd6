"""A sweep as a person reads it at a glance: the leaderboard first, and the answer last."""

import shutil
import textwrap
from typing import get_args

import click

from layersweep.backend import Backend
from layersweep.presenting.answer import Answer
from layersweep.presenting.formatting import (
    describe_settings,
    differing_settings,
    format_duration,
    format_excess,
    format_score,
)
from layersweep.presenting.landscape import map_trials
from layersweep.presenting.text.terminal import format_table, plain
from layersweep.presenting.text.trials import format_trials
from layersweep.wording import count
from layersweep_engine.trials.metrics import METRICS
from layersweep_engine.trials.records import TrialState
from layersweep_workers.reports import SweepReport, TrialPage, TrialQuery, TrialReport

_LEADERS = 5
_SETTING_COLUMNS = 3
_NAMED = 6
_NAMED_TARGETS = 8
_GRID_SIDE = 10
_READ_PER_STATE = 2_000
_LABEL_WIDTH = 11
_UNRANKED: dict[TrialState, str] = {
    "running": "Still running",
    "stopped": "Stopped early, so not ranked",
    "diverged": "Diverged",
    "failed": "Failed",
}


def render_sweep(backend: Backend, sweep: SweepReport) -> str:
    pages = {
        state: backend.list_trials(sweep.id, TrialQuery(state=state, limit=_READ_PER_STATE))
        for state in get_args(TrialState)
    }
    answer, done = Answer.of(sweep), pages["done"].trials
    if len(done) < pages["done"].total:  # The map's cells may rank anywhere.
        done = backend.list_trials(sweep.id, TrialQuery(state="done")).trials
    parts = [
        _heading(sweep),
        _leaderboard(sweep, pages["done"]),
        [line for state in _UNRANKED for line in _unranked(state, pages[state])],
        _depth_by_width(sweep, answer, done),
        _steps(answer) if answer else [],
        _answer(sweep, answer),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _heading(sweep: SweepReport) -> list[str]:
    title = f"Sweep {sweep.id}" + (f" ({sweep.name})" if sweep.name else "")
    title += f": {', '.join(sweep.targets)}" + (f" from {sweep.source}" if sweep.source else "")
    data = f"{sweep.task.capitalize()}, {count(sweep.rows, 'row')}, "
    data += count(sweep.features, "feature")
    work = f"{count(sweep.trials, 'trial')} and {count(sweep.fits, 'fit')}"
    return [
        click.style(plain(title), bold=True),
        f"{data}. {work} in {format_duration(sweep.seconds)}.",
    ]


def _leaderboard(sweep: SweepReport, done: TrialPage) -> list[str]:
    if not done.trials:
        return []
    shown = done.trials[:_LEADERS]
    for pick in sweep.best, sweep.simplest:
        if pick and pick not in shown:
            shown.append(pick)
    differing = settings = differing_settings(shown)
    if len(differing) > _SETTING_COLUMNS:  # The user's own axes come before the recipe's.
        settings = [name for name in differing if name in _varied_axes(sweep)]
    lines = format_trials(sweep, sorted(shown, key=lambda trial: trial.rank or 0), settings)
    rest = [count(done.total - len(shown), "more trial")] if done.total > len(shown) else []
    if len(settings) < len(differing):
        rest.append(f"all {len(differing)} settings that differ")
    hint = click.style(f"For {' and '.join(rest)}: layersweep trials {sweep.id}", dim=True)
    return [*lines, hint] if rest else lines


def _varied_axes(sweep: SweepReport) -> list[str]:
    return [name for name, values in sweep.spec.axes.items() if len(values) > 1]


def _unranked(state: TrialState, page: TrialPage) -> list[str]:
    if not page.trials:
        return []
    names = list(dict.fromkeys(trial.architecture for trial in page.trials))
    listed = ", ".join(names[:_NAMED]) + (", ..." if len(names) > _NAMED else "")
    reason = f" {page.trials[0].reason}" if page.trials[0].reason else ""
    return _wrap(f"{_UNRANKED[state]}: {count(page.total, 'trial')} ({listed}).{reason}")


def _depth_by_width(
    sweep: SweepReport, answer: Answer | None, done: list[TrialReport]
) -> list[str]:
    cells = {place: trial for place, trial in map_trials(sweep, done).items() if trial.layers}
    if len(cells) < 3:
        return []
    depths, widths = (sorted(set(axis)) for axis in zip(*cells, strict=True))
    size = answer and answer.findings.size
    enough = {cell.trial for cell in size.cells if cell.enough} if size else set()

    def cell(trial: TrialReport | None) -> str:
        if trial is None:
            return ""
        return format_score(trial.score, sweep.metric) + ("*" if trial.id in enough else " ")

    title = f"Mean {METRICS[sweep.metric].label} by depth and width"
    lines = [title + (f" (*: {answer.simplest_rule})" if answer and enough else "")]
    for start in range(0, len(widths), _GRID_SIDE):
        part = widths[start : start + _GRID_SIDE]
        rows = [[count(d, "layer"), *(cell(cells.get((d, w))) for w in part)] for d in depths]
        lines += format_table(["width", *(f">{width} " for width in part)], rows)
    return lines


def _steps(answer: Answer) -> list[str]:
    rows = [
        [
            cell.architecture,
            f"{cell.parameters:,}",
            answer.score(cell.score),
            format_excess(cell.excess),
            "simplest" if cell.trial == answer.findings.simplest else "",
        ]
        for cell in answer.steps
    ]
    headings = ["size", ">parameters", f">{answer.metric_label}", ">loss over the larger ones'", ""]
    return format_table(headings, rows) if rows else []


def _answer(sweep: SweepReport, answer: Answer | None) -> list[str]:
    if answer:
        facts = _facts(answer, _varied_axes(sweep))
    else:
        reason = f": {sweep.reason}" if sweep.reason else ""
        facts = [("State", f"{sweep.state} at {sweep.progress:.0%}{reason}")]
    return [line for label, text in facts if text for line in _labelled(label, text)]


def _facts(answer: Answer, axes: list[str]) -> list[tuple[str, str]]:
    best, simplest = (
        f"{trial.architecture} (trial {trial.id}), {answer.size(pick)}"
        for pick, trial in answer.picks.items()
    )
    baselines = [f"{name} {score}" for name, score in reversed(answer.baselines(in_brief=True))]
    own = answer.simplest_expectation
    tested = answer.test_scores("simplest")
    targets = answer.target_scores
    if len(targets) > _NAMED_TARGETS:
        targets[_NAMED_TARGETS:] = [f"{len(targets) - _NAMED_TARGETS:,} more are in the report."]
    return [
        ("Answer", answer.headline),
        ("Simplest", f"{simplest}; {answer.simplest_cost or answer.simplest_rule}"),
        ("", own and answer.simplest_training),
        ("", own and f"{answer.metric_label} {own}, {answer.simplest_gap}"),
        ("", tested and f"on the test file: {tested}"),
        ("Best", best),
        ("", describe_settings(answer.picks["best"], axes)),
        ("Model", f"{answer.best_model}: {answer.members(in_brief=True)}"),
        ("Estimate", f"{answer.metric_label} {answer.expectation}"),
        ("Rare class", answer.rare_class_scores),
        *(("" if place else "Targets", text) for place, text in enumerate(targets)),
        ("Baselines", ", ".join(baselines)),
        ("Test file", answer.test_scores("best")),
        ("Relies on", ", ".join(answer.main_columns)),
        *(("Note", text) for text in answer.findings.notes),
    ]


def next_steps(sweep: SweepReport) -> str:
    commands = {
        "done": [
            f"predict {sweep.id} NEW.csv -o predictions.csv",
            f"report {sweep.id} -o report.html",
        ],
        "cancelled": [f"resume {sweep.id}"],
        "failed": [f"trials {sweep.id}"],
    }.get(sweep.state, [f"wait {sweep.id}"])
    lines = f"\n{' ' * _LABEL_WIDTH}".join(f"layersweep {command}" for command in commands)
    return _label("Next") + lines


def _labelled(label: str, text: str) -> list[str]:
    first, *rest = _wrap(text, _LABEL_WIDTH)
    return [_label(label) + first, *(" " * _LABEL_WIDTH + line for line in rest)]


def _label(label: str) -> str:
    return click.style(label.ljust(_LABEL_WIDTH), bold=True)


def _wrap(text: str, indent: int = 0) -> list[str]:
    width = min(max(shutil.get_terminal_size((100, 0)).columns, 60), 100) - indent
    return textwrap.wrap(plain(text), width, break_long_words=False, break_on_hyphens=False)
