"""The architectures and settings that a sweep may try."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Any, Literal, NamedTuple

from layersweep_engine.arrays import Generator
from layersweep_engine.errors import InputError
from layersweep_engine.limits import MAX_FITS, MAX_PARAMETERS, MAX_TRIALS
from layersweep_engine.networks.architecture import (
    Architecture,
    count_parameters,
    format_architecture,
)
from layersweep_engine.solvers.catalogue import SOLVERS
from layersweep_engine.trials import recipes
from layersweep_engine.trials.settings import Settings

Shape = Literal["uniform", "funnel", "any"]
LayerSizes = Callable[[Architecture, Settings], tuple[int, ...]]
"""Gives the units in every layer of a network, from its inputs to its outputs."""

_DEFAULT_LAYERS = (0, 1, 2, 3)


class Candidate(NamedTuple):
    """A trial, before it has a number."""

    architecture: Architecture
    settings: Settings


class Choice(NamedTuple):
    """A variant of the recipe, and one value from each list that the user gave."""

    variant: recipes.Variant
    given: recipes.GivenSettings


@dataclass(frozen=True)
class Bounds:
    """What the user asked to try. Whatever is empty is left to the recipe."""

    exact: Sequence[Architecture]
    layers: Sequence[int]
    sizes: Sequence[int]
    shapes: Sequence[Shape]
    axes: dict[str, list[Any]]
    """The values of each setting that was given."""


class Space:
    def __init__(
        self,
        bounds: Bounds,
        recipe: recipes.Recipe,
        layer_sizes: LayerSizes,
        fits_a_trial: int,
        exhaustive: bool,
    ) -> None:
        self.recipe, self.layer_sizes, self._exhaustive = recipe, layer_sizes, exhaustive
        self.most_trials = min(MAX_TRIALS, MAX_FITS // fits_a_trial)
        self.exact, self.axes, self._shapes = list(bounds.exact), bounds.axes, set(bounds.shapes)
        self.is_default = not (bounds.exact or bounds.layers or bounds.sizes)
        default_layers = _DEFAULT_LAYERS[bool(bounds.sizes) :]
        if self.is_default and self.axes.get("activation") == ["threshold"]:
            default_layers = (0,)
        ranged = bounds.layers or bounds.sizes or not bounds.exact
        self.layers = sorted(set(bounds.layers or default_layers)) if ranged else []
        self.sizes = sorted(set(bounds.sizes or self._default_sizes()))
        # A grid over architectures that the user names trains just those.
        self.variants = (recipes.PLAIN,) if exhaustive and not self.is_default else recipe.variants
        self._check()

    def _default_sizes(self) -> Sequence[int]:
        """Those that every solver in use can train."""
        recipe, depth = self.recipe, max(self.layers, default=0)
        most = min(SOLVERS[name].most_parameters for name in self.axes.get("solver", ["adam"]))
        fitting = [
            size
            for size in recipe.default_sizes
            if count_parameters(2 * recipe.inputs, (size,) * depth, recipe.outputs) <= most
        ]
        return fitting or recipe.default_sizes[:1]

    @property
    def size(self) -> int:
        """An upper bound on the trials, found without listing them."""
        ranged = sum(self._count(shape, depth) for shape, depth in self.families)
        return (ranged + len(self.exact)) * math.prod(
            map(len, [self.variants, *self.axes.values()])
        )

    @cached_property
    def architectures(self) -> list[Architecture]:
        self.check_size(self.size)
        ranged = [a for shape, depth in self.families for a in self._family(shape, depth)]
        return list(dict.fromkeys(ranged + self.exact))

    @cached_property
    def choices(self) -> list[Choice]:
        self.check_size(self.size)
        given = [
            dict(zip(self.axes, values, strict=True)) for values in product(*self.axes.values())
        ]
        return [Choice(variant, values) for variant in self.variants for values in given]

    def candidate(self, architecture: Architecture, choice: Choice) -> Candidate:
        if self._exhaustive:
            return self.on_equal_terms(architecture, choice)
        extent = recipes.Extent(sum(architecture), min(architecture, default=0))
        return Candidate(architecture, self.recipe.settings(extent, *choice))

    def on_equal_terms(self, architecture: Architecture, choice: Choice) -> Candidate:
        """With the same settings as any other architecture that has a hidden layer."""
        extent = self._extent if architecture else recipes.Extent(0, 0)
        return Candidate(architecture, self.recipe.settings(extent, *choice))

    @cached_property
    def _extent(self) -> recipes.Extent:
        named = [architecture for architecture in self.exact if architecture]
        if deepest := max(self.layers, default=0):
            named += [(self.sizes[0],), (self.sizes[-1],) * deepest]
        return recipes.Extent(max(map(sum, named), default=1), min(map(min, named), default=1))

    def cross(self, architectures: list[Architecture], choices: list[Choice]) -> list[Candidate]:
        return list(
            dict.fromkeys(self.candidate(*pair) for pair in product(architectures, choices))
        )

    def draw(self, random: Generator) -> Candidate:
        """Each depth is as likely as the next, however many architectures it has."""
        families = self.families
        pick = random.integers(len(families) + len(self.exact))
        if pick < len(families):
            shape, depth = families[pick]
            widths = random.choice(self.sizes, depth, replace=shape != "funnel").tolist()
            architecture = arrange(shape, widths)
        else:
            architecture = self.exact[pick - len(families)]
        given = {name: values[random.integers(len(values))] for name, values in self.axes.items()}
        variant = self.variants[random.integers(len(self.variants))]
        return self.candidate(architecture, Choice(variant, given))

    def holds(self, candidate: Candidate) -> bool:
        return self.choice_of(candidate) is not None and (
            candidate.architecture in self.exact
            or self.family_of(candidate.architecture) is not None
        )

    def choice_of(self, candidate: Candidate) -> Choice | None:
        """None for settings that today's recipe would not give to that architecture."""
        given = {name: getattr(candidate.settings, name) for name in self.axes}
        choices = (Choice(variant, given) for variant in self.variants)
        return next(
            (c for c in choices if self.candidate(candidate.architecture, c) == candidate), None
        )

    def family_of(self, architecture: Architecture) -> int | None:
        """An index into `families`."""
        if not set(architecture) <= set(self.sizes):
            return None
        for index, (shape, depth) in enumerate(self.families):
            if depth == len(architecture) and arrange(shape, list(architecture)) == architecture:
                return index
        return None

    def parameters(self, candidate: Candidate) -> int:
        inputs, *hidden, outputs = self.layer_sizes(*candidate)
        return count_parameters(inputs, tuple(hidden), outputs)

    def check_candidate(self, candidate: Candidate) -> None:
        if candidate.architecture and candidate.settings.activation == "threshold":
            raise InputError(
                "A threshold unit has no gradient, so backpropagation cannot train hidden layers "
                "of them. Use --arch linear for the perceptron, or --activation logistic."
            )
        parameters, solver = self.parameters(candidate), candidate.settings.solver
        if MAX_PARAMETERS >= parameters > (most := SOLVERS[solver].most_parameters):
            raise InputError(
                f"{format_architecture(candidate.architecture):.60} would have {parameters:,} "
                f"parameters, and {solver} trains at most {most:,}. Use smaller --sizes, or "
                "--solver adam."
            )
        if parameters > MAX_PARAMETERS:
            raise InputError(
                f"{format_architecture(candidate.architecture):.60} would have {parameters:,} "
                f"parameters; the limit is {MAX_PARAMETERS:,}. Use smaller or fewer layers."
            )

    def check_size(self, trials: int) -> None:
        if trials > self.most_trials:
            count = f"{trials:,}" if trials < 10**15 else f"over 10^{int(math.log10(trials))}"
            raise InputError(
                f"That makes {count} trials; with these folds the limit is {self.most_trials:,}. "
                "Narrow --layers, --sizes or --shapes, or sample with --search random --trials 100."
            )

    def _check(self) -> None:
        families = self.families
        if not families and not self.exact:
            raise InputError("A funnel needs as many sizes as layers. Give more --sizes.")
        largest = [
            arrange(
                shape, self.sizes[::-1][:depth] if shape == "funnel" else self.sizes[-1:] * depth
            )
            for shape, depth in families
        ]
        hardest = {name: max(values) for name, values in self.axes.items()}
        if "threshold" in self.axes.get("activation", ()):
            hardest["activation"] = "threshold"
            for name in self.axes.get("solver", ()):
                if SOLVERS[name].full_batch:
                    raise InputError(
                        f"A threshold unit has no gradient, so {name} cannot train it."
                    )
        if "solver" in self.axes:
            hardest["solver"] = min(self.axes["solver"], key=lambda s: SOLVERS[s].most_parameters)
        for architecture, variant in product(largest + self.exact, self.variants):
            self.check_candidate(self.candidate(architecture, Choice(variant, hardest)))

    @cached_property
    def families(self) -> list[tuple[Shape, int]]:
        # Up to one layer every shape is the same, and `any` holds the others.
        families: set[tuple[Shape, int]] = {
            ("any" if depth < 2 or "any" in self._shapes else shape, depth)
            for shape, depth in product(self._shapes, self.layers)
        }
        ordered = sorted(families, key=lambda family: (family[1], family[0] != "uniform"))
        return [family for family in ordered if self._count(*family)]

    def _count(self, shape: Shape, depth: int) -> int:
        sizes = len(self.sizes)
        return int(
            {"uniform": sizes, "funnel": math.comb(sizes, depth), "any": sizes**depth}[shape]
        )

    def _family(self, shape: Shape, depth: int) -> Iterator[Architecture]:
        if shape == "uniform":
            return ((size,) * depth for size in self.sizes)
        if shape == "funnel":
            return (rising[::-1] for rising in combinations(self.sizes, depth))
        return product(self.sizes, repeat=depth)


def arrange(shape: Shape, widths: list[int]) -> Architecture:
    if shape == "uniform":
        return tuple(widths[:1] * len(widths))
    return tuple(sorted(set(widths), reverse=True) if shape == "funnel" else widths)
