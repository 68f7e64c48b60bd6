"""The spec of a sweep, which every interface fills in and the database stores."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from layersweep_engine.errors import InputError, NewerVersionError
from layersweep_engine.limits import MAX_LAYER_SIZE, MAX_LAYERS, MAX_TRIALS
from layersweep_engine.networks.architecture import format_architecture, parse_architecture
from layersweep_engine.search.catalogue import SEARCHES
from layersweep_engine.search.space import Shape
from layersweep_engine.spec.axes import TrainingOptions
from layersweep_engine.spec.reading import ReadingOptions
from layersweep_engine.spec.values import Listed, Options, Ranged, one_of, parse_duration
from layersweep_engine.trials.metrics import METRICS, default_metric
from layersweep_engine.trials.standings import Validation

_MetricName: Any = one_of(METRICS)
_SearchName: Any = one_of(SEARCHES)


def _normalise_architecture(text: str) -> str:
    return format_architecture(parse_architecture(text))


_Architectures = Annotated[
    tuple[Annotated[str, AfterValidator(_normalise_architecture)], ...], Listed
]


class SearchOptions(Options):
    layers: Annotated[tuple[Annotated[int, Field(ge=0, le=MAX_LAYERS)], ...], Ranged] = Field(
        default=(), description="Hidden-layer counts, like 1-3 or 0,2. Fitted to the data if unset."
    )
    sizes: Annotated[tuple[Annotated[int, Field(ge=1, le=MAX_LAYER_SIZE)], ...], Ranged] = Field(
        default=(), description="Layer sizes, like 8,16,32 or 4-20:4. Fitted to the data if unset."
    )
    shapes: Annotated[tuple[Shape, ...], Listed] = Field(
        default=("uniform",),
        min_length=1,
        description="How sizes combine across layers: uniform (all equal), "
        "funnel (each smaller than the last) or any.",
    )
    arch: _Architectures = Field(
        default=(), description="An exact architecture, like 64x32 or linear. May repeat."
    )
    search: _SearchName = Field(
        default="race",
        description="; ".join(f"{name} {each.help}" for name, each in SEARCHES.items()) + ".",
    )
    trials: int | None = Field(
        default=None, ge=1, le=MAX_TRIALS, description="The most trials to start."
    )
    time: Annotated[float | None, BeforeValidator(parse_duration)] = Field(
        default=None, gt=0, description="A time budget, like 90s, 5m or 2h."
    )


class ValidationOptions(Options):
    folds: int = Field(default=5, ge=2, le=1000, description="Cross-validation folds.")
    repeats: int | None = Field(
        default=None,
        ge=1,
        le=100,
        description="Times to repeat the folds, split and seeded anew. "
        "If unset, 1, or up to 3 in a race on a small table.",
    )
    metric: _MetricName | None = Field(
        default=None,
        description="What ranks the trials. If unset: {}, or {} with a rare class; "
        "{}, or {} for several targets.".format(
            default_metric("classification"),
            default_metric("classification", rare_class=True),
            default_metric("regression"),
            default_metric("regression", several_targets=True),
        ),
    )
    tolerance: float = Field(
        default=0.05,
        ge=0,
        le=10,
        description="simplest is the smallest network whose loss is within this share of what "
        "larger ones reach.",
    )
    good_enough: float | None = Field(
        default=None,
        description="Makes simplest the smallest network that reaches this score instead.",
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="The same seed gives the same scores.")

    @property
    def validation(self) -> Validation:
        """Only once the metric has been filled in."""
        return Validation(self.folds, self.repeats or 1, METRICS[self.metric or ""])


class Spec(ValidationOptions, TrainingOptions, SearchOptions, ReadingOptions):
    name: str | None = Field(default=None, max_length=200, description="A name for the sweep.")
    added: _Architectures = Field(
        default=(), description="Architectures that extend the sweep after its search has ended."
    )

    def extended(self, architectures: list[str]) -> "Spec":
        return parse_spec(self.model_dump() | {"added": [*self.added, *architectures]})


def parse_spec(options: Mapping[str, Any]) -> Spec:
    """Build a spec, or raise one plain message about the first bad option."""
    try:
        return Spec.model_validate(options)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        name = str(error["loc"][0])
        if error["type"] == "extra_forbidden":
            near = get_close_matches(name, Spec.model_fields, n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise InputError(f"There is no option {name!r}.{hint}") from None
        reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        flag = "--" + name.replace("_", "-")
        raise InputError(f"{flag} cannot be {error['input']!r:.60}: {reason}.") from None


def read_stored_spec(stored: Mapping[str, Any]) -> Spec:
    """It was valid when it was stored, so what is not valid here comes from a later version."""
    try:
        return Spec.model_validate(stored)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise NewerVersionError(
            "sweep", f"its {error['loc'][0]} is {error['input']!r:.60}"
        ) from None
