"""The way from an uploaded table to a running sweep. The form's state is all in its address."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Request, Response

from layersweep import example
from layersweep.http.routing import Local
from layersweep.web.draft import Draft
from layersweep.web.form import FormValues
from layersweep.web.routes.guard import page, page_router, redirect

router = page_router()


async def _form(request: Request) -> FormValues:
    return FormValues(request.query_params.multi_items())


Submitted = Annotated[FormValues, Depends(_form)]


@router.get("/new")
def draft_page(backend: Local, form: Submitted) -> Response:
    if not form.get("upload"):
        return redirect("/")
    return page("new.html", draft=Draft(backend, form), form=form)


@router.post("/new", status_code=201)
def start_sweep(backend: Local, form: Submitted) -> dict[str, int]:
    test = form.get("test")
    sweep = backend.submit(
        backend.get_upload(form.get("upload")),
        test=backend.get_upload(test) if test else None,
        **form.options(),
    )
    return {"id": sweep.id}


@router.post("/example")
def draft_example(backend: Local) -> Response:
    upload = backend.upload(example.example_path())
    return redirect("/new?" + urlencode({"upload": upload.id, "target": example.TARGET}))
