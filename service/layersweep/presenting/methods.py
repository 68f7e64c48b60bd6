"""The methods paragraph: what was done in a sweep, in words fit for a paper."""

from collections.abc import Sequence
from dataclasses import fields

from layersweep.presenting.answer import Answer
from layersweep.presenting.formatting import describe_settings, format_duration
from layersweep.wording import count, listed
from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.search.catalogue import SEARCHES
from layersweep_engine.solvers.catalogue import SOLVERS
from layersweep_engine.trials.metrics import METRICS
from layersweep_engine.trials.settings import Settings
from layersweep_workers.reports import SweepReport, TrialReport

_NAMED_TARGETS = 5
_PERIODS_METHOD = 3
"""Earlier methods made every estimate by the bootstrap."""
SCALINGS = {
    "standard": "standardised",
    "robust": "scaled by their median and quartiles, with a smooth clip of outliers",
}
_SOFTWARE = {"python": "Python", "numpy": "NumPy", "numba": "Numba"}


def describe_methods(sweep: SweepReport, answer: Answer, trials: Sequence[TrialReport]) -> str:
    sentences = [
        *_data(sweep),
        *_splits(sweep),
        *_search(sweep, trials),
        *_selection(answer),
        *_model(sweep, answer),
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
    if spec.validation.repeats > 1:
        scheme += f", repeated {spec.repeats} times"
    sentences = [f"Networks were scored {scheme}."]
    if group := _column_with_role(sweep, "group"):
        sentences.append(f"Rows with the same “{group}” were never on both sides of a split.")
    if repeated := sweep.dataset_schema.repeated_rows:
        sentences.append(
            f"Rows with identical features ({count(repeated, 'repeat')}) shared a fold."
        )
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


def _selection(answer: Answer) -> list[str]:
    best = answer.picks["best"]
    settings = describe_settings(best, _telling_settings(best))
    sentences = [
        f"The best had {_network(answer, 'best')}.",
        f"Its numeric inputs were {SCALINGS[best.settings.scaling]}.",
        f"Its settings were: {settings}.",
        *_size(answer),
    ]
    sentences.append(
        "Standard errors allow for overlapping training sets (Nadeau and Bengio, 2003)."
    )
    return sentences


def _size(answer: Answer) -> list[str]:
    smallest = f"The smallest network {answer.simplest_rule} had {_network(answer, 'simplest')}"
    if (size := answer.findings.size) is None:
        return [f"{smallest}."]
    terms = "with the same settings" if size.same_settings else "each with its best settings"
    loss = "the Brier score" if answer.findings.classes else "the squared error"
    sentences = [
        f"{count(len(size.cells), 'size')} were compared on the same folds, {terms}, by {loss}.",
        f"{smallest}, {answer.simplest_training}.",
    ][len(size.cells) == 1 :]
    if answer.picks["simplest"].settings.teachers:
        sentences.append("In each fold, its teachers had been trained without the scoring rows.")
    sentences.append(f"Its {answer.metric_label} was estimated at {answer.simplest_expectation}.")
    if tested := answer.test_score("simplest"):
        sentences.append(f"On the test set it was {tested}.")
    return sentences


def _estimation(sweep: SweepReport) -> str:
    shrinking = "A lead over the constant guess was shrunk in proportion to its noise."
    if sweep.method < _PERIODS_METHOD:
        shrinking = "Its gap to the constant guess was shrunk in proportion to its noise."
    elif _column_with_role(sweep, "order"):
        return (
            "That estimate is the mean over the periods, each scored by a model that was selected "
            "on the others. Its interval is Student's prediction interval for one more period, "
            "with one degree of freedom fewer. "
            f"{shrinking}"
        )
    return (
        "That estimate comes from bootstrap bias-corrected cross-validation, which repeats the "
        "selection on each resample (Tsamardinos et al., 2018). Its interval is not that paper's "
        f"percentile interval, but is set from the resamples' standard deviation. {shrinking}"
    )


def _model(sweep: SweepReport, answer: Answer) -> list[str]:
    name = answer.metric_label
    origin = "trained on all rows" if _column_with_role(sweep, "order") else "trained on the folds"
    sentences = [f"The final model is {answer.best_model}, {origin}, with {answer.members()}."]
    if len(answer.findings.members) > 1:
        sentences.append(
            "Those shares were set by greedy forward selection on out-of-fold predictions "
            "(Caruana et al., 2004)."
        )
    sentences += [
        f"The model's {name} was estimated at {answer.expectation}, {answer.against_baselines}.",
        _estimation(sweep),
    ]
    if targets := answer.target_scores[:_NAMED_TARGETS]:
        sentences.append(f"The cross-validated scores by target were: {'; '.join(targets)}.")
    if tested := answer.test_score("best"):
        sentences.append(f"On a separate test set, unused until then, its {name} was {tested}.")
    return sentences


def _software(sweep: SweepReport) -> str:
    versions = sweep.versions
    stack = ", ".join(f"{name} {versions[key]}" for key, name in _SOFTWARE.items())
    widths = listed([str(width) for width in sweep.vector_widths])
    processor = versions["cpu"] + (f" with vectors of {widths} floats" if widths else "")
    return (
        f"The analysis used layersweep {versions['layersweep']} (method {sweep.method}; {stack}, "
        f"on {processor}) with its {sweep.spec.recipe} recipe "
        f"and the random seed {sweep.spec.seed}."
    )


def _network(answer: Answer, pick: str) -> str:
    return f"{answer.network(pick)} ({answer.size(pick)})"


def _telling_settings(trial: TrialReport) -> list[str]:
    """All but the scaling, which has words of its own, and those that are switched off."""
    settings = trial.settings
    idle = {"scaling", "preprocessing"}
    if not ACTIVATIONS[settings.activation].has_slope:
        idle.add("slope")
    if SOLVERS[settings.solver].full_batch:
        idle |= {"learning_rate", "schedule", "momentum"}
    if not trial.layers:
        idle |= {"activation", "slope"}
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
