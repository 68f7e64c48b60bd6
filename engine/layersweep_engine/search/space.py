"""The architectures and settings that a sweep may try."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from layersweep_engine.errors import InputError
from layersweep_engine.limits import MAX_FITS, MAX_PARAMETERS, MAX_TRIALS
from layersweep_engine.networks.architecture import (
    Architecture,
    count_parameters,
    format_architecture,
    parse_architecture,
)
from layersweep_engine.spec.sweep import Shape
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials import recipes
from layersweep_engine.trials.settings import Settings

_DEFAULT_LAYERS = (0, 1, 2, 3)


class Candidate(NamedTuple):
    """A trial, before it has a number."""

    architecture: Architecture
    settings: Settings


class Choice(NamedTuple):
    """A variant of the recipe, and one value from each list that the user gave."""

    variant: recipes.Variant
    given: recipes.GivenSettings


class Space:
    def __init__(self, problem: Problem) -> None:
        self.problem, spec = problem, problem.spec
        self.is_default = not (spec.arch or spec.layers or spec.sizes)
        self.exact = [parse_architecture(text) for text in spec.arch]
        default_layers = _DEFAULT_LAYERS[bool(spec.sizes) :]
        if self.is_default and spec.activation == ("threshold",):
            default_layers = (0,)
        ranged = spec.layers or spec.sizes or not spec.arch
        self.layers = sorted(set(spec.layers or default_layers)) if ranged else []
        self.sizes = sorted(set(spec.sizes or recipes.default_sizes(problem)))
        self.axes = {
            name: list(dict.fromkeys(values))
            for name in Settings.__slots__
            if (values := getattr(spec, name))
        }
        # A grid over architectures that the user names trains just those.
        explores = self.is_default or spec.search != "grid"
        self.variants = recipes.variants(problem)[: None if explores else 1]
        self._check()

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
        return Candidate(architecture, recipes.choose_settings(self.problem, architecture, *choice))

    def cross(self, architectures: list[Architecture], choices: list[Choice]) -> list[Candidate]:
        return list(
            dict.fromkeys(self.candidate(*pair) for pair in product(architectures, choices))
        )

    def draw(self, random: np.random.Generator) -> Candidate:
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

    def parameters(self, candidate: Candidate) -> int:
        inputs, *hidden, outputs = self.problem.sizes(self.problem.whole, *candidate)
        return count_parameters(inputs, tuple(hidden), outputs)

    def check_candidate(self, candidate: Candidate) -> None:
        if candidate.architecture and candidate.settings.activation == "threshold":
            raise InputError(
                "A threshold unit has no gradient, so backpropagation cannot train hidden layers "
                "of them. Use --arch linear for the perceptron, or --activation logistic."
            )
        if (parameters := self.parameters(candidate)) > MAX_PARAMETERS:
            raise InputError(
                f"{format_architecture(candidate.architecture):.60} would have {parameters:,} "
                f"parameters; the limit is {MAX_PARAMETERS:,}. Use smaller or fewer layers."
            )

    def check_size(self, trials: int) -> None:
        spec = self.problem.spec
        most = min(MAX_TRIALS, MAX_FITS // (spec.folds * spec.repeats))
        if trials > most:
            count = f"{trials:,}" if trials < 10**15 else f"over 10^{int(math.log10(trials))}"
            raise InputError(
                f"That makes {count} trials; with these folds the limit is {most:,}. Narrow "
                "--layers, --sizes or --shapes, or sample with --search random --trials 100."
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
        if "threshold" in self.problem.spec.activation:
            hardest["activation"] = "threshold"
            if "lbfgs" in self.problem.spec.solver:
                raise InputError("A threshold unit has no gradient, so lbfgs cannot train it.")
        for architecture, variant in product(largest + self.exact, self.variants):
            self.check_candidate(self.candidate(architecture, Choice(variant, hardest)))

    @cached_property
    def families(self) -> list[tuple[Shape, int]]:
        shapes: set[Shape] = set(self.problem.spec.shapes)
        # Up to one layer every shape is the same, and `any` holds the others.
        families: set[tuple[Shape, int]] = {
            ("any" if depth < 2 or "any" in shapes else shape, depth)
            for shape, depth in product(shapes, self.layers)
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
