import io
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from layersweep_workers import sweeps
from layersweep_workers.cache import load_dataset
from layersweep_workers.errors import ConflictError, NotFoundError
from layersweep_workers.store import claims, leaderboard, queries, recording, schema, uploads
from layersweep_workers.store.claims import Claimant, claim
from layersweep_workers.store.files import CHUNK_BYTES
from tests.support.datasets import classification
from tests.support.sweeps import GRID, submission
from tests.workers.by_hand import WORKER, change, create, record, sql


def states(store, sweep):
    return [trial.state for trial in leaderboard.list_trials(store, sweep).trials]


def test_a_sweep_reads_back_as_it_was_submitted(store):
    given = submission(GRID | {"name": "n"}, source="a.csv", notes=["Hm."], inspection={"rows": 1})
    sweep = queries.get_sweep(store, sweeps.submit(store, given))
    assert (sweep.state, sweep.name, sweep.source, sweep.notes) == ("queued", "n", "a.csv", ["Hm."])
    assert (sweep.rows, sweep.features, sweep.trials, sweep.planned_fits) == (200, 5, 3, 9)
    assert (sweep.spec, sweep.dataset_schema) == (given.problem.spec, given.problem.dataset.schema)
    assert sweep.inspection == {"rows": 1}
    assert sweep.versions["numpy"] == np.__version__
    assert sweep.best is sweep.estimate is sweep.findings is sweep.finished_at is None
    assert 0 <= sweep.seconds < 60


def test_any_text_can_be_stored(store):
    text = "'); DROP TABLE sweeps; -- %s :x \0 \udcff é"
    given = submission(GRID | {"name": "a\0b"}, source=text, key=text)
    sweep = queries.get_sweep(store, sweeps.submit(store, given))
    assert (sweep.name, sweep.source) == (r"a\0b", r"'); DROP TABLE sweeps; -- %s :x \0 \udcff é")


def test_a_key_makes_one_sweep_however_often_it_is_sent(store):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: sweeps.submit(store, submission(key="k")), range(8)))
    assert len(ids) == queries.list_sweeps(store).total == 1
    with pytest.raises(ConflictError, match="key"):
        sweeps.submit(store, submission(GRID | {"seed": 1}, key="k"))


def test_fifty_clients_at_once_lose_nothing_and_share_one_dataset(store):
    with ThreadPoolExecutor(50) as pool:
        ids = set(pool.map(lambda _: sweeps.submit(store, submission()), range(50)))
    assert len(ids) == 50
    assert {sweep.id for sweep in queries.list_sweeps(store).sweeps} == ids
    assert sql(store, "SELECT count(*) FROM trials") == [(150,)]
    assert sql(store, "SELECT count(*) FROM blobs") == [(1,)]


def test_sweeps_are_found_listed_and_never_renumbered(store):
    with pytest.raises(NotFoundError, match="no sweeps yet"):
        queries.find_sweep(store, "last")
    assert [create(store) for _ in range(3)] == [1, 2, 3]
    sweeps.delete(store, 3)
    sweeps.cancel(store, 1)
    assert create(store) == queries.find_sweep(store, "last") == queries.find_sweep(store, "4")
    page = queries.list_sweeps(store, offset=1, limit=1)
    assert (page.total, [sweep.id for sweep in page.sweeps]) == (3, [2])
    assert [sweep.id for sweep in queries.list_sweeps(store, "cancelled").sweeps] == [1]
    for reference in (3, "0", "-1", "x", "", "²", "\0", 2**31, "9" * 5000):
        with pytest.raises(NotFoundError, match="There is no sweep"):
            queries.find_sweep(store, reference)


def test_cancel_takes_the_claims_and_resume_goes_on_from_there(store):
    sweep = create(store)
    record(store, claim(store, WORKER))
    held = claim(store, WORKER)
    sweeps.cancel(store, sweep)
    assert claims.renew(store, WORKER, {held: 0.0}) == [held]
    assert claim(store, WORKER) is None
    assert states(store, sweep) == ["done", "stopped", "stopped"]
    assert queries.get_summary(store, sweep).finished_at is not None

    sweeps.resume(store, sweep)
    assert states(store, sweep) == ["done", "running", "running"]
    assert claim(store, WORKER).fits == held.fits
    assert queries.get_summary(store, sweep).finished_at is None


def test_resume_leaves_the_claims_of_workers_but_not_those_of_a_local_run(store):
    queued, local = create(store), create(store, local=True)
    theirs, mine = claim(store, WORKER), claim(store, Claimant("here", 600, local))
    for sweep in (queued, local):
        sweeps.resume(store, sweep, local=True)
    assert claims.renew(store, WORKER, {theirs: 0.0, mine: 0.0}) == [mine]
    assert claim(store, WORKER).sweep_id == queued


def test_resuming_a_failed_sweep_tries_its_failed_fits_again(store):
    sweep = create(store, GRID | {"arch": "2"})
    held = claim(store, WORKER)
    record(store, held, state="failed", reason="No memory.")
    recording.record_failure(store, held, "No trial finished.")
    assert queries.get_summary(store, sweep).reason == "No trial finished."
    assert leaderboard.get_trial(store, sweep, 1).reason == "No memory."

    sweeps.resume(store, sweep)
    outcomes = [record(store, each) for each in iter(lambda: claim(store, WORKER), None)]
    assert outcomes == ["over", "over", "last"]
    summary = queries.get_summary(store, sweep)
    assert (summary.fits, summary.reason, states(store, sweep)) == (3, None, ["done"])


def test_a_local_sweep_whose_process_is_gone_reads_as_cancelled(store):
    alive, gone = create(store, local=True), create(store, local=True)
    claim(store, Claimant("alive", 600, alive)), claim(store, Claimant("gone", -1, gone))
    change(store, "UPDATE sweeps SET touched = touched - 3600")
    assert queries.get_summary(store, alive).state == "running"
    (listed,) = queries.list_sweeps(store, "cancelled").sweeps
    assert (listed.id, listed.state) == (gone, "cancelled")
    assert "Resume" in listed.reason


def test_a_sweep_that_is_not_done_has_no_model_and_cannot_be_extended(store):
    sweep = create(store)
    with pytest.raises(ConflictError, match="layersweep wait 1"):
        sweeps.load_model(store, sweep)
    with pytest.raises(ConflictError, match="not done"):
        sweeps.resume(store, sweep, add=["8"])


@pytest.mark.parametrize("size", [0, CHUNK_BYTES, CHUNK_BYTES + 1])
def test_an_upload_comes_back_whole(store, size):
    content, copy = os.urandom(size), io.BytesIO()
    uploads.put_upload(store, "old.csv", io.BytesIO(content))
    upload = uploads.put_upload(store, "new.csv", io.BytesIO(content))
    assert uploads.copy_upload(store, upload.id, copy) == uploads.get_upload(store, upload.id)
    assert (upload.name, upload.size, copy.getvalue()) == ("new.csv", size, content)


def test_an_upload_lasts_a_day_or_as_long_as_its_sweeps(store):
    used, unused = (uploads.put_upload(store, "a", io.BytesIO(text)).id for text in (b"1", b"2"))
    first, second = (create(store, uploads=[used]) for _ in range(2))
    change(store, "UPDATE uploads SET uploaded_at = '2020-01-01 00:00:00'")
    uploads.put_upload(store, "c", io.BytesIO(b"3"))
    with pytest.raises(NotFoundError, match="Upload the file again"):
        create(store, uploads=[unused])
    sweeps.delete(store, first)
    assert uploads.get_upload(store, used).size == 1
    sweeps.delete(store, second)
    assert sql(store, "SELECT size FROM blobs") == [(1,)]
    with pytest.raises(NotFoundError):
        uploads.get_upload(store, used)


def bytes_used(store):
    if store.url.startswith("sqlite"):
        path = Path(store.url.removeprefix("sqlite:///"))
        return sum(file.stat().st_size for file in path.parent.iterdir())
    return sql(store, "SELECT pg_total_relation_size('chunks')")[0][0]


def test_delete_frees_every_row_and_the_space(store):
    empty = bytes_used(store)
    dataset = classification(rows=20_000, features=100)
    first, second = (create(store, dataset=dataset, test=classification()) for _ in range(2))
    record(store, claim(store, WORKER))
    sweeps.delete(store, first)
    assert bytes_used(store) > dataset.features.nbytes
    sweeps.delete(store, second)
    assert bytes_used(store) < empty + dataset.features.nbytes / 10
    assert [name for name in schema.metadata.tables if sql(store, f"SELECT 1 FROM {name}")] == []
    with pytest.raises(NotFoundError):
        sweeps.delete(store, second)


def test_a_large_dataset_passes_through_with_one_extra_copy(store):
    given = submission(dataset=classification(rows=50_000, features=400))
    features = given.problem.dataset.features
    tracemalloc.start()
    sweep = queries.get_sweep(store, sweeps.submit(store, given))
    storing = tracemalloc.get_traced_memory()[1]
    tracemalloc.reset_peak()
    loaded = load_dataset(store, sweep.dataset)
    loading = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(loaded.features, features)
    assert storing < 1.6 * features.nbytes
    assert loading < 2.6 * features.nbytes
