"""The compose file: what it declares, and that its commands make a working stack."""

import json
import re
from pathlib import Path

import psycopg
import pytest

from layersweep import Client
from tests.service.compose import ROOT, Stack, read_compose, read_dockerfile
from tests.service.support import EXAMPLE, QUICK, invoke_json, scores
from tests.support.waiting import wait_until


def published(compose):
    services = compose["services"].items()
    return {(name, port["host_ip"]) for name, each in services for port in each.get("ports", [])}


def documented(program):
    """The manual's command, with its file in the volume that PostgreSQL may write."""
    command = re.search(f"{program} .*", (ROOT / "docs/deployment.md").read_text())[0]
    return command.replace("layersweep.dump", "/var/lib/postgresql/layersweep.dump")


def test_only_the_api_is_published_and_only_on_loopback():
    assert published(read_compose()) == {("service", "127.0.0.1")}
    assert published(read_compose("deploy/publish.yml")) == {
        (name, "127.0.0.1") for name in ("service", "postgres", "redis")
    }


def test_servers_are_checked_and_restarted_and_secrets_are_only_files():
    services = read_compose()["services"]

    for name, service in services.items():
        if name not in ("secrets", "migrate"):
            assert service["restart"] == "unless-stopped"
            assert service["healthcheck"]["test"]
        for needed, need in service.get("depends_on", {}).items():
            is_server = "healthcheck" in services[needed]
            assert need["condition"] == (
                "service_healthy" if is_server else "service_completed_successfully"
            )
        secrets = [
            key for key in service.get("environment", {}) if re.search("PASS|TOKEN|URL", key)
        ]
        assert all(key.endswith("_FILE") for key in secrets)


def test_the_image_runs_as_the_owner_of_its_volumes_and_gets_the_files_that_it_copies():
    instructions = read_dockerfile()
    (user,) = [rest for keyword, rest in instructions if keyword == "USER"]
    owned = re.search(rf"install -d -o {user} (.*)", (ROOT / "Dockerfile").read_text())[1].split()
    admitted = re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)

    assert user != "root"
    assert {volume["target"] for volume in read_compose()["services"]["worker"]["volumes"]} == set(
        owned
    )
    copied = [
        name for keyword, rest in instructions if keyword == "COPY" for name in rest.split()[:-1]
    ]
    assert sorted(copied) == sorted(admitted)


def test_the_stack_sweeps_answers_sql_and_keeps_everything_over_a_restart(swept):
    with Stack() as stack:
        stack.build()
        stack.up(worker=2)
        token, url = stack.secret("token"), stack.place("http://127.0.0.1:8000")
        with Client(url, token) as client:
            wait_until(lambda: len(client.list_workers()) == 2, what="two workers")
            result = client.sweep(EXAMPLE, **QUICK)
            trials = [trial.model_dump() for trial in result.trials]
        assert scores(trials) == scores(invoke_json("trials", 1))
        assert any(Path(stack.place("/var/cache/layersweep")).rglob("*.nbc"))

        reader = stack.place("postgresql://reader@postgres:5432/layersweep")
        with psycopg.connect(
            reader, password=stack.secret("reader_password"), autocommit=True
        ) as sql:
            leader = sql.execute("SELECT architecture FROM leaderboard WHERE rank = 1").fetchall()
            assert leader == [(result.best.architecture,)]
            sql.execute("SET default_transaction_read_only = off")
            for forbidden in "SELECT * FROM datasets", "DELETE FROM sweeps", "CREATE TABLE t ()":
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    sql.execute(forbidden)

        stack.run("postgres", ["sh", "-c", documented("pg_dump")])
        assert set(stack.down()) == {0}
        stack.up(service=0, worker=0)
        stack.run("service", ["layersweep", "delete", "last"])
        stack.run("postgres", ["sh", "-c", documented("pg_restore")])
        with psycopg.connect(reader, password=stack.secret("reader_password")) as sql:
            assert sql.execute("SELECT count(*) FROM leaderboard").fetchone() == (3,)
        assert stack.secret("token") == token
        stack.run("service", ["layersweep", "example"])
        stack.run("service", ["layersweep", "export", "last", "-o", "best.onnx"])
        (sweep,) = json.loads(stack.run("service", ["layersweep", "list", "--json"]))
        assert sweep["best"] == result.best.model_dump(mode="json")
        names = "token", "admin_password", "database_password", "reader_password", "redis_password"
        secrets = set(map(stack.secret, names))
        assert len(secrets) == len(names)
        assert not any(secret in stack.log for secret in secrets)
