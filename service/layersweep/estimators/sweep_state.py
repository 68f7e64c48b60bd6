"""The fitted attributes of a sweep estimator as plain values, for its pickle."""

from pydantic import BaseModel

from layersweep import pickles
from layersweep.model import Model
from layersweep.presenting.trial_table import as_frame
from layersweep_engine.conclusion.findings import Estimate
from layersweep_engine.formats import Content
from layersweep_engine.spec.sweep import read_stored_spec
from layersweep_workers.reports import SweepReport, TrialReport

_RECORDS: dict[str, type[BaseModel]] = {
    "best_": TrialReport,
    "simplest_": TrialReport,
    "estimate_": Estimate,
    "sweep_": SweepReport,
}


def to_state(attributes: Content) -> Content:
    state = pickles.SWEEP.write(attributes)
    for name in state.keys() & _RECORDS:
        state[name] = state[name].model_dump(mode="json")
    if "model_" in state:
        state["model_"] = state["model_"].__getstate__()
    if "leaderboard_" in state:
        state["leaderboard_"] = pickles.columns_of(state["leaderboard_"])
    return state


def from_state(stored: Content) -> Content:
    attributes = pickles.SWEEP.read(stored)
    if sweep := attributes.get("sweep_"):
        attributes["sweep_"] = sweep | {"spec": read_stored_spec(sweep["spec"])}
    for name in attributes.keys() & _RECORDS:
        attributes[name] = _RECORDS[name].model_validate(attributes[name])
    if "model_" in attributes:
        model = Model.__new__(Model)
        model.__setstate__(attributes["model_"])
        attributes["model_"] = model
    if "leaderboard_" in attributes:
        attributes["leaderboard_"] = as_frame(**attributes["leaderboard_"])
    return attributes
