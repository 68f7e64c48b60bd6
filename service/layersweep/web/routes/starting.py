"""The way from an uploaded table to a running sweep. The form's state is all in its address."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Request, Response

from layersweep import example
from layersweep.http.routing import Local
from layersweep.web.draft import Draft
from layersweep.web.form import Answers
from layersweep.web.routes.guard import page, page_router, redirect

router = page_router()


async def _answers(request: Request) -> Answers:
    return Answers(request.query_params.multi_items())


Given = Annotated[Answers, Depends(_answers)]


@router.get("/new")
def draft_page(backend: Local, answers: Given) -> Response:
    if not answers.get("upload"):
        return redirect("/")
    return page("new.html", draft=Draft(backend, answers), answers=answers)


@router.post("/new", status_code=201)
def start_sweep(backend: Local, answers: Given) -> dict[str, int]:
    test = answers.get("test")
    sweep = backend.submit(
        backend.get_upload(answers.get("upload")),
        test=backend.get_upload(test) if test else None,
        **answers.options(),
    )
    return {"id": sweep.id}


@router.post("/example")
def draft_example(backend: Local) -> Response:
    upload = backend.upload(example.example_path())
    return redirect("/new?" + urlencode({"upload": upload.id, "target": example.TARGET}))
