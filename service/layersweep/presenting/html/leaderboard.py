"""A page of a sweep's trials, and the addresses that sort and turn it."""

from collections.abc import Mapping
from statistics import mode
from typing import Any, get_args
from urllib.parse import urlencode

from pydantic import ValidationError

from layersweep.backend import Backend
from layersweep.presenting.answer import picks_of, roles_of
from layersweep.presenting.formatting import describe_settings, differing_settings, format_setting
from layersweep_engine.errors import InputError
from layersweep_engine.trials.records import TrialState
from layersweep_workers.reports import SweepSummary, TrialOrder, TrialQuery, TrialReport

PAGE_SIZE = 15
FIRST_PAGE = TrialQuery(limit=PAGE_SIZE)


def parse_query(given: Mapping[str, str]) -> TrialQuery:
    """A filter that was left empty does not filter."""
    filled = {name: value for name, value in given.items() if value.strip()}
    try:
        return TrialQuery.model_validate(filled | {"limit": PAGE_SIZE})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise InputError(
            f"Trials cannot be listed by that {error['loc'][0]}. {error['msg']}."
        ) from None


class Leaderboard:
    states = get_args(TrialState)

    def __init__(self, backend: Backend, sweep: SweepSummary, query: TrialQuery = FIRST_PAGE):
        page = backend.list_trials(sweep.id, query)
        self.query, self.total, self.trials = query, page.total, page.trials
        self._sweep = sweep
        # However low `simplest` ranks, the first page shows it.
        picks = picks_of(sweep).values() if query == FIRST_PAGE else ()
        listed = {trial.id for trial in self.trials}
        self.further = [pick for pick in picks if pick.id not in listed]
        shown = self.trials + self.further
        self._usual = {
            name: mode(format_setting(trial, name) for trial in shown)
            for name in differing_settings(shown)
        }

    @property
    def usual_settings(self) -> str:
        """Of the settings that differ on this page, the commonest values."""
        return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in self._usual.items())

    def departures(self, trial: TrialReport) -> str:
        names = [
            name for name, usual in self._usual.items() if format_setting(trial, name) != usual
        ]
        return describe_settings(trial, names)

    def roles(self, trial: TrialReport) -> list[str]:
        return roles_of(self._sweep, trial)

    def sorted_by(self, sort: TrialOrder) -> str:
        descending = sort == self.query.sort and not self.query.descending
        return self._address(sort=sort, descending=descending, offset=0)

    def turned(self, pages: int) -> str:
        return self._address(offset=max(0, self.query.offset + pages * PAGE_SIZE))

    def _address(self, **changes: Any) -> str:
        query = self.query.model_copy(update=changes)
        return "?" + urlencode(query.model_dump(exclude_defaults=True, exclude={"limit"}))
