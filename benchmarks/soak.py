"""Strike real workers, Redis and PostgreSQL with seeded random faults while sweeps run.

Every sweep must end by itself with exactly the fits and findings of an undisturbed local run.

    python -m benchmarks.soak [--faults 200] [--seed 0]
"""

import argparse
import random
import signal
import tempfile
import time
from collections import Counter

from layersweep_workers import local, sweeps
from layersweep_workers.broker import Broker
from layersweep_workers.store import monitoring, open_store, queries
from tests.support.datasets import classification
from tests.support.processes import Processes
from tests.support.servers import PostgresServer, RedisServer
from tests.support.sweeps import outcome, submission, wait_for_end
from tests.support.waiting import wait_until

LEASE_SECONDS = 1
WORKERS = 2
COMMON = {"recipe": "classic", "layers": "1-3", "sizes": "16,32,64", "early_stopping": False}
SPECS = [COMMON | {"search": search, "epochs": 60} for search in ("grid", "race")]


def submissions():
    return [submission(spec, classification(rows=1000, features=20, classes=4)) for spec in SPECS]


class Stack:
    def __init__(self, store, broker, processes, postgres, redis, seed):
        self.store, self.broker, self.processes = store, broker, processes
        self.postgres, self.redis = postgres, redis
        self.random = random.Random(seed)
        self.workers = processes.start_workers(store, WORKERS)
        self.submissions = submissions()
        self.submitted = {}
        self.faults = [
            self.kill_one,
            self.kill_all,
            self.terminate_one,
            self.freeze_one,
            self.restart_redis,
            self.submit_without_redis,
            self.restart_postgres,
            self.flood_with_messages,
            self.cancel_and_resume,
        ]

    def submit(self):
        kind = len(self.submitted) % len(SPECS)
        sweep = sweeps.submit(self.store, self.submissions[kind])
        self.submitted[sweep] = kind
        self.broker.announce(sweep)

    def active(self):
        return [sweep for sweep in self.submitted if not queries.has_ended(self.store, sweep)]

    def strike(self):
        """Wait for proof that work goes on, so that each fault meets a sweep in full swing."""
        before = self.fits()

        def work_to_go_on():
            if len(self.active()) < 2:
                self.submit()
            return self.fits() > before

        wait_until(work_to_go_on)
        time.sleep(self.random.uniform(0, 0.2))
        for worker in self.workers:
            assert worker.poll() is None, worker.log.read_text()
        fault = self.random.choice(self.faults)
        fault()
        return fault.__name__

    def fits(self):
        return monitoring.count(self.store).fits

    def replace(self, count, signal_number):
        for _ in range(count):
            worker = self.workers.pop(self.random.randrange(len(self.workers)))
            worker.send_signal(signal_number)
            worker.wait(60)
        self.workers += self.processes.start_workers(self.store, count)

    def kill_one(self):
        self.replace(1, signal.SIGKILL)

    def kill_all(self):
        self.replace(WORKERS, signal.SIGKILL)

    def terminate_one(self):
        self.replace(1, signal.SIGTERM)

    def freeze_one(self):
        worker = self.random.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        time.sleep(self.random.uniform(0.5, 2) * LEASE_SECONDS)
        worker.send_signal(signal.SIGCONT)

    def restart_redis(self):
        self.redis.restart()

    def submit_without_redis(self):
        self.redis.stop()
        self.submit()
        self.redis.start()

    def restart_postgres(self):
        self.postgres.stop()
        time.sleep(self.random.uniform(0, 1.5) * LEASE_SECONDS)
        self.postgres.start()

    def flood_with_messages(self):
        for sweep in list(self.submitted)[-5:] * 2:
            self.broker.announce(sweep)

    def cancel_and_resume(self):
        for sweep in self.active():
            sweeps.cancel(self.store, sweep)
            sweeps.resume(self.store, sweep)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        PostgresServer() as postgres,
        RedisServer() as redis,
        open_store(postgres.url()) as store,
        Broker(store, redis.url) as broker,
        Processes(
            folder, database_url=postgres.url(), broker_url=redis.url, lease_seconds=LEASE_SECONDS
        ) as processes,
    ):
        expected = [outcome(store, local.run(store, each).id) for each in submissions()]
        stack = Stack(store, broker, processes, postgres, redis, arguments.seed)
        struck = Counter()
        for number in range(1, arguments.faults + 1):
            struck[fault := stack.strike()] += 1
            print(number, fault, flush=True)
        wrong = [
            sweep
            for sweep, kind in stack.submitted.items()
            if outcome(store, wait_for_end(store, sweep).id) != expected[kind]
        ]
    print(dict(struck))
    print(f"{arguments.faults} faults, {len(stack.submitted)} sweeps, {len(wrong)} wrong {wrong}")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
