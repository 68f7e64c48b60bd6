"""The names by which users choose an activation or a solver."""

from collections.abc import Mapping
from typing import Any, Protocol


class Named(Protocol):
    @property
    def aliases(self) -> tuple[str, ...]: ...

    @property
    def help(self) -> str: ...


def resolve_alias(catalogue: Mapping[str, Named], typed: Any) -> Any:
    """What is no name is passed on, for the caller to refuse."""
    if not isinstance(typed, str):
        return typed
    name = typed.lower()
    return next((own for own, entry in catalogue.items() if name in entry.aliases), name)


def list_names(catalogue: Mapping[str, Named]) -> str:
    """Like `relu, tanh (tansig)`, for help."""
    remarks = {
        name: ", ".join(filter(None, [*entry.aliases, entry.help]))
        for name, entry in catalogue.items()
    }
    return ", ".join(f"{name} ({remark})" if remark else name for name, remark in remarks.items())
