"""Trained networks with their preprocessing: enough to predict from a dataset's features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from layersweep_engine import archive, formats
from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.data.outcome import choose_classes
from layersweep_engine.data.schema import Schema
from layersweep_engine.errors import NewerVersionError
from layersweep_engine.kernels.layout import INPUT
from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.networks.network import Network

_CHUNK_ROWS = 1 << 16
"""Rows that pass through every network before the next ones do, while they are in the cache."""


@dataclass(frozen=True, eq=False)
class ScaledNetwork:
    """One network of an ensemble. It adds `outputs * scale + shift` to the prediction."""

    network: Network
    scale: Doubles
    shift: Doubles

    def with_share(self, share: float) -> "ScaledNetwork":
        return ScaledNetwork(self.network, self.scale * share, self.shift * share)


@dataclass(frozen=True, eq=False)
class Ensemble:
    schema: Schema
    networks: Sequence[ScaledNetwork]
    description: str = ""
    class_weights: Doubles | None = None

    def predict(self, features: Floats, threads: int = 1) -> Doubles:
        """(rows, classes) probabilities, or (rows, targets) numbers in the user's units."""
        total = np.zeros((len(features), self.networks[0].network.sizes[-1]))
        for start in range(0, len(features), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            for scaled in self.networks:
                total[chunk] += (
                    scaled.network.predict(features[chunk], None, threads) * scaled.scale
                )
        if self.schema.task == "regression":
            return np.asarray(total + sum(scaled.shift for scaled in self.networks))
        if total.shape[1] > 1:
            return np.asarray(total / total.sum(axis=1, keepdims=True))
        second = np.minimum(total, 1)
        return np.hstack([1 - second, second])

    def choose(self, probabilities: Doubles) -> Indices:
        """Class indices. Class weights sway this choice, and leave the probabilities true."""
        return choose_classes(probabilities, self.class_weights)

    def to_bytes(self) -> bytes:
        networks = [scaled.network for scaled in self.networks]
        header = {
            "schema": self.schema.model_dump(mode="json"),
            "description": self.description,
            "class_weights": None if self.class_weights is None else self.class_weights.tolist(),
            "voters": [
                {"sizes": n.sizes, "hidden": n.hidden, "output": n.output, "slope": n.slope}
                | {"scale": scaled.scale.tolist(), "shift": scaled.shift.tolist()}
                for scaled, n in zip(self.networks, networks, strict=True)
            ],
        }
        arrays = {
            "encodings": np.concatenate([network.input_rules for network in networks]),
            "parameters": np.concatenate([network.flatten() for network in networks]),
        }
        return archive.write_archive(formats.MODEL, header, arrays)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Ensemble":
        header, arrays = archive.read_archive(formats.MODEL, content)
        try:
            schema = Schema.model_validate(header["schema"])
            rules, parameters = arrays["encodings"].astype(INPUT), arrays["parameters"]
            networks = []
            for entry in header["voters"]:
                for activation in entry["hidden"], entry["output"]:
                    formats.require_known("model", "activation", activation, ACTIVATIONS)
                scale, shift = (np.array(entry.pop(name), float) for name in ("scale", "shift"))
                own_rules, rules = np.split(rules, [entry["sizes"][0]])
                network = Network(**entry, input_rules=own_rules, columns=len(schema.features))
                own, parameters = np.split(parameters, [network.parameter_count])
                network.assign(own)
                networks.append(ScaledNetwork(network, scale, shift))
            weights = header["class_weights"] and np.array(header["class_weights"], float)
            return cls(schema, networks, header["description"], weights)
        except NewerVersionError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise archive.damaged("model") from error
