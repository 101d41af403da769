"""A program that was written for 28f64c3 still runs. pipeline_tests has the half that needs TFX."""

import pytest

from ssvae import InputError, TextClassifier

from .interface import breaks, describe_package, describe_program, released


@pytest.mark.parametrize("package", ["ssvae", "keras_models"])
def test_every_released_call_is_accepted(package):
    assert breaks(released("interface.json")[package], describe_package(package)) == []


def test_every_released_flag_is_accepted():
    assert breaks(released("interface.json")["ssvae command"], describe_program("ssvae")) == []


def test_bad_input_is_still_a_value_error():
    with pytest.raises(ValueError, match="two classes") as raised:
        TextClassifier().fit(["one", "two"], ["same", "same"])
    assert isinstance(raised.value, InputError)


OLD = {"position": 0, "default": "1", "choices": ["a", "b"]}


@pytest.mark.parametrize(
    ("new", "count"),
    [
        ({"f": {"x": OLD | {"choices": ["a", "b", "c"]}, "y": {"default": "2"}}, "g": {}}, 0),
        ({}, 1),
        ({"f": {}}, 1),
        ({"f": {"x": OLD, "y": {"required": True}}}, 1),
        ({"f": {"x": {"position": 1, "default": "2", "choices": ["a"]}}}, 3),
    ],
)
def test_the_comparison_allows_additions_alone(new, count):
    assert len(breaks({"f": {"x": OLD}}, new)) == count
