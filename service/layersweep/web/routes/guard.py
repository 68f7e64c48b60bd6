"""What every page has in common: who may see it, its headers, and its errors as pages."""

from collections.abc import Awaitable, Callable, Coroutine
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from layersweep.web.rendering import render_page
from layersweep.web.routes import session
from layersweep_engine.errors import InputError
from layersweep_workers.errors import NotFoundError, StoreError

Handler = Callable[[Request], Awaitable[Response]]

WRONG_TOKEN = "That is not this service's token. A service that is restarted may have a new one."

_MOST_FORM_BYTES = 2**20
_HEADERS = {
    # Plotly writes its own style sheets, and makes a PNG by way of a blob.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def page(template: str, status: int = HTTPStatus.OK, **context: Any) -> HTMLResponse:
    return HTMLResponse(render_page(template, **context), status)


def redirect(path: str) -> RedirectResponse:
    """To a path of this service, whatever it is given: browsers take //name for another host."""
    return RedirectResponse("/" + path.lstrip("/\\"), HTTPStatus.SEE_OTHER)


def sign_in(request: Request, token: str, destination: str) -> Response:
    if not request.app.state.access.matches(token.strip()):
        return _ask_for_token(destination, WRONG_TOKEN)
    response = redirect(destination)
    session.begin(request, response)
    return response


class OpenRoute(APIRoute):
    """Anyone may ask for it, though no other site may post to it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            response = self.intercept(request) or await _explaining_errors(handle, request)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return answer

    def intercept(self, request: Request) -> Response | None:
        """An answer that is given in place of the route's, before the body is read."""
        if request.method != "GET" and session.is_from_elsewhere(request):
            return error_page(HTTPStatus.FORBIDDEN, "Only this service's own pages may send that.")
        return None


class PrivateRoute(OpenRoute):
    def intercept(self, request: Request) -> Response | None:
        if refusal := super().intercept(request):
            return refusal
        url = request.url.remove_query_params("token")
        here = f"{url.path}?{url.query}".removesuffix("?") if request.method == "GET" else "/"
        if token := request.query_params.get("token"):
            return sign_in(request, token, here)
        if session.is_open(request) or request.app.state.access.admits(request):
            return None
        return _ask_for_token(here)


def page_router(route: type[OpenRoute] = PrivateRoute) -> APIRouter:
    return APIRouter(route_class=route, include_in_schema=False, max_body_size=_MOST_FORM_BYTES)


def error_page(status: HTTPStatus, message: str) -> HTMLResponse:
    return page("error.html", status, code=status, message=message)


async def explain_unknown_path(request: Request, error: Exception) -> Response:
    """A browser gets a page, and any other client the usual JSON."""
    if "text/html" in request.headers.get("accept", ""):
        return error_page(HTTPStatus.NOT_FOUND, "There is no page at this address.")
    assert isinstance(error, HTTPException)
    return await http_exception_handler(request, error)


def _ask_for_token(destination: str, problem: str | None = None) -> HTMLResponse:
    return page("sign-in.html", HTTPStatus.UNAUTHORIZED, destination=destination, problem=problem)


async def _explaining_errors(handle: Handler, request: Request) -> Response:
    try:
        return await handle(request)
    except NotFoundError as error:
        return error_page(HTTPStatus.NOT_FOUND, str(error))
    except InputError as error:
        return error_page(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
    except RequestValidationError as invalid:
        first = invalid.errors()[0]
        message = f"The value of {first['loc'][-1]} will not do. {first['msg']}."
        return error_page(HTTPStatus.UNPROCESSABLE_ENTITY, message)
    except StoreError as error:
        return error_page(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
