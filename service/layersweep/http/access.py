"""Who may use the service."""

import hmac
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute


class Access:
    def __init__(self, token: str) -> None:
        self.token = token
        self._checks: list[Callable[[Request], bool]] = [self._bears_token]

    def matches(self, token: str) -> bool:
        return hmac.compare_digest(token.encode(errors="replace"), self.token.encode())

    def add_check(self, check: Callable[[Request], bool]) -> None:
        """Add a way in, such as a session's cookie."""
        self._checks.append(check)

    def admits(self, request: Request) -> bool:
        return any(check(request) for check in self._checks)

    def _bears_token(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self.matches(token.strip())


class GuardedRoute(APIRoute):
    """Checks access first. A dependency would run only after a stranger's body had been read."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            if not request.app.state.access.admits(request):
                raise HTTPException(
                    401,
                    "Send the service's token in the header Authorization: Bearer TOKEN.",
                    {"WWW-Authenticate": "Bearer"},
                )
            response = await handle(request)
            response.headers["Cache-Control"] = "no-store"
            response.headers["X-Content-Type-Options"] = "nosniff"
            return response

        return guarded
