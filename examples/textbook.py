"""The textbook's networks: XOR from hand-set weights, then classical backpropagation."""

import layersweep

# Each neuron fires when Σ wᵢxᵢ − θ ≥ 0. The hidden ones compute OR and AND.
xor = layersweep.Network.from_weights(
    weights=[[[1, 1], [1, 1]], [[1], [-1]]],
    thresholds=[[0.5, 1.5], [0.5]],
    hidden="threshold",
    output="threshold",
)
print("XOR:", xor.predict([[0, 0], [0, 1], [1, 0], [1, 1]]).ravel())

# Sigmoid outputs, squared error and momentum: online, in mini-batches and in full batch.
result = layersweep.sweep(
    layersweep.example_path(),
    target="diagnosis",
    search="grid",
    arch=["4", "4x4"],
    recipe="classic",
    activation="logistic",
    loss="classical",
    solver="sgd",
    learning_rate=0.3,
    momentum=0.7,
    batch_size=[1, 32, "all"],
    epochs=60,
)
print(result)
