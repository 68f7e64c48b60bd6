"""Schemathesis sends what the OpenAPI document allows and forbids, and finds no server error."""

import os
import subprocess
import sys
from pathlib import Path

from tests.service.support import EXAMPLE, QUICK, running_service

# Setting the number of cases for each route adds the slow phase, which tries every boundary.
EXAMPLES = os.environ.get("LAYERSWEEP_FUZZ_EXAMPLES")
PHASES = "coverage,fuzzing" if EXAMPLES else "fuzzing"
CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


def test_no_request_is_a_server_error(postgres_url, redis_url, monkeypatch, tmp_path):
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL", postgres_url)  # The stricter database.
    with running_service() as service:
        for _ in range(2):
            service.client.run(EXAMPLE, **QUICK)
    monkeypatch.setenv("LAYERSWEEP_BROKER_URL", redis_url)  # With no worker, nothing is trained.
    monkeypatch.setenv("SCHEMATHESIS_HOOKS", str(Path(__file__).with_name("schemathesis_hooks.py")))

    with running_service() as service:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
        command += ["--header", f"Authorization: Bearer {service.token}", "--checks", CHECKS]
        command += ["--max-examples", EXAMPLES or "20", "--seed", "0", "--phases", PHASES]
        command += ["--exclude-path-regex", "/events$"]  # A queued sweep's stream has no end.
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

        assert run.returncode == 0, run.stdout + run.stderr
        assert service.client.list_sweeps().total > 2, "No generated sweep got past the door."
