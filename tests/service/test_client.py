import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler

import pandas as pd
import pytest

from layersweep import Client, InputError
from layersweep.backend import Watcher
from layersweep.errors import ServiceError
from layersweep_workers.errors import NotFoundError, SweepInterrupted
from tests.service.support import ENDLESS, EXAMPLE, QUICK, running_service


def test_a_frame_is_swept_by_the_service_and_keeps_its_labels(service):
    frame = pd.read_csv(EXAMPLE)
    frame["diagnosis"] = frame["diagnosis"] == "malignant"

    result = service.client.sweep(frame, **QUICK)

    assert result.best.score == service.client.get_summary(1).best.score
    assert isinstance(result.leaderboard, pd.DataFrame)
    assert result.predict(frame).dtype == bool
    assert len(service.client.list_fits(result.id, result.best.id)) == 3
    assert service.client.get_trial(result.id, result.best.id) == result.best
    assert service.client.preview(frame, **QUICK).inspection.rows == 569


def test_a_result_outlives_the_block_of_its_client(service):
    with Client(service.url, service.token) as client:
        result = client.result(1)

    assert len(result.predict(EXAMPLE)) == 569
    client.close()


def test_a_model_is_fetched_again_after_its_sweep_is_extended(service):
    before = service.client.load_model(1)
    assert service.client.load_model("last") is before

    service.client.resume(1, ["16"])

    assert service.client.load_model(1) is not before


def test_ctrl_c_cancels_a_run(service):
    class Impatient(Watcher):
        def progress(self, sweep):
            raise KeyboardInterrupt

    with pytest.raises(SweepInterrupted):
        service.client.run(EXAMPLE, watcher=Impatient(), **ENDLESS)

    assert service.client.get_summary(2).state == "cancelled"


def test_the_printed_link_will_do_as_the_address(service):
    with Client(f"{service.url}/?token={service.token}") as client:
        assert client.list_sweeps().total == 1
        assert service.token not in repr(client)


def test_mistakes_name_their_remedy(service):
    with (
        Client(service.url, "wrong") as client,
        pytest.raises(InputError, match="refused the token"),
    ):
        client.submit(EXAMPLE, **QUICK)
    with pytest.raises(InputError, match="LAYERSWEEP_TOKEN"):
        Client(service.url)
    with pytest.raises(InputError, match="http://"):
        Client("ftp://127.0.0.1", "token")
    for odd in "1/trials", "..", "1?x", "":
        with pytest.raises(NotFoundError, match="no sweep"):
            service.client.get_sweep(odd)


def test_an_absent_service_is_named_without_a_password():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://me:hunter2@127.0.0.1:{unanswered.getsockname()[1]}"
        with (
            Client(url, "token") as client,
            pytest.raises(ServiceError, match="Is it running") as error,
        ):
            client.list_sweeps()
    assert "hunter2" not in str(error.value)


def test_another_web_server_is_not_mistaken_for_the_service(tmp_path):
    (tmp_path / "index.html").write_text("<h1>Welcome</h1>")

    class Website(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(tmp_path / "index.html")

    with (
        serving(Website) as url,
        Client(url, "token") as client,
        pytest.raises(ServiceError, match="not a layersweep service"),
    ):
        client.list_workers()


@contextmanager
def serving(handler):
    with socketserver.TCPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@contextmanager
def losing_every_first_answer(service):
    """A proxy that delivers each request, and hangs up on every other answer."""
    requests = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n"))
            length = int(head.lower().partition(b"content-length:")[2].split()[0])
            requests.append(head.split()[1])
            with socket.create_connection(("127.0.0.1", service.http.base_url.port)) as upstream:
                upstream.sendall(head + b"Connection: close\r\n\r\n" + self.rfile.read(length))
                answer = upstream.makefile("rb").read()
            if len(requests) % 2 == 0:
                self.wfile.write(answer)

    with serving(Handler) as url:
        yield url, requests


def test_a_submit_whose_answer_is_lost_makes_one_sweep(service):
    with (
        losing_every_first_answer(service) as (url, requests),
        Client(url, service.token) as client,
    ):
        sweep = client.submit(EXAMPLE, **QUICK)

    assert requests.count(b"/api/sweeps") == 2
    assert (sweep.rows, service.client.list_sweeps().total) == (569, 2)


def test_fifty_clients_submitting_at_once_lose_nothing(database_url, monkeypatch):
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL", database_url)
    options = QUICK | {"arch": "2", "folds": 2, "epochs": 1}
    together = threading.Barrier(50)

    def submit(seed):
        with Client(service.url, service.token) as client:
            together.wait()
            return client.submit(EXAMPLE, seed=seed, **options).id

    with running_service() as service, ThreadPoolExecutor(50) as pool:
        sweeps = [service.client.wait(id) for id in list(pool.map(submit, range(50)))]
        assert service.client.list_sweeps().total == 50

    assert [(s.spec.seed, s.state, s.fits) for s in sweeps] == [(n, "done", 2) for n in range(50)]
