"""Trained networks with their preprocessing: enough to predict from a dataset's features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from layersweep_engine import archive
from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.data.outcome import choose_classes
from layersweep_engine.data.schema import Schema
from layersweep_engine.kernels.layout import INPUT
from layersweep_engine.networks.network import Network

_CHUNK_ROWS = 1 << 16
"""Rows that pass through every network before the next ones do, while they are in the cache."""


@dataclass(frozen=True, eq=False)
class ScaledNetwork:
    """One network of a model. It adds `outputs * scale + shift` to the prediction."""

    network: Network
    scale: Doubles
    shift: Doubles

    def with_share(self, share: float) -> "ScaledNetwork":
        return ScaledNetwork(self.network, self.scale * share, self.shift * share)


@dataclass(frozen=True, eq=False)
class Ensemble:
    schema: Schema
    voters: Sequence[ScaledNetwork]
    description: str = ""
    class_weights: Doubles | None = None

    def predict(self, features: Floats, threads: int = 1) -> Doubles:
        """(rows, classes) probabilities, or (rows, targets) numbers in the user's units."""
        total = np.zeros((len(features), self.voters[0].network.sizes[-1]))
        for start in range(0, len(features), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            for voter in self.voters:
                total[chunk] += voter.network.predict(features[chunk], None, threads) * voter.scale
        if self.schema.task == "regression":
            return np.asarray(total + sum(voter.shift for voter in self.voters))
        if total.shape[1] > 1:
            return np.asarray(total / total.sum(axis=1, keepdims=True))
        second = np.minimum(total, 1)
        return np.hstack([1 - second, second])

    def choose(self, probabilities: Doubles) -> Indices:
        """Class indices. Class weights sway this choice, and leave the probabilities true."""
        return choose_classes(probabilities, self.class_weights)

    def to_bytes(self) -> bytes:
        networks = [voter.network for voter in self.voters]
        header = {
            "schema": self.schema.model_dump(mode="json"),
            "description": self.description,
            "class_weights": None if self.class_weights is None else self.class_weights.tolist(),
            "voters": [
                {"sizes": n.sizes, "hidden": n.hidden, "output": n.output, "slope": n.slope}
                | {"scale": voter.scale.tolist(), "shift": voter.shift.tolist()}
                for voter, n in zip(self.voters, networks, strict=True)
            ],
        }
        arrays = {
            "encodings": np.concatenate([network.input_rules for network in networks]),
            "parameters": np.concatenate([network.flatten() for network in networks]),
        }
        return archive.write_archive("model", header, arrays)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Ensemble":
        header, arrays = archive.read_archive("model", content)
        try:
            schema = Schema.model_validate(header["schema"])
            encodings, parameters = arrays["encodings"].astype(INPUT), arrays["parameters"]
            voters = []
            for entry in header["voters"]:
                scale, shift = (np.array(entry.pop(name), float) for name in ("scale", "shift"))
                input_rules, encodings = np.split(encodings, [entry["sizes"][0]])
                network = Network(**entry, input_rules=input_rules, columns=len(schema.features))
                own, parameters = np.split(parameters, [network.parameter_count])
                network.assign(own)
                voters.append(ScaledNetwork(network, scale, shift))
            weights = header["class_weights"] and np.array(header["class_weights"], float)
            return cls(schema, voters, header["description"], weights)
        except (LookupError, TypeError, ValueError) as error:
            raise archive.damaged("model") from error
