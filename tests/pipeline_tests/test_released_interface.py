"""The half of release_tests/test_interface.py that needs the TFX process."""

from release_tests.interface import breaks, describe_package, describe_program, released


def test_every_released_call_is_accepted(in_tfx_process):
    today = in_tfx_process(describe_package, "ssvae_tfx")
    assert breaks(released("interface.json")["ssvae_tfx"], today) == []


def test_every_released_flag_is_accepted(in_tfx_process):
    today = in_tfx_process(describe_program, "ssvae-pipeline")
    assert breaks(released("interface.json")["ssvae-pipeline command"], today) == []
