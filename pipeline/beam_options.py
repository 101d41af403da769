"""The options of every Beam job."""

from collections.abc import Callable, Sequence

_DIRECT_RUNNER_ARGS = (
    # Recent versions of Beam would otherwise download their Prism runner.
    "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner",
    # No container starts. Naming one stops TFX from packaging itself anew for every stage.
    "--sdk_container_image=unused",
    # The default since Beam 2.65. With dill, a fifth of a small run goes on pickling.
    "--pickle_library=cloudpickle",
)


def add_option(add: Callable[..., object]) -> None:
    add(
        "--beam",
        metavar="NAME=VALUE",
        type=lambda option: f"--{option.lstrip('-')}",
        action="append",
        default=[],
        help="an option for Beam, such as direct_num_workers=4; may be repeated",
    )


def names_a_runner(beam_args: Sequence[str]) -> bool:
    return any(arg.partition("=")[0] == "--runner" for arg in beam_args)


def has_workers(beam_args: Sequence[str]) -> bool:
    counts = [arg.partition("=")[2] for arg in beam_args if arg.startswith("--direct_num_workers")]
    return names_a_runner(beam_args) or counts[-1:] not in ([], ["1"])


def with_a_runner(beam_args: Sequence[str]) -> list[str]:
    return [*(() if names_a_runner(beam_args) else _DIRECT_RUNNER_ARGS), *beam_args]
