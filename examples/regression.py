"""Sweep a data frame, keep the simplest model in a file, and predict from that file."""

import numpy as np
import polars as pl

import layersweep

# The deflection of a cantilever beam, measured with 2% noise.
random = np.random.default_rng(0)
load, length = random.uniform(1, 5, 500), random.uniform(1, 3, 500)
material = random.choice(["steel", "aluminium"], 500)
stiffness = np.where(material == "steel", 200, 69)
deflection = 100 * load * length**3 / stiffness * random.normal(1, 0.02, 500)
beams = pl.DataFrame({"load": load, "length": length, "material": material, "mm": deflection})

result = layersweep.sweep(beams, target="mm", layers="0-2", sizes=[4, 16], metric="mae")
print(result)

result.save("beams.model", pick="simplest")
model = layersweep.load("beams.model")
print(model.description)
print(model.predict({"load": 3, "length": 2, "material": "steel"}), "mm; the formula gives 12.")
