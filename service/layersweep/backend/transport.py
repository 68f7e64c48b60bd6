"""Requests to a service: the token, retries, and its refusals as our own errors."""

import time
from functools import cached_property
from typing import Any

import httpx

from layersweep.errors import ServiceError
from layersweep_engine.errors import InputError
from layersweep_workers.errors import ConflictError, NotFoundError

# A wrong address should fail soon, but a service that has answered is given time to restart.
_FIRST_PATIENCE_SECONDS = 2.0
_PATIENCE_SECONDS = 120.0
_RETRY_SECONDS = 0.25
_PASSING_TROUBLE = (502, 503, 504)
_REFUSALS = {404: NotFoundError, 409: ConflictError}


class Transport:
    def __init__(self, url: str, token: str) -> None:
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError("Write the service's address like http://127.0.0.1:8000.")
        # The link that `serve` prints will do as the address, token and all.
        token = (token or address.params.get("token", "")).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InputError("The service needs its token. Set LAYERSWEEP_TOKEN to it.")
        self.url = str(address.copy_with(userinfo=b"", query=None)).rstrip("/")
        self._patience = _FIRST_PATIENCE_SECONDS
        self._token = token

    @cached_property
    def _http(self) -> httpx.Client:
        return httpx.Client(
            base_url=f"{self.url}/api",
            headers={"Authorization": f"Bearer {self._token}"},
            # Reading a large table, or training a trial again, takes as long as it takes.
            timeout=httpx.Timeout(None, connect=10),
        )

    def close(self) -> None:
        """A later request connects anew, so a result still works after its client's block."""
        if http := vars(self).pop("_http", None):
            http.close()

    def request(self, method: str, path: str, patient: bool = True, **details: Any) -> bytes:
        """Every route is safe to repeat, so trouble that may pass is waited out."""
        deadline = None
        while True:
            try:
                response = self._http.request(method, path, **details)
            except httpx.TransportError as error:
                trouble = f"Cannot reach the service at {self.url}: {error}. Is it running?"
            else:
                if response.status_code not in _PASSING_TROUBLE:
                    self._patience = _PATIENCE_SECONDS
                    return self._content(response)
                trouble = self._detail(response)
            deadline = deadline or time.monotonic() + self._patience
            if not patient or time.monotonic() >= deadline:
                raise ServiceError(trouble)
            time.sleep(_RETRY_SECONDS)

    def _content(self, response: httpx.Response) -> bytes:
        if response.is_success and "text/html" in response.headers.get("content-type", ""):
            raise ServiceError(f"{self.url} is not a layersweep service. Check the address.")
        if response.is_success:
            return response.content
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise InputError(f"{self.url} refused the token. Set LAYERSWEEP_TOKEN to its own.")
        refusal = _REFUSALS.get(response.status_code, InputError)
        raise (refusal if response.is_client_error else ServiceError)(self._detail(response))

    def _detail(self, response: httpx.Response) -> str:
        try:
            return str(response.json()["detail"])
        except (ValueError, LookupError, TypeError):
            return f"{self.url} answered {response.status_code} {response.reason_phrase}."
