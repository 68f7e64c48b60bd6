"""The routes that need no session: signing in and out, and the scripts and styles."""

from typing import Annotated

from fastapi import Form, Request, Response
from fastapi.responses import FileResponse

from layersweep.web.rendering import static_files
from layersweep.web.routes import session
from layersweep.web.routes.guard import OpenRoute, page_router, redirect, sign_in
from layersweep_workers.errors import NotFoundError

router = page_router(OpenRoute)


@router.post("/sign-in")
async def submit_token(
    request: Request, token: Annotated[str, Form()] = "", destination: Annotated[str, Form()] = "/"
) -> Response:
    return sign_in(request, token, destination)


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    response = redirect("/")
    session.end(request, response)
    return response


@router.get("/assets/{edition}/{name}")
async def get_asset(name: str) -> Response:
    """`edition` changes with the files, so a browser may keep them for good."""
    if name not in static_files():
        raise NotFoundError("There is no such file.")
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return FileResponse(static_files()[name], headers=headers)
