"""The service as a real process, and what happens when it or its servers go away."""

import json
import signal
import socket
from urllib.parse import parse_qs, urlsplit

import httpx
import psycopg
import pytest

from layersweep import Client
from tests.service.support import (
    ENDLESS,
    EXAMPLE,
    LONG,
    QUICK,
    Command,
    as_flags,
    invoke,
    invoke_json,
    running_service,
    scores,
)
from tests.support.servers import free_port
from tests.support.waiting import wait_until


@pytest.fixture
def on_postgres(postgres_url, monkeypatch):
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL", postgres_url)


def test_serve_makes_a_token_logs_without_it_and_hands_back_its_work(on_postgres):
    with Command("serve", "--port", 0) as serve:
        link = serve.first_line().split()[-1]
        (token,) = parse_qs(urlsplit(link).query)["token"]
        with Client(link) as client:
            httpx.get(link)
            client.submit(EXAMPLE, **ENDLESS)
            wait_until(lambda: client.get_summary(1).state == "running", what="training")
        serve.send_signal(signal.SIGTERM)
        serve.finish()
        log = serve.log

    entries = [json.loads(line) for line in log.splitlines()]
    requests = [(e["method"], e["path"], e["status"]) for e in entries if e["message"] == "request"]
    assert ("POST", "/api/sweeps", 201) in requests
    assert "/" in [path for _, path, _ in requests]
    assert token not in log
    assert invoke_json("workers") == []


def test_serve_ends_when_its_own_runner_cannot_go_on(on_postgres, postgres_url):
    with Command("serve", "--port", 0, LAYERSWEEP_LEASE_SECONDS="1") as serve:
        serve.first_line()
        with psycopg.connect(postgres_url) as connection:
            connection.execute("ALTER TABLE packs RENAME TO mislaid")

        serve.finish(status=1)

        assert serve.log.splitlines()[-1].startswith("Error: Cannot use the database")


def test_a_taken_port_is_one_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in invoke("serve", "--port", taken.getsockname()[1], status=2).stderr


def test_a_sweep_and_its_follower_outlive_a_killed_service(on_postgres):
    port, token = free_port(), "a token that lasts"
    arguments = ["serve", "--port", port, "--threads", 1]
    settings = {"LAYERSWEEP_TOKEN": token, "LAYERSWEEP_LEASE_SECONDS": "1"}
    remote = settings | {"LAYERSWEEP_SERVER": f"http://127.0.0.1:{port}"}

    with Command(*arguments, **settings) as first:
        assert "token" not in first.first_line()
        with Command("run", EXAMPLE, *as_flags(LONG), "--json", **remote) as run:
            wait_until(lambda: any(sweep["fits"] for sweep in invoke_json("list")), what="a fit")
            first.kill()
            first.wait()
            assert invoke_json("show", 1)["fits"] < 200
            with Command(*arguments[:3], **settings):
                sweep = json.loads(run.finish())

    assert (sweep["state"], sweep["fits"]) == ("done", 200)
    invoke("run", EXAMPLE, *as_flags(LONG))
    assert scores(invoke_json("trials", 1)) == scores(invoke_json("trials", 2))


def test_sweeps_submitted_while_redis_is_down_are_trained(on_postgres, redis_server, monkeypatch):
    monkeypatch.setenv("LAYERSWEEP_BROKER_URL", redis_server.url)
    with running_service() as service, Command("worker", LAYERSWEEP_LEASE_SECONDS="2") as worker:
        wait_until(service.client.list_workers)
        assert service.http.get("/ready").json() == {"database": True, "queue": True}
        redis_server.stop()

        assert service.http.get("/ready").json() == {"database": True, "queue": False}
        service.client.submit(EXAMPLE, **QUICK)
        invoke("submit", EXAMPLE, *as_flags(QUICK), "--wait")
        assert service.client.wait(1).state == "done"
        assert redis_server.password not in worker.log

    invoke("run", EXAMPLE, *as_flags(QUICK))
    first, second, local = (scores(invoke_json("trials", sweep)) for sweep in (1, 2, 3))
    assert first == second == local


def test_the_service_is_not_ready_while_the_database_is_away(on_postgres, postgres_server):
    with running_service() as service:
        postgres_server.stop()
        try:
            refusal = service.http.get("/api/sweeps")
            statuses = [service.http.get(path).status_code for path in ("/health", "/ready")]
            assert "layersweep_database_up 0.0" in service.http.get("/metrics").text
        finally:
            postgres_server.start()

        assert (refusal.status_code, statuses) == (503, [200, 503])
        assert postgres_server.password not in refusal.text
        assert service.http.get("/ready").status_code == 200
        assert service.client.run(EXAMPLE, **QUICK).state == "done"
