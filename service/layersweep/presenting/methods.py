"""The methods paragraph: what was done in a sweep, in words fit for a paper."""

from collections.abc import Sequence
from dataclasses import fields

from layersweep.presenting.formatting import (
    describe_architecture,
    describe_settings,
    format_duration,
    format_score,
)
from layersweep.wording import count, listed
from layersweep_engine.conclusion.findings import Findings
from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.search.catalogue import SEARCHES
from layersweep_engine.trials.metrics import METRICS
from layersweep_engine.trials.settings import Settings
from layersweep_workers.reports import SweepReport, TrialReport

_NAMED_TARGETS = 5
SCALINGS = {
    "standard": "standardised",
    "robust": "scaled by their median and quartiles, with a smooth clip of outliers",
}
_SOFTWARE = {"python": "Python", "numpy": "NumPy", "numba": "Numba"}


def describe_methods(sweep: SweepReport, findings: Findings, trials: Sequence[TrialReport]) -> str:
    assert sweep.best is not None
    assert sweep.simplest is not None
    sentences = [
        *_data(sweep),
        *_splits(sweep),
        *_search(sweep, trials),
        *_selection(sweep, sweep.best, sweep.simplest),
        *_model(sweep, findings),
        _software(sweep),
    ]
    return " ".join(sentences)


def _data(sweep: SweepReport) -> list[str]:
    schema = sweep.dataset_schema
    targets = listed([f"“{target}”" for target in schema.targets])
    if len(schema.targets) > _NAMED_TARGETS:
        targets = count(len(schema.targets), "target")
    if schema.classes:
        targets += f" ({len(schema.classes):,} classes)"
    categories = sum(feature.kind == "category" for feature in schema.features)
    features = count(sweep.features, "feature")
    if categories:
        features += f" ({categories:,} categorical)"
    source = f" of {sweep.source}" if sweep.source else ""
    sentences = [
        f"Multilayer perceptrons were trained to predict {targets} from {features}, "
        f"using {count(sweep.rows, 'row')}{source}."
    ]
    if dropped := (sweep.inspection or {}).get("dropped_rows"):
        sentences.append(f"This leaves out {count(dropped, 'row')} with no target.")
    if weight := _column_with_role(sweep, "weight"):
        sentences.append(f"Rows were weighted by “{weight}”.")
    if sweep.spec.class_weight == "balanced":
        sentences.append("In training, classes were weighted inversely to their frequency.")
    elif sweep.spec.class_weight:
        weights = [f"{weight:g} for “{label}”" for label, weight in sweep.spec.class_weight.items()]
        sentences.append(f"In training, the class weights were {listed(weights)}.")
    return sentences


def _splits(sweep: SweepReport) -> list[str]:
    spec = sweep.spec
    if order := _column_with_role(sweep, "order"):
        scheme = f"on {spec.folds} successive periods of “{order}”, after training on earlier rows"
    else:
        scheme = f"by {spec.folds}-fold cross-validation, stratified by the target"
    if spec.repeats > 1:
        scheme += f", repeated {spec.repeats} times"
    sentences = [f"Networks were scored {scheme}."]
    if group := _column_with_role(sweep, "group"):
        sentences.append(f"Rows with the same “{group}” were never on both sides of a split.")
    sentences.append("All preprocessing was fitted to each fold's training rows alone.")
    if spec.early_stopping:
        sentences.append(
            f"Training stopped after {count(spec.patience, 'epoch')} without improvement on a "
            "held-back part of the training rows, and the best weights were restored."
        )
    return sentences


def _search(sweep: SweepReport, trials: Sequence[TrialReport]) -> list[str]:
    spec = sweep.spec
    architectures = count(len({trial.architecture for trial in trials}), "architecture")
    if widths := [trial.width for trial in trials if trial.layers]:
        depths = _span([trial.layers for trial in trials])
        architectures += f" (hidden layers: {depths}; units in the widest: {_span(widths)})"
    budget = f", within {format_duration(spec.time)}" if spec.time else ""
    finished = sum(trial.state == "done" for trial in trials)
    sentences = [
        f"The search covered {architectures} with {count(len(trials), 'trial')} of architecture "
        f"and training settings, in {SEARCHES[spec.search].label}{budget}.",
        f"The {count(finished, 'trial')} that finished every fold could be selected, "
        f"by mean {METRICS[sweep.metric].label}.",
    ]
    if spec.added:
        sentences.insert(1, f"Of these, {listed(list(spec.added))} came after the first results.")
    return sentences


def _selection(sweep: SweepReport, best: TrialReport, simplest: TrialReport) -> list[str]:
    rule = "fewest parameters within one standard error of the best, compared fold by fold"
    settings = describe_settings(best, _telling_settings(best.settings))
    sentences = [
        f"The best had {_network(best)}.",
        f"Its numeric inputs were {SCALINGS[best.settings.scaling]}.",
        f"Its settings were: {settings}.",
    ]
    if simplest.id == best.id:
        sentences.append(f"It was also the trial with the {rule}.")
    else:
        sentences.append(f"The trial with the {rule}, had {_network(simplest)}.")
    sentences.append(
        "Standard errors allow for overlapping training sets (Nadeau and Bengio, 2003)."
    )
    return sentences


def _model(sweep: SweepReport, findings: Findings) -> list[str]:
    def score(value: float) -> str:
        return format_score(value, sweep.metric)

    name, estimate, baselines = METRICS[sweep.metric].label, findings.estimate, findings.baselines
    networks = count(sum(member.networks for member in findings.members), "network")
    origin = "trained on all rows" if _column_with_role(sweep, "order") else "trained on the folds"
    members = f"of the best trial, {origin}"
    if len(findings.members) > 1:
        shares = [f"{each.architecture} ({each.share:.0%})" for each in findings.members]
        members = (
            f"from trials of {listed(shares)}, {origin} and weighted by greedy forward "
            "selection on out-of-fold predictions (Caruana et al., 2004)"
        )
    linear = (
        "" if baselines.linear is None else f" and {score(baselines.linear)} for a linear model"
    )
    sentences = [
        f"The final model averages {networks} {members}.",
        f"Its {name} on new rows was estimated at {score(estimate.value)} (95% interval "
        f"{score(estimate.low)} to {score(estimate.high)}) by bootstrap bias-corrected "
        "cross-validation, which repeats the selection on each resample (Tsamardinos et al., "
        f"2018), against {score(baselines.constant)} for a constant prediction{linear}.",
        "The estimate was shrunk towards the constant's score, in proportion to its noise.",
    ]
    if findings.test and sweep.metric in findings.test:
        tested = score(findings.test[sweep.metric])
        sentences.append(f"On a separate test set, unused until then, its {name} was {tested}.")
    return sentences


def _software(sweep: SweepReport) -> str:
    versions = sweep.versions
    stack = ", ".join(f"{name} {versions[key]}" for key, name in _SOFTWARE.items())
    return (
        f"The analysis used layersweep {versions['layersweep']} ({stack}, on {versions['cpu']}) "
        f"with its {sweep.spec.recipe} recipe and the random seed {sweep.spec.seed}."
    )


def _network(trial: TrialReport) -> str:
    return f"{describe_architecture(trial.architecture)} ({count(trial.parameters, 'parameter')})"


def _telling_settings(settings: Settings) -> list[str]:
    """All but the scaling, which has words of its own, and those that are switched off."""
    idle = {"scaling"} if ACTIVATIONS[settings.activation].has_slope else {"scaling", "slope"}
    return [
        field.name
        for field in fields(Settings)
        if field.name not in idle and (getattr(settings, field.name) or field.name == "batch_size")
    ]


def _column_with_role(sweep: SweepReport, role: str) -> str | None:
    """From how the table was read, since a group may have been found and not given."""
    columns = (sweep.inspection or {}).get("columns", ())
    return next((column["name"] for column in columns if column["role"] == role), None)


def _span(values: list[int]) -> str:
    low, high = min(values), max(values)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
