"""The formats of pickled models and estimators.

Their states hold arrays, bytes and built-in values, so a pickle names no class of ours but its
own. Version 1 held the objects themselves.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import BaseModel

from layersweep_engine.arrays import Floats
from layersweep_engine.data.schema import Schema
from layersweep_engine.formats import Content, Format
from layersweep_engine.networks.ensemble import Ensemble, ScaledNetwork


def _model_without_objects(state: Content) -> Content:
    old = state["_trained"]
    networks = [ScaledNetwork(**each) for each in old["voters"]]
    schema = Schema.model_validate(_fields_of(old["schema"]))
    ensemble = Ensemble(schema, networks, old["description"], old["class_weights"])
    return {"file": ensemble.to_bytes(), "threads": state["_threads"]}


def _mlp_without_objects(state: Content) -> Content:
    state.pop("_weights", None)
    if optimiser := state.get("_optimiser"):
        trainer, network = optimiser._trainer, optimiser._trainer["network"]
        velocity, variance = (_unpad(network.sizes, each) for each in trainer["copies"][2:4])
        state["_optimiser"] = {
            "shape": (network.sizes, network.hidden, network.output),
            "descent": dict(optimiser.descent),
            "rate": optimiser._rate,
            "trainer": trainer["counters"] | {"velocity": velocity, "variance": variance},
        }
    return state


def _sweep_without_objects(state: Content) -> Content:
    for name in state.keys() & {"best_", "simplest_", "estimate_", "sweep_"}:
        state[name] = _fields_of(state[name])
    if "model_" in state:
        state["model_"] = state["model_"].__getstate__()
    if "leaderboard_" in state:
        state["leaderboard_"] = columns_of(state["leaderboard_"])
    return state


def columns_of(frame: Any) -> Content:
    """A pandas or polars frame. Their own pickles are tied to their libraries' versions."""
    library = type(frame).__module__.partition(".")[0]
    return {"library": library, "columns": {name: frame[name].to_list() for name in frame.columns}}


def _fields_of(value: Any) -> Any:
    """An unpickled record has only the fields of its day, so it cannot dump itself."""
    if isinstance(value, BaseModel):
        return {name: _fields_of(field) for name, field in vars(value).items()}
    if isinstance(value, list | tuple):
        return [_fields_of(item) for item in value]
    return dict(value) if isinstance(value, dict) else value


def _unpad(sizes: Sequence[int], padded: Floats) -> Floats:
    """From the kernels' memory as it was laid out in version 1, to the order of `flatten`."""
    parts, start = [], 0
    for inputs, units in pairwise(sizes):
        pitch, height = (-(-count // 16) * 16 for count in (inputs, units))
        pitch += 16 * (pitch % 128 == 0)
        biases = start + height * pitch
        weights = padded[start:biases].reshape(height, pitch)[:units, :inputs]
        parts += [weights.ravel(), padded[biases : biases + units]]
        start = biases + height
    return np.concatenate(parts)


MODEL = Format("pickled model", (_model_without_objects,))
MLP = Format("pickled estimator", (_mlp_without_objects,))
SWEEP = Format("pickled estimator", (_sweep_without_objects,))
