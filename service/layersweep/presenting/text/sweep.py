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
    format_score,
)
from layersweep.presenting.landscape import comparable_scores, leaders_by_size
from layersweep.presenting.text.terminal import format_table, plain
from layersweep.presenting.text.trials import format_trials
from layersweep.wording import count
from layersweep_engine.trials.metrics import METRICS
from layersweep_engine.trials.records import TrialState
from layersweep_workers.reports import SweepReport, TrialPage, TrialQuery, TrialReport

_LEADERS = 10
_SETTING_COLUMNS = 3
_NAMED = 6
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
    scored = [*pages["done"].trials, *pages["stopped"].trials]
    parts = [
        _heading(sweep),
        _leaderboard(sweep, pages["done"]),
        [line for state in _UNRANKED for line in _unranked(state, pages[state])],
        _depth_by_width(backend, sweep, scored),
        _answer(sweep, differing_settings(scored)),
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
        axes = sweep.spec.axes
        settings = [name for name in differing if len(axes.get(name, ())) > 1]
    lines = format_trials(sweep, sorted(shown, key=lambda trial: trial.rank or 0), settings)
    rest = [count(done.total - len(shown), "more trial")] if done.total > len(shown) else []
    if len(settings) < len(differing):
        rest.append(f"all {len(differing)} settings that differ")
    hint = click.style(f"For {' and '.join(rest)}: layersweep trials {sweep.id}", dim=True)
    return [*lines, hint] if rest else lines


def _unranked(state: TrialState, page: TrialPage) -> list[str]:
    if not page.trials:
        return []
    names = list(dict.fromkeys(trial.architecture for trial in page.trials))
    listed = ", ".join(names[:_NAMED]) + (", ..." if len(names) > _NAMED else "")
    reason = f" {page.trials[0].reason}" if page.trials[0].reason else ""
    return _wrap(f"{_UNRANKED[state]}: {count(page.total, 'trial')} ({listed}).{reason}")


def _depth_by_width(backend: Backend, sweep: SweepReport, trials: list[TrialReport]) -> list[str]:
    leaders = leaders_by_size([trial for trial in trials if trial.layers])
    if len(leaders) < 3:
        return []
    depths, widths = (_spread(sorted(set(axis))) for axis in zip(*leaders, strict=True))
    shown = [trial for (d, w), trial in leaders.items() if d in depths and w in widths]
    if not (scores := comparable_scores(backend, sweep, shown)):
        return []

    def cell(trial: TrialReport | None) -> str:
        if trial is None or trial.id not in scores:
            return ""
        score = format_score(scores[trial.id], sweep.metric)
        return f"{score} " if trial.rank else f"({score})"

    rows = [[count(d, "layer"), *(cell(leaders.get((d, w))) for w in widths)] for d in depths]
    title = f"Best {METRICS[sweep.metric].label} by depth and width"
    if not all(trial.rank for trial in shown):
        title += " (in brackets: stopped early, so only a rough guess)"
    return [title, *format_table(["width", *(f">{width} " for width in widths)], rows)]


def _spread(values: list[int]) -> list[int]:
    """As many as fit on a screen, evenly from first to last."""
    last = len(values) - 1
    return sorted({values[round(i * last / (_GRID_SIDE - 1))] for i in range(_GRID_SIDE)})


def _answer(sweep: SweepReport, settings: list[str]) -> list[str]:
    if answer := Answer.of(sweep):
        facts = _facts(answer, settings)
    else:
        reason = f": {sweep.reason}" if sweep.reason else ""
        facts = [("State", f"{sweep.state} at {sweep.progress:.0%}{reason}")]
    return [line for label, text in facts if text for line in _labelled(label, text)]


def _facts(answer: Answer, settings: list[str]) -> list[tuple[str, str]]:
    best, simplest = (
        f"{trial.architecture} (trial {trial.id}), {answer.size(pick)}"
        for pick, trial in answer.picks.items()
    )
    baselines = [f"{name} {score}" for name, score in reversed(answer.baselines(in_brief=True))]
    return [
        ("Best", best),
        ("", describe_settings(answer.picks["best"], settings)),
        (
            "Simplest",
            "the same" if answer.best_is_simplest else f"{simplest}; {answer.simplest_rule}",
        ),
        ("Estimate", f"{answer.metric_label} {answer.expectation}"),
        ("Baselines", ", ".join(baselines)),
        ("Test file", ", ".join(f"{name} {score}" for name, score in answer.test_scores.items())),
        ("Model", f"{answer.best_model}: {answer.members(in_brief=True)}"),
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
