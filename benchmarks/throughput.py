"""What the store, the broker and the workers cost, on real Redis and PostgreSQL.

python -m benchmarks.throughput [pages] [packs] [workers] [reactions]
"""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import psycopg
import redis

from benchmarks.grids import GRIDS, load
from benchmarks.measuring import timed
from layersweep.tables import read_table
from layersweep_engine.spec import ReadingOptions
from layersweep_engine.trials.records import Fit, FitResult, Trial
from layersweep_engine.trials.settings import Settings
from layersweep_workers import local, sweeps
from layersweep_workers.broker import QUEUE, Broker
from layersweep_workers.reports import TrialQuery
from layersweep_workers.store import (
    claims,
    history,
    leaderboard,
    lifecycle,
    monitoring,
    open_store,
    queries,
    recording,
)
from layersweep_workers.store.rounds import PackedRound
from tests.support.processes import Processes
from tests.support.servers import PostgresServer, RedisServer
from tests.support.sweeps import ENDLESS, GRID, submission, wait_for_end
from tests.support.waiting import wait_until


def grid(name):
    table = load(GRIDS[name], None)
    dataset = read_table(table.frame, ReadingOptions(target="target", task=table.task)).dataset
    return submission(GRIDS[name].options, dataset)


class Bench:
    def __init__(self, folder, postgres, redis_url):
        self.folder, self.postgres, self.redis_url = Path(folder), postgres, redis_url

    def databases(self, name):
        return {
            "SQLite": f"sqlite:///{self.folder}/{name}.db",
            "PostgreSQL": self.postgres.create_database(),
        }

    @contextmanager
    def deployment(self):
        """A store, a way to start its workers, and a way to submit to them."""
        url = self.postgres.create_database()
        with (
            open_store(url) as store,
            Broker(store, self.redis_url) as broker,
            Processes(self.folder, database_url=url, broker_url=self.redis_url) as processes,
        ):

            def submit(given):
                broker.announce(sweep := sweeps.submit(store, given))
                return sweep

            yield store, processes, submit


def create_unrun(store, trials, trials_per_pack):
    """A sweep of three folds, whose results `pass_packs` makes up."""
    rows = [Trial(n, (n % 500 + 1,) * (n % 3 + 1), Settings(), n, 0) for n in range(1, trials + 1)]
    packs = [
        {Fit(t.number, fold): 1.0 for t in rows[i : i + trials_per_pack] for fold in range(3)}
        for i in range(0, trials, trials_per_pack)
    ]
    new, _ = sweeps.prepare(submission(GRID), 1, local=False)
    return lifecycle.create(store, new, PackedRound(rows, packs, 0.0))


def pass_packs(url, payload):
    """Claim and record packs without training them. Return when that began and ended."""
    claimant = claims.Claimant("bench", 600)
    result = FitResult(Fit(0, 0), "done", loss=0.1, curve=payload, predictions=payload)
    with open_store(url) as store:
        spec = history.get_inputs(store, queries.find_sweep(store, "last")).spec
        started = time.time()
        while claim := claims.claim(store, claimant):
            scored = [replace(result, fit=f, score=f.trial * 0.618034 % 1) for f in claim.fits]
            recording.record_fits(store, claim, spec.validation, scored)
        return started, time.time()


def pages(bench):
    """Pages of 50 from one sweep of 100,000 trials."""
    for kind, url in bench.databases("pages").items():
        with open_store(url) as store:
            sweep = create_unrun(store, 100_000, 500)
            pass_packs(url, None)
            time_pages(kind, store, sweep)
            if kind == "PostgreSQL":
                # Autovacuum would do this within a minute or two.
                with psycopg.connect(url, autocommit=True) as connection:
                    connection.execute("VACUUM ANALYZE trials")
                time_pages("PostgreSQL once vacuumed", store, sweep)


def time_pages(kind, store, sweep):
    asked = {
        "first": {},
        "last": {"offset": 99_950},
        "filtered": {"layers": 2},
        "by parameters": {"sort": "parameters"},
        "filtered, far down": {"state": "done", "offset": 70_000},
    }
    for name, options in asked.items():
        ask = partial(leaderboard.list_trials, store, sweep, TrialQuery(limit=50, **options))
        print(f"{kind}, {name}: {statistics.median(timed(ask) for _ in range(7)) * 1000:.0f} ms")


def packs(bench, count=1000, clients=2):
    """Packs of three fits that one sweep can hand out and take back, and messages through Redis."""
    for kind, url in bench.databases("packs").items():
        with open_store(url) as store, ProcessPoolExecutor(clients, get_context("spawn")) as pool:
            create_unrun(store, count, 1)
            spans = list(pool.map(pass_packs, [url] * clients, [bytes(1000)] * clients))
        seconds = max(end for _, end in spans) - min(start for start, _ in spans)
        print(f"{kind}: {count / seconds:.0f} packs a second")
    with (
        bench.deployment() as (store, processes, submit),
        Broker(store, bench.redis_url) as broker,
        redis.Redis.from_url(bench.redis_url) as client,
    ):
        processes.start_workers(store)
        sweep = wait_for_end(store, submit(submission())).id
        seconds = timed(lambda: [broker.announce(sweep) for _ in range(count)])
        print(f"Redis: {count / seconds:.0f} messages a second from one publisher")
        seconds += timed(lambda: wait_until(lambda: client.llen(QUEUE) == 0))
        print(f"Redis: {count / seconds:.0f} messages a second through to one idle worker")


def workers(bench):
    """The medium and large grids: locally on two threads, and on one-thread workers."""
    with bench.deployment() as (store, processes, submit):
        names, seconds = ("medium", "large"), {}
        for name in names:
            seconds[name, 0] = local.run(store, grid(name), 2).seconds
        for count in (1, 2):
            processes.start_workers(store)
            wait_for_end(store, submit(grid("medium")))  # Warms the new worker.
            for name in names:
                seconds[name, count] = wait_for_end(store, submit(grid(name))).seconds
    for name in names:
        here, one, two = (seconds[name, count] for count in range(3))
        print(
            f"{name}: local {here:.2f} s, one worker {one:.2f} s, two {two:.2f} s; "
            f"two take {two / here:.2f}× the local time, and are {one / two:.2f}× as fast as one"
        )


def reactions(bench):
    """How soon workers answer, under the default settings."""
    with bench.deployment() as (store, processes, submit):

        def busy():
            return [worker for worker in monitoring.list_workers(store) if worker.packs]

        (first,) = processes.start_workers(store)
        huge = submit(submission(ENDLESS))
        wait_until(busy)
        small = wait_for_end(store, submit(submission()))
        print(f"a small sweep behind endless fits ends in {small.seconds:.1f} s")

        (second,) = processes.start_workers(store)
        wait_until(lambda: len(busy()) == 2)
        first.kill()
        # The second is stuck in its own fit, so the lost pack is seen to return to the queue.
        queued = monitoring.count(store).queued_packs
        seconds = timed(lambda: wait_until(lambda: monitoring.count(store).queued_packs > queued))
        print(f"a killed worker's pack is queued again in {seconds:.1f} s")

        sweeps.cancel(store, huge)
        print(
            f"cancel frees the core in {timed(lambda: wait_until(lambda: is_idle(second))):.1f} s"
        )
        submit(submission(ENDLESS))
        wait_until(busy)
        second.terminate()
        print(f"SIGTERM ends a busy worker in {timed(second.wait):.1f} s")


def is_idle(process):
    """Whether it used under a third of a core in the next tenth of a second. Linux only."""

    def ticks():
        return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]))

    before = ticks()
    time.sleep(0.1)
    return ticks() - before < 3


def main():
    parts = {part.__name__: part for part in (pages, packs, workers, reactions)}
    with (
        tempfile.TemporaryDirectory() as folder,
        PostgresServer(durable=True) as postgres,
        RedisServer() as redis_server,
    ):
        for name in sys.argv[1:] or parts:
            print(f"\n{parts[name].__doc__}")
            parts[name](Bench(folder, postgres, redis_server.url))


if __name__ == "__main__":
    main()
