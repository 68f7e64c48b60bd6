"""Who gets in. The headers are those that a browser would send from each place."""

import time

import httpx
import pytest

from layersweep.web.routes import session

PAGES = ["/", "/new?upload=0", "/sweeps/1", "/sweeps/1/progress", "/sweeps/1/leaderboard"]
PAGES += ["/sweeps/1/trials/1", "/compare?a=1&b=1"]


@pytest.fixture
def visitor(service):
    with httpx.Client(base_url=service.url) as client:
        yield client


@pytest.fixture
def member(service, visitor):
    visitor.get("/", params={"token": service.token})
    return visitor


def test_a_stranger_is_asked_for_the_token(service, visitor):
    for path in [*PAGES, "/?token=wrong"]:
        response = visitor.get(path)
        assert response.status_code == 401, path
        assert 'name="token"' in response.text
        assert "breast" not in response.text
    for path in "/new", "/example":
        assert visitor.post(path, headers={"Origin": service.url}).status_code == 401
    assert visitor.get("/", headers={"Host": "localhost:99999"}).status_code == 401
    assert not visitor.cookies


def test_the_link_opens_a_session_and_sheds_its_token(service, visitor):
    response = visitor.get("/sweeps/1", params={"sort": "id", "token": service.token})
    assert (response.status_code, response.headers["location"]) == (303, "/sweeps/1?sort=id")
    cookie = response.headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert service.token not in cookie

    assert visitor.get("/api/sweeps").status_code == 200
    page = visitor.get("/sweeps/1")
    assert service.token not in page.text
    assert "script-src 'self';" in page.headers["content-security-policy"]
    assert page.headers["cache-control"] == "no-store"


def test_the_form_signs_in_and_out_and_leads_only_to_this_service(service, visitor):
    visitor.headers["Origin"] = service.url
    assert visitor.post("/sign-in", data={"token": "wröng"}).status_code == 401
    for given, led_to in ("/sweeps/1", "/sweeps/1"), ("//sweeps", "/sweeps"), ("/\\x", "/x"):
        response = visitor.post("/sign-in", data={"token": service.token, "destination": given})
        assert response.headers["location"] == led_to
    assert visitor.get("/").status_code == 200
    visitor.post("/sign-out")
    assert visitor.get("/").status_code == 401


def test_only_our_own_pages_may_change_anything(service, member):
    elsewhere = [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": "http://["},
        {},
    ]
    for headers in elsewhere:
        assert member.delete("/api/sweeps/1", headers=headers).status_code == 401
        for path in "/example", "/new", "/sign-out", "/sign-in":
            assert member.post(path, headers=headers).status_code == 403
    # A link from elsewhere may show a page, but not make the service train a model.
    assert member.get("/sweeps/1", headers=elsewhere[0]).status_code == 200
    assert member.get("/api/sweeps/1/model?pick=2", headers=elsewhere[0]).status_code == 401

    assert member.post("/example", headers={"Origin": service.url}).status_code == 303
    own = {"Sec-Fetch-Site": "same-origin"}
    assert member.delete("/api/sweeps/1", headers=own).status_code == 204


def test_an_altered_or_expired_cookie_is_no_session(service, member, monkeypatch):
    ((name, value),) = member.cookies.items()
    expires, signature = value.split(".")
    assert int(expires) == pytest.approx(time.time() + session.LIFETIME_SECONDS, abs=600)
    monkeypatch.setattr(session, "LIFETIME_SECONDS", -1)
    cookie = member.get("/", params={"token": service.token}).headers["set-cookie"]
    expired = cookie.partition("=")[2].partition(";")[0]
    for altered in expired, f"9{expires}.{signature}", expires, "", service.token:
        assert member.get("/", headers={"Cookie": f"{name}={altered}"}).status_code == 401
    assert member.get("/", headers={"Cookie": f"{name}={value}"}).status_code == 200
