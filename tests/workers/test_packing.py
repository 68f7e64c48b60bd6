import heapq
import random

import pytest

from layersweep_engine.trials.records import Fit, Round
from layersweep_workers.packing import LONGEST_SECONDS, MOST_FITS, pack_round


def round_of(costs):
    return Round(fits={Fit(number, 0): cost for number, cost in enumerate(costs, 1)})


@pytest.mark.parametrize("workers", [1, 2, 16])
@pytest.mark.parametrize("seed", range(5))
def test_packs_hold_every_fit_once_longest_first_and_balance_the_workers(workers, seed):
    draw = random.Random(seed)
    given = round_of(10 ** draw.uniform(-4, 0.3) for _ in range(1000))
    packs = pack_round(given, workers).packs
    order = [item for pack in packs for item in pack.items()]
    assert order == sorted(given.fits.items(), key=lambda item: -item[1])
    costs = [sum(pack.values()) for pack in packs]
    assert all(len(pack) == 1 or sum(pack.values()) <= LONGEST_SECONDS for pack in packs)
    ends = [0.0] * workers
    for cost in costs:
        heapq.heapreplace(ends, ends[0] + cost)
    assert max(ends) < 1.02 * sum(costs) / workers


def test_a_short_round_is_one_pack_for_a_lone_worker():
    assert len(pack_round(round_of([0.002] * 60), 1).packs) == 1


def test_fits_that_cost_nothing_still_make_bounded_packs():
    assert [len(pack) for pack in pack_round(round_of([0.0] * 1001), 1).packs] == [
        MOST_FITS
    ] * 2 + [1]
