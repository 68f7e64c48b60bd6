"""The logs of the service and the workers: one JSON object a line, on standard error."""

import json
import logging
import re
from datetime import UTC, datetime

from layersweep_workers.environment import hide_password

_URL = re.compile(r"[\w+]+://\S+")


class JsonFormatter(logging.Formatter):
    """A record may carry further fields, as `extra={"facts": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _hide_passwords(record.getMessage()),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            entry["error"] = _hide_passwords(self.formatException(record.exc_info))
        return json.dumps(entry)


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Libraries say only what is wrong: their debugging would quote queries and data.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in "layersweep", "layersweep_workers":
        logging.getLogger(package).setLevel(level.upper())


def _hide_passwords(text: str) -> str:
    return _URL.sub(lambda url: hide_password(url[0]), text)
