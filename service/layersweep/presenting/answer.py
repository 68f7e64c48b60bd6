"""A sweep's answer in words. The terminal, the pages and the methods only arrange these."""

from dataclasses import dataclass
from typing import Self

from layersweep.presenting.formatting import describe_architecture, format_score
from layersweep.wording import count, listed
from layersweep_engine.conclusion.findings import Cell, Estimate, Findings, SizeAnswer
from layersweep_engine.trials.metrics import DOMINANT_SHARE, METRICS
from layersweep_workers.reports import SweepReport, SweepSummary, TrialReport

_NAMED_COLUMNS = 6
_STEPS_BELOW = 3
_NUMBER_WORDS = {1: "One", 2: "Two", 3: "Three", 4: "Four", 5: "Five"}
_BASELINES = {"linear": "linear model", "constant": "constant guess"}


def picks_of(sweep: SweepSummary) -> dict[str, TrialReport]:
    """Empty until the sweep is done, and again while it is being extended."""
    if sweep.state == "done" and sweep.best and sweep.simplest:
        return {"best": sweep.best, "simplest": sweep.simplest}
    return {}


def roles_of(sweep: SweepSummary, trial: TrialReport) -> list[str]:
    """The picks that the trial is."""
    return [role for role, pick in picks_of(sweep).items() if pick.id == trial.id]


def describe_interval(estimate: Estimate, metric: str) -> str:
    low, high = (format_score(end, metric) for end in (estimate.low, estimate.high))
    return f"95% interval {low} to {high}"


def _list_scores(scores: dict[str, float]) -> str:
    known = (name for name in scores if name in METRICS)
    return ", ".join(f"{METRICS[name].label} {format_score(scores[name], name)}" for name in known)


@dataclass(frozen=True)
class Answer:
    metric: str
    picks: dict[str, TrialReport]
    findings: Findings

    @classmethod
    def of(cls, sweep: SweepReport) -> Self | None:
        picks = picks_of(sweep)
        return cls(sweep.metric, picks, sweep.findings) if picks and sweep.findings else None

    @property
    def headline(self) -> str:
        if size := self.findings.size:
            return self._size_sentence(size)
        best, simplest = self.network("best"), self.network("simplest")
        alike = self.picks["best"].architecture == self.picks["simplest"].architecture
        other = "" if alike else f" One with {simplest} does about as well."
        return f"The best network has {best}.{other}"

    def _size_sentence(self, size: SizeAnswer) -> str:
        pick = self.picks["simplest"]
        subject = self.network("simplest").split(" ", 1)
        if not pick.layers:
            sentence = "A linear model, with no hidden layer, is enough"
        else:
            layers = _NUMBER_WORDS.get(pick.layers, subject[0])
            sentence = f"{layers} {subject[1]} {'is' if pick.layers == 1 else 'are'} enough"
        if size.good_enough is not None:
            sentence += f" to reach {self.metric_label} {size.good_enough:g}"
        if len(size.cells) == 1:
            return f"Only one size was tried: {self.network('simplest')}."
        if size.low != size.high:
            return f"{sentence} ({size.low} to {size.high} do about as well)."
        is_smallest = size.cells[0].trial == pick.id
        others = "larger ones add little" if is_smallest else "smaller ones fall short"
        return f"{sentence} ({others})."

    @property
    def simplest_rule(self) -> str:
        if (size := self.findings.size) is None:
            return "within one standard error of the best"
        if size.good_enough is not None:
            return f"with a mean {self.metric_label} of {size.good_enough:g} or better"
        return f"with a loss within {100 * size.tolerance:g}% of what larger ones reach"

    @property
    def steps(self) -> list[Cell]:
        """What each step up in size buys: a few of the sizes that beat every smaller one."""
        if (size := self.findings.size) is None:
            return []
        edge: list[Cell] = []
        for cell in size.cells:
            if not edge or cell.loss < edge[-1].loss:
                edge.append(cell)
        pick = next(cell for cell in size.cells if cell.trial == self.findings.simplest)
        smaller = [cell for cell in edge if cell.parameters < pick.parameters]
        larger = [cell for cell in size.cells if cell.parameters > pick.parameters]
        stride = -(-len(smaller) // _STEPS_BELOW) or 1
        top = [min(larger, key=lambda cell: cell.loss)] if larger else []
        shown = [*smaller[:1], *smaller[:0:-stride][::-1], pick, *top]
        return shown if len(shown) > 1 else []

    @property
    def best_is_simplest(self) -> bool:
        return self.findings.best == self.findings.simplest

    def network(self, pick: str) -> str:
        return describe_architecture(self.picks[pick].architecture)

    def size(self, pick: str) -> str:
        return count(self.picks[pick].parameters, "parameter")

    @property
    def metric_label(self) -> str:
        return METRICS[self.metric].label

    def score(self, value: float | None) -> str:
        return format_score(value, self.metric)

    @property
    def estimate(self) -> str:
        return self.score(self.findings.estimate.value)

    @property
    def interval(self) -> str:
        return describe_interval(self.findings.estimate, self.metric)

    @property
    def expectation(self) -> str:
        """Like `0.97 on new rows (95% interval 0.95 to 0.99)`."""
        return self._expect(self.findings.estimate)

    @property
    def simplest_expectation(self) -> str:
        """Empty for a sweep of an earlier method, like the next two."""
        simplest = self.findings.simplest_model
        return self._expect(simplest.estimate) if simplest else ""

    @property
    def simplest_gap(self) -> str:
        if (simplest := self.findings.simplest_model) is None:
            return ""
        side = "worse" if simplest.gap > 0 else "better"
        gap = self.score(abs(simplest.gap))
        return f"{gap} {side} than the best model" if gap.strip("0.") else "as the best model"

    @property
    def simplest_cost(self) -> str:
        if (simplest := self.findings.simplest_model) is None:
            return ""
        amounts = count(simplest.inputs, "input"), count(simplest.multiply_adds, "multiply-add")
        return listed([*amounts, count(simplest.bytes, "byte")])

    @property
    def simplest_training(self) -> str:
        """What someone who rebuilds it must know, beside its size."""
        pick = self.picks["simplest"]
        settings = pick.settings
        units = f"with {settings.activation} units, " if pick.layers else ""
        bins = f", with {settings.bins} bins a column" if settings.bins else ""
        if settings.teachers:
            return f"{units}taught by the best trials' predictions for real and made-up rows"
        return f"{units}trained on the rows by {settings.solver}{bins}"

    def _expect(self, estimate: Estimate) -> str:
        scope = self.findings.scope
        where = "at" if scope == "later times" else "on"
        interval = describe_interval(estimate, self.metric)
        return f"{self.score(estimate.value)} {where} {scope} ({interval})"

    @property
    def rare_class_scores(self) -> str:
        """Where one class outnumbers the rest, the figures that accuracy would hide."""
        confusion, scores = self.findings.confusion, self.findings.metrics
        members = [sum(row) for row in confusion]
        if not members or max(members) < DOMINANT_SHARE * sum(members):
            return ""
        common = members.index(max(members))
        rare = sum(members) - members[common]
        found = sum(row[index] for index, row in enumerate(confusion) if index != common)
        others = [name for name in ("auc", "balanced_accuracy") if name != self.metric]
        return (
            f"the model finds {found:,} of the {count(rare, 'row')} that are not "
            f"{self.findings.classes[common]!r}; "
            + _list_scores({name: scores[name] for name in [*others, "accuracy"] if name in scores})
            + f", which is {members[common] / sum(members):.4f} for a constant guess"
        )

    @property
    def target_scores(self) -> list[str]:
        """Of several targets, each one's own."""
        return [
            f"{each.target}: {_list_scores(each.metrics)}"
            + (f"; on the test file {_list_scores(each.test)}" if each.test else "")
            for each in self.findings.targets
        ]

    @property
    def score_rows(self) -> list[tuple[str, str, str, dict[str, float]]]:
        """For a table: the model, the target if there are several, what scored it, and how."""
        models = {"Best": self.findings, "Simplest": self.findings.simplest_model}
        return [
            (name, target, source, scores)
            for name, model in models.items()
            if model
            for target, scored in [("", model), *((each.target, each) for each in model.targets)]
            for source, scores in (("Cross-validation", scored.metrics), ("Test file", scored.test))
            if scores
        ]

    def baselines(self, in_brief: bool = False) -> list[tuple[str, str]]:
        """The name and score of each, the strongest kind first."""
        return [
            (kind if in_brief else name, self.score(score))
            for kind, name in _BASELINES.items()
            if (score := getattr(self.findings.baselines, kind)) is not None
        ]

    @property
    def against_baselines(self) -> str:
        return "against " + listed([f"{score} for a {name}" for name, score in self.baselines()])

    @property
    def metrics(self) -> list[str]:
        """Those of the findings that are known here, as a later version may have scored more."""
        scored = (name for *_, scores in self.score_rows for name in scores)
        return [name for name in dict.fromkeys(scored) if name in METRICS]

    def test_scores(self, pick: str) -> str:
        """Empty without a test file."""
        return _list_scores(self._test(pick))

    def test_score(self, pick: str) -> str:
        """In the sweep's metric."""
        score = self._test(pick).get(self.metric)
        return "" if score is None else self.score(score)

    def _test(self, pick: str) -> dict[str, float]:
        model = self.findings if pick == "best" else self.findings.simplest_model
        return (model and model.test) or {}

    @property
    def best_model(self) -> str:
        networks = sum(member.networks for member in self.findings.members)
        return f"the average of {count(networks, 'network')}"

    @property
    def simplest_model(self) -> str:
        return f"one network with {self.network('simplest')}, trained on all rows"

    def members(self, in_brief: bool = False) -> str:
        """What the best model averages, like `64x64 (trial 2, 20%)` or with that spelled out."""
        members = self.findings.members
        return listed(
            [
                f"{each.architecture if in_brief else describe_architecture(each.architecture)} "
                f"(trial {each.trial}{f', {each.share:.0%}' if len(members) > 1 else ''})"
                for each in members
            ]
        )

    @property
    def main_columns(self) -> list[str]:
        leading = sorted(self.findings.importance, key=lambda each: -each.value)[:_NAMED_COLUMNS]
        return [each.column for each in leading if each.value > 0]
