from concurrent.futures import ThreadPoolExecutor

from layersweep_workers import sweeps
from layersweep_workers.store import claims, monitoring, queries, recording
from layersweep_workers.store.claims import Claimant, claim
from layersweep_workers.store.rounds import PackedRound
from tests.support.sweeps import GRID
from tests.workers.by_hand import DEAD, WORKER, change, create, record, sql


def test_each_pack_goes_to_one_of_many_claimants(store):
    create(store, GRID | {"arch": [str(size) for size in range(1, 41)]})

    def take_all(_):
        return [held.pack_id for held in iter(lambda: claim(store, WORKER), None)]

    with ThreadPoolExecutor(6) as pool:
        taken = [pack for packs in pool.map(take_all, range(6)) for pack in packs]
    assert sorted(taken) == list(range(1, 41))


def test_exactly_one_of_those_who_record_at_once_ends_the_round(store):
    create(store, GRID | {"arch": [str(size) for size in range(1, 9)]})
    held = [claim(store, WORKER) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda each: record(store, each), held))
    assert sorted(outcomes) == ["last"] + ["over"] * 7


def test_recording_again_changes_nothing(store):
    sweep = create(store)
    held = claim(store, WORKER)
    first, *rest = held.fits
    assert [record(store, held, score, fits=[first]) for score in (0.5, 0.9)] == ["held"] * 2
    assert [record(store, held, fits=rest) for _ in range(2)] == ["over"] * 2
    assert sql(store, "SELECT score FROM fit_results") == [(0.5,)] * 3
    assert queries.get_summary(store, sweep).fits == 3


def test_a_claim_that_was_reaped_can_change_nothing(store):
    sweep = create(store)
    stale = claim(store, DEAD)
    assert claims.reap(store, WORKER) == 1
    assert claims.renew(store, DEAD, {stale: 0.0}) == [stale]
    assert record(store, stale) == "over"
    assert not recording.record_round(store, stale, PackedRound([], [stale.fits], 0.0))
    recording.record_failure(store, stale, "too late")
    summary = queries.get_summary(store, sweep)
    assert (summary.state, summary.fits, summary.planned_fits) == ("running", 0, 9)


def test_a_lease_that_is_renewed_in_time_is_not_reaped(store):
    create(store)
    held = claim(store, DEAD)
    assert claims.renew(store, WORKER, {held: 0.0}) == []
    assert claims.reap(store, WORKER) == 0


def test_a_pack_that_is_handed_back_keeps_its_place_and_only_its_unfinished_fits(store):
    create(store)
    held = claim(store, WORKER)
    first, *rest = held.fits
    record(store, held, fits=[first])
    claims.release(store, [held])
    again = claim(store, WORKER)
    assert (list(again.fits), again.deaths) == (rest, 0)


def test_after_a_death_the_fits_travel_apart(store):
    create(store, GRID | {"arch": "2"})
    together = claim(store, DEAD)
    claims.reap(store, WORKER)
    apart = list(iter(lambda: claim(store, WORKER), None))
    assert [list(each.fits) for each in apart] == [[fit] for fit in together.fits]
    assert {each.deaths for each in apart} == {1}


def test_a_suspect_goes_only_to_an_idle_worker(store):
    create(store)
    change(store, f"UPDATE packs SET deaths = {claims.SUSPECT_DEATHS}")
    assert claim(store, WORKER, idle=False) is None
    assert claim(store, WORKER, idle=True).suspect


def test_workers_leave_local_sweeps_alone_and_a_local_run_keeps_to_its_own(store):
    queued, mine, other = create(store), create(store, local=True), create(store, local=True)
    here = Claimant("here", -1, mine)
    assert {each.sweep_id for each in iter(lambda: claim(store, here), None)} == {mine}
    assert {each.sweep_id for each in iter(lambda: claim(store, WORKER), None)} == {queued}
    assert claims.reap(store, WORKER) == 0
    assert queries.get_summary(store, other).state == "queued"


def test_the_sweep_with_the_fewest_packs_running_comes_first(store):
    huge = create(store)
    claim(store, WORKER), claim(store, WORKER)
    small = create(store)
    assert [claim(store, WORKER).sweep_id for _ in range(2)] == [small, small]
    assert claim(store, WORKER, starving_only=True) is None
    assert {claim(store, WORKER).sweep_id for _ in range(2)} == {huge, small}


def test_young_sweeps_go_first_and_old_ones_take_turns(store):
    old, older = create(store), create(store)
    change(store, "UPDATE sweeps SET worked_seconds = 1000 * id, touched = id")
    young = create(store, GRID | {"arch": "2,4"})
    served = []
    for _ in range(5):
        held = claim(store, WORKER)
        served.append(held.sweep_id)
        if record(store, held) == "last":
            sweeps.cancel(store, held.sweep_id)
    assert served == [young, young, old, older, old]


def test_time_spent_waiting_is_not_time_worked(store):
    create(store)
    change(store, "UPDATE sweeps SET touched = touched - 3600")
    held = claim(store, WORKER)
    change(store, "UPDATE sweeps SET touched = touched - 600")
    record(store, held)
    assert 600 <= sql(store, "SELECT worked_seconds FROM sweeps")[0][0] < 1200


def test_progress_is_weighted_by_cost_and_counts_fits_under_way(store):
    sweep = create(store)
    record(store, claim(store, WORKER))
    claims.renew(store, WORKER, {claim(store, WORKER): 1.5})
    assert queries.get_summary(store, sweep).progress == (3 + 1.5) / 9


def test_workers_are_listed_with_what_they_run_until_they_leave_or_fall_silent(store):
    sweep = create(store)
    monitoring.check_in(store, DEAD, 8)
    monitoring.check_in(store, WORKER, 2)
    record(store, claim(store, WORKER))
    claim(store, WORKER)
    (worker,) = monitoring.list_workers(store)
    (pack,) = worker.packs
    assert (worker.name, worker.threads) == ("worker", 2)
    assert (pack.sweep, pack.architectures, pack.fits) == (sweep, ["4"], 3)
    assert monitoring.count(store).model_dump() == {
        "sweeps": {"queued": 0, "running": 1, "done": 0, "cancelled": 0, "failed": 0},
        "trials": 3,
        "fits": 3,
        "queued_packs": 1,
        "running_packs": 1,
        "workers": 1,
        "worker_threads": 2,
    }
    monitoring.check_out(store, WORKER)
    assert monitoring.list_workers(store) == []
