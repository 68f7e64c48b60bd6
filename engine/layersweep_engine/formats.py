"""What is stored outside the database's own columns. Each format has a version by itself.

A new field needs no new version, if its default says what was done before the field existed.
Any other change adds an upgrade to its format, which raises the version by one.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from layersweep_engine.errors import NewerVersionError

Content = dict[str, Any]

_VERSION_KEY = "format_version"


class Record(BaseModel):
    """A frozen value that is stored as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)


@dataclass(frozen=True)
class Format:
    name: str
    upgrades: tuple[Callable[[Content], Content], ...] = ()
    """The first turns version 1 into version 2, and so on."""

    @property
    def version(self) -> int:
        return 1 + len(self.upgrades)

    def check(self, version: int) -> None:
        if version > self.version:
            raise NewerVersionError(self.name, f"its format is {version}, not {self.version}")

    def upgrade(self, content: Content, version: int) -> Content:
        self.check(version)
        for step in self.upgrades[version - 1 :]:
            content = step(content)
        return content

    def write(self, content: Mapping[str, Any]) -> Content:
        return {**content, _VERSION_KEY: self.version}

    def read(self, stored: Mapping[str, Any]) -> Content:
        """What was stored without a version is of the first."""
        content = dict(stored)
        return self.upgrade(content, content.pop(_VERSION_KEY, 1))


def require_known(what: str, kind: str, name: str, known: Collection[str]) -> None:
    """A stored name that is not known here, such as a solver's, was added by a later version."""
    if name not in known:
        raise NewerVersionError(what, f"it has the {kind} {name!r:.40}")


# Archives. Their upgrades take and give the `header` and the `arrays`.
DATASET = Format("dataset")
MODEL = Format("model")

# JSON in the database.
SPEC = Format("spec")
SETTINGS = Format("trial")
SCHEMA = Format("dataset's schema")
INSPECTION = Format("inspection")
FINDINGS = Format("sweep's findings")
