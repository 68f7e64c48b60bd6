"""A sweep's answer in words. The terminal, the pages and the methods only arrange these."""

from dataclasses import dataclass
from typing import Self

from layersweep.presenting.formatting import describe_architecture, format_score
from layersweep.wording import count, listed
from layersweep_engine.conclusion.findings import Estimate, Findings
from layersweep_engine.trials.metrics import METRICS
from layersweep_workers.reports import SweepReport, SweepSummary, TrialReport

_NAMED_COLUMNS = 6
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


@dataclass(frozen=True)
class Answer:
    metric: str
    picks: dict[str, TrialReport]
    findings: Findings

    simplest_rule = "within one standard error of the best"

    @classmethod
    def of(cls, sweep: SweepReport) -> Self | None:
        picks = picks_of(sweep)
        return cls(sweep.metric, picks, sweep.findings) if picks and sweep.findings else None

    @property
    def headline(self) -> str:
        best, simplest = self.network("best"), self.network("simplest")
        alike = self.picks["best"].architecture == self.picks["simplest"].architecture
        other = "" if alike else f" One with {simplest} does about as well."
        return f"The best network has {best}.{other}"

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
        return f"{self.estimate} on new rows ({self.interval})"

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
        return [name for name in self.findings.metrics if name in METRICS]

    @property
    def test_scores(self) -> dict[str, str]:
        """By the metric's label. Empty without a test file."""
        scores = self.findings.test or {}
        return {
            METRICS[name].label: format_score(score, name)
            for name, score in scores.items()
            if name in METRICS
        }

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
