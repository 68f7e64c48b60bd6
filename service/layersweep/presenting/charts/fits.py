"""The charts of one trial's fits."""

from collections.abc import Sequence

from layersweep.presenting.charts.figure import (
    ACCENT,
    MUTED,
    PICK_COLOURS,
    PICK_SYMBOLS,
    Chart,
    Json,
    axis,
    log_axis,
    score_title,
    tip,
    tips,
)
from layersweep.presenting.formatting import format_score
from layersweep.wording import count
from layersweep_engine.solvers.catalogue import SOLVERS
from layersweep_workers.reports import FitReport, SweepSummary, TrialReport

Fits = Sequence[FitReport]

_MOST_CURVES = 20
_FEW_EPOCHS = 8
_LOG_RATIO = 8
"""Losses that differ by more than this are drawn on a logarithmic axis."""


def curves(trial: TrialReport, fits: Fits, role: str | None = None) -> Chart | None:
    drawn = [fit for fit in _on_most_rows(fits) if fit.curve][:_MOST_CURVES]
    traces = [
        _lines("training", drawn, {"color": MUTED, "width": 1, "dash": "dot"}),
        _lines("validation", drawn, {"color": ACCENT, "width": 1.5}),
    ]
    losses = [loss for trace in traces for loss in trace["y"] if loss is not None]
    if not losses:
        return None
    wide = 0 < min(losses) * _LOG_RATIO < max(losses)
    step = "Iteration" if SOLVERS[trial.settings.solver].full_batch else "Epoch"
    whole = {"dtick": 1} if max(fit.epochs for fit in drawn) < _FEW_EPOCHS else {}
    layout = {
        "xaxis": axis(step, showgrid=False, **whole),
        "yaxis": log_axis("Loss", losses) if wide else axis("Loss"),
    }
    title = f"Learning curves of the {role}" if role else "Learning curves"
    caption = (
        f"A pair of lines for each of {count(len(drawn), 'fit')} of trial {trial.id}. "
        "A validation loss that climbs while the training loss falls is a sign of overfitting."
    )
    return Chart(f"curves-{role or trial.id}", title, caption, traces, layout)


def _lines(name: str, fits: Fits, line: Json) -> Json:
    """One trace for all fits, broken between them."""
    points: list[tuple[float | None, float | None, str]] = []
    for fit in fits:
        assert fit.curve is not None
        losses = fit.curve.training_loss if name == "training" else fit.curve.validation_loss
        points += [
            (
                epoch,
                loss,
                tip(f"Fold {fit.fold + 1}, epoch {epoch:,.0f}", f"{name} loss {loss:.4g}"),
            )
            for epoch, loss in zip(fit.curve.epoch, losses, strict=True)
            if loss is not None
        ]
        points.append((None, None, ""))
    # A fit of one epoch has no line to draw.
    mode = "lines" if len(points) > 2 * len(fits) else "markers"
    x, y, texts = ([point[part] for point in points] for part in range(3))
    return {"name": name, "mode": mode, "x": x, "y": y, "line": line, "opacity": 0.8, **tips(texts)}


def fold_scores(sweep: SweepSummary, fits: Fits, best_fits: Fits) -> Chart | None:
    scored = [fit for fit in _on_most_rows(fits) if fit.score is not None]
    if not scored:
        return None
    traces = [_scores("this trial", scored, sweep.metric, {"color": ACCENT, "size": 9})]
    caption = "Each fit is scored on the rows that its fold held out."
    if rivals := [fit for fit in _on_most_rows(best_fits) if fit.score is not None]:
        star = {"color": PICK_COLOURS["best"], "symbol": f"{PICK_SYMBOLS['best']}-open", "size": 15}
        traces.append(_scores("best trial", rivals, sweep.metric, star))
        caption += " All trials share the same folds."
    if scored[0].sample:
        caption += f" This trial was trained on a sample of {scored[0].sample:,} rows."
    folds = max(fit.fold for fit in scored + rivals) + 1
    layout = {
        "xaxis": axis("Fold", range=[0.5, folds + 0.5], dtick=-(-folds // 10), showgrid=False),
        "yaxis": axis(score_title(sweep.metric)),
    }
    return Chart("folds", "Score on each fold", caption, traces, layout)


def _scores(name: str, fits: Fits, metric: str, marker: Json) -> Json:
    return {
        "name": name,
        "mode": "markers",
        "x": [fit.fold + 1 for fit in fits],
        "y": [fit.score for fit in fits],
        "marker": marker,
        **tips(
            tip(f"Fold {fit.fold + 1}, {name}", format_score(fit.score, metric)) for fit in fits
        ),
    }


def _on_most_rows(fits: Fits) -> list[FitReport]:
    """Fits come in the order of their rounds, and a race's samples only grow."""
    return [fit for fit in fits if fit.sample == fits[-1].sample]
