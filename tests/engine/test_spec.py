import pytest

from layersweep_engine.errors import InputError
from layersweep_engine.spec import Spec, parse_spec
from layersweep_engine.trials.settings import Settings


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("layers", "1-3", (1, 2, 3)),
        ("sizes", ["8, 16", "20-30:5", 7], (8, 16, 20, 25, 30, 7)),
        ("arch", ["64X32", 8, "Linear"], ("64x32", "8", "linear")),
        ("activation", "logsig,TANSIG,sigmoid", ("logistic", "tanh", "logistic")),
        ("batch_size", "1,all", (1, 0)),
        ("time", "1.5m", 90),
        ("class_weight", "<=50K=1,a=b=2.5", {"<=50K": 1, "a=b": 2.5}),
        ("target", "a,b", ("a,b",)),
    ],
)
def test_options_are_read_as_people_type_them_and_survive_json(name, typed, meant):
    spec = parse_spec({name: typed})
    assert getattr(spec, name) == meant
    assert Spec.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": 2}, "no option 'layer'. Did you mean 'layers'"),
        ({"sizes": "1-999999999999"}, "more than 100,000 values"),
        ({"sizes": "9-3"}, "write 3-9"),
        ({"arch": "64,,32"}, "not an architecture"),
        ({"arch": "0x4"}, "1 to 16,384 units"),
        ({"learning_rate": "nan"}, "--learning-rate cannot be 'nan'"),
        ({"folds": 1}, "--folds cannot be 1"),
        ({"class_weight": "heavy"}, "write balanced"),
    ],
)
def test_a_bad_option_gets_one_plain_message(options, message):
    with pytest.raises(InputError, match=message):
        parse_spec(options)


def test_every_setting_is_an_axis_that_users_can_list():
    the_sweeps_own = {"teachers", "made_up_rows", "tuned_penalty", "retries", "preprocessing"}
    assert all(getattr(Spec(), name) == () for name in set(Settings.__slots__) - the_sweeps_own)
