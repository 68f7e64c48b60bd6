"""Made-up ids would all be refused at the door, so most of Schemathesis's cases get real ones."""

import hashlib
import zlib

import schemathesis

from layersweep import example_path

UPLOAD = hashlib.sha256(example_path().read_bytes()).hexdigest()


@schemathesis.hook
def before_call(context, case, kwargs):
    path, body = case.path_parameters or {}, case.body
    if zlib.crc32(ascii((path, case.query, body)).encode()) % 4:
        if "sweep" in path:
            path["sweep"] = "2" if case.path.endswith("resume") else "1"
        if isinstance(body, dict) and isinstance(body.get("spec"), dict):
            body |= {name: UPLOAD for name in ("upload", "test") if body.get(name)}
            body["spec"] |= {"target": ["diagnosis"]}
    if case.method.upper() == "DELETE" and path.get("sweep") in ("1", "2", "last"):
        path["sweep"] = "3"
