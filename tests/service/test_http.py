"""The HTTP API, as any client sees it."""

import codecs
import gzip
import http.client
import io
import json
import socket
from pathlib import Path

import httpx
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from prometheus_client.parser import text_string_to_metric_families

from layersweep import tables
from layersweep.limits import MAX_JSON_BYTES, MAX_UPLOAD_BYTES
from layersweep.server.running import listen
from layersweep.tables.limits import MAX_COLUMNS
from tests.service.support import ENDLESS, EXAMPLE, QUICK, invoke
from tests.service.tables.writers import WRITERS, as_file

CONTENT = Path(EXAMPLE).read_bytes()


def upload(service, content=CONTENT, name="tumours.csv"):
    response = service.http.post("/api/uploads", files={"file": (name, content)})
    assert response.status_code == 201
    return response.json()


def status_before_the_body(service, path, length, token):
    """Announce a body, and send none of it."""
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"), timeout=30)
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "multipart/form-data; boundary=x",
        "Content-Length": str(length),
    }
    try:
        connection.request("POST", path, headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_upload_submit_follow_and_predict(service):
    stored = upload(service, gzip.compress(CONTENT), "C:\\Users\\me\\tumours.csv.gz")
    body = {"upload": stored["id"], "spec": QUICK}
    assert service.http.post("/api/previews", json=body).json()["architectures"] == [
        "linear",
        "4",
        "8",
    ]

    sweep = service.http.post("/api/sweeps", json=body).json()
    with service.http.stream("GET", f"/api/sweeps/{sweep['id']}/events") as stream:
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]

    assert (events[-1]["state"], events[-1]["source"]) == ("done", "tumours.csv.gz")
    printed = invoke("predict", 2, EXAMPLE).stdout
    files = {"file": ("new.csv", CONTENT)}
    assert service.http.post("/api/sweeps/2/predictions.csv", files=files).text == printed
    rows = {"rows": pl.read_csv(EXAMPLE)[:2].to_dicts()}
    predictions = service.http.post("/api/sweeps/2/predictions", json=rows).json()["predictions"]
    expected = pl.read_csv(io.StringIO(printed))[:2].with_columns(row=pl.col("row") - 1).to_dicts()
    assert predictions == [pytest.approx(row) for row in expected]
    assert service.http.get("/api/sweeps/2/trials.csv").text == invoke("trials", 2, "--csv").stdout
    fits = service.http.get("/api/sweeps/2/trials/1/fits").json()
    assert [fit["fold"] for fit in fits] == [0, 1, 2]


def test_each_format_is_swept_and_predicted_over_http(service):
    table = pl.read_csv(EXAMPLE).select("mean_radius", "mean_texture", "diagnosis")[::5]
    table = table.with_columns(pl.col("diagnosis").replace("benign", "gutartig ü"))
    table = table.select(pl.format("S{}", pl.int_range(len(table))).alias("id"), pl.all())
    service.client.run(table, **QUICK)
    new = table[:4].with_columns(table[:4]["mean_radius"].scatter(2, 900.0))
    expected = service.client.result(2).model().predict_batches(new)
    expected = pl.concat(expected).drop("row")

    for form in WRITERS:
        content = as_file(form, table.with_columns(pl.col("diagnosis").str.head(3)))
        assert service.client.inspect(tables.NamedFile(form, content)).rows == len(table)
        files = {"file": (form, as_file(form, new.drop("diagnosis")))}
        response = service.http.post("/api/sweeps/2/predictions.csv", files=files)
        assert response.content.startswith(codecs.BOM_UTF8), response.text
        assert_frame_equal(pl.read_csv(response.content).drop("row"), expected)
        notes = json.loads(response.headers["layersweep-notes"])
        assert notes[0] == "Predicted 4 rows."
        assert "'mean_radius' far outside" in notes[-1]

    answer = service.http.post("/api/sweeps/2/predictions", json={"rows": new.to_dicts()}).json()
    assert [row["id"] for row in answer["predictions"]] == ["S0", "S1", "S2", "S3"]
    assert "guessing at 1 row, the first being row 3" in answer["notes"][-1]


def test_libsvm_is_swept_and_predicted_over_http(service):
    content = "".join(f"{n % 2} 1:{n % 2 + n / 100} 2:{n % 7}\n" for n in range(60)).encode()
    service.client.run(tables.NamedFile("table", content), **QUICK | {"target": "label"})
    response = service.http.post("/api/sweeps/2/predictions.csv", files={"file": content})
    assert pl.read_csv(response.content)["row"].to_list() == list(range(1, 61))


def test_the_command_says_how_many_rows_it_predicted_and_where_it_guessed(swept, folder):
    header, *rows = CONTENT.decode().splitlines()[:4]
    (folder / "new.csv").write_text("\n".join([header, rows[0], "", "9" + rows[1], rows[2]]))
    result = invoke("predict", 1, "new.csv")
    output = pl.read_csv(result.stdout.encode())
    assert output.select("row", pl.col("prediction", "warning").is_null()).rows() == [
        (2, False, True),
        (3, True, False),
        (4, False, False),
        (5, False, True),
    ]
    assert "Predicted 3 rows." in result.stderr
    assert "guessing at 1 row, the first being row 4" in result.stderr


def test_every_data_route_needs_the_token(service):
    paths = httpx.get(f"{service.url}/openapi.json").json()["paths"]
    operations = [(method, path) for path, methods in paths.items() for method in methods]
    wrong = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é".encode()}]

    with httpx.Client(base_url=service.url) as stranger:
        answered = {
            path
            for method, path in operations
            for headers in wrong
            if stranger.request(
                method, path.format(sweep=1, trial=1, upload="0" * 64), headers=headers
            ).status_code
            != 401
        }

    assert len(operations) > 20
    assert answered == {"/health", "/ready"}


def test_answers_are_not_held_back_by_nagles_algorithm():
    with (
        listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_body_is_refused_before_it_is_read(service):
    assert status_before_the_body(service, "/api/uploads", 10**6, "wrong") == 401
    assert (
        status_before_the_body(service, "/api/uploads", MAX_UPLOAD_BYTES + 1, service.token) == 413
    )
    assert status_before_the_body(service, "/api/sweeps", MAX_JSON_BYTES + 1, service.token) == 413


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(service):
    chunks = (b" " * 2**20 for _ in range(MAX_JSON_BYTES // 2**20 + 1))

    assert service.http.post("/api/sweeps", content=chunks).status_code == 413


def test_an_upload_may_be_larger_than_a_json_body(service):
    assert upload(service, b"1" * (MAX_JSON_BYTES + 1))["size"] == MAX_JSON_BYTES + 1


def test_the_limits_of_tables_and_spaces_hold_over_http(service):
    wide = upload(service, gzip.compress((b"1," * MAX_COLUMNS + b"1\n") * 3))["id"]
    requests = [
        ({"upload": wide, "spec": {"target": 1}}, f"{MAX_COLUMNS:,} columns"),
        ({"upload": upload(service)["id"], "spec": QUICK | {"arch": "16000x16000"}}, "parameters"),
    ]
    for body, limit in requests:
        response = service.http.post("/api/sweeps", json=body)
        assert response.status_code == 422
        assert limit in response.json()["detail"]


def test_a_path_from_a_client_is_never_opened(service):
    for body in (
        {"upload": EXAMPLE, "spec": QUICK},
        {"upload": upload(service)["id"], "test": EXAMPLE, "spec": QUICK},
    ):
        assert service.http.post("/api/sweeps", json=body).status_code == 422
    assert service.http.post("/api/sweeps/1/predictions", json={"rows": EXAMPLE}).status_code == 422

    named = upload(service, b"a,b\n1,2\n3,4\n5,7\n", EXAMPLE)
    assert service.http.post("/api/inspections", json={"upload": named["id"]}).json()["rows"] == 3


def test_a_retried_submit_makes_no_second_sweep(service):
    body, key = {"upload": upload(service)["id"], "spec": QUICK}, {"Idempotency-Key": "once"}

    ids = [service.http.post("/api/sweeps", json=body, headers=key).json()["id"] for _ in range(2)]

    assert ids == [2, 2]
    other = body | {"spec": QUICK | {"seed": 1}}
    assert service.http.post("/api/sweeps", json=other, headers=key).status_code == 409


def test_refusals_have_their_status_and_one_message(service):
    service.client.submit(EXAMPLE, **ENDLESS)
    refusals = [
        (service.http.get("/api/sweeps/9/events"), 404, "no sweep 9"),
        (service.http.get("/api/sweeps/2/model"), 409, "wait 2"),
        (service.http.get("/api/sweeps/1/trials", params={"sort": "luck"}), 422, "query.sort"),
        (
            service.http.post("/api/sweeps/1/predictions", json={"rows": [{"x": 1}]}),
            422,
            "mean_radius",
        ),
    ]
    for response, status, words in refusals:
        assert response.status_code == status
        assert words in response.json()["detail"]


def test_deleting_a_sweep_takes_its_upload_and_its_model_with_it(service):
    stored = service.client.upload(EXAMPLE)
    service.client.run(stored, **QUICK)
    assert service.http.get("/api/sweeps/2/model").status_code == 200

    assert service.http.delete("/api/sweeps/2").status_code == 204

    assert service.http.get("/api/sweeps/2/model").status_code == 404
    assert service.http.get(f"/api/uploads/{stored.id}").status_code == 404


def test_metrics_count_the_store_and_the_requests_by_route(service):
    service.http.get("/api/sweeps/1")
    service.http.get("/api/sweeps/last")

    families = text_string_to_metric_families(service.http.get("/metrics").text)

    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert samples["layersweep_sweeps", "done"] == 1
    assert samples["layersweep_fits",] == 9
    assert (
        samples["layersweep_http_request_seconds_count", "GET", "/api/sweeps/{sweep}", "200"] == 2
    )
