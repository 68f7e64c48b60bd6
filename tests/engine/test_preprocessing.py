import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from layersweep_engine.data.schema import Feature, Schema
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.descent import Descent, Examples, Trainer
from layersweep_engine.sweep.preprocessing import learn_input_rules, most_levels
from tests.engine.sweeping import make_dataset

NAN = np.nan


def encode(training, new, scaling="standard", bins=0, categories=(), version=2):
    """What the kernels feed the first layer, read through an identity network."""
    dataset = make_dataset(training, np.zeros(len(training)), categories=categories)
    input_rules = learn_input_rules(dataset, np.arange(dataset.rows), scaling, bins, version)
    network = Network(
        [len(input_rules)] * 2, input_rules=input_rules, columns=dataset.features.shape[1]
    )
    network.weights[0][:] = np.eye(len(input_rules))
    return network.predict(new)


def test_standard_scaling_imputes_the_mean_and_flags_it():
    training, new = [[1], [3], [NAN]], [[1], [5], [NAN]]
    assert_allclose(encode(training, new), [[-1, 0], [3, 0], [0, 1]])
    assert_allclose(encode(training, new, version=1), [[-1], [3], [0]])


def test_a_column_that_was_constant_or_empty_in_training_is_silenced():
    assert_array_equal(encode([[7, NAN], [7, NAN]], [[1e30, 5]]), [[0, 0, 0]])


def test_robust_scaling_clips_smoothly_and_flags_missing_cells():
    training = [[0], [1], [2], [3], [1000], [NAN]]
    encoded = encode(training, [[2], [8], [-3e38], [NAN]], "robust")
    assert_allclose(encoded, [[0, 0], [3 / 2**0.5, 0], [-3, 0], [0, 1]], atol=1e-5)


def test_bins_climb_one_after_another():
    encoded = encode([[0], [10], [20], [40], [80]], [[5], [30], [99]], bins=4)[:, 1:] + 0.5
    assert_allclose(encoded, [[0.5, 0, 0, 0], [1, 1, 0.5, 0], [1, 1, 1, 1]], atol=1e-6)


def test_categories_are_one_hot_and_unseen_levels_are_all_zero():
    encoded = encode([[0], [2], [NAN]], [[0], [2], [1], [-1], [NAN]], categories=[0])
    assert encoded.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0], [0, 0, 1]]


def test_every_level_gets_an_input():
    training = np.c_[np.arange(700), np.arange(700) % 300, np.arange(700) % 3]
    new = [[699, 0, 1], [0, 299, 2], [-1, NAN, 0], [700, 17, -1]]
    encoded = encode(training, new, categories=[0, 1, 2])
    assert encoded.shape[1] == 1003
    assert [np.flatnonzero(row).tolist() for row in encoded] == [
        [1, 702, 703],
        [2, 3, 1002],
        [0],
        [720],
    ]


def test_stored_trials_keep_to_the_commonest_levels():
    training = np.r_[np.arange(5000), 4999][:, None]
    encoded = encode(training, [[4999], [3000]], categories=[0], version=1)
    assert encoded.shape[1] == 256
    assert encoded.sum(axis=1).tolist() == [1, 0]


def test_past_the_limit_the_longest_categories_share_what_is_left():
    def schema_of(*counts):
        features = [Feature(column="c", kind="category", levels=("",) * n) for n in counts]
        return Schema(task="regression", features=features, targets=["y"])

    assert most_levels(schema_of(10, 99_990)) >= 99_990
    assert most_levels(schema_of(10_000, 80_000, 90_000)) == 45_000


@pytest.mark.parametrize("batch_size", [1, 100])
def test_looked_up_levels_train_as_one_hot_inputs_do(batch_size):
    random = np.random.default_rng(0)
    table = np.c_[random.normal(size=900), random.permutation(900) % 300, np.arange(900) % 280]
    dataset = make_dataset(table, np.zeros(900), categories=[1, 2])
    rules = learn_input_rules(dataset, np.arange(900), "standard", 0, 2)
    sizes, targets = (len(rules), 19, 1), random.normal(size=(900, 1))
    looked_up, dense = Network(sizes, "tanh", input_rules=rules, columns=3), Network(sizes, "tanh")
    for network, rows in (looked_up, table), (dense, encode(table, table, categories=[1, 2])):
        network.randomise(np.random.default_rng(0))
        descent = Descent(epochs=1, batch_size=batch_size, update="momentum", learning_rate=0.003)
        Trainer(network, descent).run(Examples(rows, targets))

    assert_allclose(looked_up.flatten(), dense.flatten(), atol=1e-5)


def test_wide_tables_and_ragged_blocks_are_read_whole():
    table = np.random.default_rng(0).normal(size=(77, 211))
    assert_allclose(encode(table, table), (table - table.mean(0)) / table.std(0), atol=1e-5)


def test_a_column_of_mostly_zeros_spends_its_bins_on_the_other_values():
    column = np.r_[np.zeros(900), np.arange(1, 101)][:, None]

    encoded = encode(column, [[0], [30], [60], [100], [NAN]], bins=16)

    ramps = encoded[:, 1:]
    assert ramps.shape[1] == 10
    assert np.all(np.diff((ramps[:4] == 0.5).sum(axis=1)) >= 2)
    assert_array_equal(ramps[4], ramps[0])  # A missing cell stands at the median, which is zero.
