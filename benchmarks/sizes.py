"""Whether the size answer holds: from seed to seed, on held-out rows, and where it is known.

Each table of up to 6,000 rows is swept with six seeds, on the training rows of its first split.
The spread is the parameters of the largest `simplest` over those of the smallest. The error is
that of `simplest` on the held-out rows over that of `best`, each plus 0.01.
"""

from itertools import permutations
from statistics import fmean, geometric_mean

import numpy as np

import layersweep
from benchmarks import tables
from benchmarks.measuring import scratch_database
from benchmarks.quality import error_of, sweep
from benchmarks.tables import Table, make_table

SEEDS = range(6)
MOST_ROWS = 6000
TEACHERS = [
    ((), "tanh"),
    ((2,), "tanh"),
    ((4,), "tanh"),
    ((8,), "tanh"),
    ((4,), "relu"),
    ((4, 4), "tanh"),
]
INPUTS = 6


def steadiness(loaded: list[Table]) -> None:
    spreads, errors, sizes, held = [], [], [], []
    for table in (each for each in loaded if len(each.target) <= MOST_ROWS):
        train, test = next(table.splits())
        results = [sweep(train, seed=seed, threads=None) for seed in SEEDS]
        parameters = [result.simplest.parameters for result in results]
        best, simplest = (
            fmean(error_of(table, test, result.predict(test.features, pick)) for result in results)
            for pick in ("best", "simplest")
        )
        spreads.append(max(parameters) / min(parameters))
        errors.append((simplest + 0.01) / (best + 0.01))
        sizes.append(geometric_mean(parameters))
        held += [
            one.size.low_parameters <= other.simplest.parameters <= one.size.high_parameters
            for one, other in permutations(results, 2)
        ]
        picks = " ".join(result.simplest.architecture for result in results)
        print(
            f"{table.name:22}spread {spreads[-1]:5.2f}  error {errors[-1]:.2f}  {picks}", flush=True
        )
    print(
        f"In the geometric mean: spread {geometric_mean(spreads):.2f}, error "
        f"{geometric_mean(errors):.3f}, {geometric_mean(sizes):.0f} parameters. "
        f"The range holds another seed's pick {fmean(held):.0%} of the time."
    )


def taught(seed: int, network: layersweep.Network) -> Table:
    """The outputs of a random network, with 10% to 30% of their spread as noise."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(1600, INPUTS))
    for weights, biases in network.layers():
        weights[:] = random.normal(size=weights.shape) * 1.5 / len(weights) ** 0.5
        biases[:] = random.normal(0, 0.3, biases.shape)
    outputs = network.predict(features)[:, 0]
    noise = outputs.std() * random.uniform(0.1, 0.3)
    return make_table("", features, random.normal(outputs, noise))


def known_answers(seeds: range) -> None:
    for hidden, activation in TEACHERS:
        teacher = layersweep.Network((INPUTS, *hidden, 1), activation)
        results = [sweep(taught(seed, teacher), seed=seed, threads=None) for seed in seeds]
        lows = [r.size.low_parameters if hidden else r.simplest.parameters for r in results]
        print(
            f"A teacher of {hidden or 'no'} {activation} units: the range reaches its size "
            f"in {sum(low <= teacher.parameter_count for low in lows)} of {len(lows)} seeds:",
            *(result.simplest.architecture for result in results),
            flush=True,
        )


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--only", choices=["tables", "teachers"])
    parser.add_argument("--seeds", type=int, default=20, help="for each teacher")
    given = parser.parse_args()
    with scratch_database():
        if given.only != "teachers":
            steadiness(tables.load(given.data))
        if given.only != "tables":
            known_answers(range(given.seeds))


if __name__ == "__main__":
    main()
