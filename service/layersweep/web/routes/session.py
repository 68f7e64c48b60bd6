"""The cookie that the token is exchanged for, and the rule that keeps other sites from using it."""

import hmac
import time

from fastapi import Request, Response

LIFETIME_SECONDS = 14 * 24 * 3600


def begin(request: Request, response: Response) -> None:
    """The cookie is a signed expiry. It does not hold the token, and a new token ends it."""
    expires = str(int(time.time()) + LIFETIME_SECONDS)
    response.set_cookie(
        _cookie_name(request),
        f"{expires}.{_sign(request, expires)}",
        max_age=LIFETIME_SECONDS,
        httponly=True,
        # Strict would show the sign-in form to anyone who follows a link to a sweep.
        samesite="lax",
        secure=request.url.scheme == "https",
    )


def end(request: Request, response: Response) -> None:
    response.delete_cookie(_cookie_name(request))


def is_open(request: Request) -> bool:
    expires, _, signature = request.cookies.get(_cookie_name(request), "").partition(".")
    genuine = hmac.compare_digest(signature.encode(), _sign(request, expires).encode())
    return genuine and int(expires) > time.time()


def admits(request: Request) -> bool:
    return is_open(request) and not is_from_elsewhere(request)


def is_from_elsewhere(request: Request) -> bool:
    """SameSite is not enough, as it takes every port of a host for one site."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers send that header only over HTTPS or to localhost, but Origin with every change.
    origin = request.headers.get("origin", "").partition("://")[2]
    return request.method != "GET" and origin != request.headers.get("host")


def _sign(request: Request, expires: str) -> str:
    token: str = request.app.state.access.token
    return hmac.new(token.encode(), f"session until {expires}".encode(), "sha256").hexdigest()


def _cookie_name(request: Request) -> str:
    """Cookies ignore ports, so two services on one host would sign each other's users out."""
    return f"layersweep_{request.url.port or 'session'}"
