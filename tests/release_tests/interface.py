"""Describes the public flags and call signatures, and finds what would break an older caller."""

import argparse
import inspect
import json
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path
from unittest import mock

RELEASE = Path(__file__).parent / "28f64c3"
# The rest are for Keras to call, or are steps of an objective.
MODEL_METHODS = {"adapt", "bounds", "label_bounds", "posterior", "select", "set_class_prior"}


def released(name):
    return json.loads((RELEASE / name).read_text(encoding="utf-8"))


def main_of(program):
    (script, *_) = metadata.entry_points(group="console_scripts", name=program)
    return script.load()


def describe_program(program):
    """The arguments of each of its commands."""
    with (
        mock.patch.object(
            argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=SystemExit
        ) as parse,
        suppress(SystemExit),
    ):
        main_of(program)(["--help"])
    return dict(_describe_parser(program, parse.call_args.args[0]))


def _describe_parser(name, parser):
    arguments, position = {}, 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from _describe_parser(f"{name} {command}", subparser)
            continue
        facts = {"values": 1 if action.nargs is None else action.nargs}
        if action.required:
            facts["required"] = True
        if isinstance(action, argparse._AppendAction):
            facts["repeats"] = True
        if action.choices:
            facts["choices"] = sorted(action.choices)
        if action.default not in (None, [], argparse.SUPPRESS):
            facts["default"] = str(action.default)
        position += not action.option_strings
        arguments |= dict.fromkeys(action.option_strings or [f"argument {position}"], facts)
    yield name, arguments


def describe_package(package):
    """The parameters of each name in its `__all__`, and of their public methods."""
    module, calls = import_module(package), {}
    for name in module.__all__:
        value = getattr(module, name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        calls[f"{package}.{name}"] = {} if is_error else _describe_call(value)
        for method in dir(value) if inspect.isclass(value) else ():
            member = inspect.getattr_static(value, method)
            member = getattr(member, "__func__", member)
            if inspect.isfunction(member) and _is_public(package, method, member):
                calls[f"{package}.{name}.{method}"] = _describe_call(getattr(value, method))
    return calls


def _is_public(package, name, function):
    if package == "keras_models":
        return name in MODEL_METHODS
    return not name.startswith("_") and function.__module__.startswith(package)


def _describe_call(function):
    if inspect.isclass(function):
        function = function.__init__
    parameters = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    described = {}
    for position, each in enumerate(parameters):
        facts = {}
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            facts["position"] = position
        if each.default is not each.empty:
            facts["default"] = repr(each.default)
        elif each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            facts["required"] = True
        described[each.name] = facts
    return described


def breaks(old, new):
    """How the description `new` fails a caller that was written for `old`. Additions are fine."""
    found = [f"{call} is gone" for call in old if call not in new]
    for call in sorted(old.keys() & new.keys()):
        found += [f"{call}: {name} is gone" for name in old[call] if name not in new[call]]
        for name, facts in new[call].items():
            before = old[call].get(name, {})
            if facts.get("required") and not before.get("required"):
                found.append(f"{call}: {name} is now required")
            found += [
                f"{call}: {key} of {name} went from {value} to {facts.get(key)}"
                for key, value in before.items()
                if not _still_holds(key, value, facts.get(key))
            ]
    return found


def _still_holds(key, before, now):
    if key == "choices":
        return now is None or set(before) <= set(now)
    return key == "required" or before == now or (before, now) in [("+", "*"), (1, "?")]
